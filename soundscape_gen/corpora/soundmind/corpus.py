"""SoundMind in the shape of a Corpus."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

from soundscape_gen.corpora.cards import Cards, answer_text, facets_of, shortened
from soundscape_gen.corpora.corpus import Prompt, Task, read_audio
from soundscape_gen.corpora.questions import QuestionCorpus, without_duplicates
from soundscape_gen.corpora.soundmind import ENTRY
from soundscape_gen.corpora.soundmind.items import Item, read_items
from soundscape_gen.corpora.soundmind.verdict import LABEL_NAMES, verdict
from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.problems import Findings, OnFault, Problem, ProblemLog
from soundscape_gen.formats.words import words
from soundscape_gen.scoring import tally
from soundscape_gen.scoring.matching import word_errors
from soundscape_gen.scoring.predictions.answers import Answer
from soundscape_gen.scoring.score import Score, Scoring
from soundscape_gen.scoring.tally import Grade
from soundscape_gen.split.location import Location

if TYPE_CHECKING:
    from soundscape_gen.audio.sound import Sound

_GLOSSARY = {
    "accuracy": "The share of questions with the right verdict. No answer, or no verdict, is wrong.",
    "accuracy_without_contradicted": "Accuracy without the questions whose reference contradicts its label.",
    "majority_baseline": "The accuracy of always giving the more common label.",
    "wer": "Word errors of spoken answers, per word of the model's written ones. Lower is better.",
    "majority baseline": "Hears nothing, and always gives the more common label.",
}


class VerdictCards(Cards):
    glossary = _GLOSSARY

    def question(self, result: Grade) -> dict[str, Any]:
        item = result.item
        parts = {
            "Major premise": item.major_premise,
            "Minor premise": item.minor_premise,
            "Conclusion": item.conclusion,
        }
        asked = parts if all(parts.values()) else {"Question": item.question}
        label = LABEL_NAMES[item.label]
        doubts = ["contradicts its label"] if item.is_contradicted else []
        return super().question(result) | {
            "facts": [f"the reference text {doubt}" for doubt in doubts],
            "facets": facets_of({"Label": label, "Template": item.template}) | {"Reference": doubts},
            "asked": {name: shortened(text or "") for name, text in asked.items()},
            "reference": {"verdict": label, **answer_text(item.answer)},
        }

    def answer(self, result: Grade) -> dict[str, Any]:
        verdict = result.fields["verdict"]
        return super().answer(result) | {"verdict": None if verdict is None else LABEL_NAMES[verdict]}


ENTAILMENT = Prompt(
    "entailment/1",
    "Listen to the recording, and decide whether the conclusion follows from the premises. It is entailed "
    "if it has to be true whenever they are, and otherwise it is not-entailed. Reason briefly. End with "
    "<answer>entailed</answer> or <answer>not-entailed</answer>.",
)


# Word errors take time in proportion to the product of the two lengths.
MOST_WORDS = 50_000


class SoundMind(QuestionCorpus[Item]):
    """Iterate over it for its items. Of several splits, `score` takes the test split."""

    name = ENTRY.name
    task = Task("id", ENTAILMENT)
    cards = VerdictCards
    _expected = "a SoundMind split"
    _warnings: ClassVar = {
        "unanswered": "items are unanswered, and count as wrong",
        "unparsed": "replies have no verdict, and count as wrong",
    }
    _tables: ClassVar = {"templates": "template"}
    _columns = ("id", "split", "question", "major_premise", "minor_premise", "conclusion", "answer", "label")
    _audio_columns = ("audio", "answer_audio")

    @classmethod
    def _read(cls, location: Location, on_fault: OnFault) -> Self:
        return cls(location, without_duplicates(read_items(location, on_fault), on_fault))

    def answer_audio(self, item: Item, sample_rate: int | None = None) -> "Sound":
        """The reference answer, spoken."""
        if item.answer_file is None:
            raise SoundscapeError(f"{item.where}: item {item.id} has no spoken answer. Use its text.")
        return read_audio(self.location, item.answer_file, sample_rate)

    def _sizes(self) -> dict[str, Any]:
        return {
            "items": len(self),
            "splits": tally.sizes(item.split for item in self),
            "labels": tally.sizes(LABEL_NAMES[item.label] for item in self),
            "contradicted": sum(item.is_contradicted for item in self),
        }

    def check(self) -> Findings:
        faults = [
            Problem(
                "wrong_label",
                item.where,
                f"item {item.id} has label {item.label} ({LABEL_NAMES[item.label]}), "
                f"but its reference text ends in {LABEL_NAMES[1 - item.label]}.",
            )
            for item in self
            if item.is_contradicted
        ]
        return Findings(tuple(faults)) + super().check()

    def _row(self, item: Item) -> dict[str, Any]:
        return super()._row(item) | {"answer_audio": item.answer_file}

    def _asked(self, item: Item) -> str:
        """SoundMind's own audio speaks its question, whose text would spare a model the listening.

        An item made from a template asks about a soundscape, and so needs its text.
        """
        return item.question if "template" in item.extra else ""

    def _reply(self, item: Item) -> str:
        reasons = item.answer.rsplit("Answer:", 1)[0]
        return f"{reasons}<answer>{LABEL_NAMES[item.label]}</answer>"

    def _key(self, item: Item) -> tuple[Any, ...]:
        return item.id, item.label, item.question

    def _guesses(self) -> dict[str, dict[str, str]]:
        return {"majority baseline": {item.id: LABEL_NAMES[self._majority_label] for item in self._scored()}}

    def _grade(self, item: Item, answer: Answer | None, scoring: Scoring, log: ProblemLog) -> Grade:
        chosen = verdict(answer.given) if answer else None
        if answer and chosen is None:
            log.add("unparsed", answer.where, "it commits to neither entailed nor not-entailed.")
        grade = Grade.of_choice(item, answer.given if answer else None, chosen, item.label)
        contradicted, (errors, length) = item.is_contradicted, _word_counts(answer)
        parts = {
            **grade.parts,
            "accuracy_without_contradicted": (0, 0) if contradicted else (grade.score, 1),
            "majority_baseline": (item.label == self._majority_label, 1),
            "wer": (errors, length),
        }
        wer = errors / length if length else None
        fields = {"label": item.label, "verdict": chosen, "contradicted": contradicted, "wer": wer}
        return replace(grade, parts=parts, fields=fields)

    def _completed(self, score: Score, grades: Sequence[Grade], scoring: Scoring) -> Score:
        def by(name: str) -> dict[str, Any]:
            return tally.breakdown(grades, lambda item: item.extra.get(name), "items", ["accuracy"])

        counts = {
            "items": len(grades),
            **{name: len(tally.ids_of(grades, name)) for name in ("correct", "unparsed", "unanswered")},
            "contradicted": sum(grade.fields["contradicted"] for grade in grades),
        }
        breakdowns = {
            "by_label": _by_label(grades),
            "by_template": by("template"),
            "by_hops": by("hop_count"),
        }
        warnings = score.warnings
        if len(grades) < len(self):
            warnings = (
                f"{self.location} holds several splits, and test is the one scored. "
                "For another, give its folder, or owner/name:dev on the Hub.",
                *warnings,
            )
        return replace(score, counts=counts, breakdowns=breakdowns, warnings=warnings)

    def _scored(self) -> list[Item]:
        splits = {item.split for item in self}
        if len(splits) > 1 and "test" not in splits:
            raise SoundscapeError(
                f"{self.location}: it holds {listing(sorted(splits))}, and none is test. Give one's folder."
            )
        return [item for item in self if len(splits) == 1 or item.split == "test"]

    @cached_property
    def _majority_label(self) -> int:
        scored = self._scored()
        return int(2 * sum(item.label for item in scored) > len(scored))

    def _ids_by_name(self) -> dict[str, str]:
        """A spreadsheet or pandas turns the id 0001 into 1."""
        own = {item.id.removeprefix(f"{item.split}/"): item.id for item in self._scored()}
        numbers = {name: name.lstrip("0") or "0" for name in own if name.isdecimal()}
        uses = Counter(numbers.values())
        unpadded = {number: own[name] for name, number in numbers.items() if uses[number] == 1}
        return unpadded | own | super()._ids_by_name()

    def _audio_files(self) -> list[tuple[str, str]]:
        """Spoken answers are optional: they are expected once any of them is there."""
        answers = [(item.where, item.answer_file) for item in self if item.answer_file]
        spoken = any(self.location.has(name) for _, name in answers)
        return super()._audio_files() + (answers if spoken else [])


def _word_counts(answer: Answer | None) -> tuple[int, int]:
    """The spoken answer's word errors against the written one, and the words of the written one."""
    if not answer or answer.transcript is None or not (written := words(answer.text or "")[:MOST_WORDS]):
        return 0, 0
    return word_errors(written, words(answer.transcript)[:MOST_WORDS]), len(written)


def _by_label(grades: Sequence[Grade]) -> dict[str, Any]:
    table = {}
    for label, name in enumerate(LABEL_NAMES):
        items = sum(grade.item.label == label for grade in grades)
        predicted = sum(grade.fields["verdict"] == label for grade in grades)
        right = sum(grade.fields["verdict"] == grade.item.label == label for grade in grades)
        table[name] = {
            "items": items,
            "predicted": predicted,
            "precision": right / predicted if predicted else None,
            "recall": right / items if items else None,
            "f1": 2 * right / (items + predicted) if items + predicted else None,
        }
    return table

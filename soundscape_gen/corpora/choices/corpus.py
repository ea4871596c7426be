"""Multiple-choice questions in the shape of a Corpus."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from string import ascii_uppercase
from typing import Any, ClassVar

from soundscape_gen.corpora.cards import Cards, facets_of, shortened
from soundscape_gen.corpora.choices import ENTRY
from soundscape_gen.corpora.choices.replies import chosen
from soundscape_gen.corpora.corpus import Prompt, Task
from soundscape_gen.corpora.questions import Question, QuestionFile
from soundscape_gen.formats import records
from soundscape_gen.formats.problems import ProblemLog, shown
from soundscape_gen.formats.records import BadRecordError, Record
from soundscape_gen.formats.text import encodable
from soundscape_gen.scoring import tally
from soundscape_gen.scoring.predictions.answers import Answer
from soundscape_gen.scoring.score import Score, Scoring
from soundscape_gen.scoring.tally import Grade

MULTIPLE_CHOICE = Prompt(
    "choices/1",
    "Listen to the recording, and answer the question. Exactly one option is right. Reply with its letter.",
)
_GLOSSARY = {
    "accuracy": "The share of questions with the right option. No answer, or a hedge, is wrong.",
    "chance": "The accuracy of choosing an option at random.",
    "skill": "Accuracy beyond chance: 1 if every answer is right, and 0 for guessing.",
    "deaf baseline": "Hears nothing, and gives the option that is usually right, or else the first.",
    "letter baseline": "Hears nothing, and always gives the letter that is most often right.",
    "longest baseline": "Hears nothing, and gives the longest option.",
}


@dataclass(frozen=True, kw_only=True)
class MultipleChoice(Question):
    """`answer` is one of the `choices`."""

    choices: tuple[str, ...]
    answer: str = ""

    @property
    def right_place(self) -> int:
        return self.choices.index(self.answer)

    def option(self, place: int) -> str:
        return f"{ascii_uppercase[place]}. {self.choices[place]}"

    def with_options(self) -> str:
        return "\n".join([self.question, *map(self.option, range(len(self.choices)))])


class ChoiceCards(Cards):
    glossary = _GLOSSARY

    def question(self, result: Grade) -> dict[str, Any]:
        item: MultipleChoice = result.item
        return super().question(result) | {
            "facts": list(filter(None, [item.clip_id, item.template])),
            "facets": facets_of({"Template": item.template}),
            "asked": {"Question": shortened(item.with_options())},
        }

    def answer(self, result: Grade) -> dict[str, Any]:
        letter = result.fields["letter"]
        return super().answer(result) | {"verdict": letter and f"chose {letter}"}


class Choices(QuestionFile[MultipleChoice]):
    """Iterate over it for its questions."""

    name = ENTRY.name
    task = Task("id", MULTIPLE_CHOICE)
    cards = ChoiceCards
    asked_fields = ("question", "choices")
    answer_field = "answer"
    _ranked_by = ("skill", "accuracy")
    _warnings: ClassVar = {
        "unanswered": "questions are unanswered, and count as wrong",
        "unparsed": "replies commit to none of their options, and count as wrong",
    }
    _columns = ("id", "question", "choices", "answer")

    @classmethod
    def _question(cls, record: Record, **common: Any) -> MultipleChoice:
        given, most = record.get("choices"), len(ascii_uppercase)
        is_list = isinstance(given, list) and all(type(one) in (str, int) for one in given)
        choices = tuple(encodable(str(one)).strip() for one in record["choices"]) if is_list else ()
        if not (2 <= len(choices) <= most and all(choices)):
            raise BadRecordError("bad_field", f'"choices" must list 2 to {most} texts, not {shown(given)}.')
        if len({choice.casefold() for choice in choices}) < len(choices):
            raise BadRecordError("bad_field", 'two of its "choices" are the same. Remove one.')
        return MultipleChoice(choices=choices, **common)

    @classmethod
    def _answered(cls, item: MultipleChoice, record: Record) -> MultipleChoice:
        if (answer := records.id_field(record, "answer")) not in item.choices:
            raise BadRecordError(
                "wrong_label", f'the answer {shown(answer)} is not among its "choices". Give the text of one.'
            )
        return replace(item, answer=answer, reference_answer=item.option(item.choices.index(answer)))

    def _asked(self, item: MultipleChoice) -> str:
        return item.with_options()

    def _reply(self, item: MultipleChoice) -> str:
        return ascii_uppercase[item.right_place]

    def _key(self, item: MultipleChoice) -> tuple[Any, ...]:
        return *super()._key(item), item.choices

    def _grade(self, item: MultipleChoice, answer: Answer | None, scoring: Scoring, log: ProblemLog) -> Grade:
        place = chosen(answer.given, item.choices, item.question) if answer else None
        if answer and place is None:
            log.add("unparsed", answer.where, "it commits to none of the options.")
        grade = Grade.of_choice(item, answer.given if answer else None, place, item.right_place)
        chance = 1 / len(item.choices)
        fields = {
            "template": item.template,
            "answer": item.answer,
            "chosen": None if place is None else item.choices[place],
            "letter": None if place is None else ascii_uppercase[place],
        }
        parts = {"skill": (grade.score - chance, 1 - chance), **grade.parts, "chance": (chance, 1)}
        return replace(grade, parts=parts, fields=fields)

    def _completed(self, score: Score, grades: Sequence[Grade], scoring: Scoring) -> Score:
        counts = {self._unit: len(grades), "correct": len(tally.ids_of(grades, "correct")), **score.counts}
        return replace(score, counts=counts)

    def _guesses(self) -> dict[str, dict[str, str]]:
        [(usual, _)] = Counter(item.right_place for item in self).most_common(1)
        guessers: dict[str, Callable[[MultipleChoice], str]] = {
            "deaf baseline": _likeliest(self.items),
            "letter baseline": lambda item: item.choices[min(usual, len(item.choices) - 1)],
            "longest baseline": lambda item: max(item.choices, key=len),
        }
        return {name: {item.id: guess(item) for item in self} for name, guess in guessers.items()}


def _likeliest(items: Sequence[MultipleChoice]) -> Callable[[MultipleChoice], str]:
    """Only a lead of over two standard deviations counts, or a rare option would give its answer away."""
    # By template and option: how much more often than by chance it is right, and the variance of that.
    lead: defaultdict[tuple[str | None, str], float] = defaultdict(float)
    variance = lead.copy()
    for item in items:
        chance = 1 / len(item.choices)
        for choice in item.choices:
            lead[item.template, choice] += (choice == item.answer) - chance
            variance[item.template, choice] += chance * (1 - chance)
    clear = {option: by for option, by in lead.items() if by**2 > 4 * variance[option]}
    return lambda item: max(item.choices, key=lambda choice: clear.get((item.template, choice), 0))

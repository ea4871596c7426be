"""IQ2-QA in the shape of a Corpus."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import PurePosixPath
from typing import Any, ClassVar, Self

from soundscape_gen.corpora.cards import Cards, facets_of, shortened
from soundscape_gen.corpora.corpus import AnnotationItem, Ask, Prompt, Task, WindowTimes, plain_request
from soundscape_gen.corpora.iq2_qa import ENTRY, entailed, offline
from soundscape_gen.corpora.iq2_qa.debates import Debate, Query, read_debates
from soundscape_gen.corpora.iq2_qa.grading import GENERIC_ANSWER, earned, graded, judged, with_entailment
from soundscape_gen.corpora.origin import METADATA
from soundscape_gen.corpora.questions import QuestionCorpus
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.problems import Findings, OnFault, Problem, ProblemLog
from soundscape_gen.models.embedders import describe
from soundscape_gen.models.judge import RUBRIC_VERSION, TOP_GRADE
from soundscape_gen.scoring import tally
from soundscape_gen.scoring.predictions.answers import Answer
from soundscape_gen.scoring.predictions.reply_text import without_thinking
from soundscape_gen.scoring.predictions.stitching import Replies
from soundscape_gen.scoring.score import Score, Scoring
from soundscape_gen.scoring.tally import Grade
from soundscape_gen.split.location import Location

_BLIND_SPOT = (
    "skill and score measure likeness: they can't see a negation or a wrong number, and with the lexical "
    "embedder they miss paraphrases. Add --entailment or --judge to check what the answers claim."
)
_GLOSSARY = {
    "skill": "How much better the answers fit their own questions than others: 1 is the reference, "
    "and 0 is chance. It can't see a negation or a wrong number.",
    "score": "How like the reference an answer is, times how well it gives each point to the right side. "
    "Any fluent paragraph earns some, even one that denies the reference. A choice is right or wrong.",
    "entailment": "The share of the reference's statements that a model of inference finds in the answer, "
    "each given to the right side.",
    "judge_score": "The judge's grade against the reference, as a share of the top grade.",
    "chance": "What the same answers earn on other questions.",
    "deaf baseline": "Hears nothing, and repeats the question, or gives the most common choice.",
    "generic baseline": "Hears nothing, and gives one paragraph for any debate, or the most common choice.",
}


class QueryCards(Cards):
    glossary = _GLOSSARY

    def question(self, result: Grade) -> dict[str, Any]:
        query = result.item
        hops = counted(query.hop_count, "hop") if query.hop_count else None
        cues = {True: "needed", False: "not needed", None: None}[query.requires_acoustic_cues]
        facets = {
            "Type": query.query_type,
            "Hops": hops,
            "Difficulty": query.difficulty,
            "Acoustic cues": cues,
        }
        return super().question(result) | {
            "facts": list(filter(None, [query.debate.topic, query.query_type, hops, query.difficulty])),
            "facets": facets_of(facets),
        }

    def answer(self, result: Grade) -> dict[str, Any]:
        entry, fields = super().answer(result), result.fields
        if result.outcome == "scored":
            names = "entailment", "score", "content", "sides"
            entry["figures"] = {name: round(fields[name], 3) for name in names if name in fields}
        if (reason := fields["judge_reason"]) is not None:
            said = "failed" if (grade := fields["judge_grade"]) is None else f"gave {grade} of {TOP_GRADE}"
            entry["judgement"] = f"The judge {said}: {shortened(reason)}"
        return entry


QUESTION = Prompt(
    "question/1",
    "Answer the question about the recording. If choices are listed, reply with one of them and nothing "
    "else. Otherwise reply in one short paragraph, and where two sides argue, say what the side FOR the "
    "motion said and what the side AGAINST it said.",
)
# These two belong to the version of QUESTION. A long recording is heard in parts, and answered from notes.
NOTES = (
    "This is one part of a longer recording: from {start} to {end}. Don't answer the question below yet. "
    "Write down all in this part that bears on it, in order: who speaks and for which side, what they "
    "claim or rebut, how they sound, and what else can be heard. Quote the key words. If nothing bears on "
    "it, say so in one line."
)
FROM_NOTES = (
    "You have heard a long recording in parts, and this audio is the last. These are your notes on them."
)


def _request(instruction: str, question: str, window: WindowTimes) -> str:
    if not window.is_whole:
        instruction = NOTES.format(start=_clock(window.start_s), end=_clock(window.end_s))
    return plain_request(instruction, question, window)


def _answer_from_notes(instruction: str, item: AnnotationItem, replies: Replies, ask: Ask) -> str:
    notes = [f"From {_clock(start_s)}:\n{without_thinking(text)}" for start_s, _, text in replies]
    return ask("\n\n".join([FROM_NOTES, *notes, instruction, item.question]))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


_BREAKDOWNS = {
    "by_query_type": "query_type",
    "by_hops": "hop_count",
    "by_difficulty": "difficulty",
    "by_acoustic_cues": "requires_acoustic_cues",
}


@dataclass(frozen=True, eq=False)
class Iq2Qa(QuestionCorpus[Query]):
    """Iterate over it for its queries. Each has its `debate`."""

    name = ENTRY.name
    task = Task("query_id", QUESTION, _request, window_s=300, combine=_answer_from_notes)
    cards = QueryCards
    # Where the metadata may lie, within the folder that the user names.
    folders: ClassVar[tuple[str, ...]] = ("iq2_qa", ".")
    _unit = "queries"
    _expected = f"a corpus's {METADATA}"
    _ranked_by = ("entailment", "skill", "judge_score", "score")
    _warnings: ClassVar = {
        "unanswered": "queries are unanswered, and score 0",
        "unparsed": "replies commit to none of their choices, and score 0",
    }
    _breakdowns = _BREAKDOWNS
    _tables: ClassVar = {"query_types": "query_type", "hops": "hop_count", "difficulties": "difficulty"}
    _columns = ("id", "question", "reference_answer", *_BREAKDOWNS.values(), "choices")

    debates: tuple[Debate, ...] = field(repr=False)

    @property
    def queries(self) -> tuple[Query, ...]:
        return self.items

    @classmethod
    def _read(cls, location: Location, on_fault: OnFault) -> Self:
        names = [location.file] if location.file else [f"{folder}/{METADATA}" for folder in cls.folders]
        if not (name := next(filter(location.has, names), None)):
            raise SoundscapeError(
                f"{location}: it has no {METADATA}. Give the {cls.folders[0]} folder, or that file."
            )
        debates, queries = read_debates(location.path(name), PurePosixPath(name).parent, on_fault)
        return cls(location, tuple(queries), tuple(debates))

    def _audio_name(self, item: Query | Debate) -> str:
        debate = item.debate if isinstance(item, Query) else item
        if debate.file_name is None:
            raise SoundscapeError(f'{debate.where}: it has no "file_name". Add that of its audio.')
        return debate.file_name

    def _sizes(self) -> dict[str, Any]:
        minutes = sum(debate.duration_minutes or 0 for debate in self.debates)
        return {"debates": len(self.debates), "queries": len(self), "hours": round(minutes / 60, 4)}

    def check(self) -> Findings:
        files = self._audio_files()
        unnamed = [
            Problem("missing_field", debate.where, '"file_name" is missing or empty. Fill it in.')
            for debate in self.debates
            if files and not debate.file_name
        ]
        return Findings(tuple(unnamed)) + super().check()

    def _row(self, item: Query) -> dict[str, Any]:
        of_debate = {name: getattr(item.debate, name) for name in ("debate_id", "topic", "duration_minutes")}
        return super()._row(item) | of_debate

    def _asked(self, item: Query) -> str:
        lines = [f"Topic: {item.debate.topic}"] if item.debate.topic else []
        lines += [f"Question: {item.question}"]
        lines += [f"Choices: {'; '.join(item.choices)}"] if item.choices else []
        return "\n".join(lines)

    def _key(self, item: Query) -> tuple[Any, ...]:
        return *super()._key(item), item.choices

    def _guesses(self) -> dict[str, dict[str, str]]:
        """Both give the most common short answer. For prose, one repeats the question and one a paragraph."""
        usual: defaultdict[object, Counter[str]] = defaultdict(Counter)
        for query in self:
            usual[query.query_type, query.choices][query.reference_answer] += 1

        def guess(query: Query) -> str:
            return usual[query.query_type, query.choices].most_common(1)[0][0]

        def answers(prose: str | None) -> dict[str, str]:
            return {query.id: guess(query) if query.choices else prose or query.question for query in self}

        generic = (
            {} if all(query.choices for query in self) else {"generic baseline": answers(GENERIC_ANSWER)}
        )
        return {"deaf baseline": answers(None), **generic}

    def _grade(self, item: Query, answer: Answer | None, scoring: Scoring, log: ProblemLog) -> Grade:
        return graded(item, answer, scoring.offline_embedder, log)

    def _grades(self, answers: Mapping[str, Answer], scoring: Scoring, log: ProblemLog) -> list[Grade]:
        grades = [self._grade(query, answers.get(query.id), scoring, log) for query in self]
        if scoring.judge:
            grades = list(judged(grades, scoring.judge, log))
        if scoring.entailment:
            grades = [with_entailment(grade, scoring.entailment_model.infer) for grade in grades]
        return [
            replace(grade, parts={"skill": (own - chance, 1 - chance), **grade.parts, "chance": (chance, 1)})
            for grade, (own, chance) in zip(grades, earned(grades, scoring.offline_embedder), strict=True)
        ]

    def _completed(self, score: Score, grades: Sequence[Grade], scoring: Scoring) -> Score:
        method = {"scorer_version": offline.VERSION, **describe(scoring.offline_embedder)}
        counts = {"queries": len(self), "answered": len(self) - score.counts["unanswered"], **score.counts}
        prose, failed = [grade for grade in grades if grade.outcome == "scored"], []
        if scoring.entailment:
            model = scoring.entailment_model
            method |= {"entailment_model": model.name, "entailment_revision": model.revision}
            method |= {"entailment_version": entailed.VERSION}
        if scoring.judge:
            failed = [grade.item.id for grade in prose if grade.fields["judge_grade"] is None]
            method |= {"judge": scoring.judge.model, "judge_rubric": RUBRIC_VERSION}
            counts |= {"judged": len(prose) - len(failed), "judge_failed": len(failed)}
        left_out = tally.warning_for(
            failed, len(self), "queries are left out of judge_score: the judge failed"
        )
        unchecked = [_BLIND_SPOT] if prose and not (scoring.judge or scoring.entailment) else []
        warnings = (*left_out, *score.warnings, *unchecked)
        return replace(score, method=method, counts=counts, warnings=warnings)

    def _audio_files(self) -> list[tuple[str, str]]:
        return [(debate.where, debate.file_name) for debate in self.debates if debate.file_name]

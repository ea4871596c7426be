"""What the corpora of questions share. Each adds its reader, its prompt and how it grades an answer."""

import logging
from abc import abstractmethod
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from soundscape_gen.corpora.cards import Cards
from soundscape_gen.corpora.corpus import AnnotationItem, Corpus, check_audio, dataset_of
from soundscape_gen.corpora.origin import QUESTIONS, has_spatial_clips, origin_of
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats import records
from soundscape_gen.formats.problems import Findings, OnFault, Problem, ProblemLog, refuse
from soundscape_gen.formats.records import Record
from soundscape_gen.scoring.intervals import Uses, in_order_of_id, numbered
from soundscape_gen.scoring.predictions.answers import Answer, read_answers
from soundscape_gen.scoring.predictions.files import Predictions
from soundscape_gen.scoring.score import OnItem, Score, Scoring
from soundscape_gen.scoring.tally import Grade, breakdown, ids_of, sizes, warning_for
from soundscape_gen.split.location import Location
from soundscape_gen.storage.files import json_checksum

logger = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Question:
    id: str
    question: str
    # A reply that earns the full score. A held-out test has none.
    reference_answer: str = field(default="", repr=False)
    # Relative to the corpus.
    audio_name: str | None
    # The file and line that it came from.
    where: str = field(repr=False)
    # Its record's further fields, such as `clip_id`, `template` and `evidence`.
    extra: Mapping[str, Any] = field(repr=False)

    @property
    def clip_id(self) -> str:
        return str(self.extra.get("clip_id") or self.audio_name)

    @property
    def template(self) -> str | None:
        return self.extra.get("template")


Item = TypeVar("Item", bound=Question)
Parsed = TypeVar("Parsed")


def parsed_records(path: Path, on_fault: OnFault, parse: Callable[[Record, str], Parsed]) -> Iterator[Parsed]:
    """`parse` takes a record and its place, and raises `BadRecordError` if it can't be used."""
    for where, record in records.read_records(path, on_fault):
        if item := records.attempt(where, on_fault, parse, record, where):
            yield item


def without_duplicates(items: Iterable[Item], on_fault: OnFault) -> tuple[Item, ...]:
    seen: dict[str, str] = {}
    return tuple(item for item in items if records.is_new("id", item.id, item.where, seen, on_fault))


def further_fields(record: Record, known: Container[str]) -> dict[str, Any]:
    return {name: value for name, value in record.items() if name not in known}


@dataclass(frozen=True, eq=False)
class QuestionCorpus(Corpus[Item]):
    """A subclass gives `name`, `task` and the abstract methods. All else has a default."""

    cards: ClassVar[type[Cards]] = Cards
    # What results call its items, and what a user should give in place of a file without any.
    _unit: ClassVar[str] = "items"
    _expected: ClassVar[str] = "a corpus that has some"
    # The figures that `compare` tests, where the grades have them. A short table shows the first two.
    _ranked_by: ClassVar[tuple[str, ...]] = ("accuracy",)
    # The warning about the items of each outcome.
    _warnings: ClassVar[Mapping[str, str]] = {
        "unanswered": "items are unanswered, and count as wrong",
        "unparsed": "replies can't be read, and count as wrong",
    }
    # Each breakdown of a score, and each table of `info`, with the attribute of an item that it goes by.
    _breakdowns: ClassVar[Mapping[str, str]] = {}
    _tables: ClassVar[Mapping[str, str]] = {}
    # The attributes of an item that `to_dataset` gives, and the columns that name audio files.
    _columns: ClassVar[tuple[str, ...]] = ("id", "question", "reference_answer")
    _audio_columns: ClassVar[tuple[str, ...]] = ("audio",)

    location: Location
    items: tuple[Item, ...] = field(repr=False)

    @classmethod
    @abstractmethod
    def _read(cls, location: Location, on_fault: OnFault) -> Self: ...

    @abstractmethod
    def _grade(self, item: Item, answer: Answer | None, scoring: Scoring, log: ProblemLog) -> Grade:
        """All grades must have the same figures in their `parts`, by the end of `_grades`."""

    @abstractmethod
    def _guesses(self) -> Mapping[str, Mapping[str, str]]:
        """Each baseline's answers by id."""

    @classmethod
    def load(cls, source: str | Path, on_fault: OnFault = refuse) -> Self:
        if _is_held_out(location := Location.find(source)):
            raise SoundscapeError(
                f"{source}: this is a held-out test, which has no answers. Run `annotate` on it, and score "
                "the predictions against the folder that it was exported from."
            )
        corpus = cls._read(location, on_fault)
        if not corpus.items:
            on_fault(Problem("empty", str(source), f"it holds no {cls._unit}. Give {cls._expected}."))
        return corpus

    @classmethod
    def annotation_items(cls, source: str | Path) -> list[AnnotationItem]:
        if _is_held_out(location := Location.find(source), cls.name):
            is_spatial = has_spatial_clips(location)

            def given(record: Record, where: str) -> AnnotationItem:
                item_id, audio, text = (records.text_field(record, n) for n in ("id", "audio", "question"))
                return AnnotationItem(item_id, location, audio, text, is_spatial)

            return list(parsed_records(location.path(QUESTIONS), refuse, given))
        return [item for item, _ in cls.load(source).examples()]

    def examples(self) -> list[tuple[AnnotationItem, str]]:
        """What a model is given, each with the right reply."""
        return [(self._given(item), self._reply(item)) for item in self._scored()]

    def _given(self, item: Item) -> AnnotationItem:
        return AnnotationItem(
            item.id, self.location, self._audio_name(item), self._asked(item), self._is_spatial
        )

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)

    def info(self) -> dict[str, Any]:
        tables = {title: sizes(map(attrgetter(name), self)) for title, name in self._tables.items()}
        audio_files = sum(self.location.has(name) for _, name in self._audio_files())
        return {**self._sizes(), **tables, "audio_files": audio_files}

    def check(self) -> Findings:
        return self._freshness + check_audio(self.location, self._audio_files())

    def to_dataset(self) -> Any:
        return dataset_of(
            map(self._row, self), (item.extra for item in self), self.location, self._audio_columns
        )

    def score(self, predictions: Predictions, scoring: Scoring, on_item: OnItem | None = None) -> Score:
        log, id_fields = ProblemLog(), tuple(dict.fromkeys([self.task.id_field, "id"]))
        answers = read_answers(predictions, self._ids_by_name(), id_fields, log)
        for note in self._freshness.notes:
            logger.info("%s", note)
        earlier = self._answered_earlier(answers)
        score = self._score(
            {key: answers[key] for key in answers.keys() - set(earlier)}, scoring, log, on_item
        )
        what = "predictions are stale, and left out: `annotate` made them for other audio or another question"
        stale = (*map(str, self._freshness.faults), *warning_for(earlier, len(answers), what))
        return replace(score, warnings=(*stale, *score.warnings))

    @cached_property
    def _freshness(self) -> Findings:
        found = origin_of(self.location)
        return found[1].check(found[0]) if found else Findings()

    def _answered_earlier(self, answers: Mapping[str, Answer]) -> list[str]:
        """Each run of `questions` uses the same ids. Only `annotate` says what a reply was given to."""
        if not isinstance(self.location.root, Path) or not origin_of(self.location):
            return []
        read, earlier = lru_cache(1)(self.location.read_audio_file), []
        for item, _ in self.examples():
            checksum = item.id in answers and answers[item.id].input_sha256
            if checksum and self.location.has(item.audio) and item.checksum(read(item.audio)) != checksum:
                earlier.append(item.id)
        if earlier and len(earlier) == len(answers):
            raise SoundscapeError(
                f"{answers[earlier[0]].where}: all predictions are stale: they were made for other questions "
                f"than those in {self.location}. Run `annotate` again, or give the earlier ones as --key."
            )
        return earlier

    def baselines(self, scoring: Scoring) -> dict[str, Score]:
        scores = {}
        for name, guesses in self._guesses().items():
            answers = {item_id: Answer("baseline", text, None) for item_id, text in guesses.items()}
            scores[name] = self._score(answers, scoring, ProblemLog(), None)
        return scores

    def _score(
        self, answers: Mapping[str, Answer], scoring: Scoring, log: ProblemLog, on_item: OnItem | None
    ) -> Score:
        grades = self._grades(answers, scoring, log)
        if on_item:
            for grade in grades:
                on_item(grade)
        ids, figures = [grade.item.id for grade in grades], tuple(grades[0].parts)
        failed = {outcome: ids_of(grades, outcome) for outcome in self._warnings}
        warnings = [
            text
            for name, what in self._warnings.items()
            for text in warning_for(failed[name], len(ids), what)
        ]
        score = Score(
            corpus=self.name,
            keys_sha256=json_checksum(sorted(self._key(grade.item) for grade in grades)),
            method={},
            counts={self._unit: len(ids), **{outcome: len(some) for outcome, some in failed.items()}},
            figure_names=figures,
            ranked_by=tuple(name for name in self._ranked_by if name in figures),
            parts=in_order_of_id(ids, [[grade.parts[name] for name in figures] for grade in grades]),
            breakdowns={
                title: breakdown(grades, attrgetter(name), self._unit, figures)
                for title, name in self._breakdowns.items()
            },
            log=log,
            warnings=(*warnings, *log.warnings(unless=tuple(failed))),
            seed=scoring.seed,
        )
        return _with_pieces(self._completed(score, grades, scoring), [grade.item for grade in grades])

    def _grades(self, answers: Mapping[str, Answer], scoring: Scoring, log: ProblemLog) -> list[Grade]:
        """The place for what takes all answers at once, such as a judge."""
        scoring.refuse_judge(self.name)
        return [self._grade(item, answers.get(item.id), scoring, log) for item in self._scored()]

    def _completed(self, score: Score, grades: Sequence[Grade], scoring: Scoring) -> Score:
        """With the corpus's own method, counts, further breakdowns and warnings."""
        return score

    def _scored(self) -> Sequence[Item]:
        return self.items

    def _ids_by_name(self) -> dict[str, str]:
        """Every name by which a prediction may give its item."""
        return {item.id: item.id for item in self}

    def _asked(self, item: Item) -> str:
        """What a model reads after the instruction."""
        return item.question

    def _reply(self, item: Item) -> str:
        """The reference answer, in the form that the prompt asks for."""
        return item.reference_answer

    def _key(self, item: Item) -> tuple[Any, ...]:
        """All of an item that decides its grade, for `keys_sha256`."""
        return item.id, item.question, item.reference_answer

    def _sizes(self) -> dict[str, Any]:
        return {self._unit: len(self)}

    def _row(self, item: Item) -> dict[str, Any]:
        return {name: getattr(item, name) for name in self._columns} | {"audio": item.audio_name}

    def _audio_files(self) -> list[tuple[str, str]]:
        """Each after the place that names it."""
        return [(item.where, self._audio_name(item)) for item in self]


def _is_held_out(location: Location, layout: str | None = None) -> bool:
    found = origin_of(location)
    return bool(found and found[1].held_out and layout in (None, found[1].layout))


def _with_pieces(score: Score, items: Sequence[Question]) -> Score:
    """Questions that were made from a split share clips, and their evidence names the pieces."""
    items = sorted(items, key=lambda item: item.id)
    uses = Uses.of_items(map(_cited_pieces, items), score.parts)
    if not uses and not any("clip_id" in item.extra for item in items):
        return score
    clips = tuple(numbered(item.clip_id for item in items).tolist())
    reused = uses.by_scene(clips).warnings() if uses else ()
    return replace(score, scenes=clips, uses=uses, warnings=(*score.warnings, *reused))


def _cited_pieces(item: Question) -> list[str]:
    evidence = cited if isinstance(cited := item.extra.get("evidence"), list) else []
    return [str(one["piece"]) for one in evidence if isinstance(one, dict) and one.get("piece")]


class QuestionFile(QuestionCorpus[Item]):
    """A row is read in two steps, since a held-out test has only what the first one reads.

    Both raise `BadRecordError` for a row that can't be used.
    """

    _unit = "questions"
    _expected = "a folder that `questions` wrote"
    _breakdowns: ClassVar = {"by_template": "template"}
    _tables: ClassVar = {"templates": "template"}
    # The fields that a model is given, of which the first is the question's text, and that of the answer.
    asked_fields: ClassVar[tuple[str, ...]]
    answer_field: ClassVar[str]

    @classmethod
    @abstractmethod
    def _question(cls, record: Record, **common: Any) -> Item:
        """The item without its answer. `common` holds the fields of `Question`."""

    @classmethod
    @abstractmethod
    def _answered(cls, item: Item, record: Record) -> Item: ...

    @classmethod
    def annotation_items(cls, source: str | Path) -> list[AnnotationItem]:
        corpus = cls._read(Location.find(source), refuse, with_answers=False)
        if not corpus.items:
            raise SoundscapeError(f"{source}: it holds no {cls._unit}. Give {cls._expected}.")
        return list(map(corpus._given, corpus))

    @classmethod
    def _read(cls, location: Location, on_fault: OnFault, *, with_answers: bool = True) -> Self:
        if not location.has(name := location.file or QUESTIONS):
            raise SoundscapeError(
                f"{location}: it has no {QUESTIONS}. Give a folder that `questions --as {cls.name}` wrote."
            )
        known = {"id", "audio", *cls.asked_fields, cls.answer_field}

        def parsed(record: Record, where: str) -> Item:
            audio = records.file_field(record, "audio") or records.text_field(record, "audio")
            clip_id = audio if record.get("clip_id") is None else records.id_field(record, "clip_id")
            item_id, text = records.id_field(record, "id"), records.text_field(record, cls.asked_fields[0])
            records.optional_text(record, "template")
            extra = further_fields(record, known) | {"clip_id": clip_id}
            item = cls._question(
                record, id=item_id, question=text, audio_name=audio, where=where, extra=extra
            )
            return cls._answered(item, record) if with_answers else item

        items = parsed_records(location.path(name), on_fault, parsed)
        return cls(location, without_duplicates(items, on_fault))

    def _sizes(self) -> dict[str, Any]:
        return {self._unit: len(self), "clips": len({item.clip_id for item in self})}

    def _audio_files(self) -> list[tuple[str, str]]:
        first = {self._audio_name(item): item.where for item in reversed(self.items)}
        return [(where, name) for name, where in reversed(first.items())]

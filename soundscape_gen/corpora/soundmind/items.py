"""SoundMind's items, from any of its three layouts."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from soundscape_gen.corpora.origin import METADATA
from soundscape_gen.corpora.questions import Question, further_fields, parsed_records
from soundscape_gen.corpora.soundmind.verdict import verdict
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats import records
from soundscape_gen.formats.problems import OnFault, Problem, shown
from soundscape_gen.formats.records import BadRecordError, Record
from soundscape_gen.split.location import Location

ANNOTATION = "annotation.json"
_SPLITS = ("train", "test", "dev", "validation")
_QUESTION, _ANSWER = ("annotation_question", "user_content"), ("annotation_answer", "answer")
_KNOWN = {"id", "label", "question_file_name", "answer_file_name", *_QUESTION, *_ANSWER}
_NEXT_PART = re.compile(r'(?:Minor\spremise|Conclusion)\sis\s"|\n\s{0,4}Your\stask\sis')
_LABEL = re.compile(r"[01](?:\.0)?|true|false|(?:not\W?_?)?entailed", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Item(Question):
    """`label` is 1 for entailed and 0 for not-entailed. `answer` is the reference text.

    In a corpus of several splits, `id` is like `test/0001`. Files are named relative to the corpus.
    """

    split: str
    label: int
    answer_file: str | None

    @property
    def question_file(self) -> str | None:
        return self.audio_name

    @property
    def answer(self) -> str:
        return self.reference_answer

    @property
    def major_premise(self) -> str | None:
        return self._quoted(r"Major\spremise")

    @property
    def minor_premise(self) -> str | None:
        return self._quoted(r"Minor\spremise")

    @property
    def conclusion(self) -> str | None:
        return self._quoted("Conclusion")

    @property
    def is_contradicted(self) -> bool:
        """Whether the reference text comes to the other verdict than the label."""
        return verdict(self.answer) == 1 - self.label

    def _quoted(self, name: str) -> str | None:
        """The part may hold quotation marks itself, so it runs to the last one before the next part."""
        opening = re.search(rf'{name}\sis\s"', self.question)
        part = _NEXT_PART.split(self.question[opening.end() :], maxsplit=1)[0] if opening else ""
        return part.rpartition('"')[0] or None


def read_items(location: Location, on_fault: OnFault) -> Iterator[Item]:
    splits = _splits(location)
    for split, files in splits.items():
        prefix = f"{split}/" if len(splits) > 1 else ""
        for name in files:
            if location.has(name):
                parse = partial(_item, PurePosixPath(name), split, prefix)
                yield from parsed_records(location.path(name), on_fault, parse)
            else:
                message = "it is missing. Restore it, or remove its folder."
                on_fault(Problem("missing_file", f"{location}/{name}", message))


def _splits(location: Location) -> dict[str, list[str]]:
    """Each split's files of records."""
    if location.file:
        is_named = location.file not in (METADATA, ANNOTATION)
        return {Path(location.file).stem if is_named else location.name: [location.file]}
    if own := _split_files(location, ""):
        return {location.name: own}
    splits = {name: files for name in location.folders("") if (files := _split_files(location, f"{name}/"))}
    for name in _SPLITS:
        if flat := [file for file in (f"{name}.jsonl", f"{name}.json") if location.has(file)]:
            splits.setdefault(name, flat[:1])
    if not splits:
        raise SoundscapeError(
            f"{location}: it has no {METADATA}, no folders with an {ANNOTATION} and no test.jsonl. "
            "Give SoundMind's folder, a split's folder or a JSONL file."
        )
    return splits


def _split_files(location: Location, folder: str) -> list[str]:
    if location.has(folder + METADATA):
        return [folder + METADATA]
    names = {name: f"{folder}{name}/{ANNOTATION}" for name in location.folders(folder)}
    if not any(map(location.has, names.values())):
        return []
    # A numbered folder is an item's, and must not drop out unseen for lack of its annotation.
    return [file for name, file in names.items() if name.isdecimal() or location.has(file)]


def _item(file: PurePosixPath, split: str, prefix: str, record: Record, where: str) -> Item:
    own_id, label = records.id_field(record, "id"), _label(record.get("label"))
    folder = "" if file.parent.name == "" else f"{file.parent}/"
    own_folder = "" if file.name == ANNOTATION else f"{own_id}/"
    usual = {
        "question_file_name": f"{own_folder}question.wav",
        "answer_file_name": f"{own_folder}answer_{label}.wav",
    }
    question_file, answer_file = (records.file_field({**usual, **record}, name) for name in usual)
    return Item(
        id=prefix + own_id,
        split=split,
        question=records.text_field(record, *_QUESTION),
        reference_answer=records.optional_text(record, *_ANSWER) or "",
        label=label,
        audio_name=folder + (question_file or usual["question_file_name"]),
        answer_file=answer_file and folder + answer_file,
        where=where,
        extra=further_fields(record, _KNOWN),
    )


def _label(value: object) -> int:
    text = str(value).strip() if isinstance(value, str | int | float) else ""
    if not _LABEL.fullmatch(text) or (label := verdict(text.removesuffix(".0"))) is None:
        raise BadRecordError(
            "wrong_label", f"the label is {shown(value)}. Write 1 for entailed, or 0 for not-entailed."
        )
    return label

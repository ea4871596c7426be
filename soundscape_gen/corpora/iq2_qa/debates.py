"""Debates and their queries, as metadata.jsonl holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

from soundscape_gen.corpora.questions import Question, further_fields
from soundscape_gen.formats import records
from soundscape_gen.formats.problems import OnFault, shown
from soundscape_gen.formats.records import BadRecordError, Record
from soundscape_gen.formats.text import encodable
from soundscape_gen.scoring.short_answers import plain_answer

_DEBATE_FIELDS = {"file_name", "debate_id", "debate_topic", "duration_minutes", "queries"}
_QUERY_FIELDS = {"query_id", "query_type", "query", "hop_count", "requires_acoustic_cues", "difficulty"}
_QUERY_FIELDS |= {"reference_answer", "choices"}


@dataclass(frozen=True)
class Debate:
    """One recording. `file_name` is relative to the corpus."""

    debate_id: str
    file_name: str | None
    topic: str | None
    duration_minutes: float | None
    where: str = field(repr=False)
    extra: Mapping[str, Any] = field(repr=False)


@dataclass(frozen=True, kw_only=True)
class Query(Question):
    """A query with `choices` has a short answer, one of them, and is scored exactly."""

    query_type: str | None
    hop_count: int | None
    difficulty: str | None
    requires_acoustic_cues: bool | None
    choices: tuple[str, ...]
    debate: Debate = field(repr=False)


def difficulty_of(hop_count: int) -> str:
    """For the queries that this package writes."""
    return ("easy", "medium", "hard")[hop_count - 1]


def citation(key: Mapping[str, Any], number: int) -> dict[str, Any]:
    """An entry of `evidence`: an event of an answer key, counted from 0."""
    return {
        "event": number,
        **{name: key["events"][number][name] for name in ("type", "start_time", "end_time")},
    }


def read_debates(path: Path, folder: PurePosixPath, on_fault: OnFault) -> tuple[list[Debate], list[Query]]:
    """`folder` is where the file lies within the corpus."""
    debates, queries = [], []
    debate_places: dict[str, str] = {}
    query_places: dict[str, str] = {}
    for where, record in records.read_records(path, on_fault):
        if not (debate := records.attempt(where, on_fault, _debate, record, folder, where)):
            continue
        if records.is_new("debate_id", debate.debate_id, where, debate_places, on_fault):
            debates.append(debate)
        for number, fields in enumerate(record["queries"], start=1):
            place = where.at(f"query {number}")
            query = records.attempt(place, on_fault, _query, fields, debate)
            if query and records.is_new("query_id", query.id, place, query_places, on_fault):
                queries.append(query)
    return debates, queries


def _debate(record: Record, folder: PurePosixPath, where: str) -> Debate:
    file_name = records.file_field(record, "file_name")
    if not isinstance(record.get("queries"), list):
        raise BadRecordError("missing_field", 'a debate needs "queries", a list. Add it.')
    return Debate(
        debate_id=records.id_field(record, "debate_id"),
        file_name=file_name and str(folder / file_name),
        topic=records.optional_text(record, "debate_topic"),
        duration_minutes=records.optional_number(record, "duration_minutes"),
        where=where,
        extra=further_fields(record, _DEBATE_FIELDS),
    )


def _query(record: object, debate: Debate) -> Query:
    if not isinstance(record, dict):
        raise BadRecordError(
            "bad_field", f"expected a JSON object, not {shown(record)}. Correct or remove it."
        )
    query_id, reference = records.id_field(record, "query_id"), records.id_field(record, "reference_answer")
    return Query(
        id=query_id,
        question=records.text_field(record, "query"),
        reference_answer=reference,
        query_type=records.optional_text(record, "query_type"),
        hop_count=records.optional_count(record, "hop_count"),
        difficulty=records.optional_text(record, "difficulty"),
        requires_acoustic_cues=records.optional_flag(record, "requires_acoustic_cues"),
        choices=_choices(record.get("choices") or [], reference),
        debate=debate,
        audio_name=debate.file_name,
        where=debate.where,
        extra=further_fields(record, _QUERY_FIELDS),
    )


def _choices(given: object, reference: str) -> tuple[str, ...]:
    if not isinstance(given, list) or not all(type(choice) in (str, int) for choice in given):
        raise BadRecordError("bad_field", f'"choices" must be a list of short answers, not {shown(given)}.')
    choices = tuple(encodable(str(choice)) for choice in given)
    if choices and plain_answer(reference) not in map(plain_answer, choices):
        raise BadRecordError(
            "wrong_label", f'the reference_answer {shown(reference)} is not among its "choices". Add it.'
        )
    return choices

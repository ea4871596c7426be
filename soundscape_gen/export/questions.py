"""A folder of questions as a dataset for the Hub, with its answers or as a held-out test."""

import logging
from collections import Counter
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

from soundscape_gen.corpora.origin import QUESTIONS, Origin, table_in
from soundscape_gen.corpora.questions import QuestionFile
from soundscape_gen.corpora.registry import corpus_class
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.export import hub, parquet
from soundscape_gen.export.parquet import Row
from soundscape_gen.formats.markup import markdown_text
from soundscape_gen.formats.problems import refuse
from soundscape_gen.formats.records import inside, read_records
from soundscape_gen.split.card import card_header, markdown_table, terms_of_use
from soundscape_gen.split.layout import CARD, ORIGIN
from soundscape_gen.split.location import Location
from soundscape_gen.split.sharing import NOT_LEGAL_ADVICE
from soundscape_gen.split.statistics import Statistic
from soundscape_gen.storage.files import json_document, json_line, write_atomically, write_chunks

log = logging.getLogger(__name__)

_AUDIO_FIELDS = {"soundmind": "question_file_name", "iq2-qa": "file_name"}
_SPOKEN_ANSWER = "answer_file_name"


def write(source: Path, origin: Origin, folder: Path, *, answers: bool, as_parquet: bool) -> None:
    _check_publishable(source, origin, answers)
    corpus = corpus_class(origin.layout).load(source)
    table = table_in(source).relative_to(source) if answers else Path(QUESTIONS)
    field = _AUDIO_FIELDS.get(origin.layout, "audio") if answers else "audio"
    rows = list(_records(source / table) if answers else _without_answers(source, origin))
    files, into = Location(source / table.parent), folder / table.parent
    into.mkdir(exist_ok=True)
    if as_parquet:
        data, columns = _write_parquet(rows, field, files, origin.split, into)
    else:
        _copy_audio(rows, field, files, into)
        data, columns = table.name, parquet.columns_of(rows)
    write_chunks(folder / table, (json_line(row).encode() for row in rows))
    private = {"split_path"} if answers else {"split_path", "seed"}
    shown = origin.model_copy(update={"held_out": not answers})
    write_atomically(folder / ORIGIN, json_document(shown.model_dump(exclude=private)))
    header = card_header(origin.name, {origin.split: (table.parent / data).as_posix()}, columns=columns)
    write_atomically(folder / CARD, header + _card(shown, len(corpus), corpus.info(), as_parquet))


def _check_publishable(source: Path, origin: Origin, answers: bool) -> None:
    hub.refuse_marked(source)
    findings = origin.check(Location(source))
    if findings.faults:
        raise SoundscapeError(str(findings.faults[0]))
    for note in findings.notes:
        log.warning("%s", note)
    if not findings.notes and (split := origin.split_folder(source)):
        hub.publishable_manifest(split, answers)
    if not answers and origin.seed is not None and abs(origin.seed) < hub.GUESSABLE_SEEDS:
        log.warning(
            "The questions' seed %d can be guessed, and it decides their order and that of their options. "
            "For a held-out test, give `questions` a random --seed of 15 digits or more.",
            origin.seed,
        )


def _records(table: Path) -> Iterator[Row]:
    return (dict(record) for _, record in read_records(table, refuse))


def _without_answers(source: Path, origin: Origin) -> Iterator[Row]:
    """Only what a model is given. Even a template's name may tell that a sound is absent."""
    kind = corpus_class(origin.layout)
    if issubclass(kind, QuestionFile):
        shown = ("id", "clip_id", "audio", *kind.asked_fields)
        return ({name: row.get(name) for name in shown} for row in _records(source / QUESTIONS))
    return (
        {"id": one.id, "audio": one.audio, "question": one.question} for one in kind.annotation_items(source)
    )


def _copy_audio(rows: list[Row], field: str, files: Location, folder: Path) -> None:
    names = {inside(row[name]) for row in rows for name in (field, _SPOKEN_ANSWER) if row.get(name)}
    entries = {path for name in names for path in (PurePosixPath(name), *PurePosixPath(name).parents[:-1])}
    if max(Counter(path.parent for path in entries).values()) > hub.MOST_PER_FOLDER:
        raise SoundscapeError(f"{files}: the Hub takes fewer files in a folder. Use `export parquet`.")
    for name in names:
        if files.packed(name):
            raise SoundscapeError(
                f"{files}: its audio is in Parquet. Export the folder that `questions` wrote."
            )
        write_atomically(folder / name, files.read_audio_file(name))


def _write_parquet(rows: list[Row], field: str, files: Location, split: str, folder: Path) -> tuple[str, Any]:
    """Return the files' pattern and their columns. `rows` then name their audio within those files."""
    if any(row.get(_SPOKEN_ANSWER) for row in rows):
        raise SoundscapeError(f"{files}: Parquet has no column for spoken answers. Use `export hub`.")
    plain = [{name: row[name] for name in row if name not in (field, _SPOKEN_ANSWER)} for row in rows]
    columns = [{"name": "audio", "dtype": "audio"}, *parquet.columns_of(plain)]

    def with_audio() -> Iterator[Row]:
        for row, fields in zip(rows, plain, strict=True):
            name = inside(row[field]).removeprefix("audio/").replace("/", "-")
            yield {**fields, "audio": {"bytes": files.read_audio_file(row[field]), "path": name}}

    for row, written in zip(rows, parquet.write_rows(with_audio(), columns, folder, split), strict=True):
        row[field] = written["audio"]
    return "*.parquet", columns


def _card(origin: Origin, questions: int, sizes: dict[str, Any], as_parquet: bool) -> str:
    layout, place = origin.layout, "path/to/this/folder"
    version = f"version `{origin.split_version}` of " if origin.split_version else ""
    keys = f" Its keys have the `keys_sha256`\n`{origin.keys_sha256}`." if origin.keys_sha256 else ""
    commands = [f"soundscape-gen annotate {layout} {place} --model NAME --endpoint URL -o predictions.jsonl"]
    if origin.held_out:
        about = "This is a held-out test: send your predictions to its publisher, who keeps the answers."
    else:
        commands.append(f"soundscape-gen score {layout} --key {place} --predictions predictions.jsonl")
        kinds = sizes.get("templates") or sizes.get("query_types") or {}
        rows = [[name, f"{count:,}"] for name, count in kinds.items()]
        about = markdown_table(Statistic("", ["template", "questions"], rows))
    loading = (
        parquet.HOW_TO_LOAD
        if as_parquet
        else f"Each row gives the path of its sound.\n\n```python\nfrom datasets import load_dataset\n\n"
        f'questions = load_dataset("{place}")\n```\n'
    )
    script = "\n".join(commands)
    return f"""
# {markdown_text(origin.name)}: {layout}

{questions:,} questions about audio, which soundscape-gen wrote from templates. Their answers follow from the
answer keys of {version}the split {markdown_text(origin.name)}, and are as right as its labels.{keys}

{about}

To ask a model:

```sh
{script}
```

{loading}
## Licences and credits

These are the terms of the whole split.

{terms_of_use(origin, ORIGIN)}

{NOT_LEGAL_ADVICE}
"""

"""`export_split`: which writer a format has, and where its output may go."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

from soundscape_gen.corpora.origin import Origin, origin_of
from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.export import hub, labels, parquet, questions, sft
from soundscape_gen.export.inputs import exportable_split, holds_predictions, predicted_clips
from soundscape_gen.pool.source_locations import protected_sources
from soundscape_gen.split.layout import CLIP_FILE, CLIP_LIST, PAGE, TABLES
from soundscape_gen.split.location import Location
from soundscape_gen.split.reader import SplitReader, find_split, is_held_out
from soundscape_gen.storage.destination import staged_file, staged_folder
from soundscape_gen.storage.files import local_path

Writer = Callable[[SplitReader, Path], None]
_Splits = Sequence[str | Path] | Mapping[str, str | Path]

_FILES: dict[str, Writer] = {
    "rttm": labels.write_rttm,
    "ctm": labels.write_ctm,
    "dcase": labels.write_dcase,
    "seglst": labels.write_seglst,
    "lhotse": labels.write_lhotse,
}
_FOLDERS: dict[str, Writer] = {
    "jams": labels.write_jams,
    "audacity": labels.write_audacity,
    "seld": labels.write_seld,
    "webdataset": hub.write_webdataset,
}
_FOR_THE_HUB = ("hub", "parquet")
FORMATS = (*_FILES, *_FOLDERS, *_FOR_THE_HUB, "sft")
# Predictions in these would pass for keys.
_OF_SPLITS = ("webdataset", *_FOR_THE_HUB, "sft")

_TABLES = (*TABLES, CLIP_LIST, PAGE)
_SPLIT_FILE = re.compile("|".join([CLIP_FILE.pattern, "pages/.+", *map(re.escape, _TABLES)]))


def export_split(
    format: str,
    split: str | Path | Sequence[str | Path] | Mapping[str, str | Path],
    output: str | Path,
    *,
    answers: bool = True,
    captions: bool = False,
    force: bool = False,
    key: str | Path | None = None,
    target: str | None = None,
    window_s: float | None = None,
) -> Path:
    """Write a split, or a model's predictions, in another tool's format, and return the file or folder.

    `hub` and `parquet` take a folder of questions too.
    `parquet` takes several splits too, as a list or by name.
    `answers=False` makes `hub` or `parquet` a held-out test.
    `captions` gives `dcase` a class for each caption.
    `force` replaces an earlier output, and keeps a file of the user's that is in the way under another name.
    `key` is the split that predictions are of, which gives their clips' durations and audio.
    `sft` takes questions too. Its `target` is "events", "captions" or "transcript", and `window_s` is the
    longest audio in a row.
    """
    if format not in FORMATS:
        raise SoundscapeError(f"There is no format {format!r}. {suggestion(format, FORMATS)}")
    if not answers and format not in _FOR_THE_HUB:
        raise SoundscapeError(f"--no-answers is for `export hub` or `parquet`: {format} holds the answers.")
    if captions and format != "dcase":
        raise SoundscapeError("--captions is for `export dcase`. Leave it out.")
    if (target, window_s) != (None, None) and format != "sft":
        raise SoundscapeError("--target and --window are for `export sft`. Leave them out.")
    path = local_path(output)
    if key is not None and format in _OF_SPLITS:
        raise SoundscapeError(f"--key is for predictions, and {format} holds a split. Leave it out.")
    if not isinstance(split, str | os.PathLike):
        if format != "parquet":
            raise SoundscapeError(f"{format} holds one split. `export parquet` makes one dataset of several.")
        _publish(split, path, format, answers, force)
    elif format in _FOR_THE_HUB:
        _publish([split], path, format, answers, force)
    elif format == "sft":
        _export_sft(split, path, target, window_s, force)
    else:
        path = _export_labels(split, path, format, key, captions, force)
    return path


def _export_labels(
    split: str | Path, path: Path, format: str, key: str | Path | None, captions: bool, force: bool
) -> Path:
    if format == "lhotse" and not path.name.endswith((".jsonl", ".jsonl.gz")):
        if path.suffix and not path.is_dir():
            raise SoundscapeError(f"{path}: Lhotse goes by a file's name. End it in .jsonl or .jsonl.gz.")
        path /= "cuts.jsonl.gz"
    location = find_split(split)
    if key is not None or (format not in _OF_SPLITS and holds_predictions(location)):
        if path.resolve() == local_path(split).resolve():
            raise SoundscapeError(f"{path}: that holds the predictions. Export to another place.")
        inputs = [
            local_path(split),
            *_protected(location if key is None else Location.find(key), path, force),
        ]
        source: AbstractContextManager[SplitReader] = predicted_clips(local_path(split), key, format)
    else:
        inputs, source = _protected(location, path, force), nullcontext(exportable_split(split, format))
    if format in _FOLDERS:
        write = _FOLDERS[format]
        if format == "seld" and key is not None:
            write = partial(labels.write_seld, key=SplitReader.open(key))
        stage = staged_folder(path, force=force, inputs=inputs)
    else:
        write = partial(labels.write_dcase, captions=True) if captions else _FILES[format]
        stage = staged_file(path.resolve() if path.is_symlink() else path, force=force, inputs=inputs)
    with source as clips, stage as draft:
        write(clips, draft)
    return path


def _publish(splits: _Splits, path: Path, format: str, answers: bool, force: bool) -> None:
    pairs = splits.items() if isinstance(splits, Mapping) else ((None, split) for split in splits)
    named, inputs = [(name, local_path(split)) for name, split in pairs], []
    if not named:
        raise SoundscapeError("Name the splits to export.")
    for name, folder in named:
        if found := origin_of(Location(folder)):
            if len(named) > 1:
                raise SoundscapeError(f"{folder}: questions make a dataset of their own. Export them alone.")
            source, origin = Path(str(found[0])), found[1]
            origin = origin.model_copy(update={"split": parquet.checked_name(name)}) if name else origin
            _publish_questions(source, origin, path, format, answers, force)
            return
        inputs += _protected(Location(folder), path, force)
    if format == "hub":
        with staged_folder(path, force=force, inputs=inputs, listed=hub.listed_in(path)) as draft:
            hub.write(named[0][1], draft, answers)
    else:
        with staged_folder(path, force=force, inputs=[*inputs, *(folder for _, folder in named)]) as draft:
            parquet.write(named, draft, answers)


def _publish_questions(
    source: Path, origin: Origin, path: Path, format: str, answers: bool, force: bool
) -> None:
    split = origin.split_folder(source)
    inputs = [source, *([split, *protected_sources(split, path, force)] if split else [])]
    if path.resolve() in (source.resolve(), split):
        raise SoundscapeError(f"{path}: that holds the questions or their split. Export to another place.")
    with staged_folder(path, force=force, inputs=inputs) as draft:
        questions.write(source, origin, draft, answers=answers, as_parquet=format == "parquet")


def _export_sft(
    source: str | Path, path: Path, target: str | None, window_s: float | None, force: bool
) -> None:
    location = find_split(source)
    inputs = _protected(location, path, force) + ([location.root] if isinstance(location.root, Path) else [])
    asked = sft.questions_in(source)
    if asked and target:
        raise SoundscapeError("--target is for a split: questions have their own answers. Leave it out.")
    with staged_folder(path, force=force, inputs=inputs) as draft:
        sft.write(asked or exportable_split(source, "sft"), draft, target, window_s)
        sft.write_credits(location, draft)


def _protected(location: Location, output: Path, force: bool) -> list[Path]:
    """The sources of a split, which `force` must not move. Raises if the split can't go to `output`."""
    if is_held_out(location):
        raise SoundscapeError(f"{location}: a held-out test has no keys. Name the split that it came from.")
    if not isinstance(location.root, Path):
        return []
    if output.resolve().is_relative_to(location.root.resolve()):
        name = output.resolve().relative_to(location.root.resolve()).as_posix()
        is_its_folder = name in (".", "shards") and not location.file
        if is_its_folder or name == location.file or _SPLIT_FILE.fullmatch(name):
            raise SoundscapeError(f"{output}: that is part of the split itself. Export to another place.")
    return protected_sources(location.root, output, force)

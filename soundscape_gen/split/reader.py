"""Read a split: any that has keys with `SplitReader`, and a generated one by index with `open_split`."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any, overload

from soundscape_gen.audio.sound import BadAudioError, Samples, Sound, to_segment
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import parse_json, read_jsonl
from soundscape_gen.formats.key import Key, answer_key
from soundscape_gen.formats.key_file import read_keys
from soundscape_gen.formats.plan import Plan, plan_from_json
from soundscape_gen.formats.problems import OnFault, Problem, refuse
from soundscape_gen.formats.records import is_new
from soundscape_gen.paths import local_path
from soundscape_gen.split.layout import ANSWERS, MANIFEST, PLANS, WORK
from soundscape_gen.split.location import Location
from soundscape_gen.split.manifest import Manifest, read_manifest
from soundscape_gen.split.shards import read_file


@dataclass(frozen=True)
class SplitReader:
    """A split on disk or on the Hub, ours or a published one without plans. Nothing is held in memory."""

    location: Location
    # The file of keys.
    path: Path

    @classmethod
    def open(cls, source: str | Path) -> "SplitReader":
        location = Location.find(source)
        if isinstance(location.root, Path) and (location.root / WORK).exists():
            raise SoundscapeError(
                f"{location}: this split is unfinished. Run its `generate` again to finish it."
            )
        if not location.file and not location.has(ANSWERS):
            raise SoundscapeError(
                f"{location}: it has no {ANSWERS}. Give a split's folder, or its file of keys."
            )
        return cls(location, location.path(location.file or ANSWERS))

    def located_keys(self, on_fault: OnFault = refuse) -> Iterator[tuple[str, Key]]:
        """Each key with its place in the file."""
        return read_keys(self.path, on_fault)

    def checked_keys(self, on_fault: OnFault = refuse) -> Iterator[Key]:
        """Here a repeated id is a fault too, and so is a split without any event."""
        places: dict[str, str] = {}
        has_events = False
        for where, key in self.located_keys(on_fault):
            if is_new("clip_id", key.clip_id, where, places, on_fault):
                has_events |= bool(key.events)
                yield key
        if not has_events:
            message = f"it holds no events to score against. Give a split's {ANSWERS}."
            on_fault(Problem("empty", str(self.path), message))

    def plans_path(self) -> Path | None:
        """None if there are no plans, or if the keys come from a file other than the split's own."""
        has_plans = self.location.file in (None, ANSWERS) and self.location.has(PLANS)
        return self.location.path(PLANS) if has_plans else None

    def keys_with_plans(self) -> Iterator[tuple[Key, Plan | None]]:
        if (path := self.plans_path()) is None:
            yield from ((key, None) for _, key in self.located_keys())
            return
        plans = read_jsonl(path)
        for _, key in self.located_keys():
            # Keys may have been taken out of answers.jsonl, so plans without one are passed over.
            line, data = next((one for one in plans if one[1].get("clip_id") == key.clip_id), (0, None))
            plan = plan_from_json(data, f"{path}, line {line}") if data else None
            events = len(key.events)
            if (
                not plan
                or len(plan.events) != events
                or (plan.measured and len(plan.measured.snr_db) != events)
            ):
                raise SoundscapeError(
                    f"{self.location}: {ANSWERS} and {PLANS} disagree at {key.clip_id!r:.60}. `verify` says "
                    "how, and `rekey` writes the keys again from the plans."
                )
            yield key, plan


@dataclass(frozen=True)
class Clip:
    """A clip's answer key and its plan, as their JSON has them, and its audio on demand."""

    key: dict[str, Any]
    plan: dict[str, Any] = field(repr=False)
    sample_rate: int
    _load: Callable[[], Samples] = field(repr=False, compare=False)

    def array(self) -> Samples:
        """The decoded file: mono float32 at `sample_rate`."""
        return self._load()

    def segment(self) -> Any:
        """The same as a 16-bit pydub `AudioSegment`."""
        return to_segment(Sound(self.array(), self.sample_rate))


class Split(Sequence[Clip]):
    """The clips of a split, in order. `folder` is where it lies, and `manifest` its manifest.json."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = finished_manifest(folder)

    @cached_property
    def manifest(self) -> dict[str, Any]:
        return self._manifest.model_dump(mode="json")

    def __len__(self) -> int:
        return self._manifest.clips

    def __iter__(self) -> Iterator[Clip]:
        return map(self.__getitem__, range(len(self)))

    @overload
    def __getitem__(self, index: int) -> Clip: ...
    @overload
    def __getitem__(self, index: slice) -> list[Clip]: ...
    def __getitem__(self, index: int | slice) -> Clip | list[Clip]:
        if isinstance(index, slice):
            return [self[number] for number in range(len(self))[index]]
        path = self.folder / PLANS
        with path.open("rb") as file:
            file.seek(self._offsets[index])
            where = f"{path}, plan {index}"
            data = parse_json(file.readline(), where)
        plan = plan_from_json(data, where)
        return Clip(
            answer_key(plan),
            data,
            plan.sample_rate,
            partial(self._samples, self._manifest.layout.audio(plan)),
        )

    @cached_property
    def _offsets(self) -> list[int]:
        offsets, position = [], 0
        with (self.folder / PLANS).open("rb") as file:
            for line in file:
                offsets += [position] if line.strip() else []
                position += len(line)
        if len(offsets) != len(self):
            raise SoundscapeError(
                f"{self.folder / PLANS}: it has {len(offsets)} plans for {len(self)} clips. Run `verify`."
            )
        return offsets

    def _samples(self, name: str) -> Samples:
        from soundscape_gen.audio.decode import decode  # Scoring needs no decoder.

        try:
            return decode(read_file(self.folder, name)).samples
        except (BadAudioError, FileNotFoundError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise SoundscapeError(
                f"{self.folder / name}: {cause}. `rebuild` renders the audio again."
            ) from error


def open_split(folder: str | os.PathLike[str]) -> Split:
    """Open a split that `generate` wrote."""
    return Split(local_path(folder))


def check_finished(folder: Path) -> None:
    if not folder.is_dir():
        raise SoundscapeError(f"{folder}: no such folder. Name the folder of a split.")
    if (folder / WORK).exists():
        raise SoundscapeError(f"{folder}: the split is unfinished. Run the command that began it again.")


def finished_manifest(folder: Path, *, resumable: bool = False) -> Manifest:
    """`resumable` accepts a split that was finished once, and has been taken up again since."""
    if not resumable:
        check_finished(folder)
    for name in (MANIFEST, PLANS):
        if not (folder / name).is_file():
            raise SoundscapeError(
                f"{folder}: it has no {name}. Name the folder of a split that `generate` wrote."
            )
    return read_manifest(folder)

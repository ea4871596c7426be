"""The one reader of splits: each clip's key, its audio, and its plan where there is one.

The manifest's schema and the decoder are imported only when needed, since scoring has no use for them.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, overload

import numpy as np
from xxhash import xxh3_64_hexdigest

from soundscape_gen.audio.sound import BadAudioError, Samples, Sound, audio_shape, to_segment
from soundscape_gen.errors import InputError, Place, SoundscapeError, listing
from soundscape_gen.formats.directions import CHANNEL_COUNTS, DIRECTION_FIELDS
from soundscape_gen.formats.jsonl import parse_json, read_json, read_jsonl
from soundscape_gen.formats.key import SEGMENTS, Key, answer_key
from soundscape_gen.formats.key_file import parse_key, read_keys, words_of
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.plan import Plan, plan_from_json
from soundscape_gen.formats.problems import OnFault, Problem, refuse
from soundscape_gen.formats.records import Record, is_new, read_records
from soundscape_gen.formats.word_times import Words
from soundscape_gen.split.layout import ANSWERS, CLIP_LIST, MANIFEST, MAX_MANIFEST_BYTES, PLANS, WORK, Layout
from soundscape_gen.split.location import Location
from soundscape_gen.storage.files import local_path

if TYPE_CHECKING:
    from soundscape_gen.split.manifest import Manifest

# A plan's place, and its JSON.
PlanLine = tuple[Place, dict[str, Any]]


class PlanFile:
    """The JSON of plans.jsonl: in order, by a plan's number, or by its clip's id."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def __iter__(self) -> Iterator[PlanLine]:
        return ((Place(self.path, line), data) for line, data in read_jsonl(self.path))

    def at(self, index: int) -> PlanLine:
        where = Place(self.path, part=f"plan {index}")
        with self.path.open("rb") as file:
            file.seek(self.offsets[index])
            # Lines are found by their bytes, so it is UTF-8. Telling that anew for each would cost more.
            return where, parse_json(file.readline().decode("utf-8-sig", "soundscape-gen"), where)

    def find(self, clip_id: str) -> PlanLine:
        """The JSON is empty if it has no plan. Asked in order, this is one pass without an index."""
        for where, data in self._ahead:
            if data.get("clip_id") == clip_id:
                return where, data
        return self.at(self._indexes[clip_id]) if clip_id in self._indexes else (Place(self.path), {})

    @cached_property
    def offsets(self) -> list[int]:
        offsets, position = [], 0
        with self.path.open("rb") as file:
            for line in file:
                offsets += [position] if line.strip() else []
                position += len(line)
        return offsets

    @cached_property
    def _ahead(self) -> Iterator[PlanLine]:
        return iter(self)

    @cached_property
    def _indexes(self) -> dict[str, int]:
        return {str(data.get("clip_id")): index for index, (_, data) in enumerate(self)}


@dataclass(frozen=True)
class SplitClip:
    location: Location
    key: Key
    # The key as its JSON has it, without "audio".
    record: dict[str, Any]
    # None in a split without plans.
    plan_line: PlanLine | None

    def audio_file(self) -> bytes:
        return self.location.read_audio_file(self.key.audio_name)

    def sound(self) -> Sound:
        return _decoded(self.location, self.key.audio_name)

    @cached_property
    def plan(self) -> Plan | None:
        if not self.plan_line:
            return None
        where, data = self.plan_line
        plan, events = plan_from_json(data, where) if data else None, len(self.key.events)
        if not plan or len(plan.events) != events or (plan.measured and len(plan.measured.snr_db) != events):
            raise self._disagreement("the plan is missing, or has other events than its key")
        return plan

    def words(self) -> list[Words]:
        """Each event's word times, also where only its plan holds them."""
        planned = [event.words for event in self.plan.events] if self.plan else [()] * len(self.key.events)
        return list(map(words_of, self.key.events, planned))

    def completed_key(self) -> Key:
        """With the classes and segments that only its plan holds in its events' `extra`."""
        if not any(extras := planned_extras(self.plan_line[1]) if self.plan_line else []):
            return self.key
        if len(extras) != len(self.key.events):
            raise self._disagreement("the plan has other events than its key")
        pairs = zip(self.key.events, extras, strict=True)
        events = (event._replace(extra={**extra, **event.extra}) for event, extra in pairs)
        return replace(self.key, events=tuple(events))

    def _disagreement(self, cause: str) -> SoundscapeError:
        return SoundscapeError(
            f"{self.location}: {ANSWERS} and {PLANS} disagree at {self.key.clip_id!r:.60}: {cause}. "
            "`verify` says how, and `rekey` writes the keys again from the plans."
        )


@dataclass(frozen=True)
class SplitReader:
    """A split on disk or on the Hub. It needs only a file of keys, and nothing is held in memory."""

    location: Location
    # The file of keys.
    path: Path

    @classmethod
    def open(cls, source: str | Path) -> "SplitReader":
        return cls.at(find_split(source))

    @classmethod
    def at(cls, location: Location) -> "SplitReader":
        if isinstance(location.root, Path):
            check_finished(location.root)
        if not location.file and not location.has(ANSWERS):
            raise SoundscapeError(
                f"{location}: it has no {ANSWERS}. Give a split's folder, or its file of keys. "
                "`rekey` writes that file again from a split's plans or from its clips/*.json."
            )
        return cls(location, location.path(location.file or ANSWERS))

    def __iter__(self) -> Iterator[Key]:
        return (key for _, key in self.located_keys())

    def located_keys(self, on_fault: OnFault = refuse) -> Iterator[tuple[str, Key]]:
        """Each key with its place in the file."""
        return read_keys(self.path, on_fault)

    def checked_keys(self, on_fault: OnFault = refuse, *, needs_events: bool = True) -> Iterator[Key]:
        """Here a repeated id is a fault too, and so is a split without any key, or any event."""
        places: dict[str, str] = {}
        has_events = False
        for where, key in self.located_keys(on_fault):
            if is_new("clip_id", key.clip_id, where, places, on_fault):
                has_events |= bool(key.events)
                yield key
        if needs_events and not has_events:
            message = f"it holds no events to score against. Give a split's {ANSWERS}."
            on_fault(Problem("empty", str(self.path), message))
        elif not places:
            on_fault(Problem("empty", str(self.path), "it holds no keys. `rekey` writes them again."))

    @cached_property
    def labelled(self) -> Labelled | None:
        """What the labels of an imported split cover. None for any other, whose keys are complete."""
        location = self.location
        if location.file not in (None, ANSWERS) or location.has(PLANS) or not location.has(MANIFEST):
            return None
        path = location.path(MANIFEST)
        manifest = read_json(path, MAX_MANIFEST_BYTES)
        is_imported = isinstance(manifest, dict) and "labelled" in manifest
        return Labelled.from_json(manifest["labelled"], str(path)) if is_imported else None

    def plans(self) -> PlanFile | None:
        """None if there are no plans, or if the keys come from a file other than the split's own."""
        has_plans = self.location.file in (None, ANSWERS) and self.location.has(PLANS)
        return PlanFile(self.location.path(PLANS)) if has_plans else None

    def clips(self, *, with_plans: bool = True) -> Iterator[SplitClip]:
        """In the order of the keys. Plans take longer to read than keys, so they can be left out."""
        plans = self.plans() if with_plans else None
        for where, record in read_records(self.path, refuse):
            key = parse_key(record, where)
            own = {name: value for name, value in record.items() if name != "audio"}
            yield SplitClip(self.location, key, own, plans.find(key.clip_id) if plans else None)

    def completed_keys(self) -> Iterator[Key]:
        return map(SplitClip.completed_key, self.clips())


def planned_clip(folder: Path, layout: Layout, line: PlanLine) -> SplitClip:
    """A generated clip with the key that its plan gives, whatever answers.jsonl now says."""
    where, data = line
    plan = plan_from_json(data, where)
    record = answer_key(plan)
    return SplitClip(
        Location(folder), parse_key({**record, "audio": layout.audio(plan)}, where), record, line
    )


def planned_classes(plan: Record) -> tuple[str | None, ...]:
    """Each event's class, in key order. It reads the JSON, since checking a whole plan would slow scoring."""
    return tuple(map(_class_of, _events(plan)))


def planned_pieces(plan: Record) -> tuple[str, ...]:
    """A short name for each event's piece, the same in any split and format. Empty unless all have one."""
    names = []
    for event in _events(plan):
        if "checksum" not in event:
            return ()
        cut = cut if isinstance(cut := event.get("derivation"), dict) else {}
        name = ascii((event["checksum"], cut.get("channel"), cut.get("span")))
        names.append(sys.intern(xxh3_64_hexdigest(name.encode())))
    return tuple(names)


def planned_extras(plan: Record) -> list[dict[str, Any]]:
    """Each event's class and segments, where it has them."""
    extras = [{"class": _class_of(event), SEGMENTS: event.get(SEGMENTS)} for event in _events(plan)]
    return [{name: value for name, value in extra.items() if value} for extra in extras]


def _events(plan: Record) -> list[Record]:
    events = plan.get("events")
    return [one if isinstance(one, dict) else {} for one in events] if isinstance(events, list) else []


def _class_of(event: Record) -> str | None:
    for part in ("corrections", "labels"):
        if isinstance(labels := event.get(part), dict) and "class" in labels:
            return labels["class"] if isinstance(labels["class"], str) else None
    return None


def find_split(source: str | Path) -> Location:
    """In a dataset of `export parquet`, that is the folder of its only split, or else of `test`."""
    location = Location.find(source)
    if location.file and location.file.endswith(".parquet"):
        assert isinstance(location.root, Path)
        if len([*location.root.glob("*.parquet")]) > 1:
            raise SoundscapeError(f"{source} is only a part of a split. Name its folder, {location}.")
        return Location(location.root)
    if location.file or location.has(ANSWERS) or location.has(CLIP_LIST):
        return location
    splits = [name for name in location.folders("") if location.has(f"{name}/{name}-00000.parquet")]
    if len(splits) > 1 and "test" not in splits:
        raise SoundscapeError(f"{location}: it holds the splits {listing(splits)}. Name the folder of one.")
    return location.subfolder("test" if "test" in splits else splits[0]) if splits else location


def is_split_folder(folder: Path) -> bool:
    """Even of one that is unfinished, or has lost its keys."""
    return any((folder / name).exists() for name in (ANSWERS, CLIP_LIST, PLANS, WORK))


def is_held_out(location: Location) -> bool:
    if location.file:
        return location.file == CLIP_LIST
    return location.has(CLIP_LIST) and not location.has(ANSWERS)


def held_out_clips(location: Location) -> dict[str, str] | None:
    """Each clip's audio by its id; None if this is not a held-out test."""
    if not is_held_out(location):
        return None
    path, clips = location.path(CLIP_LIST), dict[str, str]()
    for number, line in read_jsonl(path):
        clip_id, audio = line.get("clip_id"), line.get("audio")
        if not isinstance(clip_id, str) or not isinstance(audio, str) or clip_id in clips:
            raise InputError(
                Place(path, number), 'each line needs a "clip_id" of its own, and a path in "audio".'
            )
        clips[clip_id] = audio
    return clips


def held_out_angles(location: Location) -> tuple[str, ...]:
    """The angles that a held-out test's keys give, and its prompt asks for."""
    manifest = read_json(location.path(MANIFEST), MAX_MANIFEST_BYTES) if location.has(MANIFEST) else None
    listed = manifest.get("angles") if isinstance(manifest, dict) else None
    return tuple(name for name in DIRECTION_FIELDS if isinstance(listed, list) and name in listed)


def check_finished(folder: Path) -> None:
    if not folder.is_dir():
        raise SoundscapeError(f"{folder}: no such folder. Name the folder of a split.")
    if (folder / WORK).exists():
        raise SoundscapeError(f"{folder}: the split is unfinished. Run the command that began it again.")


def is_imported(folder: Path) -> bool:
    return SplitReader(Location(folder), folder / ANSWERS).labelled is not None


def refuse_imported(folder: Path) -> None:
    if is_imported(folder):
        raise SoundscapeError(
            f"{folder}: it holds imported recordings, and this command needs the plans of a generated split. "
            "To change or restore it, run `import` again, with --force if the labels or recordings differ."
        )


def finished_manifest(folder: Path, *, resumable: bool = False, may_be_imported: bool = False) -> "Manifest":
    """`resumable` accepts a split that was finished once, and has been taken up again since."""
    from soundscape_gen.split.manifest import read_manifest

    if not resumable:
        check_finished(folder)
    if not may_be_imported:
        refuse_imported(folder)
    for name in (MANIFEST, ANSWERS if is_imported(folder) else PLANS):
        if not (folder / name).is_file():
            raise SoundscapeError(
                f"{folder}: it has no {name}. Name the folder of a split that `generate` wrote."
            )
    return read_manifest(folder)


def _decoded(location: Location, name: str, *, as_mono: bool = False) -> Sound:
    from soundscape_gen.audio.decode import decode, decode_channels

    try:
        return (decode if as_mono else decode_channels)(location.read_audio_file(name))
    except BadAudioError as error:
        raise SoundscapeError(f"{location}/{name}: {error}. `rebuild` renders the audio again.") from error


@dataclass(frozen=True)
class Clip:
    """A clip's answer key and its plan, as their JSON has them, and its audio on demand.

    The plan of an imported recording is empty.
    """

    key: dict[str, Any]
    plan: dict[str, Any] = field(repr=False)
    sample_rate: int
    # The rows of `stems()`, such as "00_speech" and "noise".
    stem_names: tuple[str, ...] = field(repr=False, compare=False)
    _location: Location = field(repr=False, compare=False)
    _audio: str = field(repr=False, compare=False)
    # None in a split without stems.
    _stems: tuple[str, ...] | None = field(repr=False, compare=False)

    def array(self) -> Samples:
        """The decoded file as float32 at `sample_rate`: (samples, channels), or one axis for mono.

        An imported recording is mixed down to mono.
        """
        return _decoded(self._location, self._audio, as_mono=not self.plan).samples

    def segment(self) -> Any:
        """The same as a 16-bit pydub `AudioSegment`."""
        return to_segment(Sound(self.array(), self.sample_rate))

    def stems(self) -> Samples:
        """A row for each of `stem_names`. They sum to the clip as it was before encoding."""
        if self._stems is None:
            why = "`rebuild --stems` renders them." if self.plan else "Its recordings were imported."
            raise SoundscapeError(f"{self._location}: it has no stems. {why}")
        shape = audio_shape(int(self.plan["samples"]), CHANNEL_COUNTS[self.plan.get("channels", "mono")])
        stems = np.empty((len(self._stems), *shape), np.float32)
        for row, name in zip(stems, self._stems, strict=True):
            if (samples := _decoded(self._location, name).samples).shape != shape:
                raise SoundscapeError(
                    f"{self._location}/{name}: it isn't as long as its clip, or has other channels. "
                    "`rebuild --stems` renders it again."
                )
            row[:] = samples
        return stems


class Split(Sequence[Clip]):
    """The clips of a split, in order. `folder` is where it lies, and `manifest` its manifest.json."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._manifest = finished_manifest(folder, may_be_imported=True)
        self._plans = PlanFile(folder / (ANSWERS if self._manifest.labelled else PLANS))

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
        if (count := len(self._plans.offsets)) != len(self):
            lines = "keys" if self._manifest.labelled else "plans"
            raise SoundscapeError(
                f"{self._plans.path}: it has {count} {lines} for {len(self)} clips. Run `verify`."
            )
        where, data = self._plans.at(index)
        if self._manifest.labelled:
            key = parse_key(data, where)
            if not (recording := self._manifest.recordings.get(key.clip_id)):
                raise InputError(where, "the manifest has no such clip. Run `verify`.")
            data.pop("audio", None)
            return Clip(data, {}, recording.sample_rate, (), Location(self.folder), key.audio_name, None)
        plan, layout = plan_from_json(data, where), self._manifest.layout
        stems = tuple(layout.stems(plan))
        names = tuple(Path(name).stem.rpartition(".")[2] for name in stems)
        files = Location(self.folder), layout.audio(plan), stems if layout.stems_per else None
        return Clip(answer_key(plan), data, plan.sample_rate, names, *files)


def open_split(folder: str | os.PathLike[str]) -> Split:
    """Open a split that `generate` or `import` wrote."""
    return Split(local_path(folder))

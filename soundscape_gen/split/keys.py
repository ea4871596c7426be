"""The reader through which export, report, annotate and scoring open a split.

It imports the plan's schema only when asked for plans: that would add half to the start-up of `score`.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.formats.key import Key
from soundscape_gen.formats.key_file import read_keys
from soundscape_gen.formats.problems import OnFault, Problem, refuse
from soundscape_gen.formats.records import is_new
from soundscape_gen.split.location import Location

if TYPE_CHECKING:
    from soundscape_gen.formats.plan import Plan

ANSWERS = "answers.jsonl"
PLANS = "plans.jsonl"
# It is there for as long as the split is being written.
WORK = ".unfinished"
# A held-out test has this in place of its keys.
CLIP_LIST = "clips.jsonl"


@dataclass(frozen=True)
class SplitReader:
    """A split on disk or on the Hub, ours or a published one without plans. Nothing is held in memory."""

    location: Location
    # The file of keys.
    path: Path

    @classmethod
    def open(cls, source: str | Path) -> "SplitReader":
        location = find_split(source)
        if isinstance(location.root, Path) and (location.root / WORK).exists():
            raise SoundscapeError(
                f"{location}: this split is unfinished. Run the command that began it again."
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

    def keys_with_plans(self) -> Iterator[tuple[Key, "Plan | None"]]:
        from soundscape_gen.formats.plan import plan_from_json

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
            raise SoundscapeError(
                f'{path}, line {number}: each line needs a "clip_id" of its own, and a path in "audio".'
            )
        clips[clip_id] = audio
    return clips

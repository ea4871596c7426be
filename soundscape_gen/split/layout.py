"""Where each file of a split lies. A member of a shard is named as if the shard were a folder."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

from soundscape_gen.errors import Place
from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.formats.plan import Plan, clip_id, plan_from_json
from soundscape_gen.formats.uaap import EVENT_TYPES, LAYERS, event_type

if TYPE_CHECKING:
    from soundscape_gen.formats.recipe.settings import StemsPer

ANSWERS = "answers.jsonl"
PLANS = "plans.jsonl"
CORRECTIONS = "corrections.jsonl"
RECIPE = "recipe.yaml"
MANIFEST = "manifest.json"
MAX_MANIFEST_BYTES = 2**32
CARD = "README.md"
PAGE = "index.html"
TABLES = (ANSWERS, PLANS, CORRECTIONS, RECIPE, MANIFEST, CARD)
NOTICE_FILE = "NOT_FOR_REDISTRIBUTION.txt"
# In a folder of questions, it stands for the manifest.
ORIGIN = "origin.json"
# A held-out test has this in place of its keys.
CLIP_LIST = "clips.jsonl"
# These are there for as long as the split is being written.
WORK = ".unfinished"
MARK = "UNFINISHED.txt"
RUN = f"{WORK}/run.json"
JOURNAL = f"{WORK}/written"
RECORDS = f"{WORK}/records"
WAITING = f"{WORK}/waiting"

# All that generating can put into clips/, stems/ and shards/.
_STEM = "|".join([r"\d+_(?:{})".format("|".join(EVENT_TYPES)), *LAYERS, "noise"])
CLIP_FILE = re.compile(
    rf"clips/clip_(?P<clip>\d+)\.(?P<suffix>mp3|wav|flac|json)|stems/clip_(?P<stem>\d+)/(?:{_STEM})\.wav"
    r"|shards/shard_(?P<shard>\d+)\.tar"
)


@dataclass(frozen=True)
class Layout:
    shard_clips: int | None = None
    stems_per: "StemsPer | None" = None

    def unit(self, index: int) -> str:
        """What a clip is finished with: itself, or its shard."""
        return f"shard_{index // self.shard_clips:05d}" if self.shard_clips else clip_id(index)

    def units(self, clips: range) -> Iterator[range]:
        size = self.shard_clips or 1
        return (range(start, min(start + size, clips.stop)) for start in range(clips.start, clips.stop, size))

    def grouped(self, plans: Iterable[Plan]) -> Iterator[list[Plan]]:
        return (list(unit) for _, unit in groupby(plans, lambda plan: self.unit(plan.index)))

    def shard(self, index: int) -> str:
        return f"shards/{self.unit(index)}.tar"

    def audio(self, plan: Plan) -> str:
        return f"{self._folder(plan)}/{plan.clip_id}.{plan.format}"

    def key(self, plan: Plan) -> str:
        return f"{self._folder(plan)}/{plan.clip_id}.json"

    def stems(self, plan: Plan) -> dict[str, list[int]]:
        """Each stem's file, with the numbers of the events in it. That of the noise has none."""
        start = f"{self._folder(plan)}/{plan.clip_id}." if self.shard_clips else f"stems/{plan.clip_id}/"
        digits = max(2, len(str(len(plan.events) - 1)))
        stems: dict[str, list[int]] = {}
        for number, event in enumerate(plan.events if self.stems_per else ()):
            name = (
                event.layer if self.stems_per == "layer" else f"{number:0{digits}d}_{event_type(event.layer)}"
            )
            stems.setdefault(f"{start}{name}.wav", []).append(number)
        if self.stems_per and plan.has_noise:
            stems[f"{start}noise.wav"] = []
        return stems

    def members(self, plan: Plan) -> list[str]:
        return [self.audio(plan), self.key(plan), *self.stems(plan)]

    def files(self, unit: list[Plan]) -> list[str]:
        """The files on disk that hold a unit."""
        return [self.shard(unit[0].index)] if self.shard_clips else self.members(unit[0])

    def may_write(self, name: str, clips: range, audio_format: str) -> bool:
        """Whether one of these clips may need that name. Which stems a clip has isn't known beforehand."""
        if not (match := CLIP_FILE.fullmatch(name)):
            return False
        if self.shard_clips:
            index = int(match["shard"] or -1) * self.shard_clips
            return index in clips and name == self.shard(index)
        is_written = match["suffix"] in (audio_format, "json") or bool(match["stem"] and self.stems_per)
        number = match["clip"] or match["stem"]
        return is_written and int(number) in clips and clip_id(int(number)) == f"clip_{number}"

    def _folder(self, plan: Plan) -> str:
        return self.shard(plan.index) if self.shard_clips else "clips"


def read_plans(folder: Path) -> Iterator[Plan]:
    path = folder / PLANS
    return (plan_from_json(data, Place(path, number)) for number, data in read_jsonl(path))


def clip_files(folder: Path) -> Iterator[str]:
    """The clips, keys, stems and shards that are on disk."""
    for pattern in ("clips/*", "stems/*/*", "shards/*"):
        for path in folder.glob(pattern):
            if CLIP_FILE.fullmatch(name := path.relative_to(folder).as_posix()):
                yield name

"""Filling a draft with its clips: what generate, rebuild and replace share."""

import logging
import secrets
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from soundscape_gen.compose.replanner import Replanner
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.plan import Plan, clip_id
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.parallel import progress_bar
from soundscape_gen.pool.index import Pool
from soundscape_gen.pool.store import Store
from soundscape_gen.render.master import Master
from soundscape_gen.render.mixer import Mixer
from soundscape_gen.split.draft import Draft
from soundscape_gen.split.layout import RUN, clip_files
from soundscape_gen.workflows.audible import AudibleClips
from soundscape_gen.workflows.engines import Engine

log = logging.getLogger(__name__)

# Audio in one task: enough to hide the cost of sending it, little enough that workers end together.
_TASK_S = 240
_PLAN_BYTES_PER_EVENT = 2500
_FILE_OVERHEAD_BYTES = 2048


@dataclass
class Job:
    draft: Draft
    recipe: Recipe
    # None where every clip has its plan already.
    pool: Pool | None
    token: str = field(default_factory=secrets.token_hex)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "clips"}

    @cached_property
    def clips(self) -> AudibleClips:
        if self.pool is None:
            raise SoundscapeError("The split's plans.jsonl lacks some of its clips. Restore it.")
        replaced = self.draft.header.replaced
        return AudibleClips(Replanner(self.recipe, self.pool, replaced.pieces, replaced.clips))

    def make(self, index: int) -> bool:
        """Whether there was anything to do."""
        rate, threshold_db = self.recipe.audio.sample_rate, self.recipe.pool.threshold_db
        # A pool's store can restore a damaged piece.
        store = self.pool.store if self.pool else Store.at(rate, threshold_db)
        record = self.draft.record(clip_id(index))
        if record and self.draft.has_clip(record):
            return False
        if record:
            self.draft.write_clip(Master(Mixer(record.plans[0], store)))
        else:
            self.clips.render(index, self.draft.write_clip)
        return True


# A worker keeps its job between tasks, because the planner has to sample a block from its start.
_current: dict[str, Job] = {}


def _kept(job: Job) -> Job:
    if job.token not in _current:
        _current.clear()
    return _current.setdefault(job.token, job)


def _work(task: tuple[Job, range]) -> tuple[range, int]:
    job, clips = _kept(task[0]), task[1]
    # Or else a worker on another machine would write its clips to a disk of its own.
    if not (job.draft.folder / RUN).is_file():
        raise SoundscapeError(
            f"A worker doesn't see the output at {job.draft.folder}. Put it on storage that all nodes share."
        )
    return clips, sum(job.make(index) for index in clips)


def _audible_plan(task: tuple[Job, int]) -> Plan:
    def checked(master: Master) -> Plan:
        master.check_encoding()
        return master.mixer.plan

    return _kept(task[0]).clips.render(task[1], checked)


def audible_plans(job: Job, indexes: Sequence[int], engine: Engine, progress: bool) -> list[Plan]:
    """Plans that are sure to render. Nothing is written."""
    plans = []
    with progress_bar(len(indexes), "plans", " clips", progress) as bar:
        try:
            for plan in engine.map(_audible_plan, ((job, index) for index in indexes)):
                plans.append(plan)
                bar.update()
        finally:
            _current.clear()
    return plans


def produce(job: Job, engine: Engine, progress: bool) -> None:
    draft, indexes = job.draft, job.draft.header.indexes
    size = max(1, min(int(_TASK_S / job.recipe.duration.high), len(indexes) // (4 * engine.count)))
    if job.recipe.sweep:
        # Whole scenes, since a worker checks all variants of a scene before it makes one.
        size += -size % len(job.recipe.sweep.values)
    shards = {unit.stop: unit for unit in draft.layout.units(indexes)} if draft.layout.shard_clips else {}
    made = 0
    with progress_bar(len(indexes), "clips", " clips", progress) as bar:

        def tasks() -> Iterator[tuple[Job, range]]:
            for unit in shards.values() or [indexes]:
                if shards and draft.has_shard(unit):
                    bar.update(len(unit))
                else:
                    yield from ((job, unit[start : start + size]) for start in range(0, len(unit), size))

        try:
            for clips, count in engine.map(_work, tasks()):
                made += count
                bar.update(len(clips))
                if clips.stop in shards:
                    draft.pack_shard(shards[clips.stop])
        finally:
            _current.clear()
    if made < len(indexes):
        log.info("Kept %s that the folder already had.", counted(len(indexes) - made, "clip"))


def check_disk_space(draft: Draft, samples: Sequence[Plan]) -> None:
    """Refuse a job that can't fit, going by the size of some of its clips."""
    if not samples:
        return
    per_clip = sum(_size(plan, len(draft.layout.stems(plan))) for plan in samples) / len(samples)
    # A shard's clips wait beside it while it is packed.
    needed = per_clip * (draft.header.clips + min(draft.header.clips, draft.layout.shard_clips or 0))
    free = shutil.disk_usage(draft.folder).free
    if needed > free:
        needed -= sum((draft.folder / name).stat().st_size for name in clip_files(draft.folder))
    if needed > free:
        raise SoundscapeError(
            f"{draft.folder}: {counted(draft.header.clips, 'clip')} need about {_amount(needed)}, "
            f"and the disk has {_amount(free)} free. Free some space, lower --clips, or write elsewhere"
            f"{', or leave out --stems' if draft.layout.stems_per else ''}."
        )


def _size(plan: Plan, stems: int) -> float:
    audio = {"mp3": plan.duration_s * plan.bitrate_kbps * 125, "wav": 2 * plan.samples, "flac": plan.samples}
    tables = _PLAN_BYTES_PER_EVENT * len(plan.events) + _FILE_OVERHEAD_BYTES * (2 + stems)
    return audio[plan.format] + stems * 4 * plan.samples + tables


def _amount(size: float) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"

"""A split while it is being written. A run may be killed at any moment, and the next one goes on from here.

Each finished unit (a clip, or a shard) has a record in the work folder, with its plans and checksums.
A record is written before its files take their place, and counts only while they match it.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from soundscape_gen.audio.encode import float_wav_header
from soundscape_gen.files import TEMPORARY_NAME, atomic_writer, file_checksum, write_atomically, write_chunks
from soundscape_gen.formats.plan import Plan, clip_id, plan_from_json, plan_to_json
from soundscape_gen.render.master import Master
from soundscape_gen.render.mixer import Mixer, amplitude
from soundscape_gen.split.layout import RECIPE, WORK, Layout, clip_files
from soundscape_gen.split.manifest import Manifest, SplitHeader
from soundscape_gen.split.publish import key_document, update_keys, write_manifest, write_tables
from soundscape_gen.split.shards import read_file, shard_members, write_shard

MARK = "UNFINISHED.txt"


@dataclass
class UnitRecord:
    plans: list[Plan]
    checksums: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Draft:
    folder: Path
    about: SplitHeader

    @property
    def layout(self) -> Layout:
        return self.about.layout

    @property
    def _clip_root(self) -> Path:
        """Clips that are bound for a shard wait in the work folder until it is full."""
        return self.folder / WORK / "waiting" if self.layout.shard_clips else self.folder

    def record(self, name: str) -> UnitRecord | None:
        path = self._record_path(name)
        try:
            data = json.loads(path.read_bytes())
        except (FileNotFoundError, ValueError):
            return None
        return UnitRecord([plan_from_json(plan, str(path)) for plan in data["plans"]], data["checksums"])

    def keep(self, name: str, record: UnitRecord) -> None:
        data = {"plans": [plan_to_json(plan) for plan in record.plans], "checksums": record.checksums}
        write_atomically(self._record_path(name), json.dumps(data))

    def has_clip(self, record: UnitRecord) -> bool:
        return _intact(self._clip_root, self.layout.members(record.plans[0]), record)

    def write_clip(self, master: Master) -> None:
        """The audio takes its place last, so a clip whose audio is there is finished."""
        root, layout = self._clip_root, self.layout
        with atomic_writer(root / layout.audio(master.mixer.plan)) as file:
            plan = master.write(file)
            file.flush()
            checksums = {layout.audio(plan): file_checksum(Path(file.name))}
            checksums[layout.key(plan)] = write_atomically(root / layout.key(plan), key_document(plan))
            for name, numbers in layout.stems(plan).items():
                checksums[name] = write_chunks(root / name, _stem(master.mixer, plan, numbers))
            self.keep(plan.clip_id, UnitRecord([plan], checksums))

    def has_shard(self, clips: range) -> bool:
        """If the shard is short or damaged, its clips go back to waiting, each with its plan."""
        layout, shard = self.layout, self.layout.shard(clips.start)
        record = self.record(layout.unit(clips.start))
        if record is None:
            return False
        is_sound = _intact(self.folder, [shard], record)
        held = {f"{shard}/{member}" for member in shard_members(self.folder / shard)} if is_sound else set()
        if len(record.plans) == len(clips) and all(
            held.issuperset(layout.members(plan)) for plan in record.plans
        ):
            return True
        for plan in record.plans:
            if not self.record(plan.clip_id):
                names = held.intersection(layout.members(plan))
                checksums = {
                    name: write_atomically(self._clip_root / name, read_file(self.folder, name))
                    for name in names
                }
                self.keep(plan.clip_id, UnitRecord([plan], checksums))
        return False

    def pack_shard(self, clips: range) -> None:
        layout, shard = self.layout, self.layout.shard(clips.start)
        plans = [plan for index in clips for plan in self._finished(clip_id(index)).plans]
        paths = [self._clip_root / name for plan in plans for name in layout.members(plan)]
        checksum = write_shard(self.folder / shard, ((path.name, path.read_bytes()) for path in paths))
        self.keep(layout.unit(clips.start), UnitRecord(plans, {shard: checksum}))
        for plan in plans:
            self._record_path(plan.clip_id).unlink()
        shutil.rmtree(self._clip_root / shard)

    def finish(self, relabel: Callable[[Plan], Plan], before: Manifest | None) -> None:
        """Write what follows from all the plans, and take away the mark."""
        checksums = {RECIPE: file_checksum(self.folder / RECIPE)}

        def plans() -> Iterator[Plan]:
            for clips in self.layout.units(self.about.indexes):
                name = self.layout.unit(clips.start)
                record = self._finished(name)
                if (fresh := [relabel(plan) for plan in record.plans]) != record.plans:
                    update_keys(self.folder, self.layout, fresh, record.checksums)
                    self.keep(name, UnitRecord(fresh, record.checksums))
                checksums.update({file: record.checksums[file] for file in self.layout.files(fresh)})
                yield from fresh

        tally = write_tables(self.folder, self.layout, plans(), checksums)
        write_manifest(self.folder, self.about, tally, checksums, before)
        remove_stale_files(self.folder, keep=checksums)
        (self.folder / MARK).unlink(missing_ok=True)
        shutil.rmtree(self.folder / WORK)

    def _finished(self, name: str) -> UnitRecord:
        record = self.record(name)
        if record is None:
            raise FileNotFoundError(
                2, "Removed while the split was being written", str(self._record_path(name))
            )
        return record

    def _record_path(self, name: str) -> Path:
        return self.folder / WORK / "records" / f"{name}.json"


def remove_stale_files(folder: Path, keep: dict[str, str]) -> None:
    """Remove clip files other than those to keep, and what a killed run left half written. Nothing else."""
    for name in [name for name in clip_files(folder) if name not in keep]:
        (folder / name).unlink()
    for pattern in (".*", "clips/.*", "stems/*/.*", "shards/.*"):
        for path in [path for path in folder.glob(pattern) if TEMPORARY_NAME.fullmatch(path.name)]:
            path.unlink(missing_ok=True)
    for path in [*folder.glob("stems/clip_*"), folder / "stems", folder / "clips", folder / "shards"]:
        if path.is_dir() and not path.is_symlink() and not any(path.iterdir()):
            path.rmdir()


def _intact(root: Path, names: list[str], record: UnitRecord) -> bool:
    return all(
        (root / name).is_file() and file_checksum(root / name) == record.checksums.get(name) for name in names
    )


def _stem(mixer: Mixer, plan: Plan, numbers: list[int]) -> Iterator[bytes | memoryview]:
    assert plan.measured
    yield float_wav_header(plan.samples, plan.sample_rate)
    for start, stop in mixer.blocks():
        samples = mixer.mix(start, stop, numbers)
        samples *= amplitude(plan.measured.master_gain_db)
        yield samples.astype("<f4", copy=False).data

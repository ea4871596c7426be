"""Checking a split: its files, each clip, and that it shares nothing with other splits."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import soundfile

from soundscape_gen.audio.sound import BadAudioError, Samples
from soundscape_gen.errors import Place, SoundscapeError, counted, listing
from soundscape_gen.formats.jsonl import parse_json, read_jsonl
from soundscape_gen.formats.key import Key
from soundscape_gen.formats.plan import Measured, Plan, clip_id, plan_from_json
from soundscape_gen.formats.problems import Problem
from soundscape_gen.formats.records import inside
from soundscape_gen.parallel import Workers, with_progress
from soundscape_gen.pool.store import Store
from soundscape_gen.split.identities import (
    Identities,
    Identity,
    identities_of,
    identity_of,
    imported_identities,
)
from soundscape_gen.split.imported import measure_recording
from soundscape_gen.split.layout import (
    ANSWERS,
    CARD,
    CORRECTIONS,
    MANIFEST,
    PLANS,
    RECIPE,
    WORK,
    Layout,
    clip_files,
)
from soundscape_gen.split.manifest import Manifest, NewerFormatError, read_manifest
from soundscape_gen.split.reader import SplitReader, is_imported
from soundscape_gen.split.shards import open_file, read_file
from soundscape_gen.storage.files import file_checksum
from soundscape_gen.verify.blocks import (
    Expected,
    Replay,
    WrongLengthError,
    decoded_blocks,
    kept_if_short,
    rendered_blocks,
)
from soundscape_gen.verify.directions import check_directions, measure_directions
from soundscape_gen.verify.events import (
    check_events,
    check_presence,
    check_segments,
    check_stem,
    compare_stems,
    stem_blocks,
)
from soundscape_gen.verify.keys import Findings, check_key, check_speakers
from soundscape_gen.verify.signal import check_signal


@dataclass(frozen=True)
class Fault:
    """`clip_id` is None for a fault of the whole split. `check` is a word such as `loudness`."""

    clip_id: str | None
    check: str
    message: str


@dataclass
class Verdict:
    """What `verify` found. `clips_searched` had each event looked for, which takes the pool or stems.

    A direction is unmeasured if its event is too masked, short or reverberant to tell where it comes from.
    """

    clips: int = 0
    clips_searched: int = 0
    faults: list[Fault] = field(default_factory=list)
    directions_measured: int = 0
    directions_unmeasured: int = 0

    @property
    def ok(self) -> bool:
        return not self.faults

    @property
    def events_checked(self) -> bool:
        """Whether the events of every clip were looked for. If not, `ok` says little of their times."""
        return 0 < self.clips == self.clips_searched


def _faults(clip: str | None, findings: Iterable[tuple[str, str]]) -> list[Fault]:
    return [Fault(clip, *finding) for finding in findings]


@dataclass
class ClipCheck:
    folder: Path
    layout: Layout
    plan: Plan
    # Its line of answers.jsonl.
    answer: dict[str, Any] | None
    checksums: dict[str, str]
    # Whether its events were looked for in the audio.
    searched: bool = False
    # How many of its events' directions could be measured.
    measured: int = 0
    _found: list[tuple[str, str]] = field(default_factory=list)

    def run(self) -> Verdict:
        self._check_keys()
        self._found += check_speakers(self.plan)
        self._found += check_segments(self.plan, Store.at(self.plan.sample_rate, self.plan.threshold_db))
        self._check_audio()
        unmeasured = sum(event.azimuth is not None for event in self.plan.events) - self.measured
        faults = _faults(self.plan.clip_id, dict.fromkeys(self._found))
        return Verdict(1, int(self.searched), faults, self.measured, unmeasured)

    def _check_keys(self) -> None:
        name = self.layout.key(self.plan)
        if self._check_file(name):
            try:
                self._found += check_key(parse_json(read_file(self.folder, name), name), self.plan, name)
            except SoundscapeError as error:
                self._found.append(("schema", str(error)))
        if self.answer is None:
            self._found.append(("key", f"{ANSWERS} has no line for it in its place"))
            return
        key = dict(self.answer)
        if (audio := key.pop("audio", None)) != self.layout.audio(self.plan):
            self._found.append(("key", f"{ANSWERS} gives its audio as {audio!r:.80}"))
        self._found += check_key(key, self.plan, ANSWERS)

    def _check_audio(self) -> None:
        plan, name, signal = self.plan, self.layout.audio(self.plan), None
        measured = plan.measured if plan.measured and len(plan.measured.snr_db) == len(plan.events) else None
        heard = kept_if_short(partial(self._decoded, name), plan)
        if self._check_file(name):
            with self._decoding(name):
                if measured:
                    signal = list(check_signal(heard(), plan, measured))
                else:
                    deque(heard(), maxlen=0)  # It may still fail to decode.
        from_stems = self._check_stems()
        if not measured:
            self._found.append(("plan", "its plan's `measured` block is missing, or isn't of these events"))
        elif signal is not None:
            self._found += signal
            try:
                self._search(heard, from_stems, measured)
            except SoundscapeError as error:
                self._found.append(("plan", str(error)))

    def _search(
        self, heard: Replay[Samples], from_stems: Replay[Expected] | None, measured: Measured
    ) -> None:
        plan, from_pool, per_event = self.plan, self._from_pool(measured), self.layout.stems_per == "event"
        if from_pool and from_stems:
            self._found += compare_stems(from_stems(), from_pool(), plan, per_event)
        apart = from_pool or (from_stems if per_event else None)
        if plan.channels != "mono":
            directions = measure_directions(heard(), apart() if apart else None, plan)
            self._found += check_directions(directions, plan, were_apart=bool(apart))
            self.measured = len(directions)
        if expected := from_pool or from_stems:
            self._found += check_presence(heard(), expected, plan)
            if apart:
                self._found += check_events(apart(), plan, measured)
            self.searched = True

    def _from_pool(self, measured: Measured) -> Replay[Expected] | None:
        plan = self.plan
        store = Store.at(plan.sample_rate, plan.threshold_db)
        if not all(map(store.measures, {piece.stored_as for piece in plan.pieces})):
            return None
        return kept_if_short(partial(rendered_blocks, plan, measured, store), plan)

    def _check_stems(self) -> Replay[Expected] | None:
        """Their blocks, if all of them can be read."""
        plan, stems, whole = self.plan, self.layout.stems(self.plan), 0
        for name, numbers in stems.items():
            if self._check_file(name):
                with self._decoding(name):
                    self._found += check_stem(self._decoded(name), name, numbers, plan)
                    whole += self._check_seekable(name)
        if not stems or whole < len(stems):
            return None
        return kept_if_short(partial(stem_blocks, self.folder, stems, plan), plan)

    def _check_seekable(self, name: str) -> bool:
        """Stems are read in parts, which takes a wav that states its length."""
        with open_file(self.folder, name) as file, suppress(soundfile.SoundFileError):
            if soundfile.info(file).frames == self.plan.samples:
                return True
        self._found.append(("stems", f"{name} isn't a wav file that states its length"))
        return False

    def _check_file(self, name: str) -> bool:
        """Whether it can be read."""
        try:
            with open_file(self.folder, name) as file:
                checksum = hashlib.file_digest(file, "sha256").hexdigest()  # type: ignore[call-overload]
        except (OSError, SoundscapeError) as error:
            problem = "is missing" if isinstance(error, FileNotFoundError) else "can't be read"
            self._found.append(("files", f"{name} {problem}"))
            return False
        # A shard has one checksum for all its members.
        if not self.layout.shard_clips and checksum != self.checksums.get(name):
            self._found.append(("checksum", f"{name} doesn't match its checksum in the manifest"))
        return True

    def _decoded(self, name: str) -> Iterator[Samples]:
        with open_file(self.folder, name) as file:
            yield from decoded_blocks(file, self.plan)

    @contextmanager
    def _decoding(self, name: str) -> Iterator[None]:
        """Turns a failure to decode the file into a finding."""
        try:
            yield
        except BadAudioError as error:
            self._found.append(("audio", f"{name} can't be decoded: {error}"))
        except WrongLengthError as error:
            self._found.append(("length", f"{name} {error}"))


def _check_recording(folder: Path, key: Key, checksum: str | None) -> Findings:
    name = key.audio_name
    try:
        recording = measure_recording(folder / inside(name))
    except BadAudioError as error:
        yield "audio", f"{name} can't be decoded: {error}"
        return
    except (OSError, SoundscapeError):
        yield "files", f"{name} is missing, or can't be read"
        return
    if recording.checksum != checksum:
        yield "checksum", f"{name} doesn't match its checksum in the manifest"
    if recording.duration_s != key.duration:
        yield "length", f"{name} lasts {recording.duration_s:g} s, and its key says {key.duration}"
    for number, event in enumerate(key.events):
        if event.end_time > recording.duration_s:
            yield "key", f"event {number} ends at {event.end_time:g} s, past the end of the audio"


def check_split(folder: Path, others: Sequence[Path], workers: int, progress: bool) -> Verdict:
    if not any((folder / name).exists() for name in (MANIFEST, PLANS, WORK)):
        is_published = (folder / ANSWERS).exists()
        hint = " For a published split, use `corpus check soundscape-bench`." if is_published else ""
        raise SoundscapeError(
            f"{folder}: not the folder of a split that `generate` wrote: it has no {MANIFEST}.{hint}"
        )
    if (folder / WORK).exists():
        message = "the split is unfinished: run the command that began it again"
        return Verdict(faults=[Fault(None, "unfinished", message)])
    try:
        tables = (MANIFEST, ANSWERS) if is_imported(folder) else (MANIFEST, PLANS, ANSWERS)
        if missing := [name for name in tables if not (folder / name).is_file()]:
            return Verdict(faults=[Fault(None, "files", f"{name} is missing") for name in missing])
        manifest = read_manifest(folder)
    except NewerFormatError:
        raise
    except SoundscapeError as error:
        return Verdict(faults=[Fault(None, "manifest", str(error))])
    apart = {other: identities_of([other], "--disjoint-from") for other in others}
    walk, verdict = _Walk(folder, manifest, apart), Verdict()
    with Workers(workers) as processes:
        each = walk.recordings() if manifest.labelled else processes.map(ClipCheck.run, walk.clips())
        for one in with_progress(each, "verify", " clips", progress, manifest.clips):
            verdict.clips += one.clips
            verdict.clips_searched += one.clips_searched
            verdict.directions_measured += one.directions_measured
            verdict.directions_unmeasured += one.directions_unmeasured
            verdict.faults += one.faults
    verdict.faults[:0] = _faults(None, walk.findings())
    return verdict


class _Walk:
    """Goes through a split's tables, and notes what only the whole split can show."""

    def __init__(self, folder: Path, manifest: Manifest, apart: dict[Path, Identities]) -> None:
        self._folder, self._manifest, self._apart = folder, manifest, apart
        self._found: list[tuple[str, str]] = []
        self._keys: list[Key] = []
        self._indexes: list[int] = []
        self._files: set[str] = set()
        self._shared: dict[tuple[Path, str], set[str]] = {}

    def recordings(self) -> Iterator[Verdict]:
        """Of an imported split. Only a listener can tell whether its labels are right."""
        folder, manifest, problems = self._folder, self._manifest, list[Problem]()
        self._keys = list(SplitReader.open(folder).checked_keys(problems.append, needs_events=False))
        self._found += [("schema", str(problem)) for problem in problems]
        self._note_shared(imported_identities(self._keys, manifest))
        for key in self._keys:
            found = _check_recording(folder, key, manifest.checksums.get(key.audio_name))
            yield Verdict(clips=1, faults=_faults(key.clip_id, found))

    def clips(self) -> Iterator[ClipCheck]:
        """Of a generated split, whose plans and answers are read side by side."""
        layout, checksums = self._manifest.layout, self._manifest.checksums
        answers = (answer for _, answer in self._lines(ANSWERS))
        answer = next(answers, None)
        for number, data in self._lines(PLANS):
            try:
                plan = plan_from_json(data, Place(PLANS, number))
            except SoundscapeError as error:
                self._found.append(("plan", str(error)))
                answer = next(answers, None)
                continue
            self._indexes.append(plan.index)
            self._files.update(layout.files([plan]))
            self._note_shared(map(identity_of, plan.recordings))
            is_its = answer is not None and answer.get("clip_id") == plan.clip_id
            own = {name: checksums[name] for name in layout.members(plan) if name in checksums}
            yield ClipCheck(self._folder, layout, plan, answer if is_its else None, own)
            # A line for the next clip waits for it, so that one missing line is one fault.
            if answer is not None and answer.get("clip_id") != clip_id(plan.index + 1):
                answer = next(answers, None)
        if answer is not None:
            self._found.append(
                ("key", f"{ANSWERS} has a line for {answer.get('clip_id')!r:.60}, which has no plan")
            )

    def findings(self) -> Findings:
        folder, manifest = self._folder, self._manifest
        yield from self._found
        if not manifest.labelled and self._indexes != list(manifest.indexes[: len(self._indexes) + 1]):
            yield (
                "plan",
                f"{PLANS} has {counted(len(self._indexes), 'plan')}, "
                f"not the manifest's {manifest.clips:,} clips in order",
            )
        corrections = manifest.checksums.keys() & {CORRECTIONS}
        tables = [ANSWERS] if manifest.labelled else [PLANS, ANSWERS, RECIPE, *corrections]
        for name in [*tables, *sorted(self._files if manifest.shard_clips else ())]:
            if not (folder / name).is_file():
                yield "files", f"{name} is missing"
            elif file_checksum(folder / name) != manifest.checksums.get(name):
                yield "checksum", f"{name} doesn't match its checksum in the manifest"
        if not (folder / CARD).is_file():
            yield "files", f"{CARD} is missing, so `datasets` can't load the split"
        if manifest.labelled:
            if odd := sorted(manifest.recordings.keys() ^ {key.clip_id for key in self._keys}):
                yield "key", f"only one of {ANSWERS} and the manifest has {listing(odd)}"
        elif strays := sorted({*clip_files(folder), *manifest.checksums} - {*self._files, *tables}):
            yield "files", f"no plan accounts for {listing(strays)}"
        for (other, kind), names in self._shared.items():
            yield "disjoint", f"it shares {counted(len(names), kind)} with {other}: {listing(sorted(names))}"

    def _note_shared(self, identities: Iterable[Identity]) -> None:
        for (other, theirs), identity in product(self._apart.items(), identities):
            for kind, name in theirs.shared_with(identity).items():
                if self._manifest.labelled and kind != "speaker":
                    kind, name = "recording", identity.id
                self._shared.setdefault((other, kind), set()).add(name)

    def _lines(self, name: str) -> Iterator[tuple[int, dict[str, Any]]]:
        try:
            yield from read_jsonl(self._folder / name)
        except SoundscapeError as error:
            self._found.append(("schema", str(error)))

"""All checks of one clip. It runs in a worker."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from soundscape_gen.audio.decode import decode
from soundscape_gen.audio.envelope import energy
from soundscape_gen.audio.sound import BadAudioError, Samples
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import parse_json
from soundscape_gen.formats.plan import Measured, Plan
from soundscape_gen.pool.store import Store
from soundscape_gen.render.mixer import Mixer, amplitude
from soundscape_gen.split.checks.events import Expected, check_events, describe
from soundscape_gen.split.checks.keys import Findings, check_key
from soundscape_gen.split.checks.signal import check_levels
from soundscape_gen.split.layout import ANSWERS, Layout
from soundscape_gen.split.shards import read_file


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

    def run(self) -> tuple[str, list[tuple[str, str]], bool]:
        findings = [*self._check_keys(), *self._check_audio()]
        return self.plan.clip_id, list(dict.fromkeys(findings)), self.searched

    def _read(self, name: str, findings: list[tuple[str, str]]) -> bytes | None:
        try:
            data = read_file(self.folder, name)
        except (OSError, SoundscapeError) as error:
            findings.append(
                (
                    "files",
                    f"{name} is missing" if isinstance(error, FileNotFoundError) else f"{name} can't be read",
                )
            )
            return None
        # A shard has one checksum for all its members.
        if not self.layout.shard_clips and hashlib.sha256(data).hexdigest() != self.checksums.get(name):
            findings.append(("checksum", f"{name} doesn't match its checksum in the manifest"))
        return data

    def _samples(self, name: str, findings: list[tuple[str, str]]) -> Samples | None:
        if (data := self._read(name, findings)) is None:
            return None
        plan = self.plan
        try:
            sound = decode(data, most_s=plan.duration_s + 60)
        except BadAudioError as error:
            findings.append(("audio", f"{name} can't be decoded: {error}"))
            return None
        if (len(sound.samples), sound.sample_rate) != (plan.samples, plan.sample_rate):
            found = f"{len(sound.samples):,} samples at {sound.sample_rate} Hz"
            findings.append(("length", f"{name} has {found}, not {plan.samples:,} at {plan.sample_rate}"))
            return None
        return sound.samples

    def _check_keys(self) -> Findings:
        name, findings = self.layout.key(self.plan), list[tuple[str, str]]()
        if (data := self._read(name, findings)) is not None:
            try:
                findings += check_key(parse_json(data, name), self.plan, name)
            except SoundscapeError as error:
                findings.append(("schema", str(error)))
        yield from findings
        if self.answer is None:
            yield "key", f"{ANSWERS} has no line for it in its place"
            return
        key = dict(self.answer)
        if (audio := key.pop("audio", None)) != self.layout.audio(self.plan):
            yield "key", f"{ANSWERS} gives its audio as {audio!r:.80}"
        yield from check_key(key, self.plan, ANSWERS)

    def _check_audio(self) -> Findings:
        plan, findings = self.plan, list[tuple[str, str]]()
        heard = self._samples(self.layout.audio(plan), findings)
        from_stems = self._from_stems(findings)
        yield from findings
        if plan.measured is None or len(plan.measured.snr_db) != len(plan.events):
            yield "plan", "its plan's `measured` block is missing, or isn't of these events"
            return
        if heard is None:
            return
        yield from check_levels(heard, plan, plan.measured)
        try:
            from_pool = self._from_pool(plan.measured)
        except SoundscapeError as error:
            yield "plan", str(error)
            return
        if from_pool and from_stems:
            for number, event in enumerate(plan.events if from_stems.are_apart else ()):
                if not _alike(from_stems.events[number], from_pool.events[number]):
                    yield (
                        "stems",
                        f"the stem of {describe(number, event, plan)} isn't its piece, {event.source}",
                    )
            if not _alike(from_stems.mix, from_pool.mix):
                yield "stems", "its stems don't sum to the mix of its plan"
        if expected := from_pool or from_stems:
            self.searched = True
            yield from check_events(heard, expected, plan, plan.measured)

    def _from_pool(self, measured: Measured) -> Expected | None:
        plan = self.plan
        store = Store.at(plan.sample_rate, plan.threshold_db)
        if not all(store.measures(piece.checksum) for piece in plan.pieces):
            return None
        mixer, gain = Mixer(plan, store, measured.makeup_db), amplitude(measured.master_gain_db)
        mix, events = mixer.noise(0, plan.samples) * gain, []
        for number, start, part in mixer.parts(0, plan.samples):
            part *= gain
            mix[start : start + len(part)] += part
            events.append(part[: plan.events[number].end_sample - start])
        return Expected(mix, events)

    def _from_stems(self, findings: list[tuple[str, str]]) -> Expected | None:
        plan, stems = self.plan, self.layout.stems(self.plan)
        mix, events = np.zeros(plan.samples, np.float32), {}
        is_whole = bool(stems)
        for name, numbers in stems.items():
            if (stem := self._samples(name, findings)) is None:
                is_whole = False
                continue
            mix += stem
            spans = {
                number: slice(plan.events[number].start_sample, plan.events[number].end_sample)
                for number in numbers
            }
            events.update({number: stem[span].copy() for number, span in spans.items()})
            for span in spans.values():
                stem[span.start : span.stop + plan.tail_samples] = 0
            if numbers and stem.any():
                at_s = int((stem != 0).argmax()) / plan.sample_rate
                findings.append(
                    ("stems", f"{name} sounds at {at_s:.3f} s, outside the bounds that the key gives")
                )
        if not is_whole:
            return None
        return Expected(mix, [events[number] for number in sorted(events)], self.layout.stems_per == "event")


def _alike(one: Samples, other: Samples) -> bool:
    """Loosely, since another platform's decoders and resampler made the pool there."""
    return energy(one - other) <= 1e-3 * energy(other)

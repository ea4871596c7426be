"""One gain for the whole clip, such that the decoded file meets the loudness target and the peak limit."""

import io
import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from statistics import fmean
from typing import BinaryIO

import numpy as np

from soundscape_gen.audio.decode import decode_blocks
from soundscape_gen.audio.encode import encode
from soundscape_gen.audio.loudness import energy, gate_sensitivity_lu, inner_product, true_peak_db
from soundscape_gen.audio.sound import Samples
from soundscape_gen.audio.window import mp3_spans
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.plan import Measured, Plan
from soundscape_gen.render.acoustics import noise_treble
from soundscape_gen.render.meter import (
    Levels,
    faint_events,
    lost_event,
    misses_loudness,
    off_level_event,
    read_blocks,
    read_mix,
    reference_lufs,
)
from soundscape_gen.render.mixer import InaudibleError, Mixer, amplitude, block_samples

# Meters of true peak differ by a little, so a clip stays this far under the limit.
_PEAK_MARGIN_DB = 0.3
# With this much room, and at a generous bitrate, the encoder can't push a peak over the limit.
_SAFE_PEAK_MARGIN_DB = 1.2
_GENEROUS_BITS_PER_SAMPLE = 2.9
# Where more of a clip's seconds than this lack that room, seeking to each is slower than decoding all.
_FEW_SECONDS = 1 / 3
# Shares of the energy that may lie in the band that mp3 drops. For the mix, this costs 0.2 LU.
_HARMLESS_TREBLE_IN_MIX = 0.05
_HARMLESS_TREBLE_IN_EVENT = 0.2
_LOUDNESS_TOLERANCE_LU = 0.25
# The encoder and another meter's filter move quiet passages against loud ones by less than this.
_GATE_MARGIN_DB = 0.7
# What `verify` allows, less the difference between the meters on any clip.
_MOST_DOUBT_LU = 0.4
_FLOOR_TOLERANCE_DB = 0.5
# An event of which the file keeps a smaller share isn't there at the level that its key states.
_LEAST_KEPT = 0.6
_ENCODINGS = 8
_ENCODINGS_AT_A_GATE = 40


class Master:
    def __init__(self, mixer: Mixer) -> None:
        self._plan = mixer.plan
        self.mixer = mixer
        self._reading = read_mix(self.mixer)
        self._check_floor()
        # A plan that has been rendered before is part of a split, which must rebuild as it is.
        self._is_new = mixer.plan.measured is None
        if self._is_new:
            self._check_levels()

    def samples(self) -> tuple[Plan, Samples]:
        """The plan with its `measured` block, and the mix as floats. It rejects what `write` rejects."""
        self.check_encoding()
        gain_db = self._first_gain
        mix = self._reading.mix
        if mix is None:
            mix = np.concatenate(list(self._blocks(gain_db)))
        else:
            # It is handed over, since fresh memory for a copy costs more than the gain does.
            self._reading = replace(self._reading, mix=None)
            mix *= amplitude(gain_db)
        return self._finished(gain_db, self._reading.levels.louder(gain_db), decoded=False), mix

    def check_encoding(self) -> None:
        """Raise InaudibleError if `write` would. Few clips are at risk, and only those are encoded."""
        gain_db = self._first_gain
        if self._needs_whole_decode(gain_db) or self._faint_events(gain_db):
            with tempfile.TemporaryFile() as file:
                self.write(file)

    def write(self, file: BinaryIO) -> Plan:
        """Encode into an empty, seekable file, and return the plan with its `measured` block.

        It is decoded only as far as a promise is at risk. Decoding all of it was measured to make a clip
        cost 41% more than decoding none, and 29% more than decoding the few seconds near the peak limit.
        """
        plan = self._encode(file)
        assert plan.measured
        gain_db = plan.measured.master_gain_db
        if (faint := self._faint_events(gain_db)) and (event := lost_event(self.mixer, faint, file, gain_db)):
            key, way_out = f"{event.layer}.level_db", "Raise it"
            if event.is_bed:
                key, way_out = "bed.level_db", "Raise it, or lower bed.duck_db"
            raise InaudibleError(
                f"{key}: in {plan.clip_id}, {event.source} is too faint at {event.level_db:g} dB "
                f"to survive in the {plan.format}. {way_out}.",
                event.source,
            )
        return plan

    def _faint_events(self, gain_db: float) -> list[int]:
        if not self._is_new:
            return []
        return faint_events(self._plan, self._reading, gain_db, low_bitrate=not self._keeps_its_levels)

    def _encode(self, file: BinaryIO) -> Plan:
        """Where our meter can't vouch for the file's loudness, that of `verify` decides.

        BS.1770 leaves out what lies under its gates. The steady noise of a sparse clip may lie right at
        one. Then a tenth of a dB decides whether most of the clip counts, and moves its loudness by some LU.
        """
        plan = self._settled(file, by_reference=False) or self._settled(file, by_reference=True)
        if plan is None:
            raise SoundscapeError(
                f"audio.bitrate_kbps: at {self._plan.bitrate_kbps} kbps, {self._plan.clip_id} "
                "doesn't settle at its loudness. Raise it, or change noise.level_db."
            )
        return plan

    def _confirmed(self, plan: Plan, heard: Levels, file: BinaryIO) -> Plan | None:
        """With the file's true loudness; or None if that misses the target."""
        measured, lufs = plan.measured, heard.lufs()
        assert measured
        if not plan.events:
            return plan
        doubt_lu = 0 if measured.peak_limited else abs(lufs - plan.target_lufs)
        doubt_lu += gate_sensitivity_lu(heard.weighted, _GATE_MARGIN_DB)
        if heard.reference_lufs is None and doubt_lu > _MOST_DOUBT_LU:
            lufs = reference_lufs(file, plan)
            plan = replace(plan, measured=replace(measured, lufs=round(lufs, 2)))
        return None if misses_loudness(plan, measured, lufs, heard.true_peak_db) else plan

    def _settled(self, file: BinaryIO, *, by_reference: bool) -> Plan | None:
        """Encode until the file meets its limits. None if it doesn't."""
        plan, gain_db = self._plan, self._first_gain
        for attempt in range(_ENCODINGS_AT_A_GATE if by_reference else _ENCODINGS):
            # Not an empty one: ext4 writes a truncated file to the disk as soon as it is closed.
            if file.seek(0, io.SEEK_END):
                file.truncate(file.seek(0))
            encode(self._blocks(gain_db), file, plan.format, plan.sample_rate, plan.bitrate_kbps)
            heard = self._reading.levels.louder(gain_db)
            if decoded := by_reference:
                heard = read_blocks(decode_blocks(file, block_samples(plan)), plan.sample_rate)
                heard = replace(heard, reference_lufs=reference_lufs(file, plan))
            elif decoded := self._needs_whole_decode(gain_db):
                heard = read_blocks(self._checked(file, gain_db), plan.sample_rate)
            elif near_limit := self._seconds_near_limit(gain_db):
                heard = replace(heard, true_peak_db=self._decoded_peak_db(file, near_limit))
            else:
                return self._confirmed(self._finished(gain_db, heard, decoded=False), heard, file)
            to_limit = plan.peak_limit_db - _PEAK_MARGIN_DB - heard.true_peak_db
            to_target = plan.target_lufs - heard.lufs() if plan.events else 0
            on_target = abs(to_target) <= _LOUDNESS_TOLERANCE_LU
            # Each encoding moves the peaks a little, so later ones settle for more room.
            tries = min(attempt, _ENCODINGS - 1)
            at_limit = to_target > 0 and to_limit <= 0.5 + 0.2 * tries
            if to_limit >= -0.1 and (on_target or at_limit):
                return self._confirmed(self._finished(gain_db, heard, decoded=decoded), heard, file)
            # At a gate, readings scatter from one encoding to the next, and whole steps would overshoot.
            step_db = to_target / 2 if by_reference and attempt else to_target
            gain_db = round(gain_db + min(step_db, to_limit - 0.1 * (tries + 1)), 2)
        return None

    @cached_property
    def _first_gain(self) -> float:
        levels, plan = self._reading.levels, self._plan
        gain_db = 0.0
        # Twice, since the gain moves the mix against the standard's absolute gate. Noise keeps its level.
        for _ in range(2 if plan.events else 0):
            gain_db += plan.target_lufs - levels.louder(gain_db).lufs()
        # A little further under, so that the first encoding is seldom in vain.
        most_db = plan.peak_limit_db - _PEAK_MARGIN_DB - 0.1 - levels.true_peak_db
        return round(min(gain_db, most_db), 2)

    def _blocks(self, gain_db: float) -> Iterator[Samples]:
        for start, stop in self.mixer.blocks():
            mix = self.mixer.mix(start, stop) if self._reading.mix is None else self._reading.mix
            yield mix * amplitude(gain_db)

    def _needs_whole_decode(self, gain_db: float) -> bool:
        many = _FEW_SECONDS * len(self._reading.peaks)
        return not self._keeps_its_levels or len(self._seconds_near_limit(gain_db)) > many

    def _seconds_near_limit(self, gain_db: float) -> list[int]:
        """Those in which the encoder might push a peak over it."""
        safe = amplitude(self._plan.peak_limit_db - _SAFE_PEAK_MARGIN_DB - gain_db)
        return np.flatnonzero(self._reading.peaks > safe).tolist() if self._plan.format == "mp3" else []

    def _decoded_peak_db(self, file: BinaryIO, seconds: list[int]) -> float:
        """The other seconds reach the safe margin at most. The encoder smears a peak over its frame."""
        rate = self._plan.sample_rate
        spans = [(max(0, second * rate - rate // 6), (second + 1) * rate + rate // 6) for second in seconds]
        return max(
            self._plan.peak_limit_db - _SAFE_PEAK_MARGIN_DB, *map(true_peak_db, mp3_spans(file, spans))
        )

    @cached_property
    def _keeps_its_levels(self) -> bool:
        """Whether the encoder is sure to leave the loudness of the mix and of each event as it is."""
        plan = self._plan
        if plan.format != "mp3" or not plan.events:
            return True
        if any(event.damage and event.damage.clipping_db for event in plan.events):
            # Clipping adds treble that its pieces weren't measured with.
            return False
        if self.mixer.background and self.mixer.background.treble_share > _HARMLESS_TREBLE_IN_EVENT:
            return False
        shares = [self.mixer.tracks.treble_shares[number] for number in range(len(plan.events))]
        noise_share, noise_energy = noise_treble(plan)
        in_mix = fmean([*shares, noise_share], weights=[*self._reading.energies, noise_energy])
        return (
            plan.bitrate_kbps * 1000 >= _GENEROUS_BITS_PER_SAMPLE * plan.sample_rate * plan.channel_count
            and max(shares) <= _HARMLESS_TREBLE_IN_EVENT
            and in_mix <= _HARMLESS_TREBLE_IN_MIX
        )

    def _checked(self, file: BinaryIO, gain_db: float) -> Iterator[Samples]:
        """The decoded blocks. At their end, raises if the encoder dropped most of an event."""
        plan = self._plan
        lost, own = np.zeros(len(plan.events)), np.zeros(len(plan.events))
        heard_blocks = decode_blocks(file, block_samples(plan))
        for (start, stop), mix, heard in zip(self.mixer.blocks(), self._blocks(0), heard_blocks, strict=True):
            missing = mix - heard / amplitude(gain_db)
            for number, first, part in self.mixer.parts(start, stop):
                lost[number] += inner_product(part, missing[first - start : first - start + len(part)])
                own[number] += energy(part)
            yield heard
        for event, share in zip(plan.events, lost / own, strict=True):
            if 1 - share < _LEAST_KEPT:
                raise InaudibleError(
                    f"audio.bitrate_kbps: an mp3 of {plan.bitrate_kbps} kbps at {plan.sample_rate} Hz "
                    f"loses most of {event.source}. Raise it or audio.sample_rate, or take the piece out.",
                    event.source,
                )

    def _check_floor(self) -> None:
        plan = self._plan
        for event, level_db in zip(plan.events, self._reading.snr_db, strict=True):
            if not event.is_bed and level_db < plan.min_snr_db - _FLOOR_TOLERANCE_DB:
                raise InaudibleError(
                    f"mix.min_snr_db: in {plan.clip_id}, {event.source} stays at {level_db:g} dB, "
                    f"under the floor of {plan.min_snr_db:g} dB. Lower the floor.",
                    event.source,
                )

    def _check_levels(self) -> None:
        if found := off_level_event(self.mixer, self._reading):
            event, error_db = found
            key, way_out = f"{event.layer}.max_length", "Raise it"
            if event.is_bed:
                key, way_out = "bed.coverage", "Raise it, or lower bed.duck_db or bed.fade"
            raise InaudibleError(
                f"{key}: in {self._plan.clip_id}, {event.source} misses its level by {abs(error_db):.1f} dB "
                f"once it is cut and faded. {way_out}.",
                event.source,
            )

    def _finished(self, gain_db: float, levels: Levels, *, decoded: bool) -> Plan:
        lufs, peak_db = levels.lufs(), levels.true_peak_db
        measured = Measured(
            master_gain_db=gain_db,
            lufs=round(lufs, 2) if math.isfinite(lufs) else None,
            true_peak_db=round(peak_db, 2) if math.isfinite(peak_db) else None,
            peak_limited=bool(self._plan.events) and self._plan.target_lufs - lufs > _LOUDNESS_TOLERANCE_LU,
            decoded=decoded,
            snr_db=self._reading.snr_db,
            makeup_db=self.mixer.makeup_db,
            contour_db=levels.contour_db(),
        )
        return replace(self._plan, measured=measured)

"""Raising a clip's noise to that of its pieces, so that no event's hiss or bandwidth marks its edges."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

from soundscape_gen.audio.bands import colour_shares
from soundscape_gen.audio.loudness import decibels, mean_square
from soundscape_gen.compose.timeline import Placed
from soundscape_gen.formats.plan import REFERENCE_LUFS, Noise

# The noise stays this far under the quietest event, and under what `mix.min_snr_db` allows beside that. It
# then lowers an SNR at the floor by less than the planner's margin.
_UNDER_EVENTS_DB = 15
# A floor is a low quantile of a level that fluctuates, and so lies under its mean.
_OVER_FLOOR_DB = 2
# Of an event's energy. A higher floor is the sound itself, as in rain. So is that of a bed.
_MOST_FLOOR = 0.3


def covering(noise: Noise, events: Sequence[Placed], min_snr_db: float, sample_rate: int) -> Noise:
    """Where it can't rise to every floor, the bands that need least come first."""
    floors, quietest = [], math.inf
    for event in events:
        excerpt, gain = event.excerpt, 10 ** (event.excerpt.gain_db(event.level_db) / 10)
        own = excerpt.sums.item(excerpt.frames) / excerpt.frames
        quietest = min(quietest, own * gain)
        floor = _energies(excerpt.piece.info.floor_db)
        if not event.bed and 0 < sum(floor) < _MOST_FLOOR * own:
            floors.append([band * gain for band in floor])
    level = mean_square(REFERENCE_LUFS + noise.level_db)
    spare = quietest * 10 ** (-(_UNDER_EVENTS_DB + max(0, min_snr_db)) / 10) - level
    if not floors or spare <= 0:
        return noise
    # In lists, since for a dozen bands each call of numpy costs more than its arithmetic.
    drawn, over = (level * colour_shares(noise.colour, sample_rate)).tolist(), 10 ** (_OVER_FLOOR_DB / 10)
    highest = map(max, zip(*floors, strict=True))
    lacking = [max(0, over * floor - band) for floor, band in zip(highest, drawn, strict=True)]
    added = _shared_out(spare, lacking)
    return replace(
        noise,
        level_db=round(noise.level_db + decibels(1 + sum(added) / level), 2),
        raised_db=tuple(round(decibels(1 + more / band), 1) for more, band in zip(added, drawn, strict=True)),
    )


@lru_cache(maxsize=4096)
def _energies(levels_db: tuple[int, ...]) -> tuple[float, ...]:
    return tuple(10 ** (level_db / 10) for level_db in levels_db)


def _shared_out(spare: float, needs: list[float]) -> list[float]:
    """Each gets its need, or else an equal share of what the less needy ones leave."""
    for done, need in enumerate(sorted(needs)):
        if need > (share := spare / (len(needs) - done)):
            return [min(one, share) for one in needs]
        spare -= need
    return needs

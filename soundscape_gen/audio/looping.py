"""How a piece loops. The planner applies it to envelopes and the renderer to samples, so the two agree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soundscape_gen.audio.sound import Samples


def looped(values: NDArray[Any], start: int, count: int, crossfade: int, *, power: int = 1) -> Samples:
    """`count` values from `start` on. At each repeat the end fades into the beginning, at equal power.

    `power` is 1 for samples and 2 for energies.
    """
    period = len(values) - crossfade
    if start + count <= period:
        return values[start : start + count].astype(np.float32)
    result = np.empty(count, np.float32)
    done = 0
    while done < count:
        repeat, first = divmod(start + done, period)
        end = min(period, first + count - done)
        part = result[done : done + end - first]
        part[:] = values[first:end]
        if repeat and first < crossfade:
            stop = min(end, crossfade)
            angle = (np.arange(first, stop, dtype=np.float32) + 0.5) * np.float32(np.pi / 2 / crossfade)
            part[: stop - first] *= np.sin(angle) ** power
            part[: stop - first] += values[period + first : period + stop] * np.cos(angle) ** power
        done += end - first
    return result

"""Clipping, found by the samples that pile up under a ceiling, wherever a later gain has put it."""

import numpy as np

from soundscape_gen.audio.sound import Samples

# The ceilings to try, as shares of the peak.
_CEILINGS = np.linspace(0.6, 1, 400)
# Half-widths of a ceiling, as shares of its height. Lossy coding makes a flat top ripple.
_RIPPLES = (0.005, 0.02, 0.05, 0.1)
# Samples at a ceiling, over those in as wide a band below it. A pure tone's peaks reach 2.4.
_PILE_UP = 3
_LEAST_SAMPLES = 20


def clipped_share(channel: Samples) -> float:
    """The share of the samples that lie at a ceiling. Give them at the file's rate: resampling hides it."""
    # Each polarity by itself, since a converter with an offset clips the two at different heights.
    return (_piled_up(channel[channel > 0]) + _piled_up(-channel[channel < 0])) / max(1, len(channel))


def _piled_up(heights: Samples) -> int:
    if not len(heights):
        return 0
    heights = np.sort(heights)
    for ripple in _RIPPLES:
        edges = np.outer(1 + ripple * np.array([-3, -1, 1]), heights[-1] * _CEILINGS).astype(np.float32)
        lowest, low, high = np.searchsorted(heights, edges)
        at, below, above = high - low, low - lowest, len(heights) - high
        is_ceiling = (at >= _LEAST_SAMPLES + _PILE_UP * below) & (above < at / 4)
        if is_ceiling.any():
            return int(at[is_ceiling].max())
    # A codec can smear a ceiling past recognition, but one at full scale then overshoots it. Float audio that
    # goes far higher has another scale.
    return int((heights > 1).sum()) if heights[-1] < 2 else 0

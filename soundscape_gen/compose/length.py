"""How long a clip is, and the limits on its size."""

import math

from soundscape_gen.audio.envelope import frame_samples
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.recipe.section import MAX_CLIP_S, MAX_EVENTS

# Kept free of speech at each end of a clip.
EDGE_FRAMES = 20


def clip_samples(recipe: Recipe, duration_s: float, speech_frames: int) -> int:
    """Enough for the speech, and whole both in samples and in hundredths of a second."""
    rate = recipe.audio.sample_rate
    step = rate // math.gcd(rate, 100)
    samples = step * round(duration_s * rate / step)
    size = frame_samples(rate)
    if speech_frames * size > samples:
        samples = step * math.ceil((speech_frames + 2 * EDGE_FRAMES) * size / step)
    if samples > (MAX_CLIP_S + 1) * rate:
        raise SoundscapeError("speech.turns: a clip would be over the limit of 4 hours. Lower it.")
    # An mp3 that ends so early in a frame decodes up to 46 samples too long.
    while recipe.audio.format == "mp3" and 1 <= samples % 576 <= 46:
        samples += step
    return samples


def check_event_count(turns: int, bursts: int, sound_events: int, beds: int) -> None:
    if turns + bursts + sound_events + beds <= MAX_EVENTS:
        return
    _, way_out = max(
        (turns + bursts, "lower speech.turns, or widen speech.gap"),
        (sound_events, "lower sound_event.count and sound_event.per_minute"),
        (beds, "raise bed.change_every"),
    )
    raise SoundscapeError(
        f"duration: a clip would be over the limit of {MAX_EVENTS:,} events. Shorten it, or {way_out}."
    )

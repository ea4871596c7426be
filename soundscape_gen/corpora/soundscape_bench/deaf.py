"""A guesser that hears nothing. It shows how much Reward can be had by guessing alone."""

from itertools import product

from soundscape_gen.formats.key import Event, Key

_LENGTHS_S = (1, 2, 4, 7, 10)
_MOST_STARTS = 600
_GUESSES = (
    Event(
        "speech", 0, 0, emotion="An adult speaks in a calm, neutral voice, clearly and at a moderate pace."
    ),
    Event("vocal_burst", 0, 0, vocal_burst="A person makes a short vocal sound, like a laugh or a sigh."),
    Event(
        "sound_event", 0, 0, description="The audio contains a distinct sound, with some background noise."
    ),
)
_MUSIC = Event("music", 0, 0, description="A piece of music with a melody, instruments and a steady rhythm.")


def deaf_guesses(clip: Key) -> list[Event]:
    """Generic events on a grid of starts and lengths. Of the key, it reads only how long the clip is."""
    duration = clip.duration_s
    step = max(1.0, duration / _MOST_STARTS)
    starts = [index * step for index in range(int(duration / step))] or [0.0]
    spans = sorted({(start, min(start + length, duration)) for start in starts for length in _LENGTHS_S})
    beds = [(duration * first / 4, duration * last / 4) for first in range(4) for last in range(first + 1, 5)]
    placed = [*product(_GUESSES, spans), *product([_MUSIC], beds)]
    return [guess._replace(start_time=start, end_time=end) for guess, (start, end) in placed]

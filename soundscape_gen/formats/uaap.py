"""The vocabulary of LAION's Universal Audio Annotation Pipeline (UAAP), and of the layers that fill it."""

from functools import lru_cache
from typing import Literal, get_args

from soundscape_gen.formats.languages import language_code

EventType = Literal["speech", "vocal_burst", "sound_event", "music"]
EVENT_TYPES: tuple[EventType, ...] = get_args(EventType)

Layer = Literal["speech", "vocal_burst", "sound_event", "music", "ambience", "room", "background"]
LAYERS: tuple[Layer, ...] = get_args(Layer)
VOICED_LAYERS: tuple[Layer, ...] = ("speech", "vocal_burst")
BED_LAYERS: tuple[Layer, ...] = ("music", "ambience")
# Impulse responses, and the room tone under a clip. Their pieces give no events, and need no labels.
UNLABELLED_LAYERS: tuple[Layer, ...] = ("room", "background")
# The first format that has the layer `background`.
BACKGROUND_SINCE = 3

Loudness = Literal["very_quiet", "quiet", "moderate", "loud", "very_loud"]
LOUDNESS_DB: dict[Loudness, float] = {
    "very_quiet": -15.0,
    "quiet": -9.0,
    "moderate": -3.5,
    "loud": 1.0,
    "very_loud": 4.5,
}

GENDERS = ("female", "male", "nonbinary", "unclear")

SPEAKING_RATES = ("very_slow", "slow", "normal", "fast", "very_fast")

# Each age group with the first year that belongs to it.
AGE_GROUPS = {
    "baby": 0,
    "toddler": 1,
    "child": 4,
    "teenager": 13,
    "young_adult_20s": 20,
    "adult_30s": 30,
    "adult_40s": 40,
    "middle_aged_50s": 50,
    "senior_60s": 60,
    "elderly_70s_plus": 70,
}


def event_type(layer: Layer) -> EventType:
    return "sound_event" if layer in ("ambience", "room", "background") else layer


def loudness_label(level_db: float) -> Loudness:
    """The label nearest to a level relative to speech."""
    return min(LOUDNESS_DB, key=lambda label: abs(LOUDNESS_DB[label] - level_db))


def plain_label(label: str | None) -> str:
    """'Very loud' and 'very-loud' are very_loud."""
    return "_".join((label or "").casefold().replace("-", " ").split())


@lru_cache(maxsize=256)
def plain_language(language: str | None) -> str:
    return language_code(language or "")

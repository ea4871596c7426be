"""The key `speech.conversation`: the numbers that describe turn-taking, and fitting them to real talk."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from soundscape_gen.errors import SoundscapeError, counted, suggestion
from soundscape_gen.formats.nist import read_references
from soundscape_gen.formats.recipe.section import Section, setting
from soundscape_gen.formats.turn_taking import (
    TURN_KINDS,
    SpokenTurn,
    TurnCounts,
    TurnKind,
    count_turns,
    transitions,
)
from soundscape_gen.formats.versions import FORMAT_VERSION, FORMATS, Format

PRESETS: dict[str, dict[str, Any]] = {
    "meeting": {
        "source": "Fitted to 18 meetings of the AMI corpus (the AMI consortium, CC-BY-4.0), "
        "in the RTTM prepared by BUT and pyannote",
        "overlap": 0.1413,
        "hold": 0.1301,
        "switch": 0.3196,
        "interruption": 0.2415,
        "backchannel": 0.3088,
        "speakers": 4,
        "short_turns": 0.4006,
        "hold_gap": [0.44, 0.81, 1.11, 1.24, 1.37, 1.54, 1.84, 2.27, 2.97, 6.56],
        "switch_gap": [0.07, 0.2, 0.3, 0.42, 0.56, 0.75, 0.97, 1.26, 1.9, 4.49],
        "interruption_overlap": [0.04, 0.19, 0.32, 0.45, 0.59, 0.77, 0.99, 1.3, 1.8, 2.78],
    },
    "interview": {
        "source": "Fitted to 11 two-speaker recordings of VoxConverse (Chung et al., CC-BY-4.0)",
        "overlap": 0.0215,
        "hold": 0.7019,
        "switch": 0.1409,
        "interruption": 0.084,
        "backchannel": 0.0732,
        "speakers": 2,
        "short_turns": 0.2836,
        "hold_gap": [0.04, 0.4, 0.52, 0.6, 0.68, 0.76, 0.84, 1.04, 1.44, 2.12],
        "switch_gap": [0.0, 0.04, 0.08, 0.08, 0.16, 0.4, 0.64, 0.92, 1.32, 3.72],
        "interruption_overlap": [0.08, 0.08, 0.24, 0.28, 0.36, 0.6, 0.76, 0.96, 1.16, 1.92],
    },
    "phone": {
        "source": "A language model's estimate for two people on the telephone, fitted to no recordings",
        "overlap": 0.1,
        "hold": 0.2,
        "switch": 0.35,
        "interruption": 0.2,
        "backchannel": 0.25,
        "speakers": 2,
        "short_turns": 0.5,
        "hold_gap": [0.3, 0.4, 0.5, 0.7, 1.4],
        "switch_gap": [0.05, 0.15, 0.3, 0.5, 1.0],
        "interruption_overlap": [0.05, 0.15, 0.3, 0.5, 1.0],
    },
}


# Nine in ten of the backchannels in the AMI meetings are shorter.
SHORT_TURN_S = 2
_QUANTILES = 10
_LONGEST_GAP_S = 600


def _rising(values: list[float]) -> list[float]:
    if any(later < earlier for earlier, later in pairwise(values)):
        raise ValueError("quantiles go from the lowest to the highest")
    return values


_Share = Annotated[float, Field(ge=0, le=1)]
_Seconds = Annotated[float, Field(ge=0, le=_LONGEST_GAP_S)]
_Quantiles = Annotated[list[_Seconds], Field(min_length=1, max_length=100), AfterValidator(_rising)]


class TurnTaking(Section):
    source: str = setting(..., "Where the numbers come from.", max_length=500)
    overlap: _Share = setting(..., "Time with two or more voices, over time with any.")
    hold: _Share = setting(..., "The share of turns by the speaker who has the floor.")
    switch: _Share = setting(..., "The share that start after the floor's turn has ended.")
    interruption: _Share = setting(..., "The share that start before its end, and outlast it.")
    backchannel: _Share = setting(..., "The share that end no later than it.")
    speakers: int = setting(..., "The default of speech.speakers.", ge=1, le=1000)
    short_turns: _Share = setting(..., f"The share of turns with the floor that last up to {SHORT_TURN_S} s.")
    hold_gap: _Quantiles = setting(..., "Seconds of silence before a hold, as evenly spaced quantiles.")
    switch_gap: _Quantiles = setting(..., "The same before a switch.")
    interruption_overlap: _Quantiles = setting(..., "The same for the seconds that an interruption overlaps.")

    @model_validator(mode="after")
    def _shares_add_up(self) -> Self:
        if abs((total := sum(self.shares.values())) - 1) > 0.011:
            raise ValueError(f"the shares of {', '.join(TURN_KINDS)} add up to {total:g}, and must to 1")
        if self.backchannel > 0.9:
            raise ValueError(f"the share of backchannel is {self.backchannel:g}, and can be at most 0.9")
        return self

    @property
    def shares(self) -> dict[TurnKind, float]:
        return {kind: getattr(self, kind) for kind in TURN_KINDS}


class _Reference(Section):
    rttm: str = setting(..., "An RTTM file, or a folder of them.")


def _spelled_out(given: Any) -> Any:
    """A split stores a preset's numbers, so that it can be extended even if the preset changes."""
    if given is None or isinstance(given, TurnTaking):
        return given
    if isinstance(given, dict):
        # Loading a recipe has put the fitted numbers in the place of a well-formed one.
        return given if "source" in given or len(given) > 2 else _Reference.model_validate(given)
    if str(given) not in PRESETS:
        hint = suggestion(str(given), PRESETS)
        raise ValueError(
            f"{given!r:.60} is no preset. {hint} For your own files, write {{rttm: FILE_OR_FOLDER}}"
        )
    return PRESETS[given]


_Written = Literal["meeting", "phone", "interview"] | _Reference | TurnTaking | None
ConversationSetting = Annotated[
    TurnTaking | None, BeforeValidator(_spelled_out, json_schema_input_type=_Written)
]


def with_conversation_defaults(recipe: dict[str, Any]) -> dict[str, Any]:
    """By default, a conversation fills its clip, and has its usual number of speakers."""
    shared = speech if isinstance(speech := recipe.get("speech"), dict) else {}

    def completed(part: Any) -> Any:
        own = part.get("speech") if isinstance(part, dict) else None
        if not isinstance(own, dict):
            return part
        talk = own.get("conversation")
        if not isinstance(talk := PRESETS.get(talk) if isinstance(talk, str) else talk, dict):
            return part
        stated = shared | own
        defaults = {"speakers": talk.get("speakers", 2)} | ({} if "turns" in stated else {"fit": "fill"})
        return part | {"speech": own | {key: value for key, value in defaults.items() if key not in stated}}

    if isinstance(scenes := recipe.get("scenes"), dict):
        recipe = recipe | {"scenes": {name: completed(kind) for name, kind in scenes.items()}}
    return dict(completed(recipe))


def fit_rttm(path: Path, rules: Format = FORMATS[FORMAT_VERSION]) -> dict[str, Any]:
    """Its `source` has only the path's last name, since a split stores it."""
    recordings = read_references(path, rules)
    if not any(len(turns) > 1 for turns in recordings):
        raise SoundscapeError(f"{path}: no recording has two turns, so there is nothing to fit. Add some.")
    size = f"{counted(len(recordings), 'recording')}, {counted(sum(map(len, recordings)), 'turn')}"
    return {"source": f"Fitted to the RTTM of {path.name} ({size})", **fit(recordings)}


def fit(recordings: Sequence[list[SpokenTurn]]) -> dict[str, Any]:
    """All of `TurnTaking` but its source, from turns in milliseconds."""
    gaps: dict[TurnKind, list[int]] = defaultdict(list)
    lengths = []
    for turns in recordings:
        for kind, turn, floor in transitions(turns):
            gaps[kind].append(turn.start - floor.end)
            lengths += [turn.end - turn.start] * (kind != "backchannel")
    return {
        **sum(map(count_turns, recordings), TurnCounts()).figures(),
        "speakers": _speakers(recordings, takes_two=bool(gaps.keys() - {"hold"})),
        "short_turns": round(sum(ms <= 1000 * SHORT_TURN_S for ms in lengths) / max(1, len(lengths)), 4),
        "hold_gap": _quantiles(gaps["hold"]),
        "switch_gap": _quantiles(gaps["switch"]),
        "interruption_overlap": _quantiles([-ms for ms in gaps["interruption"]]),
    }


def _speakers(recordings: Sequence[list[SpokenTurn]], *, takes_two: bool) -> int:
    usual = median_low(len({turn.speaker for turn in turns}) for turns in recordings)
    return min(max(usual, 1 + takes_two), 1000)


def _quantiles(milliseconds: list[int]) -> list[float]:
    """The middle of each tenth. So a coffee break in the reference makes no gap in a clip."""
    ordered = sorted(milliseconds) or [0]
    middles = (ordered[(2 * at + 1) * len(ordered) // (2 * _QUANTILES)] for at in range(_QUANTILES))
    return [min(max(0, ms) / 1000, _LONGEST_GAP_S) for ms in middles]

"""How turns follow each other. Real talk and generated clips are measured by this one definition."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, get_args

TurnKind = Literal["hold", "switch", "interruption", "backchannel"]
TURN_KINDS: tuple[TurnKind, ...] = get_args(TurnKind)
FIGURES = ("overlap", *TURN_KINDS)


class SpokenTurn(NamedTuple):
    """Times are whole numbers of any one unit, so that turns which touch compare as equal."""

    start: int
    end: int
    speaker: str


def transitions(turns: Iterable[SpokenTurn]) -> Iterator[tuple[TurnKind, SpokenTurn, SpokenTurn]]:
    """For each turn of a recording but the first: its kind, itself, and the turn that had the floor."""
    ordered = sorted(turns)
    if not ordered:
        return
    floor = ordered[0]
    for turn in ordered[1:]:
        if turn.speaker == floor.speaker:
            yield "hold", turn, floor
        elif turn.end <= floor.end:
            yield "backchannel", turn, floor
        else:
            yield "interruption" if turn.start < floor.end else "switch", turn, floor
        if turn.end > floor.end:
            floor = turn


def talk_times(turns: Iterable[SpokenTurn]) -> tuple[int, int]:
    """The time with any voice, and that with two or more."""
    changes = sorted(
        change for one in turns for change in ((one.start, 1, one.speaker), (one.end, -1, one.speaker))
    )
    # A speaker whose own turns overlap, as some references have them, is still one voice.
    open_turns: Counter[str] = Counter()
    talk = overlapped = voices = before = 0
    for time, change, speaker in changes:
        talk += (time - before) * (voices > 0)
        overlapped += (time - before) * (voices > 1)
        voices += (open_turns[speaker] + change > 0) - (open_turns[speaker] > 0)
        open_turns[speaker] += change
        before = time
    return talk, overlapped


@dataclass(frozen=True)
class TurnCounts:
    """Those of several recordings add up with `+`."""

    kinds: Counter[TurnKind] = field(default_factory=Counter)
    talk: int = 0
    overlapped: int = 0

    def __add__(self, other: "TurnCounts") -> "TurnCounts":
        return TurnCounts(
            self.kinds + other.kinds, self.talk + other.talk, self.overlapped + other.overlapped
        )

    def figures(self) -> dict[str, float]:
        """The overlap, and each kind's share. It takes two turns in one recording."""
        shares = {kind: self.kinds[kind] / self.kinds.total() for kind in TURN_KINDS}
        return {
            name: round(value, 4)
            for name, value in [("overlap", self.overlapped / self.talk), *shares.items()]
        }


def count_turns(turns: list[SpokenTurn]) -> TurnCounts:
    return TurnCounts(Counter(kind for kind, _, _ in transitions(turns)), *talk_times(turns))

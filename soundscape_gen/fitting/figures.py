"""The figures by which a real split and a generated one are set side by side."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import fmean, pstdev

from soundscape_gen.fitting.excerpts import Excerpt
from soundscape_gen.formats.turn_taking import TurnCounts, count_turns, transitions

_MOST_PAIRS = 5
_TOGETHER = "clips with"


@dataclass(frozen=True)
class Measure:
    """`generated` is None where the generated clips have nothing to measure."""

    name: str
    unit: str
    real: float
    generated: float | None

    @property
    def fitted(self) -> bool:
        """Within 3 dB, 10 points of a share, or a quarter of any other figure. A pair must occur."""
        if self.name.startswith(_TOGETHER) and not self.generated:
            return False
        tolerance = {"dB": 3, "LUFS": 3, "%": 10}.get(self.unit, abs(self.real) / 4)
        return self.generated is not None and abs(self.generated - self.real) <= tolerance


def levels_db(excerpts: Sequence[Excerpt], kind: str) -> list[float]:
    """Of the events of a type, or of the `background`. They are relative to speech if the split has any."""
    spoken = [one for one in excerpts if one.levels("speech")]
    return [
        lufs - reference
        for one in spoken or excerpts
        if (reference := one.reference_lufs) is not None
        for lufs in (
            [one.background_lufs] if kind == "background" else (lufs for lufs, _ in one.levels(kind))
        )
        if lufs is not None
    ]


def turn_spread_db(excerpts: Sequence[Excerpt]) -> float | None:
    """The standard deviation of turns within a clip, each counted by its length."""
    squares = free_s = 0.0
    for one in excerpts:
        if len(turns := one.levels("speech")) > 1 and (mean := one.reference_lufs) is not None:
            total_s = sum(length_s for _, length_s in turns)
            squares += sum(length_s * (lufs - mean) ** 2 for lufs, length_s in turns)
            # The clip's own mean follows its long turns, which leaves them less room to differ from it.
            free_s += total_s - sum(length_s**2 for _, length_s in turns) / total_s
    return (squares / free_s) ** 0.5 if free_s else None


def classes_in(excerpt: Excerpt) -> frozenset[str]:
    return frozenset(event.class_name for event in excerpt.of_type("sound_event") if event.class_name)


def all_classes(excerpts: Sequence[Excerpt]) -> set[str]:
    return set[str]().union(*map(classes_in, excerpts))


def side_by_side(
    real: Sequence[Excerpt], generated: Sequence[Excerpt], types: Sequence[str]
) -> list[Measure]:
    """Only the `types` that the real split's labels cover are compared."""
    classes = sorted(all_classes(real))
    together = Counter(pair for one in real for pair in combinations(sorted(classes_in(one)), 2))
    pairs = [pair for pair, _ in together.most_common(_MOST_PAIRS)]
    ours, theirs = (_figures(some, types, classes, pairs) for some in (generated, real))
    return [
        Measure(*name, round(value, 2), None if (made := ours.get(name)) is None else round(made, 2))
        for name, value in theirs.items()
        if value is not None
    ]


def _figures(
    excerpts: Sequence[Excerpt],
    types: Sequence[str],
    classes: Sequence[str],
    pairs: Sequence[tuple[str, str]],
) -> dict[tuple[str, str], float | None]:
    found: dict[tuple[str, str], float | None] = {}
    minutes = sum(one.duration_s for one in excerpts) / 60

    def add(name: str, unit: str, values: Iterable[float | None], spread: str | None = None) -> None:
        if known := [value for value in values if value is not None]:
            found[name, unit] = fmean(known)
            if spread:
                found[f"{name}, spread", spread] = pstdev(known)

    add("clip length", "s", (one.duration_s for one in excerpts))
    add("loudness", "LUFS", (one.lufs for one in excerpts), "dB")
    add("bandwidth", "Hz", (one.bandwidth_hz for one in excerpts))
    add("background level", "dB", levels_db(excerpts, "background"), "dB")
    if "speech" in types:
        add("talk", "%", (100 * one.shares["speech"] for one in excerpts), "%")
        add("faint talk", "%", (100 * one.faint_talk for one in excerpts if one.faint_talk is not None))
        add("turn length", "s", (turn.length_s for one in excerpts for turn in one.of_type("speech")))
        gaps = (turn.start - floor.end for one in excerpts for _, turn, floor in transitions(one.turns))
        add("gap between turns", "s", (gap_ms / 1000 for gap_ms in gaps if gap_ms > 0))
        found["turn level, spread", "dB"] = turn_spread_db(excerpts)
        talk = sum((count_turns(one.turns) for one in excerpts), TurnCounts())
        if talk.kinds and talk.talk:
            found |= {(name, "%"): 100 * share for name, share in talk.figures().items()}
    if "music" in types:
        add("music", "%", (100 * one.shares["music"] for one in excerpts))
    for kind in ("vocal_burst", "sound_event"):
        if kind in types:
            found[f"{kind} rate", "a minute"] = sum(len(one.of_type(kind)) for one in excerpts) / minutes
            add(f"{kind} level", "dB", levels_db(excerpts, kind))
    sounds = [event for one in excerpts for event in one.of_type("sound_event")]
    for name in classes:
        lengths = [event.length_s for event in sounds if event.class_name == name]
        found[f"{name} rate", "a minute"] = len(lengths) / minutes
        add(f"{name} length", "s", lengths)
    for pair in pairs:
        add(
            f"{_TOGETHER} {' and '.join(pair)}", "%", (100 * (classes_in(one) >= {*pair}) for one in excerpts)
        )
    return found

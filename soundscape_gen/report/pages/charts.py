"""Charts as plain data, which the macros in templates/charts.html draw."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import count

_MOST_BARS = 12
_FEWEST_BINS, _MOST_BINS = 5, 16


@dataclass(frozen=True)
class Histogram:
    """Counts by name, drawn as bars; or, with `edges`, counts between those edges, drawn as columns."""

    title: str
    unit: str
    counts: Mapping[str, int]
    edges: tuple[str, ...] = ()
    # What is said in its place when it has no counts.
    absent: str = ""


def bars(title: str, unit: str, counts: Iterable[tuple[str, int]], absent: str = "") -> Histogram:
    rows = [row for row in counts if row[1]]
    if len(rows) > _MOST_BARS:
        rows, rest = rows[: _MOST_BARS - 1], rows[_MOST_BARS - 1 :]
        rows.append((f"{len(rest):,} others", sum(number for _, number in rest)))
    return Histogram(title, unit, dict(rows), absent=absent)


def histogram(title: str, unit: str, values: Mapping[int, int], absent: str = "") -> Histogram:
    """`values` counts each value rounded down. A bin holds its lower edge."""
    if not values:
        return Histogram(title, unit, {}, absent=absent)
    low, high = min(values), max(values)
    step = int(round_step(high - low + 1, _MOST_BINS - 1, least=1))
    bins: Counter[int] = Counter()
    for value, number in values.items():
        bins[value // step] += number
    numbers = range(low // step, max(high // step + 1, low // step + _FEWEST_BINS))
    counts = {f"{n * step:,} to {(n + 1) * step:,}": bins[n] for n in numbers}
    return Histogram(title, unit, counts, tuple(f"{n * step:,}" for n in (*numbers, numbers.stop)))


def round_step(span: float, most_steps: int, least: float = 0.01) -> float:
    """The least of 1, 2, 5, 10, 20 ... times `least` that covers `span` in so many steps."""
    steps = (least * digit * 10.0**power for power in count() for digit in (1, 2, 5))
    return next(step for step in steps if step * most_steps >= span)


def axis(highest: float) -> list[float]:
    """Round ticks from 0 to `highest` or just past it."""
    step = round_step(highest, 5)
    return [round(n * step, 6) for n in range(max(1, math.ceil(highest / step - 1e-9)) + 1)]

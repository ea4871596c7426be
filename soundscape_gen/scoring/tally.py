"""From each question's result to the sums that a Score keeps."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from soundscape_gen.errors import listing
from soundscape_gen.scoring.intervals import Floats

# Each figure's numerator and denominator, for one item.
Parts = Mapping[str, tuple[float, float]]


def stacked(parts_by_id: Mapping[str, Parts]) -> Floats:
    """The `parts` of a Score."""
    return np.array([list(parts_by_id[name].values()) for name in sorted(parts_by_id)], np.float64)


def breakdown(rows: Iterable[tuple[object, Parts]], unit: str, figures: Iterable[str]) -> dict[str, Any]:
    """The size and the figures of each group. Items of the group None are left out."""
    groups: defaultdict[str, list[Parts]] = defaultdict(list)
    for group, parts in rows:
        if group is not None:
            groups[_group_name(group)].append(parts)
    names = list(figures)
    return {
        group: {unit: len(members), **{name: _ratio(members, name) for name in names}}
        for group, members in sorted(groups.items())
    }


def sizes(groups: Iterable[object]) -> dict[str, int]:
    """How often each group but None occurs."""
    return dict(sorted(Counter(_group_name(group) for group in groups if group is not None).items()))


def warning_for(ids: list[str], total: int, what: str) -> list[str]:
    """No warning, or one such as '2 of 9 items have no answer (a, b).'"""
    return [f"{len(ids):,} of {total:,} {what} ({listing(ids)})."] if ids else []


def _group_name(group: object) -> str:
    return str(group).lower() if isinstance(group, bool) else str(group)


def _ratio(members: list[Parts], name: str) -> float | None:
    denominator = sum(parts[name][1] for parts in members)
    return sum(parts[name][0] for parts in members) / denominator if denominator else None

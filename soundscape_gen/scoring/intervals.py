"""Intervals and paired tests for figures that are a ratio of two sums over items.

Each takes `parts` of shape (items, figures, 2): every item's share of each numerator and denominator.
Whole items are resampled, because the events of one clip are not independent. Given the `uses` of
pieces, intervals widen and p-values rise by what their reuse adds.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, starmap
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
# An item's row, a piece's name, and its type.
Use = tuple[int, str, str]
Interval = tuple[float, float]

RESAMPLES = 2_000
PERMUTATIONS = 10_000
_WEIGHTS_AT_ONCE = 2**21
_Z_95 = 1.959964
# Less is an error of rounding.
_NO_VARIANCE = 1e-20
# Under this many pieces, a pool's own spread is only a guess at that of others like it.
_FEW_PIECES = 30
# A type with fewer pieces can't show how they vary, so they are compared with the largest type's.
_LEAST_OF_A_TYPE = 3


@dataclass(frozen=True, eq=False)
class Uses:
    """Each use of a piece, with its share of the figures. What belongs to no piece is left out.

    A model's errors follow the piece, so clips that share pieces are not independent. Resampling clips misses
    the covariance between one piece's uses in different clips. It is estimated here as in two-way clustering
    (Cameron, Gelbach and Miller, 2011). Drawing weights for both clips and pieces would count each event's
    own noise three times, and widen the intervals of a large pool for nothing.
    """

    # Shape (uses, 3): numbers for the item, the piece and its type.
    labels: Indices
    # Shape (uses, figures, 2), as a Score's `parts`.
    parts: Floats

    @classmethod
    def of(cls, uses: Sequence[Use], parts: Floats) -> Self | None:
        if not uses:
            return None
        items, pieces, types = zip(*uses, strict=True)
        return cls(np.stack([np.array(items), numbered(pieces), numbered(types)], axis=1), parts)

    @classmethod
    def of_items(cls, pieces: Iterable[Iterable[str]], parts: Floats) -> Self | None:
        """For items that are right or wrong as a whole, which any of their pieces may be the cause of."""
        uses = [(row, piece, "") for row, own in enumerate(pieces) for piece in sorted(set(own))]
        return cls.of(uses, parts[[row for row, _, _ in uses]])

    def figures(self, columns: Sequence[int]) -> Self:
        return replace(self, parts=self.parts[:, columns])

    def within(self, items: Sequence[bool]) -> Self | None:
        kept = np.array(items)[self.labels[:, 0]]
        return type(self)(self.labels[kept], self.parts[kept]) if kept.any() else None

    def by_scene(self, scenes: Sequence[int]) -> Self:
        if not scenes:
            return self
        return replace(
            self, labels=np.column_stack([np.array(scenes)[self.labels[:, 0]], self.labels[:, 1:]])
        )

    def residuals(self, totals: Floats) -> Floats:
        """How far each use moves each figure, whose numerator and denominator over all items are `totals`."""
        denominators = np.where(totals[:, 1] > 0, totals[:, 1], np.inf)
        return (self.parts[..., 0] - self.parts[..., 1] * totals[:, 0] / denominators) / denominators

    def covariance(self, residuals: Floats) -> tuple[Floats, Floats]:
        """For each column, the variance that reuse adds, and half the variance of that estimate."""
        cells, rows = np.unique(self.labels, axis=0, return_inverse=True)
        residuals, types = summed_by(rows.ravel(), residuals), cells[:, 2]
        # A recipe sets how many events are of each type, so a gap between types is no luck of the pool.
        sizes = np.bincount(np.unique(cells[:, 1:], axis=0)[:, 1])
        types = np.where(sizes[types] < _LEAST_OF_A_TYPE, sizes.argmax(), types)
        added, error = np.zeros((2, residuals.shape[1]))
        for kind in np.unique(types):
            pieces, own = cells[types == kind, 1], residuals[types == kind]
            own = own - own.mean(axis=0)
            uses = np.unique(pieces, return_counts=True)[1]
            if len(uses) > 1 and (reused := uses > 1).any():
                # A piece draws the mean toward itself, by its share of the uses.
                between = (summed_by(pieces, own) ** 2 / (1 - uses / len(own))[:, None])[reused].sum(axis=0)
                added += between - summed_by(pieces, own**2)[reused].sum(axis=0)
                error += between**2 / max(1, _effective_number(uses[reused].astype(float) ** 2) - 1)
        return np.maximum(added, 0), error

    def warnings(self) -> list[str]:
        uses = np.bincount(np.unique(self.labels[:, :2], axis=0)[:, 1])
        if uses.mean() < 2 or (effective := _effective_number(uses)) >= _FEW_PIECES:
            return []
        return [
            f"The pool is too small to conclude from: the same few pieces are heard again and again (in "
            f"effect, {effective:.0f}). More clips won't help. Add recordings to the pool."
        ]


def numbered(names: Iterable[Hashable]) -> Indices:
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names])


def summed_by(clusters: Sequence[int] | Indices, parts: Floats) -> Floats:
    """One item for each cluster, so that its members are resampled together."""
    distinct, rows = np.unique(clusters, return_inverse=True)
    sums = np.zeros((len(distinct), *parts.shape[1:]))
    np.add.at(sums, rows, parts)
    return sums


def _effective_number(weights: Floats | Indices) -> float:
    """Kish's: so many equal weights would give a mean as steady."""
    return float(weights.sum() ** 2 / (weights**2).sum())


@dataclass(frozen=True)
class Difference:
    """One figure minus another over the same items. None where either has no denominator."""

    value: float | None
    ci95: Interval | None
    p: float


def in_order_of_id(ids: Sequence[str], numbers: ArrayLike) -> Floats:
    """`parts`, from the numbers of one item after another."""
    return np.asarray(numbers, np.float64).reshape(len(ids), -1, 2)[
        sorted(range(len(ids)), key=ids.__getitem__)
    ]


def ratios(parts: Floats) -> list[float | None]:
    """Each figure over all items; None where its denominator is 0."""
    return [_number(value) for value in _divide(parts.sum(axis=0))]


def intervals(parts: Floats, seed: int, uses: Uses | None = None) -> list[Interval | None]:
    """The 95% percentile bootstrap interval of each figure."""
    resampled, totals = _resampled(parts, seed).T, parts.sum(axis=0)
    if uses is None:
        return list(map(_middle_95, resampled))
    found = zip(_divide(totals), resampled, *uses.covariance(uses.residuals(totals)), strict=True)
    # A widened interval must not run past 0 or 1 if its figure can't.
    floors = np.where((parts[..., 0] >= 0).all(axis=0), 0, -np.inf).tolist()
    ceilings = np.where((parts[..., 0] <= parts[..., 1]).all(axis=0), 1, np.inf).tolist()
    return [
        ends and (max(ends[0], floor), min(ends[1], ceiling))
        for (ends, _), floor, ceiling in zip(starmap(_with_reuse, found), floors, ceilings, strict=True)
    ]


def with_intervals(
    names: Iterable[str], values: Iterable[float | None], ends: Iterable[Interval | None]
) -> dict[str, Any]:
    """As a result has them: each figure, and then its interval as NAME_ci95."""
    fields: dict[str, Any] = {}
    for name, value, interval in zip(names, values, ends, strict=True):
        fields |= {name: value, f"{name}_ci95": interval and list(interval)}
    return fields


def paired_differences(
    parts: Floats, seed: int, uses: Uses | None = None
) -> dict[tuple[int, int], Difference]:
    """Figure a − figure b, for every a < b.

    The interval comes from resampling the same items for both. The two-sided p-value is the share of
    random swaps, item by item, between a and b that give a difference at least as large.
    """
    random = np.random.default_rng([seed, 1])
    items, totals = len(parts), parts.sum(axis=0)
    resampled = _resampled(parts, seed)
    swapped = _weighted_sums(
        parts, PERMUTATIONS, lambda rows: random.integers(2, size=(rows, items), dtype=bool)
    )
    differences = {}
    pairs = list(combinations(range(parts.shape[1]), 2))
    added, error = np.zeros((2, len(pairs)))
    if uses and pairs:
        residuals, (first, second) = uses.residuals(totals), np.transpose(pairs)
        added, error = uses.covariance(residuals[:, first] - residuals[:, second])
    for at, (a, b) in enumerate(pairs):
        value = _divide(totals[a]) - _divide(totals[b])
        moved = swapped[:, b] - swapped[:, a]
        by_chance = _divide(totals[a] + moved) - _divide(totals[b] - moved)
        smaller = int(np.count_nonzero(np.abs(by_chance) < abs(value) - 1e-12))
        p = (PERMUTATIONS - smaller + 1) / (PERMUTATIONS + 1)
        ends, least_p = _with_reuse(value, resampled[:, a] - resampled[:, b], added[at], error[at])
        differences[a, b] = Difference(_number(value), ends, max(p, least_p))
    return differences


def holm(p_values: Sequence[float]) -> list[float]:
    """p-values adjusted by Holm's method, so that many tests together err no more often than one."""
    adjusted = [0.0] * len(p_values)
    floor = 0.0
    for done, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, p_values[index] * (len(p_values) - done)))
    return adjusted


def _with_reuse(
    value: Floats, resampled: Floats, added: float, error: float
) -> tuple[Interval | None, float]:
    """The interval, and the p-value of a t-test against 0, which is 0 where reuse has no bearing."""
    ends = _middle_95(resampled)
    if ends is None or (variance := np.nanvar(resampled) + added) < _NO_VARIANCE or error < _NO_VARIANCE**2:
        return ends, 0.0
    from scipy.special import stdtr, stdtrit

    freedom = max(1, variance**2 / error)  # Satterthwaite's degrees of freedom.
    below, above = stdtrit(freedom, 0.975) * np.sqrt(((np.array(ends) - value) / _Z_95) ** 2 + added)
    return (float(value - below), float(value + above)), float(
        2 * stdtr(freedom, -abs(value) / variance**0.5)
    )


def _resampled(parts: Floats, seed: int) -> Floats:
    random = np.random.default_rng([seed, 0])
    items = len(parts)
    sample = parts[:: items // 1000 + 1]
    if 50 * len({item.tobytes() for item in sample}) <= len(sample):
        # Right-or-wrong items are of a few kinds, and drawing how many of each is the same resample.
        distinct, counts = np.unique(parts, axis=0, return_counts=True)
        return _divide(
            _weighted_sums(distinct, RESAMPLES, lambda rows: random.multinomial(items, counts / items, rows))
        )

    def times_drawn(rows: int) -> Floats:
        counts = np.empty((rows, items))
        for row in counts:
            row[:] = np.bincount(random.integers(items, size=items), minlength=items)
        return counts

    return _divide(_weighted_sums(parts, RESAMPLES, times_drawn))


def _weighted_sums(parts: Floats, count: int, draw: Callable[[int], NDArray[np.generic]]) -> Floats:
    columns = parts.reshape(len(parts), -1).T.copy()
    step = max(1, _WEIGHTS_AT_ONCE // len(parts))
    weights = (np.asarray(draw(min(step, count - done)), np.float64) for done in range(0, count, step))
    # Not `@`: on a busy machine BLAS's threads spin, which measured five times the CPU time of this.
    sums = [np.einsum("ri,ci->rc", some, columns) for some in weights]
    return np.concatenate(sums).reshape(count, *parts.shape[1:])


def _divide(sums: Floats) -> Floats:
    return sums[..., 0] / np.where(sums[..., 1] > 0, sums[..., 1], np.nan)


def _number(value: Floats) -> float | None:
    return None if np.isnan(value) else float(value)


def _middle_95(values: Floats) -> Interval | None:
    defined = values[~np.isnan(values)]
    if not len(defined):
        return None
    low, high = np.percentile(defined, [2.5, 97.5])
    return float(low), float(high)

"""Rank several models' scores on one corpus, and test which differences are real."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.scoring.intervals import Interval, holm, paired_differences
from soundscape_gen.scoring.score import Score

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Standing:
    name: str
    rank: int | None  # A baseline has none. Equal scores share one.
    score: Score


@dataclass(frozen=True)
class PairedTest:
    """Model a's figure minus model b's. `p` is adjusted for all the pairs tested on that figure."""

    figure: str
    a: str
    b: str
    difference: float | None
    difference_ci95: Interval | None
    p: float
    significant: bool


@dataclass(frozen=True)
class Comparison:
    """`standings` run from best to worst, baselines among them."""

    standings: tuple[Standing, ...]
    tests: tuple[PairedTest, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        first = self.standings[0].score
        return {
            "corpus": first.corpus,
            "keys_sha256": first.keys_sha256,
            **first.method,
            "seed": first.seed,
            "ranked_by": first.ranked_by[0],
            "models": [
                {"name": row.name, "rank": row.rank, "baseline": row.rank is None, **row.score.to_dict()}
                for row in self.standings
            ],
            "tests": [
                asdict(test) | {"difference_ci95": test.difference_ci95 and list(test.difference_ci95)}
                for test in self.tests
            ],
            "warnings": list(self.warnings),
        }


def rank(models: Mapping[str, Score], baselines: Mapping[str, Score]) -> Comparison:
    if taken := models.keys() & baselines.keys():
        raise SoundscapeError(f"{min(taken)!r} is the name of a baseline. Give that model another name.")
    scores = {**models, **baselines}
    first_name, first = next(iter(scores.items()))
    for name, score in scores.items():
        if (score.corpus, score.keys_sha256, score.method) != (first.corpus, first.keys_sha256, first.method):
            raise SoundscapeError(
                f"{name} and {first_name} can't be ranked together: their keys or embedders differ. "
                "Score both in one run."
            )
    values = {name: score.figures[first.ranked_by[0]] or 0.0 for name, score in scores.items()}
    names = sorted(scores, key=lambda name: (-values[name], name))
    ranks = {name: 1 + sum(values[other] > values[name] for other in models) for name in models}

    tests = []
    for figure in first.ranked_by:
        column = first.figure_names.index(figure)
        parts = np.stack([scores[name].parts[:, column] for name in names], axis=1)
        pairs = paired_differences(parts, first.seed)
        for ((a, b), gap), p in zip(pairs.items(), holm([gap.p for gap in pairs.values()]), strict=True):
            tests.append(PairedTest(figure, names[a], names[b], gap.value, gap.ci95, p, p < SIGNIFICANCE))

    # A warning that every score has is about the keys.
    common = [text for text in first.warnings if all(text in score.warnings for score in scores.values())]
    own = [
        f"{name}: {text}" for name, score in models.items() for text in score.warnings if text not in common
    ]
    standings = tuple(Standing(name, ranks.get(name), scores[name]) for name in names)
    return Comparison(standings, tuple(tests), (*common, *own))

"""Rank several models' scores on one corpus, and test which differences are real."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.scoring.intervals import Interval, Uses, holm, paired_differences
from soundscape_gen.scoring.score import SKILL_DEFINITION, Score

SIGNIFICANCE = 0.05
_SKILL = "skill"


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
    ranked_by: str

    @property
    def method(self) -> dict[str, str]:
        """What all the scores share."""
        first, *rest = (row.score.method for row in self.standings)
        return {name: value for name, value in first.items() if all(one[name] == value for one in rest)}

    def to_dict(self) -> dict[str, Any]:
        first = self.standings[0].score
        return {
            "corpus": first.corpus,
            "keys_sha256": first.keys_sha256,
            **self.method,
            "seed": first.seed,
            "ranked_by": self.ranked_by,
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


def rank(models: Mapping[str, Score], baselines: Mapping[str, Score], by: str | None = None) -> Comparison:
    """By the figure `by`, or else by the corpus's first."""
    if taken := models.keys() & baselines.keys():
        raise SoundscapeError(f"{min(taken)!r} is the name of a baseline. Give that model another name.")
    scores = {**models, **baselines}
    first_name, first = next(iter(scores.items()))
    for name, score in scores.items():
        alike = {**score.method, SKILL_DEFINITION: ""} == {**first.method, SKILL_DEFINITION: ""}
        if not alike or (score.corpus, score.keys_sha256) != (first.corpus, first.keys_sha256):
            raise SoundscapeError(
                f"{name} and {first_name} can't be ranked together: their keys, embedders or the parts that "
                "were scored differ. Score both in one run."
            )
    by = by or first.ranked_by[0]
    if by not in first.ranked_by:
        raise SoundscapeError(
            f"--rank-by: {first.corpus} is ranked by {listing(first.ranked_by)}, not {by!r}."
        )
    check_definitions(by, scores, "--rank-by")
    tested = comparable(first.ranked_by, scores.values())

    # It settles ties in skill, and decides which of a pair comes first in the tests of every other figure.
    plain = next((figure for figure in first.ranked_by if figure != _SKILL), _SKILL)
    places = _places(scores, (by, plain) if by == _SKILL else (by,))
    ranks = {name: 1 + sum(places[other] < places[name] for other in models) for name in models}
    tests = []
    for figure in tested:
        order = _places(scores, (figure, plain) if figure == _SKILL else (plain,))
        tests += _tests(figure, {name: scores[name] for name in order})

    # A warning that every score has is about the keys.
    common = [text for text in first.warnings if all(text in score.warnings for score in scores.values())]
    own = [
        f"{name}: {text}" for name, score in models.items() for text in score.warnings if text not in common
    ]
    if len(versions := sorted({score.version for score in scores.values()})) > 1:
        own.append(
            f"Versions {listing(versions)} of soundscape-gen made these results, and may score differently."
        )
    if _SKILL in first.ranked_by and _SKILL not in tested:
        own.append(f"{_definitions(scores)}, so it is not compared.")
    if any(score.uses for score in scores.values()) and not _uses(list(scores.values()), 0):
        own.append(
            "These results don't all name the same pieces, so the tests can't allow for their reuse, and may "
            "call a chance difference real. Score them all again, on the same split with its plans."
        )
    standings = tuple(Standing(name, ranks.get(name), scores[name]) for name in places)
    return Comparison(standings, tuple(tests), (*common, *own), by)


def comparable(names: Iterable[str], scores: Iterable[Score]) -> list[str]:
    """These figures or breakdowns, without those of `skill` if the scores define it differently."""
    is_mixed = len({score.method.get(SKILL_DEFINITION) for score in scores}) > 1
    return [name for name in names if not (is_mixed and name.startswith(_SKILL))]


def check_definitions(figure: str, scores: Mapping[str, Score], flag: str) -> None:
    if comparable(parts := figure.split("."), scores.values()) != parts:
        raise SoundscapeError(
            f"{_definitions(scores)}, so they can't be ranked by it. Score the earlier predictions "
            f"again, or give {flag} reward."
        )


def _definitions(scores: Mapping[str, Score]) -> str:
    examples = {score.method.get(SKILL_DEFINITION): name for name, score in reversed(list(scores.items()))}
    each = listing(sorted(f"{definition} in {name}" for definition, name in examples.items()))
    return f"The results have different definitions of skill ({each})"


def _places(scores: Mapping[str, Score], figures: Sequence[str]) -> dict[str, list[float]]:
    """Best first, each with what it is sorted by. Figures are rounded: a difference is seldom exactly 0."""
    places = {name: [-round(s.figures[f] or 0.0, 12) for f in figures] for name, s in scores.items()}
    return dict(sorted(places.items(), key=lambda place: (place[1], place[0])))


def _uses(scores: Sequence[Score], column: int) -> Uses | None:
    """With a column for each model. None unless all name the same pieces."""
    each = [score.uses for score in scores if score.uses]
    if len(each) < len(scores) or not all(np.array_equal(uses.labels, each[0].labels) for uses in each):
        return None
    parts = np.stack([uses.parts[:, column] for uses in each], axis=1)
    return Uses(each[0].labels, parts).by_scene(scores[0].scenes)


def _tests(figure: str, scores: Mapping[str, Score]) -> list[PairedTest]:
    names, first = list(scores), next(iter(scores.values()))
    column = first.figure_names.index(figure)
    parts = np.stack([score.independent_parts[:, column] for score in scores.values()], axis=1)
    uses = _uses(list(scores.values()), column)
    if figure == _SKILL:
        # Weigh the models equally. Otherwise a flood outweighs whatever it is swapped with.
        sizes = np.maximum(parts[..., 1:].mean(axis=0), 1e-12)
        parts, uses = parts / sizes, uses and Uses(uses.labels, uses.parts / sizes)
    gaps = {(names[a], names[b]): gap for (a, b), gap in paired_differences(parts, first.seed, uses).items()}
    # A fitted baseline is only a yardstick, so its pairs don't weaken the tests among the others.
    others = [pair for pair in gaps if not any(scores[name].fitted for name in pair)]
    p: dict[tuple[str, str], float] = {}
    for family in (list(gaps), others):
        p.update(zip(family, holm([gaps[pair].p for pair in family]), strict=True))
    return [
        PairedTest(figure, *pair, gap.value, gap.ci95, p[pair], p[pair] < SIGNIFICANCE)
        for pair, gap in gaps.items()
    ]

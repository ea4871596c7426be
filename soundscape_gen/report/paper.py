"""A score or a comparison with a row for each model: a table for a paper, or CSV."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from soundscape_gen.report.scores import standard_figures
from soundscape_gen.report.tables import Table, csv_text
from soundscape_gen.scoring.comparison import Comparison, Standing
from soundscape_gen.scoring.intervals import Interval
from soundscape_gen.scoring.score import Score


def paper_table(result: Score | Comparison) -> Table:
    """The first two figures that `compare` tests, with their intervals, and any standard figures."""
    standings = _standings(result)
    tested = standings[0].score.ranked_by
    main = list(dict.fromkeys([result.ranked_by, *tested] if isinstance(result, Comparison) else tested))[:2]
    standard = list(dict.fromkeys(name for row in standings for name in standard_figures(row.score)))
    rows = []
    for row in standings:
        score, own = row.score, standard_figures(row.score)
        cells = [_with_interval(score.figures[name], score.intervals[name]) for name in main]
        cells += [_with_interval(own[name][0] if own else None, None) for name in standard]
        rows.append([row.name, *cells])
    title = "In parentheses: 95% intervals. Needs the booktabs package."
    return Table(title, ["model", *main, *standard], rows)


def as_csv(result: Score | Comparison, breakdowns: bool) -> str:
    rows = []
    for standing in _standings(result):
        score = standing.score
        row: dict[str, Any] = {"model": standing.name}
        if isinstance(result, Comparison):
            row |= {"rank": standing.rank, "baseline": str(standing.rank is None).lower()}
        figures = {name: (value, score.intervals[name]) for name, value in score.figures.items()}
        for name, (value, interval) in (figures | standard_figures(score)).items():
            low, high = interval or (None, None)
            row |= {name: value, f"{name}_ci95_low": low, f"{name}_ci95_high": high}
        row |= {**score.counts, "corpus": score.corpus, "keys_sha256": score.keys_sha256, **score.method}
        row |= {"version": score.version}
        if score.standard:
            row["standard_classes"] = score.standard["standard_classes"]
        rows.append(row | dict(_leaves(score.breakdowns) if breakdowns else ()))
    return csv_text(rows)


def _standings(result: Score | Comparison) -> Sequence[Standing]:
    if isinstance(result, Comparison):
        return result.standings
    return [Standing(result.model or "model", 1, result)]


def _with_interval(value: float | None, interval: Interval | None) -> str:
    if value is None:
        return "n/a"
    return f"{value:z.3f} ({interval[0]:z.3f}, {interval[1]:z.3f})" if interval else f"{value:z.3f}"


def _leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from _leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value

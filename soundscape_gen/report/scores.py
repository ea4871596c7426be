"""A score or a comparison, on any corpus, as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from soundscape_gen.report.tables import Table
from soundscape_gen.scoring.comparison import SIGNIFICANCE, Comparison
from soundscape_gen.scoring.intervals import Interval
from soundscape_gen.scoring.score import Score


def result_tables(result: Score | Comparison) -> list[Table]:
    return list(_score_tables(result) if isinstance(result, Score) else _comparison_tables(result))


def result_heading(score: Score, counts: Mapping[str, int]) -> list[str]:
    sizes = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())
    method = ", ".join(
        f"{name.replace('_', ' ')} {value[:12] if name.endswith('revision') else value}"
        for name, value in score.method.items()
        if value
    )
    return [line for line in (f"{score.corpus}, keys {score.keys_sha256[:12]}", method, sizes) if line]


def standard_figures(score: Score) -> dict[str, tuple[float | None, Interval | None]]:
    """Each with its interval. There are none without `--standard`."""
    values = score.standard.get("standard", {})
    return {name: (value, score.standard["standard_ci95"].get(name)) for name, value in values.items()}


def standard_title(score: Score) -> str:
    return f"Standard figures (events by {score.standard['standard_classes']})"


def standard_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    """A row for each model that has them."""
    if having := {name: score for name, score in scores.items() if score.standard}:
        first = next(iter(having.values()))
        rows = [
            [
                name,
                *(number_text(score.standard["standard"].get(figure)) for figure in standard_figures(first)),
            ]
            for name, score in having.items()
        ]
        yield Table(standard_title(first), ["model", *standard_figures(first)], rows)


def _score_tables(score: Score) -> Iterator[Table]:
    rows = [
        [name, number_text(value), interval_text(score.intervals[name])]
        for name, value in score.figures.items()
    ]
    yield Table("Figures", ["figure", "value", "95% interval"], rows)
    if standard := standard_figures(score):
        rows = [[name, number_text(value), interval_text(ends)] for name, (value, ends) in standard.items()]
        yield Table(standard_title(score), ["figure", "value", "95% interval"], rows)
    yield from _sweep_tables({"": score})
    for name, breakdown in score.breakdowns.items():
        title = score.headings.get(name, name.replace("by_", "By ", 1))
        if breakdown and name.startswith("by_"):
            yield _groups_table(title, name.removeprefix("by_"), breakdown, score.headings)
        elif breakdown:
            yield Table(
                title, ["part", name], [[part, number_text(value)] for part, value in breakdown.items()]
            )
    for title, counts in (("Repairs", score.log.repairs), ("Problems", score.log.counts)):
        if counts:
            yield Table(
                title, ["kind", "count"], [[kind, number_text(n)] for kind, n in sorted(counts.items())]
            )


def _comparison_tables(comparison: Comparison) -> Iterator[Table]:
    first = comparison.standings[0].score
    scores = {row.name: row.score for row in comparison.standings}
    header = ["rank", "model", *(cell for name in first.ranked_by for cell in (name, "95% interval"))]
    rows = []
    for row in comparison.standings:
        figures = [
            (number_text(row.score.figures[n]), interval_text(row.score.intervals[n]))
            for n in first.ranked_by
        ]
        rows.append([str(row.rank or "-"), row.name, *(cell for pair in figures for cell in pair)])
    yield Table(f"Ranking by {comparison.ranked_by}", header, rows, text_columns=2)

    for figure in first.ranked_by:
        rows = [
            [
                t.a,
                t.b,
                number_text(t.difference),
                interval_text(t.difference_ci95),
                number_text(t.p),
                "yes" if t.significant else "no",
            ]
            for t in comparison.tests
            if t.figure == figure
        ]
        title = (
            f"Differences in {figure} (paired tests; real: p under {SIGNIFICANCE} after Holm's correction)"
        )
        yield Table(title, ["a", "b", "a - b", "95% interval", "p", "real"], rows, text_columns=2)

    yield from standard_tables(scores)
    columns = [{**score.counts, **score.figures} for score in scores.values()]
    rows = [
        [name, *(number_text(c.get(name)) for c in columns)]
        for name in columns[0]
        if name not in first.ranked_by
    ]
    yield Table("Other figures", ["figure", *scores], rows)
    yield from _sweep_tables(scores)
    headings = {name: text for score in scores.values() for name, text in score.headings.items()}
    for name, breakdown in first.breakdowns.items():
        if not name.startswith("by_"):
            rows = [
                [part, *(number_text(s.breakdowns[name][part]) for s in scores.values())]
                for part in breakdown
            ]
            yield Table(headings.get(name, name), ["part", *scores], rows)


def pair_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    found = {
        name: pairs for name, one in scores.items() if one.sweep and (pairs := one.sweep.get("minimal_pairs"))
    }
    rows = [
        [name, number_text(pairs["pairs"])]
        + [
            cell
            for of in ("noticed", "reversed")
            for cell in (number_text(pairs[of]), interval_text(pairs[f"{of}_ci95"]))
        ]
        for name, pairs in found.items()
    ]
    if rows:
        header = ["model", "pairs", "noticed", "95% interval", "reversed", "95% interval"]
        yield Table("Minimal pairs (a guesser reverses as many as it notices)", header, rows)


def _sweep_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    yield from pair_tables(scores)
    sweeps = {name: score.sweep for name, score in scores.items() if score.sweep}
    for figure in ("skill", "reward") if sweeps else ():
        setting = next(iter(sweeps.values()))["setting"]
        header = [setting, "clips", *(cell for name in sweeps for cell in (name or figure, "95% interval"))]
        rows = []
        for points in zip(*(sweep["points"] for sweep in sweeps.values()), strict=True):
            cells = [
                cell
                for point in points
                for cell in (number_text(point[figure]), interval_text(point[f"{figure}_ci95"]))
            ]
            rows.append([f"{points[0]['value']:g}", number_text(points[0]["clips"]), *cells])
        yield Table(f"{figure.capitalize()} against {setting}", header, rows)


def _groups_table(
    title: str, what: str, groups: Mapping[str, Mapping[str, Any]], headings: Mapping[str, str]
) -> Table:
    flat = {group: _flattened(row) for group, row in groups.items()}
    columns = list(next(iter(flat.values())))
    rows = [[group, *(number_text(row[column]) for column in columns)] for group, row in flat.items()]
    return Table(title, [what, *(headings.get(column, column) for column in columns)], rows)


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        flat |= value if isinstance(value, Mapping) else {name: value}
    return flat


def number_text(value: float | None) -> str:
    return "n/a" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:z.4f}"


def interval_text(interval: Interval | None) -> str:
    return "n/a" if interval is None else f"{interval[0]:z.3f} to {interval[1]:z.3f}"

"""A score or a comparison, on any corpus, as tables."""

from collections.abc import Iterator, Mapping
from typing import Any

from soundscape_gen.report.tables import Table, markdown_text, one_line
from soundscape_gen.scoring.comparison import SIGNIFICANCE, Comparison
from soundscape_gen.scoring.intervals import Interval
from soundscape_gen.scoring.score import Score


def format_result(result: Score | Comparison, *, markdown: bool = False) -> str:
    """What `score` or `compare` prints. Markdown also holds the warnings, since it travels without a log."""
    if isinstance(result, Score):
        heading = result_heading(result, result.counts)
    else:
        heading = result_heading(result.standings[0].score, {})
    tables = result_tables(result)
    if not markdown:
        return "\n\n".join(["\n".join(map(one_line, heading)), *(table.as_text() for table in tables)])
    warnings = [f"> Warning: {markdown_text(warning)}" for warning in result.warnings]
    return "\n\n".join([*map(markdown_text, heading), *warnings, *(table.as_markdown() for table in tables)])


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


def _score_tables(score: Score) -> Iterator[Table]:
    rows = [[name, _number(value), _interval(score.intervals[name])] for name, value in score.figures.items()]
    yield Table("Figures", ["figure", "value", "95% interval"], rows)
    yield from _sweep_tables({"": score})
    for name, breakdown in score.breakdowns.items():
        title = score.headings.get(name, name.replace("by_", "By ", 1))
        if breakdown and name.startswith("by_"):
            yield _groups_table(title, name.removeprefix("by_"), breakdown, score.headings)
        elif breakdown:
            yield Table(title, ["part", name], [[part, _number(value)] for part, value in breakdown.items()])
    for title, counts in (("Repairs", score.log.repairs), ("Problems", score.log.counts)):
        if counts:
            yield Table(title, ["kind", "count"], [[kind, _number(n)] for kind, n in sorted(counts.items())])


def _comparison_tables(comparison: Comparison) -> Iterator[Table]:
    first = comparison.standings[0].score
    scores = {row.name: row.score for row in comparison.standings}
    header = ["rank", "model", *(cell for name in first.ranked_by for cell in (name, "95% interval"))]
    rows = []
    for row in comparison.standings:
        figures = [
            (_number(row.score.figures[n]), _interval(row.score.intervals[n])) for n in first.ranked_by
        ]
        rows.append([str(row.rank or "-"), row.name, *(cell for pair in figures for cell in pair)])
    yield Table(f"Ranking by {comparison.ranked_by}", header, rows, text_columns=2)

    for figure in first.ranked_by:
        rows = [
            [
                t.a,
                t.b,
                _number(t.difference),
                _interval(t.difference_ci95),
                _number(t.p),
                "yes" if t.significant else "no",
            ]
            for t in comparison.tests
            if t.figure == figure
        ]
        title = (
            f"Differences in {figure} (paired tests; real: p under {SIGNIFICANCE} after Holm's correction)"
        )
        yield Table(title, ["a", "b", "a - b", "95% interval", "p", "real"], rows, text_columns=2)

    columns = [{**score.counts, **score.figures} for score in scores.values()]
    rows = [
        [name, *(_number(c[name]) for c in columns)] for name in columns[0] if name not in first.ranked_by
    ]
    yield Table("Other figures", ["figure", *scores], rows)
    yield from _sweep_tables(scores)
    for name, breakdown in first.breakdowns.items():
        if not name.startswith("by_"):
            rows = [
                [part, *(_number(s.breakdowns[name][part]) for s in scores.values())] for part in breakdown
            ]
            yield Table(first.headings.get(name, name), ["part", *scores], rows)


def _sweep_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    sweeps = {name: score.sweep for name, score in scores.items() if score.sweep}
    for figure in ("skill", "reward") if sweeps else ():
        setting = next(iter(sweeps.values()))["setting"]
        header = [setting, "clips", *(cell for name in sweeps for cell in (name or figure, "95% interval"))]
        rows = []
        for points in zip(*(sweep["points"] for sweep in sweeps.values()), strict=True):
            cells = [
                cell
                for point in points
                for cell in (_number(point[figure]), _interval(point[f"{figure}_ci95"]))
            ]
            rows.append([f"{points[0]['value']:g}", _number(points[0]["clips"]), *cells])
        yield Table(f"{figure.capitalize()} against {setting}", header, rows)


def _groups_table(
    title: str, what: str, groups: Mapping[str, Mapping[str, Any]], headings: Mapping[str, str]
) -> Table:
    flat = {group: _flattened(row) for group, row in groups.items()}
    columns = list(next(iter(flat.values())))
    rows = [[group, *(_number(row[column]) for column in columns)] for group, row in flat.items()]
    return Table(title, [what, *(headings.get(column, column) for column in columns)], rows)


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        flat |= value if isinstance(value, Mapping) else {name: value}
    return flat


def _number(value: float | None) -> str:
    return "n/a" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:z.4f}"


def _interval(interval: Interval | None) -> str:
    return "n/a" if interval is None else f"{interval[0]:z.3f} to {interval[1]:z.3f}"

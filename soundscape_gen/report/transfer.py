"""Two splits' rankings of the same models, as a table and as a scatter plot."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from soundscape_gen.formats.markup import one_line
from soundscape_gen.report.pages.charts import round_step
from soundscape_gen.report.results import interval_text, number_text
from soundscape_gen.report.tables import Table
from soundscape_gen.scoring.transfer import Transfer

_INTERVAL = "The interval takes these models as a sample of others like them."


def _table(result: Transfer) -> Table:
    rows = [[row.name] for row in result.models]
    for cells, row in zip(rows, result.models, strict=True):
        for value, rank in zip(row.values, row.ranks, strict=True):
            cells += [number_text(value), f"{rank:g}"]
    header = ["model", *(cell for folder in result.folders for cell in (folder, "rank"))]
    better = "lower" if result.lower_is_better else "higher"
    return Table(f"{result.figure} ({better} is better)", header, rows)


def _correlation(result: Transfer) -> str:
    return "n/a" if result.spearman is None else f"{result.spearman:z.3f}"


def transfer_text(result: Transfer) -> str:
    verdict = f"Spearman's rank correlation over {len(result.models)} models: {_correlation(result)}"
    if result.spearman_ci95:
        verdict += f" (95% interval {interval_text(result.spearman_ci95)})\n{_INTERVAL}"
    return f"{_table(result).as_text()}\n\n{verdict}"


def write_transfer_page(result: Transfer, draft: Path) -> None:
    from soundscape_gen.report.pages.paging import write_summary

    across, up = (_axis(result, side) for side in range(2))
    # Models that fall on one spot share a label, which would otherwise be printed over itself.
    labels: list[dict[str, Any]] = []
    for number, (x, y) in enumerate(zip(across["points"], up["points"], strict=True), start=1):
        near = next((one for one in labels if abs(one["x"] - x[0]) < 4 and abs(one["y"] - y[0]) < 4), None)
        if near:
            near["numbers"].append(number)
        else:
            labels.append({"x": x[0], "y": y[0], "numbers": [number]})
    table = _table(result)
    numbered = [[str(number), *row] for number, row in enumerate(table.rows, start=1)]
    write_summary(
        draft,
        "transfer.html",
        title=f"{result.figure} on {' and '.join(map(one_line, result.folders))}",
        notes=result.warnings,
        totals=[
            ("Models", len(result.models)),
            ("Spearman's rank correlation", _correlation(result)),
            ("95% interval", interval_text(result.spearman_ci95)),
        ],
        explanation=_INTERVAL,
        result=result,
        across=across,
        up=up,
        labels=labels,
        table=Table(table.title, ["point", *table.header], numbered, text_columns=2),
    )


def _axis(result: Transfer, side: int) -> dict[str, Any]:
    """Round ticks, and each model's value with its interval's ends, in hundredths of the axis."""
    points: list[Sequence[float]] = [
        (row.values[side], *(row.ci95[side] or (row.values[side],) * 2)) for row in result.models
    ]
    low, high = min(map(min, points)), max(map(max, points))
    step = round_step(high - low, 5)
    first = math.floor(low / step)
    steps = max(1, math.ceil(high / step) - first)
    return {
        "ticks": [(round(100 * n / steps, 2), f"{(first + n) * step:g}") for n in range(steps + 1)],
        "points": [[round(100 * (value / step - first) / steps, 2) for value in point] for point in points],
    }

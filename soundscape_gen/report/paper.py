"""Results as a paper prints them, in LaTeX."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from soundscape_gen.formats.markup import latex_text
from soundscape_gen.report.tables import Table, latex_number, tabular
from soundscape_gen.scoring.comparison import SIGNIFICANCE, PairedTest, Standing
from soundscape_gen.scoring.intervals import Interval
from soundscape_gen.scoring.score import LOWER_IS_BETTER, SKILL_DEFINITION

# A figure's value, and its 95% interval.
Estimate = tuple[float | None, Interval | None]
Estimates = dict[str, Estimate]

_SPELLINGS = {word.lower(): word for word in ("cpWER", "DER", "F1", "IoU", "Reward", "SELD", "tcpWER", "WER")}
_SPELLINGS |= {"snr": "SNR", "db": "(dB)"}
_BOLD, _DAGGER = r"\textbf", r"$^\dagger$"


def proper_name(name: str) -> str:
    first, *rest = name.split("_")
    return " ".join([_SPELLINGS.get(first, first.capitalize()), *(_SPELLINGS.get(w, w) for w in rest)])


def with_proper_names(table: Table, models: Collection[str]) -> Table:
    header = [
        cell if cell in (*models, "a", "b", "a - b", "p") else proper_name(cell) for cell in table.header
    ]
    rows = [[proper_name(name), *rest] for name, *rest in table.rows]
    return replace(table, header=header, rows=rows if table.header[0] == "figure" else table.rows)


def paper_table(rows: Sequence[tuple[Standing, Estimates]], tests: Sequence[PairedTest]) -> str:
    """A row for each model, and under them the baselines."""
    header, columns = ["Model"], "l"
    cells = {row.name: [latex_text(row.name if row.rank else row.name.capitalize())] for row, _ in rows}
    for figure in dict.fromkeys(name for _, own in rows for name in own):
        estimates = {row.name: own.get(figure, (None, None)) for row, own in rows}
        arrow = r"$\downarrow$" if figure in LOWER_IS_BETTER else r"$\uparrow$"
        title = f"{latex_text(proper_name(figure))}~{arrow}"
        for name, cell in _marked(figure, estimates, tests).items():
            cells[name].append(cell)
        # Intervals have a column of their own, so that the values line up.
        if has_intervals := any(ends for _, ends in estimates.values()):
            for name, (_, ends) in estimates.items():
                text = ends and latex_number(f"({ends[0]:z.3f}, {ends[1]:z.3f})")
                cells[name].append(rf"{{\scriptsize {text}}}" if text else "")
        header.append(rf"\multicolumn{{2}}{{c}}{{{title}}}" if has_intervals else title)
        columns += r"r@{\hspace{0.8em}}l" if has_intervals else "r"

    marks = "".join(cell for own in cells.values() for cell in own[1:])
    definition = "skill" in rows[0][1] and rows[0][0].score.method.get(SKILL_DEFINITION)
    notes = [
        ("In parentheses: 95\\% intervals. " * ("(" in marks) + "Bold: best." * (_BOLD in marks)).strip(),
        f"{_DAGGER}Worse than the best (paired test, Holm-adjusted $p<{SIGNIFICANCE}$)." * (_DAGGER in marks),
        f"Skill follows definition {latex_text(definition)} of soundscape-gen." if definition else "",
    ]
    models, baselines = (
        [cells[row.name] for row, _ in rows if bool(row.rank) == ranked] for ranked in (1, 0)
    )
    return tabular(columns, [[header], models, baselines], [note for note in notes if note])


def _marked(figure: str, estimates: Estimates, tests: Sequence[PairedTest]) -> dict[str, str]:
    """Each model's value. All that print like the best are bold, and the tests are against the very best."""
    values = {name: value for name, (value, _) in estimates.items() if value is not None}
    best = (min if figure in LOWER_IS_BETTER else max)(values, key=values.__getitem__, default="")
    real = [{test.a, test.b} for test in tests if test.figure == figure and test.significant]
    cells = dict.fromkeys(estimates, "n/a")
    for name, value in values.items():
        cells[name] = latex_number(f"{value:z.3f}")
        if {name, best} in real:
            cells[name] += rf"\rlap{{{_DAGGER}}}"
        elif len(values) > 1 and round(value, 3) == round(values[best], 3):
            cells[name] = f"{_BOLD}{{{cells[name]}}}"
    return cells

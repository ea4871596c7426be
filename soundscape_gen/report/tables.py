"""Tables for a terminal, Markdown, LaTeX or a spreadsheet, in which users' text stays text."""

import csv
import io
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from soundscape_gen.formats.markup import latex_text, light_markdown, one_line


@dataclass(frozen=True)
class Table:
    """The first `text_columns` are set to the left, and the rest, which hold numbers, to the right."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1

    def as_text(self) -> str:
        lines = self._aligned([[one_line(cell) for cell in row] for row in (self.header, *self.rows)])
        return "\n".join([one_line(self.title), *(f"  {'  '.join(cells)}".rstrip() for cells in lines)])

    def as_markdown(self) -> str:
        rule = [":--" if index < self.text_columns else "--:" for index in range(len(self.header))]
        header, *rows = [[light_markdown(cell) for cell in row] for row in (self.header, *self.rows)]
        lines = (f"| {' | '.join(cells)} |" for cells in self._aligned([header, rule, *rows]))
        return "\n".join([f"### {light_markdown(self.title)}", "", *lines])

    def as_latex(self) -> str:
        """A tabular, for the booktabs package."""
        rows = [
            [*map(latex_text, row[: self.text_columns]), *map(latex_number, row[self.text_columns :])]
            for row in self.rows
        ]
        header, *rows = self._aligned([[latex_text(cell) for cell in self.header], *rows])
        columns = "l" * self.text_columns + "r" * (len(self.header) - self.text_columns)
        return f"% {one_line(self.title)}\n{tabular(columns, [[header], rows])}"

    def _aligned(self, rows: list[list[str]]) -> list[list[str]]:
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]

        def padded(index: int, cell: str) -> str:
            space = " " * (widths[index] - _width(cell))
            return cell + space if index < self.text_columns else space + cell

        return [[padded(index, cell) for index, cell in enumerate(row)] for row in rows]


def latex_number(text: str) -> str:
    return latex_text(text).replace("-", "$-$")


def tabular(columns: str, blocks: Sequence[Sequence[Sequence[str]]], notes: Sequence[str] = ()) -> str:
    """Blocks of rows, with a rule between them and notes below. Their text is LaTeX already."""
    ruled = "\\midrule\n".join(
        "".join(f"{' & '.join(row)} \\\\\n" for row in rows) for rows in blocks if rows
    )
    width = max(len(row) for rows in blocks for row in rows)
    below = [rf"\multicolumn{{{width}}}{{l}}{{\footnotesize {note}}} \\" for note in notes]
    start = [rf"\begin{{tabular}}{{{columns}}}", r"\toprule"]
    return "\n".join([*start, rf"{ruled}\bottomrule", *below, r"\end{tabular}"])


def csv_text(rows: Sequence[Mapping[str, str | float | None]]) -> str:
    """With a column for every name in any row. Numbers keep all their digits, and None is an empty cell."""
    columns = list(dict.fromkeys(name for row in rows for name in row))
    file = io.StringIO()
    lines: list[Sequence[object]] = [columns, *([row.get(name) for name in columns] for row in rows)]
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, line) for line in lines)
    return file.getvalue().removesuffix("\n")


def _csv_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    # A spreadsheet would run these as a formula, also after a semicolon where that is its separator.
    return re.sub(r"(^|;)(?= *[=+\-@])", r"\1'", one_line(value))


def _width(text: str) -> int:
    return sum(
        0 if unicodedata.combining(c) else 2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text
    )

"""What `score` and `compare` print."""

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.report.paper import as_csv, paper_table
from soundscape_gen.report.scores import result_heading, result_tables
from soundscape_gen.report.summary import summary
from soundscape_gen.report.tables import markdown_text, one_line
from soundscape_gen.scoring.comparison import Comparison
from soundscape_gen.scoring.score import Score


def format_result(
    result: Score | Comparison,
    *,
    markdown: bool = False,
    latex: bool = False,
    csv: bool = False,
    breakdowns: bool = False,
) -> str:
    """A summary for a terminal, a LaTeX table or CSV; with `breakdowns`, all that the result holds.

    Markdown always has every table. It and LaTeX also hold the warnings, since they travel without a log.
    """
    if markdown + latex + csv > 1:
        raise SoundscapeError("Choose one of markdown, latex and csv.")
    if csv:
        return as_csv(result, breakdowns)
    heading = _heading(result)
    if markdown:
        warnings = [f"> Warning: {markdown_text(warning)}" for warning in result.warnings]
        tables = [table.as_markdown() for table in result_tables(result)]
        return "\n\n".join([*map(markdown_text, heading), *warnings, *tables])
    if latex:
        notes = [*heading, *(f"Warning: {warning}" for warning in result.warnings)]
        chosen = [paper_table(result), *(result_tables(result) if breakdowns else ())]
        comments = "".join(f"% {one_line(note)}\n" for note in notes)
        return comments + "\n\n".join(table.as_latex() for table in chosen)
    blocks = [table.as_text() for table in result_tables(result)] if breakdowns else summary(result)
    return "\n\n".join(["\n".join(map(one_line, heading)), *blocks])


def _heading(result: Score | Comparison) -> list[str]:
    if isinstance(result, Score):
        first, *rest = result_heading(result, result.counts)
        model = f"{result.model} on " if result.model else ""
        return [f"{model}{first}, version {result.version}", *rest]
    first, *rest = result_heading(result.standings[0].score, {})
    versions = sorted({row.score.version for row in result.standings})
    return [f"{first}, version {' and '.join(versions)}", *rest]

"""A score or a comparison on one screen: its faults, and then its figures."""

from collections.abc import Iterable, Iterator, Mapping

from soundscape_gen.report.scores import (
    interval_text,
    number_text,
    pair_tables,
    standard_figures,
    standard_tables,
    standard_title,
)
from soundscape_gen.report.tables import Table, one_line
from soundscape_gen.scoring.comparison import SIGNIFICANCE, Comparison
from soundscape_gen.scoring.score import Score

_WIDTH = 80
_MOST_KINDS = 3


def summary(result: Score | Comparison) -> list[str]:
    """Blocks of text."""
    blocks = _of_score(result) if isinstance(result, Score) else _of_comparison(result)
    return [block for block in blocks if block]


def _of_score(score: Score) -> Iterator[str]:
    yield "\n".join(
        _wrapped(f"{title}:", _commonest(counts))
        for title, counts in (("Problems", score.log.counts), ("Repairs", score.log.repairs))
        if counts
    )
    main = score.ranked_by
    rows = [[name, number_text(score.figures[name]), interval_text(score.intervals[name])] for name in main]
    yield Table("", ["figure", "value", "95% interval"], rows).as_text().lstrip("\n")
    yield from (table.as_text() for table in pair_tables({score.model or "": score}))
    lists = {name.capitalize(): part for name, part in score.breakdowns.items() if not name.startswith("by_")}
    if score.standard:
        lists[standard_title(score)] = {name: value for name, (value, _) in standard_figures(score).items()}
    lists["Other figures"] = {name: value for name, value in score.figures.items() if name not in main}
    lines = [
        _wrapped(f"{title}:", (f"{name} {number_text(value)}" for name, value in values.items()))
        for title, values in lists.items()
        if values
    ]
    yield "\n".join([*lines, "Add --breakdowns for every interval and for the figures by group."])


def _of_comparison(comparison: Comparison) -> Iterator[str]:
    standings, figure = comparison.standings, comparison.ranked_by
    faults = [
        _wrapped(f"Problems of {row.name}:", _commonest(row.score.log.counts))
        for row in standings
        if row.score.log.counts
    ]
    yield "\n".join(faults)
    beside = [name for name in standings[0].score.ranked_by if name != figure][:1]
    tests = {frozenset((test.a, test.b)): test for test in comparison.tests if test.figure == figure}
    rows = []
    for row, below in zip(standings, [*(row.name for row in standings[1:]), ""], strict=True):
        figures, test = row.score.figures, tests.get(frozenset((row.name, below)))
        rows.append(
            [
                str(row.rank or "-"),
                row.name,
                number_text(figures[figure]),
                interval_text(row.score.intervals[figure]),
                *(number_text(figures[name]) for name in beside),
                *((number_text(test.p), "yes" if test.significant else "no") if test else ("", "")),
            ]
        )
    header = ["rank", "model", figure, "95% interval", *beside, "p", "real"]
    yield Table(f"Ranking by {figure}", header, rows, text_columns=2).as_text()
    scores = {row.name: row.score for row in standings}
    yield from (table.as_text() for table in (*standard_tables(scores), *pair_tables(scores)))
    yield (
        f"p tests the lead over the next row; real: under {SIGNIFICANCE} after Holm's correction.\n"
        "Add --breakdowns for every pair and every figure."
    )


def _commonest(counts: Mapping[str, int]) -> list[str]:
    ranked = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    others = sum(count for _, count in ranked[_MOST_KINDS:])
    return [f"{count:,} {kind}" for kind, count in [*ranked[:_MOST_KINDS], ("other", others)] if count]


def _wrapped(title: str, items: Iterable[str]) -> str:
    """A list with commas, in which no item is split between lines."""
    lines = [one_line(title)]
    for item in map(one_line, items):
        if len(lines[-1]) + len(item) + 2 > _WIDTH:
            lines.append(" ")
        lines[-1] += f" {item},"
    return "\n".join(lines).removesuffix(",")

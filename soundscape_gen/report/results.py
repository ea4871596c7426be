"""A score or a comparison, on any corpus, as tables: for a terminal, Markdown, a paper or a spreadsheet."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.markup import latex_text, light_markdown, one_line
from soundscape_gen.report.tables import Table, csv_text, latex_number, tabular
from soundscape_gen.scoring.comparison import SIGNIFICANCE, Comparison, PairedTest, Standing, comparable
from soundscape_gen.scoring.intervals import Interval
from soundscape_gen.scoring.score import LOWER_IS_BETTER, OF_DIRECTIONS, SKILL_DEFINITION, Score, leaves

_WIDTH = 80
_MOST_KINDS = 3
_LOSSES = {"skill_lost": "Skill lost", "lost": "Reward lost"}

# A figure's value, and its 95% interval.
Estimate = tuple[float | None, Interval | None]
Estimates = dict[str, Estimate]

_SPELLINGS = {word.lower(): word for word in ("cpWER", "DER", "F1", "IoU", "Reward", "SELD", "tcpWER", "WER")}
_SPELLINGS |= {"snr": "SNR", "db": "(dB)"}
_BOLD, _DAGGER = r"\textbf", r"$^\dagger$"


def result_tables(result: Score | Comparison) -> list[Table]:
    return list(_score_tables(result) if isinstance(result, Score) else _comparison_tables(result))


def result_heading(result: Score | Comparison, counts: Mapping[str, int]) -> list[str]:
    score = standings_of(result)[0].score
    sizes = ", ".join(f"{name.replace('_', ' ')} {count:,}" for name, count in counts.items())
    method = ", ".join(
        f"{name.replace('_', ' ')} {value[:12] if name.endswith('revision') else value}"
        for name, value in result.method.items()
        if value
    )
    return [line for line in (f"{score.corpus}, keys {score.keys_sha256[:12]}", method, sizes) if line]


def standings_of(result: Score | Comparison, name: str | None = None) -> Sequence[Standing]:
    """A score is a comparison of one model."""
    if isinstance(result, Comparison):
        return result.standings
    return [Standing(name or result.model or "model", 1, result)]


def _tested(result: Score | Comparison) -> list[str]:
    scores = [row.score for row in standings_of(result)]
    return comparable(scores[0].ranked_by, scores)


def _figures(score: Score, names: Iterable[str]) -> Estimates:
    return {name: (score.figures[name], score.intervals[name]) for name in names}


def standard_figures(score: Score) -> Estimates:
    """There are none without `--standard`."""
    values = score.standard.get("standard", {})
    return {name: (value, score.standard["standard_ci95"].get(name)) for name, value in values.items()}


def _cells(estimates: Iterable[Estimate]) -> list[str]:
    """Two for each: its value, and its interval."""
    return [cell for value, ends in estimates for cell in (number_text(value), interval_text(ends))]


def _header(names: Iterable[str]) -> list[str]:
    return [cell for name in names for cell in (name, "95% interval")]


def _figure_table(title: str, figures: Estimates) -> Table:
    rows = [[name, *_cells([estimate])] for name, estimate in figures.items()]
    return Table(title, ["figure", *_header(["value"])], rows)


def _number_table(title: str, header: list[str], rows: Mapping[str, Iterable[float | None]]) -> Table:
    return Table(title, header, [[name, *map(number_text, values)] for name, values in rows.items()])


def _test_cells(test: PairedTest) -> list[str]:
    return [number_text(test.p), "yes" if test.significant else "no"]


def standard_title(score: Score) -> str:
    return f"Standard figures (events by {score.standard['standard_classes']})"


def standard_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    """A row for each model that has them."""
    if having := {name: score for name, score in scores.items() if score.standard}:
        first = next(iter(having.values()))
        figures = standard_figures(first)
        rows = {name: map(score.standard["standard"].get, figures) for name, score in having.items()}
        yield _number_table(standard_title(first), ["model", *figures], rows)


def _score_tables(score: Score) -> Iterator[Table]:
    yield _figure_table("Figures", _figures(score, score.figures))
    if standard := standard_figures(score):
        yield _figure_table(standard_title(score), standard)
    yield from _sweep_tables({"": score})
    for name, breakdown in score.breakdowns.items():
        title = score.headings.get(name, name.replace("by_", "By ", 1))
        if breakdown and name.startswith("by_"):
            yield _groups_table(title, name.removeprefix("by_"), breakdown, score.headings)
        elif breakdown:
            yield _number_table(title, ["part", name], {part: [value] for part, value in breakdown.items()})
    for title, counts in (("Repairs", score.log.repairs), ("Problems", score.log.counts)):
        if counts:
            yield _number_table(title, ["kind", "count"], {kind: [counts[kind]] for kind in sorted(counts)})


def _comparison_tables(comparison: Comparison) -> Iterator[Table]:
    first = comparison.standings[0].score
    scores = {row.name: row.score for row in comparison.standings}
    tested = _tested(comparison)
    rows = [
        [str(row.rank or "-"), row.name, *_cells(_figures(row.score, tested).values())]
        for row in comparison.standings
    ]
    header = ["rank", "model", *_header(tested)]
    yield Table(f"Ranking by {comparison.ranked_by}", header, rows, text_columns=2)

    method = f"paired tests; real: p under {SIGNIFICANCE} after Holm's correction"
    for figure in tested:
        tests = [test for test in comparison.tests if test.figure == figure]
        rows = [[t.a, t.b, *_cells([(t.difference, t.difference_ci95)]), *_test_cells(t)] for t in tests]
        header = ["a", "b", *_header(["a - b"]), "p", "real"]
        yield Table(f"Differences in {figure} ({method})", header, rows, text_columns=2)

    yield from standard_tables(scores)
    columns = [{**score.counts, **score.figures} for score in scores.values()]
    names = comparable(columns[0], scores.values())
    others = {name: [one.get(name) for one in columns] for name in names if name not in tested}
    yield _number_table("Other figures", ["figure", *scores], others)
    yield from _sweep_tables(scores)
    headings = {name: text for score in scores.values() for name, text in score.headings.items()}
    for name in comparable(first.breakdowns, scores.values()):
        if not name.startswith("by_"):
            each = [score.breakdowns[name] for score in scores.values()]
            parts = {part: [one[part] for one in each] for part in each[0]}
            yield _number_table(headings.get(name, name), ["part", *scores], parts)


def _estimate(fields: Mapping[str, Any], name: str) -> Estimate:
    return fields[name], fields[f"{name}_ci95"]


def pair_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    shares = ("noticed", "reversed")
    rows = [
        [name, number_text(pairs["pairs"]), *_cells(_estimate(pairs, share) for share in shares)]
        for name, score in scores.items()
        if score.sweep and (pairs := score.sweep.get("minimal_pairs"))
    ]
    if rows:
        header = ["model", "pairs", *_header(shares)]
        yield Table("Minimal pairs (a guesser reverses as many as it notices)", header, rows)


def _sweep_tables(scores: Mapping[str, Score]) -> Iterator[Table]:
    yield from pair_tables(scores)
    sweeps = {name: score.sweep for name, score in scores.items() if score.sweep}
    for figure in comparable(("skill", "reward"), scores.values()) if sweeps else ():
        setting = next(iter(sweeps.values()))["setting"]
        header = [setting, "clips", *_header(name or figure for name in sweeps)]
        rows = [
            [f"{at[0]['value']:g}", number_text(at[0]["clips"]), *_cells(_estimate(p, figure) for p in at)]
            for at in zip(*(sweep["points"] for sweep in sweeps.values()), strict=True)
        ]
        yield Table(f"{figure.capitalize()} against {setting}", header, rows)


def _groups_table(
    title: str, what: str, groups: Mapping[str, Mapping[str, Any]], headings: Mapping[str, str]
) -> Table:
    flat = {group: _flattened(row) for group, row in groups.items()}
    columns = list(next(iter(flat.values())))
    rows = {group: [row[column] for column in columns] for group, row in flat.items()}
    return _number_table(title, [what, *(headings.get(column, column) for column in columns)], rows)


def _flattened(row: Mapping[str, Any]) -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for name, value in row.items():
        flat |= value if isinstance(value, Mapping) else {name: value}
    return flat


def number_text(value: float | None) -> str:
    return "n/a" if value is None else f"{value:,}" if isinstance(value, int) else f"{value:z.4f}"


def interval_text(interval: Interval | None) -> str:
    return "n/a" if interval is None else f"{interval[0]:z.3f} to {interval[1]:z.3f}"


def _paper_tables(result: Score | Comparison) -> Iterator[str]:
    """The first two figures that `compare` tests. Any standard figures follow apart, to fit a page."""
    first, tests = ([result.ranked_by], result.tests) if isinstance(result, Comparison) else ([], ())
    main, standings = list(dict.fromkeys([*first, *_tested(result)]))[:2], standings_of(result)
    yield paper_table([(row, _figures(row.score, main)) for row in standings], tests)
    if having := [(row, standard_figures(row.score)) for row in standings if row.score.standard]:
        located = [
            (row, {name: own.pop(name) for name in OF_DIRECTIONS if name in own}) for row, own in having
        ]
        yield paper_table([(row, {name: (own[name][0], None) for name in own}) for row, own in having], ())
        if any(own for _, own in located):
            yield paper_table(located, ())


def as_csv(result: Score | Comparison, breakdowns: bool) -> str:
    rows = []
    for standing in standings_of(result):
        score = standing.score
        row: dict[str, Any] = {"model": standing.name}
        if isinstance(result, Comparison):
            row |= {"rank": standing.rank, "baseline": str(standing.rank is None).lower()}
        for name, (value, interval) in (_figures(score, score.figures) | standard_figures(score)).items():
            low, high = interval or (None, None)
            row |= {name: value, f"{name}_ci95_low": low, f"{name}_ci95_high": high}
        row |= {**score.counts, "corpus": score.corpus, "keys_sha256": score.keys_sha256, **score.method}
        row["version"] = score.version
        if score.standard:
            row["standard_classes"] = score.standard["standard_classes"]
        rows.append(row | dict(leaves(score.breakdowns) if breakdowns else ()))
    return csv_text(rows)


def _of_score(score: Score) -> Iterator[str]:
    yield "\n".join(
        _wrapped(f"{title}:", _commonest(counts))
        for title, counts in (("Problems", score.log.counts), ("Repairs", score.log.repairs))
        if counts
    )
    main = score.ranked_by
    yield _figure_table("", _figures(score, main)).as_text().lstrip("\n")
    yield from (table.as_text() for table in pair_tables({score.model or "": score}))
    lists = {
        _LOSSES.get(name, name.capitalize()): part
        for name, part in score.breakdowns.items()
        if not name.startswith("by_")
    }
    if score.standard:
        lists[standard_title(score)] = {name: value for name, (value, _) in standard_figures(score).items()}
    lists["Other figures"] = {
        n: value for n, value in score.figures.items() if n not in main and value is not None
    }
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
    beside = [name for name in _tested(comparison) if name != figure][:1]
    tests = {frozenset((test.a, test.b)): test for test in comparison.tests if test.figure == figure}
    rows = []
    for row, below in zip(standings, [*(row.name for row in standings[1:]), ""], strict=True):
        cells = _cells(_figures(row.score, [figure]).values())
        cells += [number_text(row.score.figures[name]) for name in beside]
        test = tests.get(frozenset((row.name, below)))
        rows.append([str(row.rank or "-"), row.name, *cells, *(_test_cells(test) if test else ("", ""))])
    header = ["rank", "model", *_header([figure]), *beside, "p", "real"]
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
        warnings = [f"> Warning: {light_markdown(warning)}" for warning in result.warnings]
        tables = [table.as_markdown() for table in result_tables(result)]
        return "\n\n".join([*map(light_markdown, heading), *warnings, *tables])
    if latex:
        notes = [*heading, *(f"Warning: {warning}" for warning in result.warnings)]
        comments = "".join(f"% {one_line(note)}\n" for note in [*notes, "Needs the booktabs package."])
        models = [row.name for row in standings_of(result)]
        more = [with_proper_names(table, models).as_latex() for table in result_tables(result) if breakdowns]
        return comments + "\n\n".join([*_paper_tables(result), *more])
    summary = _of_score(result) if isinstance(result, Score) else _of_comparison(result)
    blocks = map(Table.as_text, result_tables(result)) if breakdowns else filter(None, summary)
    return "\n\n".join(["\n".join(map(one_line, heading)), *blocks])


def _heading(result: Score | Comparison) -> list[str]:
    scores = [row.score for row in standings_of(result)]
    model, counts = (result.model, result.counts) if isinstance(result, Score) else (None, {})
    first, *rest = result_heading(result, counts)
    versions = " and ".join(sorted({score.version for score in scores}))
    return [f"{f'{model} on ' if model else ''}{first}, version {versions}", *rest]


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

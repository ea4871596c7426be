"""Grounding in the shape of a Corpus."""

import json
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from operator import methodcaller
from statistics import median
from typing import Any, ClassVar

from soundscape_gen.corpora.cards import Cards, facets_of, shortened
from soundscape_gen.corpora.corpus import Prompt, Task, timed_request
from soundscape_gen.corpora.grounding import ENTRY
from soundscape_gen.corpora.questions import Question, QuestionFile
from soundscape_gen.formats.labelled import Span
from soundscape_gen.formats.problems import Findings, Problem, ProblemLog, shown
from soundscape_gen.formats.records import BadRecordError, Record
from soundscape_gen.scoring import tally
from soundscape_gen.scoring.groups import BREAKDOWNS, LENGTH_EDGES_S, SNR_EDGES_DB
from soundscape_gen.scoring.predictions.answers import Answer
from soundscape_gen.scoring.predictions.events import report_late_times
from soundscape_gen.scoring.predictions.time_windows import read_windows, stitched_windows
from soundscape_gen.scoring.retrieval import MOST_WINDOWS, query_parts
from soundscape_gen.scoring.score import Score, Scoring
from soundscape_gen.scoring.tally import Grade

# Each breakdown's edges, and its groups in order.
BINS: dict[str, tuple[tuple[float, ...], tuple[str, ...]]] = {
    "by_clip_length": (
        (15, 30, 60, 300, 1200),
        ("under 15 s", "15 to 30 s", "30 to 60 s", "1 to 5 min", "5 to 20 min", "20 min and over"),
    ),
    "by_position": ((0.25, 0.5, 0.75), ("1st quarter", "2nd quarter", "3rd quarter", "4th quarter")),
    "by_length": (LENGTH_EDGES_S, BREAKDOWNS["by_length"]),
    "by_snr_db": (SNR_EDGES_DB, BREAKDOWNS["by_snr_db"]),
}
_LARGEST = 1e9


@dataclass(frozen=True, kw_only=True)
class Query(Question):
    """`windows` are in order of time, and empty where the thing is absent."""

    windows: tuple[Span, ...] = ()

    @property
    def query(self) -> str:
        return self.question

    @property
    def duration_s(self) -> float | None:
        return self.extra.get("duration")

    def group(self, breakdown: str) -> str | None:
        """Of several windows, the first gives the position and the longest the length."""
        value = None
        if breakdown == "by_clip_length":
            value = self.duration_s
        elif breakdown == "by_snr_db":
            value = self.extra.get("snr_db")
        elif self.windows and breakdown == "by_length":
            value = round(max(end_s - start_s for start_s, end_s in self.windows), 6)
        elif self.windows and self.duration_s:
            value = sum(self.windows[0]) / 2 / self.duration_s
        edges, names = BINS[breakdown]
        return None if value is None else names[bisect_right(edges, value)]


WINDOWS = Prompt(
    "windows/1",
    "Find every stretch of this recording that fits the query. Reply with one JSON list of [start, end] "
    "pairs, in seconds from the start of this recording, with the one that you are surest of first. A pause "
    "of less than a second doesn't end a stretch. If nothing fits the query, reply with [].",
)
_GLOSSARY = {
    "window_f1": "How well all of a reply's windows fit the true ones. Extra windows and false alarms cost.",
    "r1_at_50": "The share of queries with windows whose first predicted one has an IoU of 0.5 or more.",
    "r1_at_70": "The share of queries with windows whose first predicted one has an IoU of 0.7 or more.",
    "map": "The average precision of the first ten windows, averaged over IoUs from 0.5 to 0.95.",
    "false_alarm_rate": "The share of queries for something absent where the reply doesn't say so.",
    "whole clip baseline": "Hears nothing, and gives the whole clip as its window.",
    "usual position baseline": "Hears nothing, and gives a window of the usual length at the usual place.",
    "always none baseline": "Hears nothing, and says that everything is absent.",
}
_PRESENT = ("window_f1", "r1_at_50", "r1_at_70", "map")
# Keys round times outward.
_PAST_THE_END_S = 0.01


class WindowCards(Cards):
    glossary = _GLOSSARY

    def question(self, result: Grade) -> dict[str, Any]:
        item: Query = result.item
        facets = {"Template": item.template, "In the clip": "present" if item.windows else "absent"}
        return super().question(result) | {
            "facts": list(filter(None, [item.clip_id, item.template])),
            "facets": facets_of(facets | {"SNR": item.group("by_snr_db")}),
            "asked": {"Query": shortened(item.query)},
            "reference": {"text": _described(item.windows)},
        }

    def answer(self, result: Grade) -> dict[str, Any]:
        windows = result.fields["predicted_windows"]
        card = super().answer(result) | {"verdict": None if windows is None else _described(windows)}
        return card | ({"figures": {"window_f1": result.score}} if result.outcome == "scored" else {})


def _described(windows: Sequence[Span]) -> str:
    first = ", ".join(f"{start_s:g} to {end_s:g} s" for start_s, end_s in windows[:MOST_WINDOWS])
    return f"{first} and {more:,} more" if (more := len(windows) - MOST_WINDOWS) > 0 else first or "absent"


class Grounding(QuestionFile[Query]):
    """Iterate over it for its queries."""

    name = ENTRY.name
    task = Task(
        "id",
        WINDOWS,
        timed_request,
        combine=lambda instruction, item, replies, ask: stitched_windows(replies),
    )
    cards = WindowCards
    asked_fields = ("query",)
    answer_field = "windows"
    _ranked_by = _PRESENT
    _warnings: ClassVar = {
        "unanswered": "queries are unanswered, and count as misses or false alarms",
        "unparsed": 'replies give neither windows nor "absent", and count as misses or false alarms',
    }
    _columns = ("id", "query", "windows")

    @classmethod
    def _question(cls, record: Record, **common: Any) -> Query:
        for name in ("duration", "snr_db"):
            if (value := record.get(name)) is not None and not _is_number(value):
                raise BadRecordError("bad_field", f'"{name}" must be a number, not {shown(value)}.')
        return Query(**common)

    @classmethod
    def _answered(cls, item: Query, record: Record) -> Query:
        if (given := record.get("windows")) is None:
            raise BadRecordError("missing_field", '"windows" is missing. Give [] where the thing is absent.')
        if not isinstance(given, list) or not all(map(_is_window, given)):
            wanted = "seconds as [start, end], such as [[3.1, 5.2]]"
            raise BadRecordError(
                "bad_field", f'"windows" must list {wanted}, not {shown(json.dumps(given))}.'
            )
        windows = tuple(sorted((float(start_s), float(end_s)) for start_s, end_s in given))
        return replace(item, windows=windows, reference_answer=json.dumps(windows))

    def check(self) -> Findings:
        faults = [
            Problem("past_the_end", item.where, f"a window ends after its clip, at {item.duration_s:g} s.")
            for item in self
            if item.duration_s and any(end_s > item.duration_s + _PAST_THE_END_S for _, end_s in item.windows)
        ]
        return Findings(tuple(faults)) + super().check()

    def _asked(self, item: Query) -> str:
        return f"Query: {item.query}"

    def _sizes(self) -> dict[str, Any]:
        counts = [len(item.windows) for item in self]
        return super()._sizes() | {"absent": counts.count(0), "windows": sum(counts)}

    def _grade(self, item: Query, answer: Answer | None, scoring: Scoring, log: ProblemLog) -> Grade:
        windows = read_windows(answer.given) if answer else None
        if answer and windows is None:
            log.add("unparsed", answer.where, "it gives no window, and doesn't say that there is none.")
        if answer and windows and item.duration_s:
            report_late_times([end_s for _, end_s in windows], item.duration_s, answer.where, log)
        parts = query_parts(item.windows, windows)
        score = float(parts["window_f1"][0] if item.windows else windows == [])
        if windows is None:
            outcome = "unparsed" if answer else "unanswered"
        elif item.windows:
            outcome = "scored" if windows else "missed"
        else:
            outcome = "false alarm" if windows else "correct"
        figures = {name: float(value) if counts else None for name, (value, counts) in parts.items()}
        fields = {"query": item.query, "windows": item.windows, "predicted_windows": windows, **figures}
        return Grade(item, answer.given if answer else None, outcome, score, parts, fields)

    def _completed(self, score: Score, grades: Sequence[Grade], scoring: Scoring) -> Score:
        tables = dict(score.breakdowns)
        for name, (_, groups) in BINS.items():
            figures = score.figure_names if name == "by_clip_length" else _PRESENT
            table = tally.breakdown(grades, methodcaller("group", name), self._unit, figures)
            tables[name] = {group: table[group] for group in groups if group in table}
        counts = {self._unit: len(grades), "absent": sum(not item.windows for item in self), **score.counts}
        return replace(score, counts=counts, breakdowns=tables)

    def _guesses(self) -> dict[str, dict[str, str]]:
        """A clip of unknown length is taken to last until the latest window of any."""
        latest_s = max((end_s for item in self for _, end_s in item.windows), default=1.0)
        starts, lengths_s = defaultdict(list), defaultdict(list)
        for item in self:
            for start_s, end_s in item.windows:
                starts[item.template].append(start_s / (item.duration_s or latest_s))
                lengths_s[item.template].append(end_s - start_s)
        usual = {template: (median(starts[template]), median(lengths_s[template])) for template in starts}
        whole, placed = {}, {}
        for item in self:
            duration_s = item.duration_s or latest_s
            share, length_s = usual.get(item.template, (0, duration_s))
            whole[item.id] = json.dumps([[0, duration_s]])
            placed[item.id] = json.dumps(
                [[share * duration_s, min(share * duration_s + length_s, duration_s)]]
            )
        return {
            "whole clip baseline": whole,
            "usual position baseline": placed,
            "always none baseline": dict.fromkeys(whole, "[]"),
        }


def _is_window(pair: Any) -> bool:
    return isinstance(pair, list) and len(pair) == 2 and all(map(_is_number, pair)) and 0 <= pair[0] < pair[1]


def _is_number(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) < _LARGEST

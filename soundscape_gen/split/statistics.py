"""Who speaks in a split, in which languages, and what else is heard: the totals, and their tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from soundscape_gen.errors import listing
from soundscape_gen.formats.key import Event
from soundscape_gen.formats.uaap import EVENT_TYPES

_MOST_SPEAKERS = 20
_MOST_ROWS = 60
_LONGEST_CELL = 80


class Statistic(NamedTuple):
    """A table of plain text. The columns after the first `text_columns` hold numbers."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1


@dataclass(slots=True)
class _Total:
    events: int = 0
    seconds: float = 0.0
    speakers: set[str] = field(default_factory=set)
    languages: set[str] = field(default_factory=set)
    genders: set[str] = field(default_factory=set)


class ContentTally:
    """Its memory follows the number of speakers, not that of clips."""

    def __init__(self) -> None:
        self._types: dict[str, _Total] = {kind: _Total() for kind in EVENT_TYPES}
        self._languages: dict[str, _Total] = defaultdict(_Total)
        self._speakers: dict[str, _Total] = defaultdict(_Total)
        self._classes: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, event: Event, layer: str, speaker: str | None, class_name: str | None) -> None:
        totals = [self._types[event.type]]
        if class_name:
            self._classes[layer][class_name] += 1
        if event.type == "speech":
            totals.append(language := self._languages[event.language or "unknown"])
            if speaker:
                totals.append(own := self._speakers[speaker])
                language.speakers.add(speaker)
                own.languages.update(filter(None, [event.language]))
                own.genders.update(filter(None, [event.gender]))
        for total in totals:
            total.events += 1
            total.seconds += event.end_time - event.start_time

    def summary(self) -> dict[str, Any]:
        languages = sorted(self._languages.items())
        speakers = sorted(self._speakers.items(), key=lambda item: (-item[1].seconds, item[0]))
        genders = Counter(" or ".join(sorted(one.genders)) or "unknown" for _, one in speakers)
        summary = {
            "events": {kind: one.events for kind, one in self._types.items()},
            "seconds_by_type": {kind: round(one.seconds, 1) for kind, one in self._types.items()},
            "turns_by_language": {code: one.events for code, one in languages},
            "seconds_by_language": {code: round(one.seconds, 1) for code, one in languages},
            "speakers_by_language": {code: len(one.speakers) for code, one in languages},
            "speakers_by_gender": dict(sorted(genders.items())),
            "speakers": len(speakers),
            "turns_with_speaker": sum(one.events for _, one in speakers),
            "main_speakers": [
                {
                    "speaker": name,
                    "languages": sorted(one.languages),
                    "genders": sorted(one.genders),
                    "turns": one.events,
                    "seconds": round(one.seconds, 1),
                }
                for name, one in speakers[:_MOST_SPEAKERS]
            ],
        }
        classes = {layer: dict(sorted(counts.items())) for layer, counts in sorted(self._classes.items())}
        return summary | ({"classes": classes} if classes else {})


def statistics(summary: Mapping[str, Any], sources: Mapping[str, Mapping[str, Any]]) -> list[Statistic]:
    """From those two fields of a manifest. A table that would be empty is left out."""
    tables = [
        _sources(summary.get("sources_used", {}), sources),
        _events(summary),
        _languages(summary),
        _speakers(summary),
        _classes(summary.get("classes", {})),
    ]
    return [_bounded(table) for table in tables if table.rows]


def _sources(used: Mapping[str, Any], sources: Mapping[str, Mapping[str, Any]]) -> Statistic:
    rows = []
    for name, one in used.items():
        source = sources.get(name, {})
        corpus = "@".join(filter(None, [source.get("dataset"), (source.get("revision") or "")[:8]]))
        licences = listing(one["licenses"], 3)
        rows.append([name, source.get("layer") or "", corpus or "local", licences, f"{one['pieces']:,}"])
    return Statistic("Sources", ["source", "layer", "corpus", "licences", "pieces used"], rows, 4)


def _events(summary: Mapping[str, Any]) -> Statistic:
    rows = [
        [kind.replace("_", " "), f"{count:,}", _minutes(summary["seconds_by_type"][kind])]
        for kind, count in summary["events"].items()
        if count
    ]
    return Statistic("Events", ["type", "events", "minutes"], rows)


def _languages(summary: Mapping[str, Any]) -> Statistic:
    rows = [
        [
            code,
            f"{summary['speakers_by_language'][code]:,}",
            f"{summary['turns_by_language'][code]:,}",
            _minutes(seconds),
        ]
        for code, seconds in sorted(summary["seconds_by_language"].items(), key=lambda item: -item[1])
        if summary["seconds_by_language"].keys() != {"unknown"}
    ]
    return Statistic("Languages", ["language", "speakers", "turns", "minutes"], rows)


def _speakers(summary: Mapping[str, Any]) -> Statistic:
    main = summary["main_speakers"]
    rows = [
        [
            one["speaker"],
            _known(one["genders"]),
            _known(one["languages"]),
            f"{one['turns']:,}",
            _minutes(one["seconds"]),
        ]
        for one in main
    ]
    others = summary["speakers"] - len(main)
    unnamed = summary["events"]["speech"] - summary["turns_with_speaker"]
    if rows and (others or unnamed):
        rest = " and ".join([f"{others:,} more"] * bool(others) + ["unnamed"] * bool(unnamed))
        turns = summary["events"]["speech"] - sum(one["turns"] for one in main)
        seconds = summary["seconds_by_type"]["speech"] - sum(one["seconds"] for one in main)
        rows.append([f"({rest})", "", "", f"{turns:,}", _minutes(seconds)])
    return Statistic("Speakers", ["speaker", "gender", "languages", "turns", "minutes"], rows, 3)


def _classes(classes: Mapping[str, Mapping[str, int]]) -> Statistic:
    found = [(name, layer, count) for layer, counts in classes.items() for name, count in counts.items()]
    rows = [[name, layer, f"{count:,}"] for name, layer, count in sorted(found, key=lambda row: -row[2])]
    return Statistic("Classes", ["class", "layer", "events"], rows, 2)


def _bounded(table: Statistic) -> Statistic:
    rows = [
        [cell if len(cell) <= _LONGEST_CELL else f"{cell[:_LONGEST_CELL]}..." for cell in row]
        for row in table.rows[:_MOST_ROWS]
    ]
    if more := len(table.rows) - len(rows):
        rows.append([f"({more:,} more)", *[""] * (len(table.header) - 1)])
    return table._replace(rows=rows)


def _known(labels: Iterable[str]) -> str:
    return listing(labels) or "unknown"


def _minutes(seconds: float) -> str:
    return f"{seconds / 60:z,.2f}"

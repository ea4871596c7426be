"""Where the Reward was lost: by cause, and by kind of event."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from soundscape_gen.corpora.soundscape_bench.reward import LOSSES, ClipResult
from soundscape_gen.formats.key import Event
from soundscape_gen.formats.uaap import EVENT_TYPES, LOUDNESS_DB, plain_label, plain_language
from soundscape_gen.scoring.matching import overlaps

FLOOD_RATIO = 3
# Languages whose shares of captioned speech are further apart than this get a warning.
CAPTION_SHARE_GAP = 0.05
HEADINGS = {
    "lost": "Where the Reward was lost (the parts add up to 1 - reward)",
    "key_events": "events",
    "predicted_events": "predicted",
    "balanced_reward": "balanced",
    "voice_caption_share": "voice captions",
}

_UNKNOWN = "unknown"
# A column with more values than this names single pieces, and is no breakdown. Classes may be any number.
_MOST_VALUES = 50
_LENGTH_EDGES_S, _LENGTHS = (1, 3, 10), ("under 1 s", "1 to 3 s", "3 to 10 s", "10 s and over")
_SNR_EDGES_DB = (0, 5, 10, 20)
_SNRS = ("under 0 dB", "0 to 5 dB", "5 to 10 dB", "10 to 20 dB", "20 dB and over")
_OVERLAPS = ("alone", "with music", "with sounds", "with speech")
_OVERLAP_LEVEL = {"music": 1, "sound_event": 2, "vocal_burst": 2, "speech": 3}
# Each breakdown with its usual groups in order. Any others follow, sorted.
_BREAKDOWNS: dict[str, tuple[str, ...]] = {
    "by_type": EVENT_TYPES,
    "by_language": (),
    "by_loudness": tuple(LOUDNESS_DB),
    "by_length": _LENGTHS,
    "by_overlap": _OVERLAPS,
    "by_snr_db": _SNRS,
}


class Diagnosis:
    """Sums over key events, which grow with the number of groups but not of clips."""

    def __init__(self) -> None:
        # For each combination of groups: events, those with a caption, score, then each of LOSSES.
        self._sums: dict[tuple[str | None, ...], list[float]] = {}
        # The same sums, for each value of each further field of the keys.
        self._columns: dict[str, dict[str, list[float]]] = defaultdict(dict)
        self._predicted: Counter[str] = Counter()

    def add(
        self, result: ClipResult, snr_db: Sequence[float | None] | None, classes: Sequence[str | None] = ()
    ) -> None:
        self._predicted.update(
            event.type if event.type in EVENT_TYPES else _UNKNOWN for event in result.predicted
        )
        levels = _overlap_levels(result.clip.events)
        for index, match in enumerate(result.matches):
            key = match.key
            snr = snr_db[index] if snr_db else None
            groups = (
                key.type,
                plain_language(key.language) or _UNKNOWN if key.type == "speech" else None,
                plain_label(key.loudness) or _UNKNOWN if key.type in ("sound_event", "music") else None,
                _LENGTHS[bisect_right(_LENGTH_EDGES_S, round(key.end_time - key.start_time, 6))],
                _OVERLAPS[levels[index]],
                None
                if snr_db is None
                else _UNKNOWN
                if snr is None
                else _SNRS[bisect_right(_SNR_EDGES_DB, snr)],
            )
            values = [1.0, bool(key.caption), match.score, *match.losses]
            if classes or key.extra:
                self._add_columns({"class": classes[index] if classes else None, **key.extra}, values)
            if before := self._sums.get(groups):
                values = [a + b for a, b in zip(before, values, strict=True)]
            self._sums[groups] = values

    def _add_columns(self, fields: Mapping[str, Any], values: list[float]) -> None:
        for name, value in fields.items():
            sums = self._columns[name]
            if isinstance(value, str) and (name == "class" or len(sums) <= _MOST_VALUES):
                before = sums.get(value, [0.0] * len(values))
                sums[value] = [a + b for a, b in zip(before, values, strict=True)]

    def counts(self) -> dict[str, int]:
        key_events = int(sum(sums[0] for sums in self._sums.values()))
        return {"key_events": key_events, "predicted_events": self._predicted.total()}

    def breakdowns(self) -> dict[str, dict[str, Any]]:
        tables = {"lost": _row(self._sums.values())["lost"]}
        for position, (name, usual) in enumerate(_BREAKDOWNS.items()):
            members = defaultdict(list)
            for groups, sums in self._sums.items():
                if (group := groups[position]) is not None:
                    members[group].append(sums)
            order = [group for group in usual if group in members] + sorted(members.keys() - usual)
            if members or name != "by_snr_db":
                tables[name] = {group: _row(members[group], name == "by_language") for group in order}
        for name, by_value in sorted(self._columns.items()):
            if by_value and (name == "class" or len(by_value) <= _MOST_VALUES):
                title = f"by_column_{name}" if f"by_{name}" in _BREAKDOWNS else f"by_{name}"
                tables[title] = {value: _row([by_value[value]]) for value in sorted(by_value)}
        for kind, row in tables["by_type"].items():
            keys, predicted = row["key_events"], self._predicted[kind]
            row["predicted_events"] = predicted
            row["balanced_reward"] = 2 * row["reward"] * keys / (keys + predicted)
        return tables

    def warnings(self) -> list[str]:
        found = []
        keys, predicted = self.counts().values()
        if predicted > FLOOD_RATIO * keys:
            found.append(
                f"{predicted:,} predicted events for {keys:,} key events: extra guesses cost nothing in "
                "Reward, so a flood of them inflates it. Judge by balanced_reward."
            )
        shares = {name: row["voice_caption_share"] for name, row in self.breakdowns()["by_language"].items()}
        if shares and max(shares.values()) - min(shares.values()) > CAPTION_SHARE_GAP:
            listed = ", ".join(f"{language} {share:.0%}" for language, share in shares.items())
            found.append(
                f"The share of speech with a voice caption differs by language ({listed}). Speech without "
                "one is scored on its words alone, so Reward is not comparable between these languages."
            )
        return found


def _row(members: Iterable[list[float]], with_caption_share: bool = False) -> dict[str, Any]:
    events, captioned, score, *losses = np.sum(list(members), axis=0).tolist()
    lost = {name: loss / events for name, loss in zip(LOSSES, losses, strict=True)}
    share = {"voice_caption_share": captioned / events} if with_caption_share else {}
    return {"key_events": int(events), "reward": score / events, "lost": lost, **share}


def _overlap_levels(events: Sequence[Event]) -> list[int]:
    """For each event, the index in _OVERLAPS of the most distracting thing that sounds with it."""
    order = sorted(range(len(events)), key=lambda index: events[index].start_time)
    spans = [events[index].span for index in order]
    levels = [0] * len(events)
    for a, b, _ in overlaps(spans, spans):
        if a != b:
            levels[order[a]] = max(levels[order[a]], _OVERLAP_LEVEL[events[order[b]].type])
    return levels

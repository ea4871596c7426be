"""Minimal pairs: how often a model's answers differ where its two clips do.

Each answer is held against the events that differ, in its own clip and in the other. One answer for both
clips fits both ways alike, so it notices nothing, and a random one is reversed as often as it notices.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.uaap import LOUDNESS_DB, plain_label
from soundscape_gen.models.embedders import Embedder
from soundscape_gen.scoring.breakdowns import PlanFacts
from soundscape_gen.scoring.intervals import Uses, intervals, ratios, with_intervals
from soundscape_gen.scoring.reward import ClipResult, match_clips

PAIR_SETTINGS = ("sound_event.count", "sound_event.order", "sound_event.level_db")
# Of the lead that the keys themselves have, answers must show this share. Timing and captions cost the rest.
_LEAST_LEAD = 0.25
_RANKS: dict[str | None, int] = {label: rank for rank, label in enumerate(LOUDNESS_DB)}


class PairTally:
    """Give it the clips in order. It pairs each with the one before it, if they are of one scene."""

    def __init__(self, plans: PlanFacts, embedder: Embedder) -> None:
        self._by_level = plans.swept_setting == "sound_event.level_db"
        self._scenes, self._pieces, self._embedder = plans.scenes, plans.pieces, embedder
        self._before: ClipResult | None = None
        # By scene: 1 for noticed, -1 for reversed, 0 for neither.
        self._outcomes: defaultdict[int, list[int]] = defaultdict(list)
        # By scene: the pieces of the events that differ.
        self._differing: defaultdict[int, set[str]] = defaultdict(set)

    def add(self, result: ClipResult) -> None:
        before, self._before = self._before, result
        scene = self._scenes.get(result.clip.clip_id)
        if before is None or scene is None or scene != self._scenes.get(before.clip.clip_id):
            return
        one, other = _own_events(before.clip, result.clip), _own_events(result.clip, before.clip)
        # Two levels may have one label, and then no answer can tell them apart.
        if one.events or other.events:
            judge = _by_loudness if self._by_level else self._by_events
            self._outcomes[scene].append(judge(one, before, other, result))
            for own, whole in ((one, before), (other, result)):
                if pieces := self._pieces.get(own.clip_id):
                    places = zip(whole.key_indices, whole.clip.events, strict=True)
                    self._differing[scene].update(pieces[at] for at, event in places if event in own.events)

    def fields(self, seed: int) -> dict[str, Any] | None:
        if not self._outcomes:
            return None
        scenes = [self._outcomes[scene] for scene in sorted(self._outcomes)]
        parts = np.array([[(one.count(sign), len(one)) for sign in (1, -1)] for one in scenes], float)
        uses = Uses.of_items((self._differing[scene] for scene in sorted(self._outcomes)), parts)
        figures = with_intervals(("noticed", "reversed"), ratios(parts), intervals(parts, seed, uses))
        return {"pairs": sum(map(len, scenes)), "scenes": len(scenes), **figures}

    def _by_events(self, one: Key, first: ClipResult, other: Key, second: ClipResult) -> int:
        def trials(a: Sequence[Event], b: Sequence[Event]) -> Iterator[tuple[Key, Sequence[Event]]]:
            return ((key, _sounds(answer)) for key, answer in ((one, a), (other, b), (one, b), (other, a)))

        both = [*trials(first.predicted, second.predicted), *trials(first.clip.events, second.clip.events)]
        scores = [sum(match.score for match in found.matches) for found in match_clips(both, self._embedder)]
        lead, full_lead = (sum(four[:2]) - sum(four[2:]) for four in (scores[:4], scores[4:]))
        return int(np.sign(lead)) if abs(lead) > _LEAST_LEAD * abs(full_lead) else 0


def _by_loudness(one: Key, first: ClipResult, other: Key, second: ClipResult) -> int:
    matches = (
        next(match for match in result.matches if match.key == key.events[0])
        for key, result in ((one, first), (other, second))
    )
    ranks = [
        [_RANKS.get(plain_label(event.loudness)) if event else None for event in (match.key, match.predicted)]
        for match in matches
    ]
    (true_a, said_a), (true_b, said_b) = ranks
    if true_a is None or said_a is None or true_b is None or said_b is None:
        return 0
    return int(np.sign((true_b - true_a) * (said_b - said_a)))


def _own_events(key: Key, other: Key) -> Key:
    return replace(key, events=tuple(event for event in _sounds(key.events) if event not in other.events))


def _sounds(events: Sequence[Event]) -> list[Event]:
    return [event for event in events if event.type == "sound_event"]

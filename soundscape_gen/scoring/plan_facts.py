"""What a split's plans add to a score: kinds of scene, a sweep with its minimal pairs, and reused pieces."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain
from typing import Any

import numpy as np

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.uaap import LOUDNESS_DB, plain_label
from soundscape_gen.models.embedders import Embedder
from soundscape_gen.scoring.intervals import Floats, Uses, intervals, ratios, with_intervals
from soundscape_gen.scoring.matching import overlaps
from soundscape_gen.scoring.reward import ClipResult, figure_parts, match_clips
from soundscape_gen.scoring.skill import chance
from soundscape_gen.split.reader import PlanFile, planned_classes, planned_pieces


def by_scene_kind(
    kinds: Mapping[str, str], ids: Sequence[str], figure_names: Sequence[str], parts: Floats
) -> dict[str, dict[str, Any]]:
    """`parts` are a Score's, in the order of `ids`."""
    rows = defaultdict(list)
    for row, clip_id in enumerate(ids):
        if clip_id in kinds:
            rows[kinds[clip_id]].append(row)
    columns = [figure_names.index(name) for name in ("skill", "reward", "hallucination_rate")]
    table = {}
    for kind, members in sorted(rows.items()):
        some = parts[np.ix_(members, columns)]
        (_, (_, key_events), (invented, _)), (skill, reward, _) = some.sum(axis=0).tolist(), ratios(some)
        table[kind] = {
            "clips": len(members),
            "key_events": int(key_events),
            "skill": skill if key_events else None,
            "reward": reward,
            "invented_per_clip": invented / len(members),
        }
    return table


_SWEPT_FIGURES = ("skill", "reward")


@dataclass
class PlanFacts:
    """By clip id."""

    snr_db: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    classes: dict[str, tuple[str | None, ...]] = field(default_factory=dict)
    pieces: dict[str, tuple[str, ...]] = field(default_factory=dict)
    swept_values: dict[str, float] = field(default_factory=dict)
    swept_setting: str | None = None
    scenes: dict[str, int] = field(default_factory=dict)
    scene_kinds: dict[str, str] = field(default_factory=dict)
    # The clips that are known to have no background noise. Any other recording has some.
    without_noise: set[str] = field(default_factory=set)

    def sweep(
        self, ids: Sequence[str], figure_names: Sequence[str], parts: Floats, uses: Uses | None, seed: int
    ) -> dict[str, Any] | None:
        """`parts` are a Score's, in the order of `ids`. At one value, every clip is a scene of its own."""
        if self.swept_setting is None:
            return None
        points = []
        columns = [figure_names.index(name) for name in _SWEPT_FIGURES]
        parts, uses = parts[:, columns], uses and uses.figures(columns)
        for value in sorted({self.swept_values[clip_id] for clip_id in ids if clip_id in self.swept_values}):
            chosen = [self.swept_values.get(clip_id) == value for clip_id in ids]
            some = parts[chosen]
            ends = intervals(some, seed, uses and uses.within(chosen))
            sizes = {"value": value, "clips": len(some), "key_events": int(some[:, 1, 1].sum())}
            points.append(sizes | with_intervals(_SWEPT_FIGURES, ratios(some), ends))
        return {"setting": self.swept_setting, "points": points}


def read_plan_facts(plans: PlanFile, event_counts: Mapping[str, int]) -> PlanFacts:
    facts = PlanFacts()
    for where, plan in plans:
        clip_id, measured, variant = str(plan.get("clip_id")), plan.get("measured"), plan.get("variant")
        values = measured.get("snr_db") if isinstance(measured, dict) else None
        if clip_id not in event_counts:
            continue
        if not isinstance(values, list) or len(values) != event_counts[clip_id]:
            raise SoundscapeError(f"{where}: measured.snr_db doesn't have a value per key event.")
        facts.snr_db[clip_id] = tuple(value if _is_number(value) else None for value in values)
        if any(classes := planned_classes(plan)) and len(classes) == len(values):
            facts.classes[clip_id] = classes
        if len(pieces := planned_pieces(plan)) == len(values):
            facts.pieces[clip_id] = pieces
        if isinstance(kind := plan.get("scene_kind"), str):
            facts.scene_kinds[clip_id] = kind
        channel = plan.get("channel")
        if not (isinstance(channel, dict) and (channel.get("noise") or channel.get("background"))):
            facts.without_noise.add(clip_id)
        if variant is not None:
            if not isinstance(variant, dict) or not _is_number(variant.get("value")):
                raise SoundscapeError(f"{where}: its variant has no value.")
            facts.swept_setting, facts.swept_values[clip_id] = str(variant.get("setting")), variant["value"]
            if isinstance(scene := variant.get("scene"), int):
                facts.scenes[clip_id] = scene
    if lacking := [clip_id for clip_id in event_counts if clip_id not in facts.snr_db]:
        raise SoundscapeError(f"{plans.path}: it has no plan for {listing(lacking)}.")
    return facts


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf


# More clips would cost time, memory and room in a saved result, and tell little more about their pieces.
_MAX_CLIPS = 5_000
# These are not sums over events.
_OF_WHOLE_CLIPS = ("soft_f1", "soft_recall", "speaker_accuracy")


class PieceTally:
    """Each key event's share of the figures, by the piece that it plays. Give it each of `scored`."""

    def __init__(self, pieces: Mapping[str, Sequence[str]], scored: Sequence[str]) -> None:
        self._pieces = {name: pieces[name] for name in chance.sample(pieces.keys() & scored, _MAX_CLIPS)}
        self._weight = len(scored) / (len(self._pieces) or 1)
        self._uses: list[tuple[str, str, str]] = []
        self._numbers = array("d")
        self._names: tuple[str, ...] = ()

    def add(self, result: ClipResult) -> None:
        clip, skill = result.clip, result.skill
        if not (pieces := self._pieces.get(clip.clip_id)):
            return
        extra = _by_key_event(clip.events, result.unmatched)
        false = _by_key_event(
            clip.events, (result.predicted[at] for f in skill.false for at in f.predicted[:1])
        )
        for index, match in enumerate(result.matches):
            predicted = [match.predicted, *extra[index]] if match.predicted else extra[index]
            alone = ClipResult(replace(clip, events=(match.key,)), (match,), predicted, tuple(extra[index]))
            parts = figure_parts(alone) | dict.fromkeys(_OF_WHOLE_CLIPS, (0, 0))
            heard = skill.matches.get(index)
            parts["skill_own"] = 2 * heard.score if heard else 0, (2 if heard else 1) + len(false[index])
            self._names = tuple(parts)
            self._numbers.extend(chain.from_iterable(parts.values()))
            self._uses.append((clip.clip_id, pieces[result.key_indices[index]], match.key.type))

    def finish(self, ids: Sequence[str], figure_names: Sequence[str], by_chance: float) -> Uses | None:
        """`ids` and `figure_names` are the Score's, and `by_chance` is its `skill_chance`."""
        if not self._uses:
            return None
        parts = np.zeros((len(self._uses), len(figure_names), 2))
        parts[:, list(map(figure_names.index, self._names))] = np.reshape(self._numbers, (len(parts), -1, 2))
        own = parts[:, figure_names.index("skill_own")]
        parts[:, figure_names.index("skill")] = own - by_chance * own[:, 1:]
        rows = {name: row for row, name in enumerate(ids)}
        order = sorted(range(len(parts)), key=self._uses.__getitem__)
        uses = [(rows[name], piece, kind) for name, piece, kind in sorted(self._uses)]
        return Uses.of(uses, parts[order] * self._weight)


def _by_key_event(events: Sequence[Event], guesses: Iterable[Event]) -> defaultdict[int, list[Event]]:
    """A false event goes with the key event that it fits best: a piece may be misheard each time."""
    timed = sorted((one for one in guesses if one.end_time > one.start_time), key=lambda one: one.span)
    pairs = overlaps([event.span for event in events], [guess.span for guess in timed]) if timed else []
    found = defaultdict(list)
    for guess, index in {j: i for i, j, _ in sorted(pairs, key=lambda pair: pair[2])}.items():
        found[index].append(timed[guess])
    return found


PAIR_SETTINGS = ("sound_event.count", "sound_event.order", "sound_event.level_db")
# Of the lead that the keys themselves have, answers must show this share. Timing and captions cost the rest.
_LEAST_LEAD = 0.25
_RANKS: dict[str | None, int] = {label: rank for rank, label in enumerate(LOUDNESS_DB)}


class PairTally:
    """Minimal pairs: how often a model's answers differ where its two clips do.

    Each answer is held against the events that differ, in its own clip and in the other. One answer for both
    clips fits both ways alike, so it notices nothing, and a random one is reversed as often as it notices.

    Give it the clips in order. It pairs each with the one before it, if they are of one scene.
    """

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

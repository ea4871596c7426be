"""From measured excerpts to the settings that their labels and the pool allow us to fit."""

import logging
import math
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean, pstdev
from typing import Any, NamedTuple

from soundscape_gen.compose.planner import Planner
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.compose.speakers import eligible_voices
from soundscape_gen.errors import listing
from soundscape_gen.fitting.excerpts import Excerpt
from soundscape_gen.fitting.figures import all_classes, classes_in, levels_db, turn_spread_db
from soundscape_gen.fitting.recipe_text import nested
from soundscape_gen.formats.recipe import conversation
from soundscape_gen.formats.recipe.load import load_recipe
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.recipe.section import Within
from soundscape_gen.formats.recipe.settings import mp3_bitrates
from soundscape_gen.formats.table import plain_name
from soundscape_gen.formats.turn_taking import SpokenTurn, talk_times
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.pool.by_label import rows_by_value
from soundscape_gen.pool.index import Pool

log = logging.getLogger(__name__)

# By their dotted keys.
Settings = dict[str, Any]

_RATES = (8000, 16000, 24000, 32000, 44100, 48000)
# A telephone's band ends at 3,400 Hz, but takes a while to fall by 60 dB.
_TELEPHONE_HZ = 4800
# These keep a recipe short enough to read.
_MOST_CHOICES = 8
_MOST_SCENES = 16


_ONLY_SPEECH = {"vocal_burst.share": 0, "sound_event.count": 0, "bed.kind": "none"}
_TRIAL_PLANS = 12
# A real turn may last a minute, and the pool's are sentences. With real gaps between all of those, no clip
# may be as full of talk as the busy recordings are. The gaps are then shortened.
_GAP_SCALES = (1, 0.7, 0.5, 0.35, 0.25)
_MOST_TALK_LOST = 0.04


class FullClips(NamedTuple):
    """What clips are like that the pool's turns fill from start to end."""

    talk_s_per_turn: float
    most_turns: int
    talk_share: float


def channel(excerpts: Sequence[Excerpt], base: Recipe) -> Settings:
    """The lowest rate that holds the band of nine excerpts in ten, and a telephone line for narrow ones."""
    bands = sorted(one.bandwidth_hz for one in excerpts if one.bandwidth_hz)
    narrow = sum(band <= _TELEPHONE_HZ for band in bands) / len(bands)
    needed = 8000 if narrow == 1 else 2 * bands[len(bands) * 9 // 10]
    rate = next((rate for rate in _RATES if rate >= needed), _RATES[-1])
    wanted = base.audio.bitrate_kbps.high
    return {
        "audio.sample_rate": rate,
        "audio.bitrate_kbps": min(mp3_bitrates(rate), key=lambda bitrate: abs(bitrate - wanted)),
        "telephone.share": round(narrow, 2) if narrow and rate > 8000 else 0,
        **_uniform("duration", [one.duration_s for one in excerpts]),
        **_uniform("master.lufs", [one.lufs for one in excerpts if one.lufs is not None]),
    }


def background(excerpts: Sequence[Excerpt], is_cut: bool) -> Settings:
    """Without backgrounds that were cut from the recordings, synthetic noise has their level."""
    levels = levels_db(excerpts, "background")
    if is_cut:
        return {"noise.share": 0, "background.share": 1, **_uniform("background.level_db", levels)}
    return {"noise.share": 1, **_uniform("noise.level_db", levels)} if levels else {}


def _turn_taking(excerpts: Sequence[Excerpt], name: str, gap_scale: float) -> Settings:
    """Turns fill each clip, until `turns` says how many it has."""
    settings: Settings = {"speech.fit": "fill", "mix.repeats": True}
    if spread_db := turn_spread_db(excerpts):
        settings["speech.level_db"] = {"normal": [0, round(spread_db, 1)]}
    talks = [one.turns for one in excerpts if one.turns]
    if any(len(turns) > 1 for turns in talks):
        fitted = conversation.fit(talks)
        for gap in ("hold_gap", "switch_gap"):
            fitted[gap] = [round(gap_scale * seconds, 2) for seconds in fitted[gap]]
        shortened = f", with gaps times {gap_scale} to reach its share of talk" * (gap_scale < 1)
        settings["speech.conversation"] = {"source": f"Fitted to {name:.100}{shortened}", **fitted}
        settings["speech.speakers"] = fitted["speakers"]
    return settings


def _turns(excerpts: Sequence[Excerpt], full: FullClips) -> Any:
    """The pool's turns aren't as long as the real ones, so their number follows from the time of talk."""
    duration_s = fmean(one.duration_s for one in excerpts)
    wanted = [one.shares["speech"] * duration_s / full.talk_s_per_turn for one in excerpts]
    return _choice([min(full.most_turns, max(1, round(count))) if count else 0 for count in wanted])


def _bursts(excerpts: Sequence[Excerpt]) -> Settings:
    count, spoken = (sum(len(one.of_type(kind)) for one in excerpts) for kind in ("vocal_burst", "speech"))
    return {
        "vocal_burst.share": round(min(1, count / max(1, spoken)), 2),
        **_uniform("vocal_burst.level_db", levels_db(excerpts, "vocal_burst")),
    }


def _music(excerpts: Sequence[Excerpt]) -> Settings:
    if not (shares := [one.shares["music"] for one in excerpts if one.shares["music"]]):
        return {"bed.kind": "none"}
    return {
        "bed.kind": {"music": len(shares), "none": len(excerpts) - len(shares)},
        **_uniform("bed.coverage", shares, digits=2),
        **_uniform("bed.level_db", levels_db(excerpts, "music")),
    }


def _sounds(excerpts: Sequence[Excerpt], least_s: float, classes: Collection[str] | None = None) -> Settings:
    """The number and length of the sounds of these classes, or of all.

    With a limit under `least_s`, the pool would have no piece to play.
    """
    own = [
        [event for event in one.of_type("sound_event") if classes is None or event.class_name in classes]
        for one in excerpts
    ]
    lengths = [max(least_s, event.length_s) for events in own for event in events]
    return {
        "sound_event.count": _choice(list(map(len, own))),
        **_uniform("sound_event.max_length", lengths),
    }


def _company(excerpts: Sequence[Excerpt], classes: Collection[str]) -> dict[frozenset[str], list[Excerpt]]:
    """The excerpts by which of these classes they hold. Each rare set joins the common one most like it."""
    sets = [classes_in(one).intersection(classes) for one in excerpts]
    kept = [names for names, _ in Counter(sets).most_common(_MOST_SCENES)]
    kept += [frozenset([name]) for name in sorted(set(classes).difference(*kept))]
    groups: dict[frozenset[str], list[Excerpt]] = {}
    for names, excerpt in zip(sets, excerpts, strict=True):
        nearest = max(kept, key=lambda other: (len(names & other) + 1e-3) / (len(names | other) + 1e-3))
        groups.setdefault(nearest, []).append(excerpt)
    return groups


def _choice(counts: list[int]) -> Any:
    """Of many counts, the mean of each eighth stands for it."""
    ordered, parts = sorted(counts), min(len(counts), _MOST_CHOICES)
    edges = [len(ordered) * part // parts for part in range(parts + 1)]
    weights = Counter(round(fmean(ordered[edges[at] : edges[at + 1]])) for at in range(parts))
    return {"choice": dict(weights)} if len(weights) > 1 else next(iter(weights))


def _uniform(key: str, values: Sequence[float], digits: int = 1) -> Settings:
    """The range with the mean and the deviation of the values, within the setting's limits."""
    if not values:
        return {}
    section, _, name = key.rpartition(".")
    model: Any = Recipe.model_fields[section].annotation if section else Recipe
    limits: Within = model.model_fields[name].metadata[0]
    mean, reach = fmean(values), 3**0.5 * pstdev(values)
    if min(values) > 0:  # A length: no wider than keeps its mean and stays over the shortest.
        reach = min(reach, mean - min(values))
    low, high = (
        max(limits.low, min(round(end, digits), limits.high)) for end in (mean - reach, mean + reach)
    )
    return {key: {"uniform": [low, high]} if low < high else low}


def in_the_pools_words(excerpts: Sequence[Excerpt], pool: Pool) -> list[Excerpt]:
    """`Vacuum cleaner` is the pool's `vacuum_cleaner`."""
    spelled = {plain_name(name): name for name in _pool_classes(pool)}
    return [
        replace(
            one,
            events=tuple(
                event._replace(class_name=spelled.get(plain_name(event.class_name or ""), event.class_name))
                for event in one.events
            ),
        )
        for one in excerpts
    ]


def lacking_classes(excerpts: Sequence[Excerpt], pool: Pool) -> list[str]:
    return sorted(all_classes(excerpts) - _pool_classes(pool).keys())


def fit_events(excerpts: Sequence[Excerpt], name: str, given: Settings, pool: Pool) -> Settings:
    """`given` is the recipe so far. A type of event that the labels don't have is left out of the clips."""
    fitted: Settings = dict(_ONLY_SPEECH)
    types = _playable({event.type for one in excerpts for event in one.events}, pool)
    if "speech" in types:
        for gap_scale in _GAP_SCALES:
            fitted |= _turn_taking(excerpts, name, gap_scale)
            full = _full_clips(given | fitted, pool)
            if fmean(max(0, one.shares["speech"] - full.talk_share) for one in excerpts) <= _MOST_TALK_LOST:
                break
        if "speech.speakers" in fitted:
            fitted["speech.speakers"] = min(fitted["speech.speakers"], _voices(given | fitted, pool))
        fitted |= {"speech.fit": "drop", "speech.turns": _turns(excerpts, full)}
        if "vocal_burst" in types:
            fitted |= _bursts(excerpts)
    else:
        fitted["speech.turns"] = 0
    if "music" in types:
        fitted |= _music(excerpts)
    if "sound_event" in types:
        fitted |= {"mix.repeats": True, "sound_event.portion": 1}
        fitted |= _uniform("sound_event.level_db", levels_db(excerpts, "sound_event"))
        rows = _pool_classes(pool)
        if not (classes := all_classes(excerpts) & rows.keys()):
            return fitted | _sounds(excerpts, _least_s(pool, pool.rows("sound_event").tolist()))
        fitted |= {"key.extra": list(dict.fromkeys([*given.get("key.extra", []), "class"])), "scenes": {}}
        for names, some in _company(excerpts, classes).items():
            scene = {"speech.turns": _turns(some, full)} if "speech" in types else {}
            if names:
                least_s = max(_least_s(pool, rows[name]) for name in names)
                scene |= _sounds(some, least_s, classes)
                scene |= {"sound_event.filter": {"class": sorted(names)}}
                scene |= {"sound_event.balance": "class"} if len(names) > 1 else {}
            fitted["scenes"][" and ".join(sorted(names))[:100] or "no sounds"] = {
                "weight": len(some),
                **nested(scene),
            }
    return fitted


def _playable(types: Collection[str], pool: Pool) -> set[str]:
    has = {str(kind) for kind in EVENT_TYPES if len(pool.rows(kind))}
    if lacking := sorted(set(types) - has):
        log.warning("The pool has no %s, so the clips have none. Give --sources that do.", listing(lacking))
    return has.intersection(types)


def _voices(given: Settings, pool: Pool) -> int:
    recipe = load_recipe(nested(given))
    return sum(map(len, eligible_voices(recipe, PoolLookup(pool, recipe)).values()))


def _full_clips(given: Settings, pool: Pool) -> FullClips:
    planner = Planner(load_recipe(nested(given)), pool)
    plans = [planner.plan(index) for index in range(_TRIAL_PLANS)]
    talks = [[SpokenTurn(one.start_sample, one.end_sample, "") for one in plan.events] for plan in plans]
    talk_s = sum(talk_times(turns)[0] for turns in talks) / pool.sample_rate
    return FullClips(
        talk_s / sum(map(len, talks)), max(map(len, talks)), talk_s / sum(plan.duration_s for plan in plans)
    )


def _pool_classes(pool: Pool) -> dict[str, list[int]]:
    return rows_by_value(pool, "class", pool.rows("sound_event").tolist())


def _least_s(pool: Pool, rows: list[int]) -> float:
    """The lowest limit on length at which a quarter of these pieces play. Only a steady one can be cut."""
    frames = sorted(0 if row in pool.steady else int(pool.index["frames"][row]) for row in rows)
    return math.ceil(10 * frames[len(frames) // 4] / float(pool.frames_per_s)) / 10

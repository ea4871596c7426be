"""Where a score was lost: by cause, by an event's group, by kind of scene, and along a sweep."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.scoring.groups import BREAKDOWNS, UNKNOWN, Groups, GroupSums
from soundscape_gen.scoring.intervals import Floats, Uses, intervals, ratios, with_intervals
from soundscape_gen.scoring.reward import LOSSES, ClipResult
from soundscape_gen.scoring.skill.matching import CAUSES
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
        if not (
            isinstance(channel := plan.get("channel"), dict)
            and (channel.get("noise") or channel.get("background"))
        ):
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


FLOOD_RATIO = 3
# Languages whose shares of captioned speech are further apart than this get a warning.
CAPTION_SHARE_GAP = 0.05
# So many events, given and left out, show what a system doesn't attempt.
_ENOUGH_EVENTS = 10
HEADINGS = {
    "skill_lost": "Where skill was lost (the parts add up to 1 - skill)",
    "lost": "Where the Reward was lost (the parts add up to 1 - reward)",
    "key_events": "events",
    "predicted_events": "predicted",
    "balanced_reward": "balanced",
    "voice_caption_share": "voice captions",
}


class Diagnosis:
    def __init__(self) -> None:
        # Events, those with a caption, score, then each of LOSSES.
        self._sums = GroupSums()
        self._predicted: Counter[str] = Counter()
        self._key_events = 0
        self._skill_lost = dict.fromkeys(CAUSES, 0.0)
        # The types of the key events that `skill` matched.
        self._heard: set[str] = set()
        # How many predicted turns have words, a caption, and a speaker.
        self._transcribed = self._described = self._attributed = 0

    def add(self, result: ClipResult, groups: Sequence[Groups]) -> None:
        self._predicted.update(
            event.type if event.type in EVENT_TYPES else UNKNOWN for event in result.predicted
        )
        self._key_events += len(result.matches)
        for match, its_groups in zip(result.matches, groups, strict=True):
            self._sums.add(its_groups, (1.0, bool(match.key.caption), match.score, *match.losses))
        for cause, lost in result.skill.lost().items():
            self._skill_lost[cause] += lost
        self._heard.update([result.clip.events[index].type for index in result.skill.matches])
        for event in result.predicted:
            if event.type == "speech":
                self._transcribed += bool(event.transcription)
                self._described += bool(event.emotion or event.speaking_style)
                self._attributed += bool(event.speaker_id)

    def counts(self) -> dict[str, int]:
        return {"key_events": self._key_events, "predicted_events": self._predicted.total()}

    def breakdowns(
        self, further: Iterable[str], skills: Callable[[str], Mapping[str, float | None]], terms: Floats
    ) -> dict[str, dict[str, Any]]:
        """The usual breakdowns and the `further` ones.

        `skills` gives a breakdown's `skill` by group. `terms` are its numerator and denominator by clip.
        """
        beyond_chance = float(terms[:, 1].sum())
        tables = {
            "skill_lost": {
                cause: lost / beyond_chance if beyond_chance > 0 else None
                for cause, lost in self._skill_lost.items()
            },
            "lost": _row(sums[kind] for kind, sums in self._sums.of("by_type").items())["lost"],
        }
        for name in (*BREAKDOWNS, *further):
            groups, skill = self._sums.of(name), skills(name)
            if groups or (name in BREAKDOWNS and name != "by_snr_db"):
                tables[name] = {
                    group: _row(sums.values(), skill[group], name == "by_language")
                    for group, sums in groups.items()
                }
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
                f"{predicted:,} predicted events for {keys:,} key events: extra guesses inflate Reward, and "
                "events cut finely lower both it and balanced_reward. Judge by skill."
            )
        shares = {
            name: sums["speech"][1] / sums["speech"][0] for name, sums in self._sums.of("by_language").items()
        }
        if shares and max(shares.values()) - min(shares.values()) > CAPTION_SHARE_GAP:
            listed = ", ".join(f"{language} {share:.0%}" for language, share in shares.items())
            found.append(
                f"The share of speech with a voice caption differs by language ({listed}). Speech without "
                "one is scored on its words alone, so scores are not comparable between these languages."
            )
        return [*self._partial_job(), *found]

    def _partial_job(self) -> Iterator[str]:
        keys = {kind: sums[kind] for kind, sums in self._sums.of("by_type").items()}
        tried = [kind for kind in keys if self._predicted[kind] or kind in self._heard]
        absent = {kind: int(sums[0]) for kind, sums in keys.items() if kind not in tried}
        lacks, options = [], []
        if min(sum(absent.values()), sum(self._predicted[kind] for kind in tried)) >= _ENOUGH_EVENTS:
            share = f"{sum(absent.values()):,} of {self._key_events:,} key events"
            lacks.append(f"no {', no '.join(absent)} ({share})")
            options.append(f"--types {','.join(tried)}")
        if "speech" in keys and self._transcribed >= _ENOUGH_EVENTS and not self._described:
            unattributed = self._skill_lost["speakers"] > 0 and not self._attributed
            if keys["speech"][1] or unattributed:
                lacks.append("no voice captions or speakers" if unattributed else "no voice captions")
                options.append("--words-only")
        if options:
            yield (
                f"The predictions have {', and '.join(lacks)}. "
                f"To score only what the system attempts, add {' '.join(options)}."
            )


def _row(
    members: Iterable[Sequence[float]], skill: float | None = None, with_caption_share: bool = False
) -> dict[str, Any]:
    events, captioned, score, *losses = np.sum(list(members), axis=0).tolist()
    lost = {name: loss / events for name, loss in zip(LOSSES, losses, strict=True)}
    share = {"voice_caption_share": captioned / events} if with_caption_share else {}
    return {"key_events": int(events), "skill": skill, "reward": score / events, "lost": lost, **share}

"""What a split's plans add to a score: each event's snr_db and class, and the figures along a sweep."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.formats.planned import planned_classes
from soundscape_gen.scoring.intervals import Floats, intervals, ratios

_SWEPT_FIGURES = ("skill", "reward")


@dataclass
class PlanFacts:
    """By clip id."""

    snr_db: dict[str, tuple[float | None, ...]] = field(default_factory=dict)
    classes: dict[str, tuple[str | None, ...]] = field(default_factory=dict)
    swept_values: dict[str, float] = field(default_factory=dict)
    swept_setting: str | None = None
    scenes: dict[str, int] = field(default_factory=dict)
    scene_kinds: dict[str, str] = field(default_factory=dict)

    def sweep(
        self, ids: Sequence[str], figure_names: Sequence[str], parts: Floats, seed: int
    ) -> dict[str, Any] | None:
        """`parts` are a Score's, in the order of `ids`. At one value, every clip is a scene of its own."""
        if self.swept_setting is None:
            return None
        points = []
        parts = parts[:, [figure_names.index(name) for name in _SWEPT_FIGURES]]
        for value in sorted({self.swept_values[clip_id] for clip_id in ids if clip_id in self.swept_values}):
            some = parts[[self.swept_values.get(clip_id) == value for clip_id in ids]]
            point: dict[str, Any] = {
                "value": value,
                "clips": len(some),
                "key_events": int(some[:, 1, 1].sum()),
            }
            for name, figure, interval in zip(
                _SWEPT_FIGURES, ratios(some), intervals(some, seed), strict=True
            ):
                point |= {name: figure, f"{name}_ci95": interval and list(interval)}
            points.append(point)
        return {"setting": self.swept_setting, "points": points}


def read_plan_facts(path: Path, event_counts: Mapping[str, int]) -> PlanFacts:
    facts = PlanFacts()
    for line, plan in read_jsonl(path):
        clip_id, measured, variant = str(plan.get("clip_id")), plan.get("measured"), plan.get("variant")
        values = measured.get("snr_db") if isinstance(measured, dict) else None
        if clip_id not in event_counts:
            continue
        if not isinstance(values, list) or len(values) != event_counts[clip_id]:
            raise SoundscapeError(f"{path}, line {line}: measured.snr_db doesn't have a value per key event.")
        facts.snr_db[clip_id] = tuple(value if _is_number(value) else None for value in values)
        if any(classes := planned_classes(plan)) and len(classes) == len(values):
            facts.classes[clip_id] = classes
        if isinstance(kind := plan.get("scene_kind"), str):
            facts.scene_kinds[clip_id] = kind
        if variant is not None:
            if not isinstance(variant, dict) or not _is_number(variant.get("value")):
                raise SoundscapeError(f"{path}, line {line}: its variant has no value.")
            facts.swept_setting, facts.swept_values[clip_id] = str(variant.get("setting")), variant["value"]
            if isinstance(scene := variant.get("scene"), int):
                facts.scenes[clip_id] = scene
    if lacking := [clip_id for clip_id in event_counts if clip_id not in facts.snr_db]:
        raise SoundscapeError(f"{path}: it has no plan for {listing(lacking)}.")
    return facts


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < math.inf

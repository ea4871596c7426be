"""The breakdown by kind of scene. It counts whole clips, since some kinds have no key events."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from soundscape_gen.scoring.intervals import Floats, ratios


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

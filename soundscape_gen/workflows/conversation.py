"""Tell the user when a split's turn-taking has missed its targets, and why."""

import logging
from typing import Any

from soundscape_gen.compose.conversation_limits import obstacles
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.pool.index import Pool
from soundscape_gen.split.conversation import missed_targets

log = logging.getLogger(__name__)

# With fewer turns than this, chance alone can miss a target.
_FEW_TURNS = 150


def warn_of_missed_targets(summary: dict[str, Any], recipe: Recipe, pool: Pool) -> None:
    """`summary` is the manifest's."""
    if "conversation" not in summary or not (missed := missed_targets(summary["conversation"])):
        return
    kinds = recipe.kinds().values() or [recipe]
    talks = [kind for kind in kinds if kind.speech.conversation and kind.speech.turns.high]
    causes = [cause for kind in talks for cause in obstacles(kind, PoolLookup(pool, kind), missed)]
    if (turns := summary["events"]["speech"]) < _FEW_TURNS:
        causes.append(f"Chance weighs much in only {turns} turns: make more clips, or longer ones.")
    figures = [f"{name} is {achieved:.1%}, not {target:.1%}" for name, (achieved, target) in missed.items()]
    log.warning(
        "The conversation missed its targets: %s. %s",
        "; ".join(figures),
        " ".join(dict.fromkeys(causes))
        or "Longer clips, and both short and long pieces from each speaker, help.",
    )

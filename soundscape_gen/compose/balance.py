"""What stands in the way of a recipe's `balance`, as far as its pool shows."""

import logging

from soundscape_gen.compose.pool_lookup import PoolLookup, balanced_layers
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.pool.by_label import rows_by_value

log = logging.getLogger(__name__)


def check_balance(recipe: Recipe, lookup: PoolLookup) -> None:
    pool, balanced = lookup.pool, balanced_layers(recipe)
    for layer, (key, name) in balanced.items():
        rows = pool.rows(layer).tolist()
        if not lookup.rows[layer]:
            continue
        if layer not in lookup.classes:
            if not any(balanced[other][0] == key for other in lookup.classes):
                raise SoundscapeError(
                    f"{key}: no {layer} piece has a {name}. Name the column that holds it, with "
                    f"`fields: {{{name}: COLUMN}}` in their source."
                )
            log.warning("%s: no %s piece has a %s, so those aren't balanced.", key, layer, name)
            continue
        every = rows_by_value(pool, name, rows)
        if unlabelled := len(rows) - sum(map(len, every.values())):
            log.warning("%s: %s without a %s won't play.", key, counted(unlabelled, f"{layer} piece"), name)
        too_long = rows_by_value(pool, name, lookup.too_long.get(layer, []))
        if lost := [value for value in too_long if value not in lookup.classes[layer]]:
            log.warning("%s: %s won't play, since each piece is too long.", key, listing(lost))
    classes = lookup.classes.get("sound_event")
    if classes and not recipe.mix.repeats:
        events, rarest = recipe.sound_event, min(classes, key=lambda value: len(classes[value]))
        most = events.count.high + events.per_minute.high * recipe.duration.high / 60
        if most > len(classes) * len(classes[rarest]):
            log.warning(
                "sound_event.balance: %s has only %s, and none repeats within a clip, so it may play less "
                "often than the others. Lower sound_event.count, add pieces, or set mix.repeats.",
                rarest,
                counted(len(classes[rarest]), "piece"),
            )

"""A shipped recipe moves to each new format, and a split that it made earlier goes on in its own."""

import logging
from pathlib import Path

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.recipe.load import RecipeLike, is_shipped, load_recipe
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.split.layout import RECIPE
from soundscape_gen.split.source_locations import locate

log = logging.getLogger(__name__)


def earlier_catalogue(given: RecipeLike, today: Recipe, folder: Path) -> Catalogue | None:
    """The recipe and sources of the split in `folder`, if this shipped recipe made it in an older format."""
    if not (is_shipped(given) and (folder / RECIPE).is_file()):
        return None
    try:
        stored = load_recipe(folder / RECIPE)
    except SoundscapeError:
        return None  # Not a split of ours, which claiming the folder reports.
    if stored.name != today.name or stored.format_version >= today.format_version:
        return None
    log.info(
        "%s was made in format %d, and goes on by its own %s. --force would replace it in format %d.",
        *(folder, stored.format_version, RECIPE, today.format_version),
    )
    return locate(folder, None, None)

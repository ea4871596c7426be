"""A released recipe keeps giving the same plans and keys."""

import pytest

from tests.released import observe
from tests.released.pins import RELEASES, changes

RECIPES = [recipe for release in RELEASES for recipe in sorted(release.glob("recipes/*.yaml"))]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda path: f"{path.parents[1].name}/{path.stem}")
def test_a_released_recipe_gives_the_same_plans_and_keys(recipe, tmp_path):
    then = observe.read_pin(recipe.parents[1] / "clips" / f"{recipe.stem}.json.gz")
    now = observe.clips(recipe, tmp_path / "split")
    assert list(changes(then, now)) == []
    # Unlike a plan, a key may not gain a field.
    assert now["keys"] == then["keys"]

"""Which kind each scene of a split is."""

from collections import Counter

from soundscape_gen.compose.samplers import WeightedRoundRobin
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.recipe.schema import Recipe

# The order of kinds repeats after this many scenes, so a scene's place among its kind takes no counting.
_PERIOD = 1000


class KindOrder:
    """The kinds take turns by their weights, so that their shares hold in a small split too."""

    def __init__(self, recipe: Recipe) -> None:
        weights = {name: kind.weight for name, kind in sorted(recipe.scenes.items()) if kind.weight}
        names, turns = list(weights), WeightedRoundRobin(list(weights.values()), f"{recipe.seed} scenes")
        self._order: list[tuple[str, int]] = []
        self._counts: Counter[str] = Counter()
        for _ in range(_PERIOD):
            kind = turns.first()
            assert kind is not None
            turns.use(kind)
            self._order.append((names[kind], self._counts[names[kind]]))
            self._counts[names[kind]] += 1
        for name in weights.keys() - self._counts.keys():
            raise SoundscapeError(f"scenes.{name}.weight: it is under 1 in {_PERIOD:,} of the sum. Raise it.")

    def __getitem__(self, scene: int) -> tuple[str, int]:
        """Its kind, and its number among the scenes of that kind."""
        period, place = divmod(scene, _PERIOD)
        name, number = self._order[place]
        return name, period * self._counts[name] + number

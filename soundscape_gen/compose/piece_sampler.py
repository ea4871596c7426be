"""Casting: the pieces of each clip, spread evenly over the split.

Clips are cast in blocks. Within a block, each clip takes up the decks where the one before left them.
A block starts at an offset computed from its number, so no clip needs more than its own block.
"""

import math
from dataclasses import dataclass

from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.compose.samplers import ShuffledSampler
from soundscape_gen.compose.speakers import SpeechDealer, Turn
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.uaap import Layer
from soundscape_gen.rng import Rng

BLOCK_CLIPS = 1000
# Frames kept free of speech at each end of a clip.
MARGIN = 20
# A stretch shorter than this at a clip's end goes to the bed before it.
_SHORTEST_BED = 200


@dataclass(frozen=True, slots=True)
class Stretch:
    """A bed, from one frame to another. None is the clip's end."""

    row: int
    layer: Layer
    start: int
    end: int | None


@dataclass(frozen=True, slots=True)
class ClipPieces:
    duration_s: float
    turns: list[Turn]
    sound_events: list[int]
    beds: list[Stretch]


class PieceSampler:
    def __init__(self, recipe: Recipe, lookup: PoolLookup) -> None:
        self._recipe, self._lookup = recipe, lookup
        self._dealer: _Dealer | None = None
        self._latest: ClipPieces | None = None
        self._rounds_per_block: dict[str, float] = {}

    def cast(self, scene: int) -> ClipPieces:
        """Quickest when asked in rising order."""
        block = scene // BLOCK_CLIPS
        if block and not self._rounds_per_block:
            self.cast(BLOCK_CLIPS - 1)
        if self._dealer is None or self._dealer.block != block or self._dealer.scene > scene + 1:
            starts = {name: block * rounds for name, rounds in self._rounds_per_block.items()}
            self._dealer = _Dealer(self._recipe, self._lookup, block, starts)
        while self._dealer.scene <= scene:
            self._latest = self._dealer.deal()
        if scene == BLOCK_CLIPS - 1:
            self._rounds_per_block = {name: deck.rounds_dealt for name, deck in self._dealer.decks.items()}
        assert self._latest is not None
        return self._latest


def bed_weights(recipe: Recipe, lookup: PoolLookup) -> dict[Layer | None, float]:
    """The share of a kind that the pool lacks goes to the other kind, so that as many clips have a bed."""
    asked: dict[Layer | None, float] = {
        None if kind == "none" else kind: w for kind, w in recipe.bed.kind.items()
    }
    beds = {kind: weight for kind, weight in asked.items() if kind and lookup.rows[kind]}
    if not beds:
        return {None: 1}
    scale = (sum(asked.values()) - asked.get(None, 0)) / sum(beds.values())
    return {None: asked.get(None, 0), **{kind: weight * scale for kind, weight in beds.items()}}


class _Dealer:
    def __init__(self, recipe: Recipe, lookup: PoolLookup, block: int, starts: dict[str, float]) -> None:
        self._recipe, self._lookup = recipe, lookup
        self.block, self.scene = block, block * BLOCK_CLIPS
        self._speech = SpeechDealer(recipe, lookup, block, starts)
        self._bed_weights = bed_weights(recipe, lookup)
        self.decks = dict(self._speech.decks)
        for layer in ("sound_event", "music", "ambience"):
            if rows := lookup.rows[layer]:
                self.decks[layer] = ShuffledSampler([rows], f"{recipe.seed} {layer}", starts.get(layer, 0))

    def deal(self) -> ClipPieces:
        recipe, scene = self._recipe, self.scene
        duration_s = recipe.duration.draw(Rng(recipe.seed, scene, "duration"))
        frames = round(duration_s * self._lookup.pool.frames_per_s)
        taken: set[int] = set()
        turns = self._speech.deal(scene, frames - 2 * MARGIN, taken)
        cast = ClipPieces(duration_s, turns, self._sound_events(duration_s, taken), self._beds(frames, taken))
        self.scene += 1
        return cast

    def _sound_events(self, duration_s: float, taken: set[int]) -> list[int]:
        settings, rng = self._recipe.sound_event, Rng(self._recipe.seed, self.scene, "sound events")
        count = settings.count.count(rng)
        count += math.floor(settings.per_minute.draw(rng) * duration_s / 60 + rng.random())
        return [row for _ in range(count) if (row := self._take("sound_event", taken)) is not None]

    def _beds(self, frames: int, taken: set[int]) -> list[Stretch]:
        rng = Rng(self._recipe.seed, self.scene, "bed")
        beds = []
        start: int | None = 0
        while start is not None:
            layer = rng.weighted(self._bed_weights)
            change = start + round(self._recipe.bed.change_every.draw(rng) * self._lookup.pool.frames_per_s)
            end = change if change + _SHORTEST_BED <= frames else None
            if layer and (row := self._take(layer, taken)) is not None:
                beds.append(Stretch(row, layer, start, end))
            start = end
        return beds

    def _take(self, layer: Layer, taken: set[int]) -> int | None:
        if layer not in self.decks:
            return None
        row = self.decks[layer].top(0, taken)
        if row in taken and not self._recipe.mix.repeats:
            return None
        self.decks[layer].deal(0)
        taken.add(row)
        return row

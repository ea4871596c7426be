"""The pitch and speed of each speaker and sound of a clip, and the labels that a change would falsify."""

from soundscape_gen.formats.plan import Stretch
from soundscape_gen.formats.recipe.distribution import Distribution
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.uaap import Layer
from soundscape_gen.pool.index import Pool, PoolPiece
from soundscape_gen.pool.stretch import stretched_piece
from soundscape_gen.rng import Rng

# Draws from a range are rounded to these, so that clips share the pieces that are made for them.
_PITCH_STEP, _SPEED_STEP = 0.5, 0.05
# A voice varies by this much from one sentence to the next.
_USUAL_SEMITONES, _USUAL_SPEEDS = 1, (0.9, 1.1)
# Free text, which may speak of both pitch and speed.
_CAPTIONS = ("emotion", "speaking_style", "voice_timbre")


class LostPieceError(Exception):
    """Most of a piece's sound is gone at the pitch that was drawn."""

    def __init__(self, row: int, piece: PoolPiece) -> None:
        section = "sound_event" if piece.info.layer == "sound_event" else "speech"
        super().__init__(
            f"pitch.{section}: most of {piece.info.id} is lost at that pitch and speed. "
            "Lower it, raise audio.sample_rate, or take the piece out."
        )
        self.row = row


class ScenePool:
    """The pool's pieces as one scene plays them."""

    def __init__(self, recipe: Recipe, pool: Pool, scene: int) -> None:
        self._recipe, self._pool, self._scene = recipe, pool, scene
        self.frames_per_s = pool.frames_per_s
        self._made: dict[tuple[int, float, float], PoolPiece | None] = {}

    def piece(self, row: int, speaker: int | None = None) -> PoolPiece:
        """`speaker` is who says it, or makes the burst."""
        piece, pitch, speed = self._pool.piece(row), self._recipe.pitch, self._recipe.speed
        if (layer := piece.info.layer) == "sound_event":
            owner, pitches, speeds = row, pitch.sound_event, speed.sound_event
        elif speaker is not None:
            owner, pitches, speeds = speaker, pitch.speech, speed.speech
        else:
            return piece
        name = self._recipe.seed, self._scene, speaker is None, owner
        semitones = _drawn(pitches, _PITCH_STEP, *name, "pitch")
        # A laugh at half its speed is a groan.
        factor = 1 if layer == "vocal_burst" else _drawn(speeds, _SPEED_STEP, *name, "speed")
        if not semitones and factor == 1:
            return piece
        if (key := (row, float(semitones), float(factor))) not in self._made:
            self._made[key] = stretched_piece(self._pool.store, piece, *key[1:])
        if (made := self._made[key]) is None:
            raise LostPieceError(row, piece)
        return made


def _drawn(values: Distribution, step: float, *name: int | str) -> float:
    if values.low == values.high:
        return values.low
    value = values.draw(Rng(*name))
    return (
        value if values.weights else min(max(round(round(value / step) * step, 2), values.low), values.high)
    )


def withheld_labels(recipe: Recipe, layer: Layer, stretch: Stretch | None) -> tuple[str, ...]:
    """All variants of a sweep withhold the same, so that their scores can be compared."""
    sweep = recipe.sweep
    if layer not in ("speech", "vocal_burst") or not (stretch or sweep):
        return ()
    pitches, speeds = ([stretch.semitones], [stretch.speed]) if stretch else ([0], [1])
    if sweep and sweep.setting == "pitch.speech":
        pitches = sweep.values
    if sweep and sweep.setting == "speed.speech" and layer == "speech":
        speeds = sweep.values
    names: list[str] = []
    if max(map(abs, pitches)) > _USUAL_SEMITONES:
        names += ["age", "gender", *_CAPTIONS]
    elif min(speeds) < _USUAL_SPEEDS[0] or max(speeds) > _USUAL_SPEEDS[1]:
        names += _CAPTIONS
    if any(speed != 1 for speed in speeds):
        names.append("speaking_rate")
    return tuple(name for name in names if layer == "speech" or name == "emotion")

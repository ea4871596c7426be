"""What a clip passes through on its way to the listener: a room, a telephone line, background noise."""

from dataclasses import dataclass

import numpy as np

from soundscape_gen.audio.envelope import Envelope, mean_square
from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.formats.plan import LONGEST_TAIL_S, REFERENCE_LUFS, Acoustics, Noise, PieceRef, Room
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.rng import Rng

# The ringing of the telephone's filter.
_TELEPHONE_TAIL_S = 0.03


@dataclass(frozen=True, slots=True)
class AcousticModel:
    """A plan's acoustics, with what the planner needs to know of them."""

    plan: Acoustics | None = None
    # The energy of the room's response in each frame.
    decay: Envelope | None = None
    # The K-weighted energy of the noise in any frame.
    noise: float = 0


def draw_acoustics(recipe: Recipe, lookup: PoolLookup, scene: int) -> AcousticModel:
    if not (recipe.room.share.high or recipe.telephone.share.high or recipe.noise.share.high):
        return AcousticModel()
    room, decay, tail_s = _draw_room(recipe, lookup, scene)
    rng = Rng(recipe.seed, scene, "telephone")
    telephone = rng.random() < recipe.telephone.share.draw(rng)
    rng, noise = Rng(recipe.seed, scene, "noise"), None
    if rng.random() < recipe.noise.share.draw(rng):
        seed = rng.integer(0, 2**31)
        noise = Noise(
            level_db=round(recipe.noise.level_db.draw(rng), 2), colour=recipe.noise.colour, seed=seed
        )
    if not (room or telephone or noise):
        return AcousticModel()
    tail = round((tail_s + _TELEPHONE_TAIL_S * telephone) * recipe.audio.sample_rate)
    planned = Acoustics(room=room, telephone=telephone, noise=noise, tail_samples=tail)
    return AcousticModel(planned, decay, mean_square(REFERENCE_LUFS + noise.level_db) if noise else 0)


def _draw_room(recipe: Recipe, lookup: PoolLookup, scene: int) -> tuple[Room | None, Envelope | None, float]:
    """The room, its decay, and the seconds that it rings on."""
    rng, rate = Rng(recipe.seed, scene, "room"), lookup.pool.frames_per_s
    if rng.random() >= recipe.room.share.draw(rng):
        return None, None, 0
    if responses := lookup.rows["room"]:
        piece = lookup.pool.piece(responses[rng.integer(0, len(responses) - 1)])
        info, decay = piece.info, piece.plain[: round(LONGEST_TAIL_S * rate)]
        response = PieceRef(
            source=info.id,
            layer=info.layer,
            checksum=info.checksum,
            derivation=info.derivation,
            origin=info.origin,
            labels=info.labels,
        )
        return Room(response=response), decay[int((decay >= 0.1 * decay.max()).argmax()) :], len(decay) / rate
    seed, direct_db = rng.integer(0, 2**31), round(recipe.room.direct_db.draw(rng), 2)
    rt60_s = round(recipe.room.rt60.draw(rng), 3)
    if rt60_s * rate < 2:
        return None, None, 0
    decay = 10 ** (-6 * np.arange(round(rt60_s * rate), dtype=np.float32) / (rt60_s * rate))
    decay /= decay.sum()
    decay[0] += 10 ** (direct_db / 10)
    return Room(rt60_s=rt60_s, direct_db=direct_db, seed=seed), decay, rt60_s

"""The pieces, speakers and groups of splits, for keeping another split apart from them."""

from collections.abc import Iterable
from pathlib import Path

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.plan import PieceRef
from soundscape_gen.pool.selection import Identities, Identity
from soundscape_gen.split.layout import PLANS, read_plans
from soundscape_gen.split.reader import check_finished


def identities_of(splits: Iterable[Path], option: str) -> Identities:
    """`option` names the recipe key or the flag that gave the splits."""
    identities = Identities()
    for split in splits:
        if not (split / PLANS).is_file():
            raise SoundscapeError(
                f"{option}: {split} has no {PLANS}, which names its pieces. Name a finished split."
            )
        check_finished(split)
        for plan in read_plans(split):
            for event in plan.events:
                identities.add(identity_of(event))
    return identities


def identity_of(piece: PieceRef) -> Identity:
    span = piece.derivation and piece.derivation.span
    return Identity(piece.source, piece.source_speaker, piece.label("group"), piece.checksum, *(span or ()))

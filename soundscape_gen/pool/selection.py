"""Which pieces a recipe lets into its pool, whatever their source."""

from dataclasses import dataclass

from soundscape_gen.files import json_checksum
from soundscape_gen.licences import allows_commercial_use
from soundscape_gen.rng import fraction
from soundscape_gen.sources.source import DropError, PieceInfo


@dataclass(frozen=True)
class Identities:
    """The pieces and speakers of some splits. A piece is known by its id and by its audio's checksum."""

    pieces: frozenset[str] = frozenset()
    checksums: frozenset[str] = frozenset()
    speakers: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Selection:
    partition: tuple[float, float]
    excluded: Identities
    commercial: bool

    def check(self, piece: PieceInfo) -> None:
        """Raises DropError. The partition takes no seed, so that it holds between any two recipes."""
        if self.commercial and not allows_commercial_use(piece.labels.get("license")):
            raise DropError("commercial", fault=False)
        if piece.layer == "room":
            return
        if not self.partition[0] <= fraction("partition", piece.speaker or piece.id) < self.partition[1]:
            raise DropError("partition", fault=False)
        excluded = self.excluded
        if (
            piece.id in excluded.pieces
            or piece.checksum in excluded.checksums
            or piece.speaker in excluded.speakers
        ):
            raise DropError("exclude", fault=False)

    def checksum(self) -> str:
        excluded = [sorted(names) for names in vars(self.excluded).values()]
        return json_checksum([self.partition, self.commercial, excluded])

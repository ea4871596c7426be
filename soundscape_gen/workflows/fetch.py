"""Reading a split's pieces from its sources again."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.plan import Derivation, PieceRef
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.parallel import Workers, with_progress
from soundscape_gen.pool.build import at_commits
from soundscape_gen.pool.derive import add_pieces
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.source import DropError, PieceInfo, RawAudio, Row, Shard
from soundscape_gen.split.layout import RECIPE, read_plans

log = logging.getLogger(__name__)


def pieces_of(split: Path) -> tuple[dict[str, PieceRef], Store | None]:
    """Each piece that a split uses, and the store that holds such pieces."""
    used, store = {}, None
    for plan in read_plans(split):
        used.update({ref.source: ref for ref in plan.pieces})
        store = store or Store.at(plan.sample_rate, plan.threshold_db)
    return used, store


def by_origin(used: Sequence[PieceRef], catalogue: Catalogue) -> dict[str, list[PieceRef]]:
    grouped = defaultdict(list)
    for ref in used:
        if (name := ref.origin.get("source")) not in catalogue.recipe.sources:
            raise SoundscapeError(f"{RECIPE} has no source {name!r}, from which {ref.source} came.")
        grouped[str(name)].append(ref)
    return grouped


def find_rows(source: Source, used: Sequence[PieceRef]) -> Iterator[tuple[PieceRef, Shard, Row]]:
    """Only the shards that hold these pieces are opened, and only as far as the last of them."""
    wanted: dict[str, dict[str, PieceRef]] = defaultdict(dict)
    for ref in used:
        wanted[ref.origin.get("shard") or ""][ref.source] = ref
    for shard in source.shards():
        if left := wanted.get(shard.name):
            for row in shard.rows(0):
                if (piece_id := source.identify(shard, row)[0]) in left:
                    yield left.pop(piece_id), shard, row
                if not left:
                    break


def fetch(catalogue: Catalogue, used: Sequence[PieceRef], store: Store, workers: int, progress: bool) -> None:
    """Put pieces into the store. Raises if a source no longer has one as it was."""
    problems = {ref.source: "not in its source" for ref in used}

    def files() -> Iterator[tuple[PieceRef, RawAudio, Derivation | None]]:
        for name, some in by_origin(used, catalogue).items():
            for ref, _, row in find_rows(catalogue.open(name), some):
                try:
                    found = row.read_audio()
                except DropError as error:
                    problems[ref.source] = error.reason
                    continue
                yield ref, found, ref.derivation

    with Workers(workers) as processes:
        added = add_pieces(store, processes, files())
        for ref, result in with_progress(added, "pieces", " pieces", progress, len(used)):
            if isinstance(result, BadAudioError):
                problems[ref.source] = str(result)
            elif result.checksum != ref.checksum:
                problems[ref.source] = "its audio has changed"
            else:
                del problems[ref.source]
    if problems:
        raise SoundscapeError(
            f"The sources no longer have {listing(f'{piece} ({why})' for piece, why in problems.items())}. "
            "Pass --sources or --mirror with the files as they were."
        )


def reference_to(piece: PieceInfo) -> PieceRef:
    return PieceRef(
        source=piece.id,
        layer=piece.layer,
        checksum=piece.checksum,
        derivation=piece.derivation,
        origin=piece.origin,
        labels=piece.labels,
    )


def restore(recipe: Recipe, mirror: Path | None, pieces: list[PieceInfo], store: Store) -> None:
    """Fetch some of a pool's pieces again, at the commits that they came from."""
    commits = {str(piece.origin["source"]): piece.origin.get("revision") for piece in pieces}
    used = list(map(reference_to, pieces))
    try:
        fetch(at_commits(Catalogue(recipe, mirror), commits), used, store, 1, False)
    except SoundscapeError as error:
        raise SoundscapeError(
            f"The cached copy of {listing(ref.source for ref in used)} is damaged or gone, "
            f"and can't be decoded again: {error}"
        ) from error


def missing_from(store: Store, used: Mapping[str, PieceRef]) -> list[PieceRef]:
    """The pieces that the cache lacks, or that fail their check."""
    missing = [ref for ref in used.values() if not store.measures(ref.stored_as)]
    if damaged := [ref.source for ref in missing if store.is_damaged(ref.stored_as)]:
        log.warning(
            "The cache has a damaged copy of %s: %s.", counted(len(damaged), "piece"), listing(damaged)
        )
    return missing

"""Finding a split's pieces again. A split holds no paths, so the cache remembers where its sources were."""

import logging
import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.files import json_checksum
from soundscape_gen.formats.plan import Derivation, PieceRef
from soundscape_gen.formats.recipe.load import PathLike, layer_folders, load_recipe
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.parallel import Workers, progress_bar
from soundscape_gen.paths import local_path
from soundscape_gen.pool import cache
from soundscape_gen.pool.build import at_commits
from soundscape_gen.pool.derive import by_file, restore_pieces
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.catalogue import Catalogue, OpenSource, row_audio
from soundscape_gen.sources.memory import Pieces, by_source
from soundscape_gen.sources.source import DropError, PieceInfo, RawAudio, Row, Shard
from soundscape_gen.split.layout import MANIFEST, RECIPE, read_plans
from soundscape_gen.split.manifest import read_manifest

log = logging.getLogger(__name__)

# As release 0.1 named it.
_NOTES_FOLDER = "whereabouts"


def remember(split: Path, fingerprint: str | None, catalogue: Catalogue) -> None:
    folders = {name: source.folder for name, source in catalogue.recipe.sources.items() if source.folder}
    note: dict[str, Any] = {"folders": folders, "mirror": catalogue.mirror and str(catalogue.mirror)}
    if excluded := list(catalogue.recipe.exclude):
        note["exclude"] = excluded
    for name in _note_names(split, fingerprint):
        if _read_note(name) != note:
            try:
                cache.write_record(name, note)
            except OSError as error:
                log.warning(
                    "%s: %s. The cache can't note where the sources are: later commands may need --sources.",
                    error.filename,
                    error.strerror,
                )
                return


def mirror_folder(mirror: PathLike | None) -> Path | None:
    if mirror is not None and not local_path(mirror).is_dir():
        raise SoundscapeError(f"--mirror {os.fspath(mirror)}: no such folder.")
    return None if mirror is None else local_path(mirror).absolute()


def locate(
    split: Path, sources: PathLike | None, mirror: PathLike | None, pieces: Pieces | None = None
) -> Catalogue:
    """The split's sources: where the flags say, or where they last were, or as its recipe has them."""
    if not (split / RECIPE).is_file():
        raise SoundscapeError(f"{split}: it has no {RECIPE}, which names its sources.")
    recipe = load_recipe(split / RECIPE)
    fingerprint = read_manifest(split).pool_fingerprint if (split / MANIFEST).is_file() else None
    cache.remove_temporary_files()
    note = _recall(split, fingerprint) or {"folders": {}, "mirror": None}
    settings = recipe.written()
    for name, source in settings["sources"].items():
        if "folder" in source and sources is not None:
            places = [local_path(sources) / name, local_path(sources) / Path(source["folder"]).name]
            usual = layer_folders(local_path(sources)).get(recipe.layer_of(name), places[0])
            source["folder"] = next((place for place in places if place.is_dir()), usual)
        elif "folder" in source:
            source["folder"] = note["folders"].get(name, source["folder"])
    # The recipe has only their names, as if they lay beside the split.
    noted = {Path(path).name: path for path in note.get("exclude") or () if Path(path).is_dir()}
    settings["exclude"] = [noted.get(Path(path).name, path) for path in recipe.exclude]
    if mirror is None and note["mirror"] and Path(note["mirror"]).is_dir():
        mirror = note["mirror"]
    return Catalogue(load_recipe(settings), mirror_folder(mirror), by_source(pieces or []))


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


def find_rows(source: OpenSource, used: Sequence[PieceRef]) -> Iterator[tuple[PieceRef, Shard, Row]]:
    """Only the shards that hold these pieces are opened, and only as far as the last of them."""
    wanted: dict[str, dict[str, PieceRef]] = defaultdict(dict)
    for ref in used:
        wanted[ref.origin.get("shard") or ""][ref.source] = ref
    for shard in source.storage.shards():
        if left := wanted.get(shard.name):
            for row in shard.rows(0):
                if (piece_id := source.storage.identify(shard, row)[0]) in left:
                    yield left.pop(piece_id), shard, row
                if not left:
                    break


def fetch(catalogue: Catalogue, used: Sequence[PieceRef], store: Store, workers: int, progress: bool) -> None:
    """Put pieces into the store. Raises if a source no longer has one as it was."""
    problems = {ref.source: "not in its source" for ref in used}
    in_flight: deque[list[PieceRef]] = deque()

    def files() -> Iterator[tuple[PieceRef, RawAudio, Derivation | None]]:
        for name, some in by_origin(used, catalogue).items():
            for ref, _, row in find_rows(catalogue.open(name), some):
                try:
                    if row.audio is None:
                        raise row.problem or DropError("no audio")
                    found = row_audio(row)
                except DropError as error:
                    problems[ref.source] = error.reason
                    continue
                yield ref, found, ref.derivation

    def tasks() -> Iterator[tuple[RawAudio, list[Derivation | None]]]:
        for audio, refs in by_file(files()):
            in_flight.append(refs)
            yield audio, [ref.derivation for ref in refs]

    with Workers(workers) as processes, progress_bar(len(used), "pieces", " pieces", progress) as bar:
        for results in processes.map(partial(restore_pieces, store), tasks()):
            for ref, result in zip(in_flight.popleft(), results, strict=True):
                if isinstance(result, BadAudioError):
                    problems[ref.source] = str(result)
                elif result != ref.checksum:
                    problems[ref.source] = "its audio has changed"
                else:
                    del problems[ref.source]
                bar.update()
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


def missing_from(store: Store | None, used: Mapping[str, PieceRef]) -> list[PieceRef]:
    """The pieces that the cache lacks, or that fail their check."""
    if store is None:
        return []
    missing = [ref for ref in used.values() if not store.measures(ref.stored_as)]
    if damaged := [ref.source for ref in missing if store.is_damaged(ref.stored_as)]:
        log.warning(
            "The cache has a damaged copy of %s: %s.", counted(len(damaged), "piece"), listing(damaged)
        )
    return missing


def _recall(split: Path, fingerprint: str | None) -> dict[str, Any] | None:
    """The nearer of a split's two notes. A damaged one is replaced by the other."""
    notes = {name: _read_note(name) for name in _note_names(split, fingerprint)}
    note = next(filter(None, notes.values()), None)
    for name, found in notes.items():
        if note and found == {}:
            with suppress(OSError):
                cache.write_record(name, note)
    return note


def _read_note(name: str) -> dict[str, Any] | None:
    """None if there is none, and empty if it is damaged."""
    try:
        return cache.read_record(name)
    except cache.DamageError as error:
        log.warning("%s, and is not used. It noted where a split's sources are.", error)
        return {}


def _note_names(split: Path, fingerprint: str | None) -> list[str]:
    """One for this very folder; and one for its pool, which serves after the split has moved."""
    names = [[fingerprint, str(split.resolve())], [fingerprint]] if fingerprint else []
    return [f"{_NOTES_FOLDER}/{json_checksum(name)[:32]}.json" for name in names]

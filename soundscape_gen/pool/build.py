"""Opening a recipe's pool, and building it first if a source or a setting has changed."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.files import json_checksum
from soundscape_gen.parallel import Workers, progress_bar
from soundscape_gen.pool.draw import Draw, draw, shards_to_open
from soundscape_gen.pool.index import Pool, discard_pool, write_pool
from soundscape_gen.pool.measure import Measures
from soundscape_gen.pool.scan import ShardScanner
from soundscape_gen.pool.selection import Identities, Selection
from soundscape_gen.pool.store import Store, pools_folder
from soundscape_gen.sources.catalogue import Catalogue, OpenSource
from soundscape_gen.sources.source import PieceInfo, Shard

log = logging.getLogger(__name__)

_MOST_FAULTS_NAMED = 100
# A piece of ten seconds at 128 kbps, and the rows that are read and passed over to find it.
_TYPICAL_BYTES_PER_PIECE = 500_000


def open_pool(catalogue: Catalogue, excluded: Identities, workers: int, progress: bool) -> Pool:
    recipe = catalogue.recipe
    if not recipe.sources:
        raise SoundscapeError("sources: the recipe has none. Add some, or pass --sources DIR.")
    sources = [catalogue.open(name) for name in recipe.sources]
    selection = Selection(recipe.partition, excluded, recipe.commercial)
    store = Store.at(recipe.audio.sample_rate, recipe.pool.threshold_db)
    stamps = [source.storage.stamp() for source in sources]
    settings = [
        store.sample_rate,
        recipe.pool.model_dump(),
        selection.checksum(),
        recipe.written()["sources"],
    ]
    folder = _folder([settings, stamps])
    pool = None if None in stamps else _intact(folder)
    if pool is None:
        wanted = [source.config.pieces or recipe.pool.pieces for source in sources]
        pieces, facts = _gather(sources, wanted, selection, store, workers, progress)
        if None in stamps:
            folder = _folder([settings, [asdict(piece) for piece, _ in pieces], facts])
        write_pool(folder, store, pieces, facts)
        pool = Pool(folder)
    _report(pool)
    return pool


def _folder(identity: object) -> Path:
    return pools_folder() / "indexes" / json_checksum(identity)[:32]


def _intact(folder: Path) -> Pool | None:
    if not folder.is_dir():
        return None
    try:
        pool = Pool(folder)
        last = pool.index[-1] if len(pool.index) else {"line": 0, "length": 0}
        if (folder / "pieces.jsonl").stat().st_size != last["line"] + last["length"]:
            raise ValueError("its labels are cut short")
    except (OSError, ValueError, EOFError) as error:
        log.warning("The cached pool is damaged (%s), and is built again.", error)
        discard_pool(folder)
        return None
    return pool if pool.is_whole() else None


def _gather(
    sources: Sequence[OpenSource],
    wanted: Sequence[int],
    selection: Selection,
    store: Store,
    workers: int,
    progress: bool,
) -> tuple[list[tuple[PieceInfo, Measures]], dict[str, Any]]:
    # Every source is listed before any is read, so that a wrong name or a gated repo shows at once.
    shards = [source.storage.shards() for source in sources]
    _announce(list(zip(sources, shards, wanted, strict=True)))
    if workers > 1:
        # Imported once here, for forked workers to share.
        from soundscape_gen.audio import decode, peak, weighting  # noqa: F401
    pieces: dict[str, tuple[PieceInfo, Measures]] = {}
    reports = {}
    with Workers(workers) as processes, progress_bar(None, "pool", " pieces", progress) as bar:
        for source, listed, count in zip(sources, shards, wanted, strict=True):
            drawn = draw(ShardScanner(source, selection, store, processes, bar.update), listed, count)
            fresh = [(piece, measures) for piece, measures in drawn.taken if piece.id not in pieces]
            drawn.dropped += {"in another source": len(drawn.taken) - len(fresh)}
            pieces.update((piece.id, (piece, measures)) for piece, measures in fresh)
            reports[source.name] = _source_report(source, drawn, len(fresh))
    return [pieces[name] for name in sorted(pieces)], {"sources": reports}


def _announce(listings: list[tuple[OpenSource, Sequence[Shard], int]]) -> None:
    remote = [listing for listing in listings if listing[0].storage.remote]
    if not remote:
        return
    size = sum(
        min(sum(s.size for s in shards), count * _TYPICAL_BYTES_PER_PIECE) for _, shards, count in remote
    )
    opened = sum(shards_to_open(count, len(shards)) for _, shards, count in remote)
    amount = f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{max(1, round(size / 1e6))} MB"
    log.info(
        "Will fetch roughly %s from about %s on the Hub, less what is cached.",
        amount,
        counted(opened, "shard"),
    )


def _source_report(source: OpenSource, drawn: Draw, pieces: int) -> dict[str, Any]:
    origin = drawn.taken[0][0].origin if drawn.taken else {}
    return {
        "layer": source.layer,
        "dataset": source.config.dataset,
        "revision": origin.get("revision"),
        "pieces": pieces,
        "has_more": drawn.has_more,
        "dropped": dict(sorted(drawn.dropped.items())),
        "faults": [fault._asdict() for fault in sorted(drawn.faults)],
        "warnings": drawn.warnings,
    }


def _report(pool: Pool) -> None:
    """Also for a cached pool, so that a skipped piece isn't forgotten after the first run."""
    # Two sources may read one dataset.
    named: set[str] = set()
    for name, source in pool.facts["sources"].items():
        for fault in source["faults"][:_MOST_FAULTS_NAMED]:
            if fault["piece"] in named:
                continue
            named.add(fault["piece"])
            detail = f" ({fault['detail']})" if fault["detail"] else ""
            log.warning("skipped %s: %s%s", fault["piece"], fault["reason"], detail)
        if (more := len(source["faults"]) - _MOST_FAULTS_NAMED) > 0:
            log.warning("skipped %d more pieces of %s: `pool info --json` lists them all.", more, name)
        for warning in source["warnings"]:
            log.warning("%s", warning)

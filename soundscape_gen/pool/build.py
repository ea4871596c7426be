"""Opening a recipe's pool, and building it first if a source or a setting has changed."""

import json
import logging
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.uaap import BED_LAYERS
from soundscape_gen.parallel import Workers, progress_bar
from soundscape_gen.pool import cache
from soundscape_gen.pool.by_label import check_named_labels
from soundscape_gen.pool.index import Fetch, Pool, write_pool
from soundscape_gen.pool.measure import Measures
from soundscape_gen.pool.sampling import ShardScanner, SourceSample, sample_source, shards_to_open
from soundscape_gen.pool.selection import Selection, Stratum, find_links, lack_warnings
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.folder import FolderSource
from soundscape_gen.sources.source import PieceInfo, Shard
from soundscape_gen.sources.stamps import file_state
from soundscape_gen.split.identities import Identities
from soundscape_gen.storage.files import json_checksum

log = logging.getLogger(__name__)

_MOST_FAULTS_NAMED = 100
# A piece of ten seconds at 128 kbps, and the rows that are read and passed over to find it.
_TYPICAL_BYTES_PER_PIECE = 500_000


def open_pool(
    catalogue: Catalogue, excluded: Identities, fetch: Fetch | None, workers: int, progress: bool
) -> Pool:
    recipe = catalogue.recipe
    if not recipe.sources:
        raise SoundscapeError("sources: the recipe has none. Add some, or pass --sources DIR.")
    cache.remove_temporary_files()
    selection = Selection(recipe.partition, excluded, recipe.commercial, recipe.rules, recipe.stratify)
    store = Store.at(recipe.audio.sample_rate, recipe.pool.threshold_db)
    settings = [
        store.sample_rate,
        recipe.pool.model_dump(),
        selection.checksum,
        recipe.written()["sources"],
        *recipe.columns(),
    ]
    if deciding := sorted(recipe.deciding_labels()):
        settings.append(deciding)
    if recipe.exclude_pieces:
        settings.append({"exclude_pieces": recipe.exclude_pieces})
    opened = [catalogue.open(name) for name in recipe.sources]
    tags, record = cache.cache_tags(recipe.rules), None
    # Links are found among all files, so any of them can change the pool.
    if not selection.needs_links:
        record = _stamps_record(opened, [settings, tags[0]])
    known = _recall_stamps(record) if record else None
    stamps = known or [one.stamp() for one in opened]
    # This pool under today's label rules, and under each earlier version of them.
    names = [_name([settings, stamps, *tag]) for tag in tags]
    # Only a build can restore a lost record, and that isn't worth a need for the network.
    must_build = None in stamps or (record and not known and "hub" not in stamps)
    pool = None if must_build else _cached(names[0], recipe.name, fetch)
    if pool is None:
        cache.remove_old_temporary_files()
        try:
            pieces, facts, consulted = _gather(
                at_commits(catalogue, _commits(names)), opened, selection, store, workers, progress
            )
        except SoundscapeError as error:
            older = (_cached(name, recipe.name, fetch) for name in names[1:] if "hub" in stamps)
            if (pool := next(filter(None, older), None)) is None:
                raise
            log.warning("The cached pool keeps the labels of an earlier release for now: %s", error)
        else:
            if None in stamps:
                names = [_name([settings, [piece.to_json() for piece, _ in pieces], facts])]
                pool = _cached(names[0], recipe.name, fetch)
            pool = pool or Pool(write_pool(names[0], store, pieces, facts, deciding), recipe.name, fetch)
            if record:
                _remember_stamps(record, stamps, consulted)
    _report(pool)
    _report_exclusions(recipe.exclude_pieces, pool)
    check_named_labels(recipe, pool)
    return pool


def at_commits(catalogue: Catalogue, commits: Mapping[str, str | None]) -> Catalogue:
    """With these sources, by name, read at these commits."""
    sources = {
        name: source.model_copy(update={"revision": commits.get(name) or source.revision})
        for name, source in catalogue.recipe.sources.items()
    }
    return replace(catalogue, recipe=catalogue.recipe.model_copy(update={"sources": sources}))


def _name(identity: object) -> str:
    return f"indexes/{json_checksum(identity)[:32]}"


def _cached(name: str, recipe_name: str, fetch: Fetch | None) -> Pool | None:
    if (facts := cache.find(f"{name}/pool.json")) is None:
        return None
    try:
        pool = Pool(facts.parent, recipe_name, fetch)
    except cache.DamageError as error:
        log.warning("The cached pool is built again: %s.", error)
        return None
    return pool if pool.is_whole() else None


def _commits(names: Sequence[str]) -> dict[str, str | None]:
    """Those that the pool was first built from. Neither a repair nor new label rules may move it on."""
    for name in names:
        with suppress(cache.DamageError):
            if facts := cache.read_record(f"{name}/pool.json"):
                return {source: one["revision"] for source, one in facts["sources"].items()}
        # Where pool.json is damaged, the lines of the pieces tell the same.
        for root in cache.folders():
            with suppress(FileNotFoundError, ValueError), (root / name / "pieces.jsonl").open("rb") as file:
                origins = (json.loads(line)["origin"] for line in file)
                return {origin["source"]: origin.get("revision") for origin in origins}
    return {}


def _gather(
    catalogue: Catalogue,
    opened: Sequence[Source],
    selection: Selection,
    store: Store,
    workers: int,
    progress: bool,
) -> tuple[list[tuple[PieceInfo, Measures]], dict[str, Any], dict[str, str]]:
    """The pieces, what to report, and the state of each file of a folder that they depend on."""
    recipe = catalogue.recipe
    # A folder may have read its table for its stamp. A dataset on the Hub is opened again, at its commit.
    sources = [catalogue.open(one.name) if one.remote else one for one in opened]
    wanted = [source.config.pieces or recipe.pool.pieces for source in sources]
    # Every source is listed before any is read, so that a wrong name or a gated repo shows at once.
    shards = [source.shards() for source in sources]
    _announce(list(zip(sources, shards, wanted, strict=True)))
    warnings: dict[str, list[str]] = {}
    if selection.needs_links:
        links, warnings = find_links(catalogue, selection.excluded, progress)
        selection = replace(selection, links=links)
    if workers > 1:
        # Imported once here, for forked workers to share.
        from soundscape_gen.audio import decode, loudness  # noqa: F401
    pieces: dict[str, tuple[PieceInfo, Measures]] = {}
    reports, apart, unwanted = {}, defaultdict[str, set[Stratum]](set), set(recipe.exclude_pieces)
    with Workers(workers) as processes, progress_bar(None, "pool", " pieces", progress) as bar:
        for source, listed, count in zip(sources, shards, wanted, strict=True):
            scanner = ShardScanner(source, selection, store, processes, bar.update)
            sample = sample_source(scanner, listed, count)
            sample.warnings += [f"sources.{source.name}: {one}" for one in source.warnings(sample.fields)]
            sample.warnings += warnings.get(source.name, [])
            fresh = [(piece, measures) for piece, measures in sample.taken if piece.id not in pieces]
            sample.dropped += {"in another source": len(sample.taken) - len(fresh)}
            # After sampling, so that no piece that the audit never heard takes their place.
            kept = [(piece, measures) for piece, measures in fresh if piece.id not in unwanted]
            sample.dropped += {"exclude_pieces": len(fresh) - len(kept)}
            pieces.update((piece.id, (piece, measures)) for piece, measures in kept)
            reports[source.name] = _source_report(source, sample, len(kept))
            if recipe.rules.records_columns:
                reports[source.name]["fields"] = sample.fields
            apart[source.layer] |= sample.strata_apart
    for layer, outside in apart.items():
        names = [source.name for source in sources if source.layer == layer]
        inside = {
            one for piece, _ in pieces.values() if piece.layer == layer for one in selection.strata(piece)
        }
        saw_all = not any(reports[name]["has_more"] for name in names)
        reports[names[0]]["warnings"] += [
            f"{layer}: {warning}" for warning in lack_warnings(inside, outside, recipe, saw_all)
        ]
    folders = [source for source in sources if isinstance(source, FolderSource)]
    consulted = {path: state for folder in folders for path, state in folder.consulted.items()}
    return [pieces[name] for name in sorted(pieces)], {"sources": reports}, consulted


def _announce(listings: list[tuple[Source, Sequence[Shard], int]]) -> None:
    remote = [listing for listing in listings if listing[0].remote]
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


def _source_report(source: Source, sample: SourceSample, pieces: int) -> dict[str, Any]:
    origin = sample.taken[0][0].origin if sample.taken else {}
    faint = [
        {"piece": piece.id, "rise_db": piece.activity.rise_db}
        for piece, _ in sorted(sample.taken, key=lambda taken: taken[0].id)
        if piece.activity and piece.activity.faint and piece.layer not in BED_LAYERS
    ]
    return {
        **({"faint": faint} if faint else {}),
        "layer": source.layer,
        "dataset": source.config.dataset,
        "revision": origin.get("revision"),
        "pieces": pieces,
        "has_more": sample.has_more,
        "dropped": dict(sorted(sample.dropped.items())),
        "faults": [fault._asdict() for fault in sorted(sample.faults)],
        "warnings": sample.warnings,
    }


def _report_exclusions(ids: Sequence[str], pool: Pool) -> None:
    dropped = sum(source["dropped"].get("exclude_pieces", 0) for source in pool.facts["sources"].values())
    if dropped < len(ids):
        log.warning(
            "exclude_pieces names %s, but only %d of them would be in this pool. It takes ids as "
            "`pool audit` gives them, or files that end in .jsonl or .json.",
            *(counted(len(ids), "piece"), dropped),
        )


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
        if faint := source.get("faint"):
            log.warning(
                "sources.%s: in %s the sound barely rises from the background, so the bounds are those of "
                "the recording: %s. If the background is the sound, set keep_background; otherwise give "
                "the rows times, or leave them out. `pool info --json` lists them as `faint`.",
                name,
                counted(len(faint), "piece"),
                listing(one["piece"] for one in faint),
            )
        for warning in source["warnings"]:
            log.warning("%s", warning)


def _stamps_record(sources: Sequence[Source], settings: object) -> str | None:
    """The name under which a build keeps the sources' stamps, for as long as they stand for its pool.

    A folder's stamp takes a look at every file, and may take a read of its table. But a pool of 2,000 pieces
    from a million rows depends only on the tables, the files' names, and the files that its build consulted.
    None where there is nothing to save, or a source can't tell whether it has changed.
    """
    if not any(isinstance(one, FolderSource) for one in sources):
        return None
    quick = [one.names_stamp() if isinstance(one, FolderSource) else one.stamp() for one in sources]
    return None if None in quick else f"stamps/{json_checksum([settings, quick])}.json"


def _recall_stamps(name: str) -> list[str | None] | None:
    record = cache.recall(name, "the sources are read again")
    if record and json_checksum(list(map(file_state, record["files"]))) == record["states"]:
        return list(record["stamps"])
    return None


def _remember_stamps(name: str, stamps: Sequence[str | None], consulted: Mapping[str, str]) -> None:
    states = json_checksum(list(consulted.values()))
    cache.write_record(name, {"stamps": stamps, "files": list(consulted), "states": states})

"""Which pieces must stay together: those of one speaker, of one group, or with the same audio.

Links are transitive, so they are found among all rows of the sources, whatever a recipe filters out or
leaves undrawn. Two recipes on the same sources then agree on them.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cache as remembered
from pathlib import Path

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.files import json_checksum
from soundscape_gen.parallel import progress_bar
from soundscape_gen.pool import cache
from soundscape_gen.pool.label_rules import cache_tags
from soundscape_gen.pool.selection import Identities, Identity, Links
from soundscape_gen.pool.store import audio_checksum
from soundscape_gen.sources.catalogue import Catalogue, OpenSource, row_audio
from soundscape_gen.sources.source import DropError

log = logging.getLogger(__name__)


def find_links(catalogue: Catalogue, excluded: Identities, progress: bool) -> Links:
    with progress_bar(None, "checksums", " pieces", progress) as bar:
        pieces = [
            piece
            for name in catalogue.recipe.sources
            for piece in _listed(
                catalogue.open(name, filtered=False), catalogue.recipe.format_version, bar.update
            )
        ]
    names: dict[str, str] = {}
    barred: set[str] = set()
    for members in linked_sets(pieces):
        names |= dict.fromkeys((piece.id for piece in members), _name(members))
        if any(map(excluded.shared_with, members)):
            barred.update(piece.id for piece in members)
    return Links(names, frozenset(barred))


def linked_sets(pieces: Sequence[Identity]) -> list[list[Identity]]:
    """The connected components."""
    # Slow to import, and only a partition or an exclusion needs it.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first: dict[Hashable, int] = {}
    ends = [(number, first.setdefault(shared, number)) for number, shared in _shared(pieces)]
    if not ends:
        return []
    graph = coo_array(([True] * len(ends), tuple(zip(*ends, strict=True))), shape=(len(pieces),) * 2)
    sets = defaultdict(list)
    for piece, component in zip(pieces, connected_components(graph, directed=False)[1].tolist(), strict=True):
        sets[component].append(piece)
    return list(sets.values())


def _shared(pieces: Sequence[Identity]) -> Iterator[tuple[int, Hashable]]:
    """Each piece's number, with each thing that it may have in common with others."""
    checksum, start_s, end_s = "", 0.0, 0.0
    for number, piece in sorted(enumerate(pieces), key=lambda one: (one[1].checksum, one[1].start_s)):
        # Parts of a file that overlap, one after another, are one stretch of audio.
        if piece.checksum != checksum or piece.start_s >= end_s:
            checksum, start_s, end_s = piece.checksum, piece.start_s, 0
        end_s = max(end_s, piece.end_s or math.inf)
        yield number, (checksum, start_s)
        yield from ((number, name) for name in piece.names)


def _name(members: Sequence[Identity]) -> str:
    """What a partition hashes. It stays the same when a speaker or a group gains pieces."""
    speakers = [piece.speaker for piece in members if piece.speaker]
    groups = [name for piece in members for name in piece.names]
    return min(speakers or groups or [piece.audio_name for piece in members])


def _listed(source: OpenSource, recipe_format: int, on_piece: Callable[[], object]) -> list[Identity]:
    """Cached, since it reads every file. A dataset may be terabytes, and isn't listed."""
    if source.config.dataset or source.layer == "room":
        return []
    if (stamp := source.storage.stamp()) is None:
        return list(_read(source, on_piece))
    rules = source.config.model_dump(exclude={"pieces"})
    name = (
        f"links/{json_checksum([source.name, source.layer, rules, stamp, cache_tags(recipe_format)[0]])}.json"
    )
    try:
        if record := cache.read_record(name):
            return [Identity(*piece) for piece in record["pieces"]]
    except cache.DamageError as error:
        log.warning("%s, so sources.%s is read again.", error, source.name)
    pieces = list(_read(source, on_piece))
    cache.write_record(name, {"pieces": pieces})
    return pieces


def _read(source: OpenSource, on_piece: Callable[[], object]) -> Iterator[Identity]:
    file_checksum = remembered(audio_checksum)
    for shard in source.storage.shards():
        # A streamed dataset, which may have no end.
        if source.config.python and not shard.shuffled:
            continue
        for row in shard.rows(0):
            # A row that gives no piece links nothing. The scan reports it.
            with suppress(DropError, BadAudioError, OSError):
                piece, audio = source.describe(shard, row), row_audio(row)
                checksum = file_checksum(audio) if isinstance(audio, Path) else audio_checksum(audio)
                yield Identity(
                    piece.id, piece.speaker, piece.labels.get("group"), checksum, *(row.span or ())
                )
                on_piece()

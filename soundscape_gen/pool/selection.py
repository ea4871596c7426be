"""Which pieces a recipe lets into its pool, and which must stay together.

Links are transitive, so they are found among all rows of the sources, whatever a recipe filters out or
leaves undrawn. Two recipes on the same sources then agree on them.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache as remembered
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import listing
from soundscape_gen.formats.licences import allows_commercial_use
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.formats.rng import fraction
from soundscape_gen.formats.versions import Format
from soundscape_gen.parallel import progress_bar
from soundscape_gen.pool import cache
from soundscape_gen.pool.store import audio_checksum
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.source import DropError, PieceInfo
from soundscape_gen.split.identities import Identities, Identity
from soundscape_gen.storage.files import json_checksum

# A layer, a label and its value.
Stratum = tuple[str, str, str]

# Their absence is worth a warning even where the recipe doesn't stratify.
WATCHED_LABELS = ("class", "language")
_LAST_PLACE = 1 - 1e-9
_LEAST_TO_WARN = 10


class Links(NamedTuple):
    """By piece id: the name that its set of linked pieces is hashed by, and the sets that `exclude` bars."""

    names: Mapping[str, str]
    barred: frozenset[str]
    # By a set's name: its place from 0 to 1, where `stratify` gives one in place of its hash.
    places: Mapping[str, float] = {}


class KeptApartError(DropError):
    """`partition` or `exclude` leaves a piece out."""

    def __init__(self, reason: str, strata: list[Stratum]) -> None:
        super().__init__(reason, fault=False)
        self.strata = strata


@dataclass(frozen=True)
class Selection:
    partition: tuple[float, float]
    excluded: Identities
    commercial: bool
    rules: Format
    stratify: Sequence[str] = ()
    links: Links = field(default_factory=lambda: Links({}, frozenset()))

    @property
    def needs_links(self) -> bool:
        return self.rules.links_pieces and (self.partition != (0, 1) or bool(self.excluded.pieces))

    def check(self, piece: PieceInfo) -> None:
        """Raises DropError. It is asked before the piece has its checksum, and again after."""
        if self.commercial and not allows_commercial_use(piece.labels.get("license")):
            raise DropError("commercial", fault=False)
        if piece.layer == "room":
            return
        identity = Identity(piece.id, piece.speaker, piece.labels.get("group"), piece.checksum)
        # The hash takes no seed, so that a partition holds between any two recipes.
        low, high = self.partition
        inside = [low <= self._place(name) < high for name in self._hashed_names(identity)]
        if not all(inside):
            raise KeptApartError("in two partitions" if any(inside) else "partition", self.strata(piece))
        is_listed = piece.id in self.links.names
        if piece.id in self.links.barred or (not is_listed and self.excluded.shared_with(identity)):
            raise KeptApartError("exclude", self.strata(piece))

    def strata(self, piece: PieceInfo) -> list[Stratum]:
        return strata_of(piece, [*WATCHED_LABELS, *self.stratify])

    def _place(self, name: str) -> float:
        return self.links.places.get(name, fraction("partition", name))

    def _hashed_names(self, piece: Identity) -> list[str]:
        if not self.rules.links_pieces:
            return [piece.speaker or piece.id]
        if piece.id in self.links.names:
            return [self.links.names[piece.id]]
        # Its source wasn't listed. What else it is linked to is unknown, so all its names must agree.
        return piece.names or ([piece.audio_name] if piece.checksum else [])

    @cached_property
    def checksum(self) -> str:
        excluded = self.excluded
        names = [sorted(excluded.pieces), sorted(excluded.audio), sorted(excluded.speakers)]
        what: list[object] = [self.partition, self.commercial, names]
        if self.needs_links:
            spans = [repr(sorted(excluded.audio[checksum])) for checksum in names[1]]
            what += [
                spans,
                sorted(excluded.groups),
                sorted(self.links.names.items()),
                sorted(self.links.barred),
            ]
        if self.stratify:
            what += [self.stratify, sorted(self.links.places.items())]
        return json_checksum(what)


def find_links(
    catalogue: Catalogue, excluded: Identities, progress: bool
) -> tuple[Links, dict[str, list[str]]]:
    """With a warning, by source, where most of its pieces are one set."""
    recipe = catalogue.recipe
    sources = {name: catalogue.open(name, filtered=False) for name in recipe.sources}
    listed = {name: _listed(source, recipe.stratify, progress) for name, source in sources.items()}
    names: dict[str, str] = {}
    barred: set[str] = set()
    for members in linked_sets([piece for pieces in listed.values() for piece, _ in pieces]):
        names |= dict.fromkeys((piece.id for piece in members), _name(members))
        if any(map(excluded.shared_with, members)):
            barred.update(piece.id for piece in members)
    warnings, sets = {}, defaultdict[str, set[Stratum]](set)
    for source, pieces in listed.items():
        if recipe.stratify:
            for piece, strata in pieces:
                # A layer is a stratum too, so that each side has its share of the speakers.
                sets[names[piece.id]].update([(sources[source].layer, "", ""), *strata])
            if sources[source].config.dataset:
                warnings[source] = [
                    f"sources.{source}: a dataset is too large to list, so `stratify` doesn't apply to it."
                ]
        largest = max(Counter(names[piece.id] for piece, _ in pieces).values(), default=0)
        if 2 * largest > len(pieces) >= _LEAST_TO_WARN:
            warnings[source] = [
                f"sources.{source}: {largest:,} of its {len(pieces):,} pieces are linked by speaker, group "
                "or audio, so `partition` and `exclude` keep or drop those as one. If that isn't meant, "
                "check the columns that give `speaker` and `group`."
            ]
    return Links(names, frozenset(barred), spread(sets)), warnings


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


def _listed(source: Source, labels: Sequence[str], progress: bool) -> list[tuple[Identity, list[Stratum]]]:
    """Cached, since it reads every file. A dataset may be terabytes, and isn't listed."""
    if source.config.dataset or source.layer == "room":
        return []
    if (stamp := source.stamp()) is None:
        return _read(source, labels, progress)
    rules = source.config.model_dump(exclude={"pieces"})
    what = [source.name, source.layer, rules, stamp, cache.cache_tags(source.rules)[0], labels]
    return cache.read_or_compute(
        f"links/{json_checksum(what)}.json",
        lambda: {"pieces": _read(source, labels, progress)},
        lambda record: [(Identity(*piece), list(map(tuple, strata))) for piece, strata in record["pieces"]],
        f"sources.{source.name} is read again",
    )


def _read(source: Source, labels: Sequence[str], progress: bool) -> list[tuple[Identity, list[Stratum]]]:
    # A dataset that streams from Python may have no end.
    shards = [shard for shard in source.shards() if shard.shuffled or not source.config.python]
    # Many rows may be parts of one file.
    file_checksum = remembered(audio_checksum)
    pieces = []
    with progress_bar(None, f"checksums of {source.name}", " pieces", progress) as bar:
        for shard, row in ((one, row) for one in shards for row in one.rows(0)):
            # A row that gives no piece links nothing. The scan reports it.
            with suppress(DropError, BadAudioError, OSError):
                piece, audio = source.describe(shard, row), row.read_audio()
                checksum = file_checksum(audio) if isinstance(audio, Path) else audio_checksum(audio)
                group = piece.labels.get("group")
                identity = Identity(piece.id, piece.speaker, group, checksum, *(row.span or ()))
                pieces.append((identity, strata_of(piece, labels)))
                bar.update()
    return pieces


def strata_of(piece: PieceInfo, labels: Iterable[str]) -> list[Stratum]:
    return [(piece.layer, label, value) for label in labels if (value := piece.labels.get(label))]


def spread(sets: Mapping[str, Iterable[Stratum]]) -> dict[str, float]:
    """A place from 0 to 1 for each set of linked pieces, such that each stratum's sets lie evenly from end to
    end. Wherever a partition cuts, both sides then get their share.

    A set may be in several strata. The rarest places it, and the others fill the places that are left.
    """
    members: dict[Stratum, list[str]] = defaultdict(list)
    for name in sorted(sets, key=lambda name: fraction("partition", name)):
        for stratum in set(sets[name]):
            members[stratum].append(name)
    places: dict[str, float] = {}
    for stratum in sorted(members, key=lambda stratum: (len(members[stratum]), stratum)):
        if len(names := members[stratum]) > 1:
            taken = [places[name] for name in names if name in places]
            unplaced = [name for name in names if name not in places]
            places.update(zip(unplaced, _free_places(len(names), taken), strict=True))
    return places


def _free_places(count: int, taken: Sequence[float]) -> list[float]:
    """Of `count` even places, those that remain once each one that is taken has used up one near it."""
    free, waiting = [], sorted(taken, reverse=True)
    for number in range(count):
        if waiting and (waiting[-1] * (count - 1) <= number + 0.5 or len(waiting) == count - number):
            waiting.pop()
        else:
            free.append(min(number / (count - 1), _LAST_PLACE))
    return free


def lack_warnings(inside: set[Stratum], outside: set[Stratum], recipe: Recipe, saw_all: bool) -> list[str]:
    """For one layer, from the strata of the pool's pieces and of the rows that were kept out of it.

    What the other side lacks is known only if all rows were seen.
    """
    warnings = []
    for label in dict.fromkeys([*WATCHED_LABELS, *recipe.stratify]):
        here, there = ({value for _, name, value in side if name == label} for side in (inside, outside))
        lacks = []
        if there - here:
            lacks.append(f"leaves no piece of the {label} {listing(sorted(there - here), most=20)}")
        if saw_all and there and here - there:
            lacks.append(
                f"leaves the other side none of the {label} {listing(sorted(here - there), most=20)}"
            )
        if lacks:
            advice = "Add pieces by other speakers or from other recordings"
            if recipe.partition != (0, 1) and label not in recipe.stratify:
                advice += f", or give both sides `stratify: {label}` (in format 3)"
            warnings.append(f"`partition` or `exclude` {'. It also '.join(lacks)}. {advice}.")
    return warnings

"""Sampling a source's share of the pool, shard by shard. Finished scans are cached, so a build resumes."""

import math
import tempfile
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import IO, NamedTuple

from soundscape_gen.audio.activity import Target
from soundscape_gen.audio.bands import floor_db
from soundscape_gen.audio.loudness import frame_samples
from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import SoundscapeError, counted, listing, suggestion
from soundscape_gen.formats.fields import paths
from soundscape_gen.formats.uaap import BED_LAYERS, UNLABELLED_LAYERS
from soundscape_gen.formats.word_times import in_parts
from soundscape_gen.parallel import Workers
from soundscape_gen.pool import cache
from soundscape_gen.pool.derive import Prepared, Request, add_pieces
from soundscape_gen.pool.measure import (
    FULL_SCALE,
    MAX_PIECE_S,
    SHORTEST_BACKGROUND_S,
    Measures,
    dies_away,
    sustain,
)
from soundscape_gen.pool.selection import KeptApartError, Selection, Stratum
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.labels import in_range
from soundscape_gen.sources.source import DropError, PieceInfo, RawAudio, Row, Shard
from soundscape_gen.storage.files import json_checksum

# In search of other speakers, a scan looks at this many candidates for each one that it takes.
_LOOK_AHEAD = 3
_LEAST_WINDOW = 200
_PIECES_PER_SHARD = 100
_LEAST_SHARDS = 4
# A field that none of this many rows has is taken to be misnamed.
_ROWS_TO_JUDGE = 500
# A filter that lets almost nothing through must not pull a terabyte from the Hub.
_MOST_ROWS_PER_PIECE = 100
# Under a background's loudest frame. Only what is this faint is cut from it, as padding.
_PADDING_DB = 70
# As release 0.1 named it.
_SCANS_FOLDER = "visits"


class SkippedPiece(NamedTuple):
    piece: str
    reason: str
    detail: str


@dataclass
class ShardScan:
    taken: list[tuple[PieceInfo, Measures]] = field(default_factory=list)
    dropped: dict[str, int] = field(default_factory=dict)
    faults: list[SkippedPiece] = field(default_factory=list)
    # The rows that were taken or dropped, which a later scan passes over.
    settled: list[str] = field(default_factory=list)
    # Where a later scan starts. None: the shard has no more.
    resume: int | None = None
    # Fields that were seen, and the recipe keys whose fields were among them.
    fields: list[str] = field(default_factory=list)
    present: list[str] = field(default_factory=list)
    # Those of the rows that `partition` or `exclude` left out.
    strata_apart: list[Stratum] = field(default_factory=list)
    # The pieces that a table lists more than once.
    repeated: list[str] = field(default_factory=list)

    @classmethod
    def from_json(cls, record: cache.Record) -> "ShardScan":
        taken = [(PieceInfo.from_json(piece), Measures(*measures)) for piece, measures in record["taken"]]
        # Release 0.2 stored only classes there.
        scan = cls(**{name: value for name, value in record.items() if name != "classes_apart"})
        return replace(scan, taken=taken, faults=[SkippedPiece(*one) for one in record["faults"]])

    def drop(self, piece: str, error: DropError) -> None:
        self.dropped[error.reason] = self.dropped.get(error.reason, 0) + 1
        if isinstance(error, KeptApartError):
            self.strata_apart += [one for one in error.strata if one not in self.strata_apart]
        if error.fault:
            self.faults.append(SkippedPiece(piece, error.reason, error.detail))


@dataclass(frozen=True)
class ShardScanner:
    source: Source
    selection: Selection
    store: Store
    workers: Workers
    on_pieces: Callable[[int], object]

    def scan(self, shard: Shard, start: int, quota: int, settled: set[str]) -> ShardScan:
        scan = ShardScan()
        with ExitStack() as stack:
            chosen = self._choose(scan, shard, start, quota, settled, stack)
            for piece, result in add_pieces(self.store, self.workers, chosen):
                try:
                    scan.taken.append(self._accept(piece, result))
                    self.on_pieces(1)
                except DropError as error:
                    scan.drop(piece.id, error)
        # Their order would otherwise depend on how far ahead of the workers the reader is.
        scan.faults.sort()
        return scan

    def _request(self, row: Row, piece: PieceInfo) -> Request | None:
        """An impulse response has no sound to find, and a fade would blunt it."""
        layer, config, rules = self.source.layer, self.source.config, self.source.rules
        threshold_db = config.threshold_db or self.store.threshold_db
        if layer == "room" and rules.keeps_channels_apart:
            return Request(row.span, row.channel or 0, None, threshold_db)
        if not rules.detects_activity or (layer == "room" and not row.span and row.channel is None):
            return None
        if layer == "background":
            return Request(row.span, row.channel, "any", config.threshold_db or _PADDING_DB)
        target: Target = "speech" if layer == "speech" else "sound"
        if row.span or config.keep_background or layer == "ambience":
            target = "any"
        return Request(row.span, row.channel, target, threshold_db, piece.words)

    def _accept(self, piece: PieceInfo, result: Prepared | BadAudioError) -> tuple[PieceInfo, Measures]:
        if isinstance(result, BadAudioError):
            raise DropError(result.kind, result.detail)
        checksum, measures, derivation, activity = result
        piece = replace(piece, checksum=checksum, derivation=derivation, activity=activity)
        if derivation and piece.words:
            piece = replace(piece, words=in_parts(piece.words, derivation.parts, self.store.sample_rate))
        if measures.is_cut and piece.layer == "speech":
            raise DropError("too long", f"speech is never cut, and the limit is {MAX_PIECE_S} s")
        may_be_cut = not activity or activity.steady or piece.layer in (*BED_LAYERS, "background")
        if measures.is_cut and not may_be_cut:
            raise DropError("too long", f"only a steady sound is cut, and the limit is {MAX_PIECE_S} s")
        if piece.layer == "room" and not dies_away(self.store.envelopes(piece.stored_as)[0]):
            raise DropError(
                "not an impulse response",
                "it doesn't die away from its start, so it would smear events past their times; "
                "a recording of a room's noise belongs in the layer ambience or background",
            )
        length_s = measures.frames * frame_samples(self.store.sample_rate) / self.store.sample_rate
        if piece.layer == "background" and length_s < SHORTEST_BACKGROUND_S:
            raise DropError("too short", "a background needs half a second of sound")
        if (condition := self.source.config.filter.get("length")) and not in_range(length_s, condition):
            raise DropError("filter.length", fault=False)
        condition = self.source.config.filter.get("sustain")
        if condition and not in_range(sustain(self.store.envelopes(piece.stored_as)[0]), condition):
            raise DropError("filter.sustain", fault=False)
        self.selection.check(piece)
        if self.source.rules.measures_floors and piece.layer not in UNLABELLED_LAYERS:
            samples = self.store.load(piece.stored_as).samples
            piece = replace(piece, floor_db=floor_db(samples, self.store.sample_rate, FULL_SCALE))
        return piece, measures

    def _choose(
        self, scan: ShardScan, shard: Shard, start: int, quota: int, settled: set[str], stack: ExitStack
    ) -> Iterator[tuple[PieceInfo, RawAudio, Request | None]]:
        """Shards are often sorted by speaker, so a speaker's later pieces wait for those of others."""
        per_speaker: Counter[str | None] = Counter()
        share = quota if shard.shuffled else max(1, quota // 10)
        waiting: list[tuple[int, int, str, PieceInfo, Request | None, RawAudio | Callable[[], bytes]]] = []
        spool, chosen = None, 0
        for row, piece, audio in self._candidates(scan, shard, start, settled, max(1000, 50 * quota)):
            rank = per_speaker[piece.speaker] if piece.speaker else 0
            per_speaker[piece.speaker] += 1
            if rank < share:
                chosen += 1
                scan.settled.append(row.name)
                yield piece, audio, self._request(row, piece)
            else:
                kept: RawAudio | Callable[[], bytes] = audio
                if isinstance(audio, bytes):
                    # It has no name, so a killed run leaves nothing behind.
                    spool = spool or stack.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
                    kept = partial(_read_at, spool, spool.tell(), len(audio))
                    spool.write(audio)
                waiting.append((rank, row.position, row.name, piece, self._request(row, piece), kept))
            if chosen == quota or chosen + len(waiting) >= max(_LEAST_WINDOW, _LOOK_AHEAD * quota):
                scan.resume = row.position
                break
        waiting.sort(key=lambda waiter: waiter[:2])
        for _, _, name, piece, request, kept in waiting[: quota - chosen]:
            scan.settled.append(name)
            yield piece, kept() if callable(kept) else kept, request
        if left := waiting[quota - chosen :]:
            scan.resume = min(position for _, position, *_ in left)

    def _candidates(
        self, scan: ShardScan, shard: Shard, start: int, settled: set[str], most_rows: int
    ) -> Iterator[tuple[Row, PieceInfo, RawAudio]]:
        unseen = self.source.labeller.expected()
        names = set(settled)
        for row in shard.rows(start):
            if row.name in names:
                continue
            names.add(row.name)
            if len(names) - len(settled) > most_rows:
                scan.resume = row.position
                return
            if len(names) - len(settled) <= 20:
                scan.fields = list(dict.fromkeys([*scan.fields, *paths(row.fields)]))[:60]
            for key in self.source.labeller.present(row.fields, unseen):
                scan.present.append(key)
                del unseen[key]
            try:
                piece = self.source.describe(shard, row)
                self.selection.check(piece)
                audio = row.read_audio()
            except DropError as error:
                scan.settled.append(row.name)
                scan.drop(self.source.identify(shard, row)[0], error)
                continue
            if row.lines:
                scan.repeated.append(piece.id)
            yield row, self.source.with_words(piece, row), audio


def _read_at(file: IO[bytes], start: int, size: int) -> bytes:
    file.seek(start)
    return file.read(size)


@dataclass
class SourceSample:
    taken: list[tuple[PieceInfo, Measures]] = field(default_factory=list)
    dropped: Counter[str] = field(default_factory=Counter)
    faults: list[SkippedPiece] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    # The source has more than was wanted.
    has_more: bool = False
    strata_apart: set[Stratum] = field(default_factory=set)
    # Those of the first rows of each shard.
    fields: list[str] = field(default_factory=list)


def shards_to_open(wanted: int, available: int) -> int:
    return min(available, max(_LEAST_SHARDS, wanted // _PIECES_PER_SHARD))


def sample_source(scanner: ShardScanner, shards: Sequence[Shard], wanted: int) -> SourceSample:
    """An equal share from each of the first few shards. More shards, then more rows, make up for drops."""
    source, result = scanner.source, SourceSample()
    share = math.ceil(wanted / shards_to_open(wanted, len(shards)))
    queue: deque[tuple[Shard, int, set[str]]] = deque((shard, 0, set()) for shard in shards)
    absent = source.labeller.expected()
    repeated: set[str] = set()
    while queue and (missing := wanted - len(result.taken)):
        quota = min(missing, max(share, math.ceil(missing / len(queue))))
        shard, start, settled = queue.popleft()
        scan = _cached_scan(scanner, shard, start, quota, settled)
        result.taken += scan.taken
        result.dropped.update(scan.dropped)
        result.faults += scan.faults
        repeated |= {piece.id for piece, _ in scan.taken}.intersection(scan.repeated)
        result.strata_apart.update((layer, label, value) for layer, label, value in scan.strata_apart)
        result.fields = list(dict.fromkeys(result.fields + scan.fields))
        absent = {key: names for key, names in absent.items() if key not in scan.present}
        if scan.resume is not None:
            queue.append((shard, scan.resume, settled.union(scan.settled)))
        rows = result.dropped.total()
        if result.fields and not result.taken and (rows >= _ROWS_TO_JUDGE or not queue):
            if result.dropped["no audio"] == rows:
                absent = {"fields.audio": source.config.fields.get("audio", ["audio"])}
            if absent:
                raise SoundscapeError(_misnamed(source.name, *next(iter(absent.items())), result.fields))
        if source.remote and rows > max(10_000, _MOST_ROWS_PER_PIECE * wanted):
            result.warnings.append(
                f"sources.{source.name}: gave up after {rows:,} rows were dropped. "
                "Loosen its filter, or name better shards in `files`."
            )
            return result
    result.has_more = bool(queue)
    if repeated:
        result.warnings.append(
            f"sources.{source.name}: the table has several rows for {counted(len(repeated), 'piece')}, "
            f"such as {min(repeated)}. Each has the labels of one of its rows; a `filter` can choose which."
        )
    if result.taken:
        result.warnings += [
            _misnamed(source.name, key, names, result.fields) for key, names in absent.items()
        ]
    return result


def _misnamed(source: str, key: str, names: list[str], found: list[str]) -> str:
    start = f"sources.{source}.{key}: no row has a field {' or '.join(map(repr, names[:2]))}."
    start += f" The fields found are: {listing(found, most=40)}."
    section, _, label = key.partition(".")
    if section == "filter":
        hint = suggestion(label, found)
        return f"{start} {hint if hint.startswith('Did') else 'Filter on one of them.'}"
    return (
        f"{start} Name the right one in the recipe:\n\n"
        f"  sources:\n    {source}:\n      fields: {{{label}: FIELD}}\n\n"
        f"or pass --set sources.{source}.{key}=FIELD"
    )


def _cached_scan(scanner: ShardScanner, shard: Shard, start: int, quota: int, settled: set[str]) -> ShardScan:
    if shard.version is None:
        return scanner.scan(shard, start, quota, settled)
    source, store = scanner.source, scanner.store
    rules = source.config.model_dump(exclude={"revision", "pieces", "files", "alignments"})
    what = [
        source.name,
        source.layer,
        rules,
        scanner.selection.checksum,
        store.sample_rate,
        store.threshold_db,
        *cache.cache_tags(source.rules)[0],
        *source.columns,
    ]
    where = [shard.name, shard.version, start, quota, sorted(settled)]

    def resumes(scan: ShardScan) -> bool:
        if is_whole := all(store.has(piece.stored_as, measures.frames) for piece, measures in scan.taken):
            scanner.on_pieces(len(scan.taken))
        return is_whole

    return cache.read_or_compute(
        f"{_SCANS_FOLDER}/{json_checksum([what, where])}.json",
        lambda: asdict(scanner.scan(shard, start, quota, settled)),
        ShardScan.from_json,
        f"{shard.name} is read again",
        serves=resumes,
    )

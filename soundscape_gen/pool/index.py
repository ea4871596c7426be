"""A pool on disk: its index, memory-mapped, and each piece's labels, read when asked for."""

import hashlib
import io
import json
import mmap
import pickle
import secrets
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from soundscape_gen.audio.loudness import Envelope, frame_samples, running_sum
from soundscape_gen.formats.plan import Stretch
from soundscape_gen.formats.uaap import BED_LAYERS, LAYERS, Layer
from soundscape_gen.pool import cache
from soundscape_gen.pool.measure import Measures
from soundscape_gen.pool.model_results import with_caption, with_words
from soundscape_gen.pool.store import Store
from soundscape_gen.sources.labels import AS_GIVEN
from soundscape_gen.sources.source import PieceInfo

# Puts pieces into a store again, from their sources.
Fetch = Callable[[list[PieceInfo], Store], None]

NONE = -1
_KNOWN_GENDERS = ("female", "male", "nonbinary")
_CACHED_ENVELOPE_BYTES = 2**25
# Languages, speakers and genders are numbered in sorted order. `line` and `length` locate the labels.
# `checksum` is the piece's key in the store.
_ROW = np.dtype(
    [
        ("layer", "u1"),
        ("gender", "i1"),
        ("language", "<i4"),
        ("speaker", "<i4"),
        ("frames", "<i4"),
        ("lufs", "<f4"),
        ("true_peak_db", "<f4"),
        ("checksum", "S64"),
        ("line", "<i8"),
        ("length", "<i4"),
    ]
)


@dataclass(frozen=True, slots=True)
class PoolPiece:
    info: PieceInfo
    lufs: float
    true_peak_db: float
    # The mean square of each 10 ms frame: plain, and K-weighted.
    plain: Envelope
    weighted: Envelope
    # The running sum of the K-weighted.
    sums: Envelope
    # Set where it is the pool's piece at another pitch or speed.
    stretch: Stretch | None = None


class Pool:
    """Rows are in the order of the pieces' ids. Raises DamageError if the folder's files fail their check.

    Pieces get the voice captions of the recipe with this name. With `fetch`, a damaged one is restored.
    """

    def __init__(self, folder: Path, recipe_name: str = "", fetch: Fetch | None = None) -> None:
        self.folder, self.recipe_name, self._fetch = folder, recipe_name, fetch
        self.facts = cache.record_at(folder / "pool.json")
        self.sample_rate: int = self.facts["sample_rate"]
        self.fingerprint: str = self.facts["fingerprint"]
        self.languages: list[str] = self.facts["languages"]
        self.store = Store.at(self.sample_rate, self.facts["threshold_db"], self._restore if fetch else None)
        try:
            if "checksums" in self.facts:
                self._compare_checksums()
            self.index = np.asarray(
                np.load(folder / "index.npy", mmap_mode="r" if self.facts["pieces"] else None)
            )
            if "checksums" not in self.facts:
                self._adopt()
        # NumPy reads the header of an index as Python source.
        except (FileNotFoundError, ValueError, EOFError, TypeError, SyntaxError, TokenError) as error:
            raise cache.DamageError(f"{folder} is damaged ({error})") from error
        self.frames_per_s = self.sample_rate / frame_samples(self.sample_rate)
        self._recent: OrderedDict[int, PoolPiece] = OrderedDict()
        self._recent_bytes = 0
        self._labels: dict[str, list[str | None]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self._pickled,)

    @cached_property
    def _pickled(self) -> bytes:
        # The token keeps a worker that outlives this run from serving the next with this one's captions.
        return pickle.dumps((secrets.token_hex(), self.folder, self.recipe_name, self._fetch))

    def rows(self, layer: Layer) -> np.ndarray:
        return np.flatnonzero(self.index["layer"] == LAYERS.index(layer))

    def piece(self, row: int) -> PoolPiece:
        if known := self._recent.get(row):
            return known
        *_, lufs, true_peak_db, _, line, length = self.index[row].item()
        with (self.folder / "pieces.jsonl").open("rb", buffering=0) as file:
            file.seek(line)
            info = self._with_cached(PieceInfo.from_json(json.loads(file.read(length))))
        plain, weighted = self.store.envelopes(info.stored_as)
        piece = self._recent[row] = PoolPiece(
            info, lufs, true_peak_db, plain, weighted, running_sum(weighted)
        )
        self._recent_bytes += _footprint(piece)
        while self._recent_bytes > _CACHED_ENVELOPE_BYTES:
            self._recent_bytes -= _footprint(self._recent.popitem(last=False)[1])
        return piece

    def _with_cached(self, info: PieceInfo) -> PieceInfo:
        """With what models have added to it for this recipe. Its `words` go into plans from here."""
        return with_words(with_caption(info, self.recipe_name), self.recipe_name)

    def infos(self) -> Iterator[PieceInfo]:
        """Every piece as its source labels it, without the captions that a model added."""
        with (self.folder / "pieces.jsonl").open("rb") as file:
            yield from (PieceInfo.from_json(json.loads(line)) for line in file)

    def labels(self, name: str) -> list[str | None]:
        """Each row's value of one label or column, or its `speaker`."""
        if name not in self._labels:
            # Most pools have no classes, and a search is far quicker than parsing each line.
            quoted = json.dumps(name).encode()
            with (self.folder / "pieces.jsonl").open("rb") as file:
                pieces: Iterator[Any] = (
                    json.loads(line) if quoted in line else {"labels": {}} for line in file
                )
                self._labels[name] = [
                    (one if name == "speaker" else one["labels"]).get(name) for one in pieces
                ]
        return self._labels[name]

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {info.id: row for row, info in enumerate(self.infos())}

    @cached_property
    def steady(self) -> frozenset[int]:
        """The rows of the sound events and bursts that may be cut, from format 2 on."""
        return frozenset(self.facts.get("steady", ()))

    def is_whole(self) -> bool:
        """Whether the cache still has every piece. What is in one is checked when it is used."""
        checksums = self.index["checksum"].astype("U64").tolist()
        return all(map(self.store.has, checksums, self.index["frames"].tolist()))

    def _restore(self, key: str) -> None:
        """With the other damaged pieces of its shard, so that the shard is read once."""
        assert self._fetch
        infos = list(self.infos())
        shards = {_shard_of(info) for info in infos if info.stored_as == key}
        alike = [info for info in infos if _shard_of(info) in shards]
        self._fetch([info for info in alike if not self.store.measures(info.stored_as)], self.store)

    def _compare_checksums(self) -> None:
        for name, stated in self.facts["checksums"].items():
            if _file_digest(self.folder / name) != stated:
                raise ValueError(f"{name} doesn't match its checksum")

    def _adopt(self) -> None:
        """Release 0.1 stored no checksums, but its index follows from the labels and the pieces' measures."""
        pieces = []
        for info, row in zip(self.infos(), self.index, strict=True):
            stated = Measures(int(row["frames"]), float(row["lufs"]), float(row["true_peak_db"]), 0, 0)
            pieces.append((info, self.store.stated_measures(info.stored_as) or stated))
        files, facts = _encoded(self.store, pieces)
        index = np.load(io.BytesIO(files["index.npy"]))
        if facts["fingerprint"] != self.fingerprint or index.tobytes() != self.index.tobytes():
            raise ValueError("its index doesn't fit its pieces")
        facts["checksums"] = {name: _file_digest(self.folder / name) for name in files}
        if self.folder.parent == cache.pools_folder() / "indexes":
            record = cache.encode_record({**self.facts, **facts})
            cache.upgrade(f"indexes/{self.folder.name}/pool.json", [record])


@lru_cache(maxsize=1)
def _opened(pickled: bytes) -> Pool:
    """A worker opens the pool once, however many tasks bring it."""
    return Pool(*pickle.loads(pickled)[1:])


def _shard_of(info: PieceInfo) -> tuple[str | None, str | None]:
    return info.origin.get("source"), info.origin.get("shard")


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) if path.stat().st_size else b""
    return cache.digest(memoryview(data)).hex()


def _footprint(piece: PoolPiece) -> int:
    return 4 * piece.plain.nbytes + 3000


def write_pool(
    name: str,
    store: Store,
    pieces: Sequence[tuple[PieceInfo, Measures]],
    facts: dict[str, Any],
    deciding: Sequence[str] = (),
) -> Path:
    """`pieces` are sorted by id. Runs that write one pool at once write the same bytes.

    `deciding` names the labels by which the recipe draws pieces, which the fingerprint then covers.
    """
    files, own = _encoded(store, pieces, deciding)
    for file_name, data in files.items():
        cache.write(f"{name}/{file_name}", [data])
    # Last, because a folder without it counts as not there.
    return cache.write_record(f"{name}/pool.json", {**own, **facts}).parent


def _encoded(
    store: Store, pieces: Sequence[tuple[PieceInfo, Measures]], deciding: Sequence[str] = ()
) -> tuple[dict[str, bytes], dict[str, Any]]:
    """The contents of a pool's files, and what pool.json says of them."""
    languages = sorted({piece.labels["language"] for piece, _ in pieces if "language" in piece.labels})
    speakers = sorted({piece.speaker for piece, _ in pieces if piece.speaker})
    language_codes, speaker_codes, gender_codes = map(_numbered, (languages, speakers, _KNOWN_GENDERS))
    index, lines, index_file = np.zeros(len(pieces), _ROW), io.BytesIO(), io.BytesIO()
    # Only what decides the choice of pieces and the audio: a better caption must not change the fingerprint.
    fingerprint = hashlib.sha256(f"{store.sample_rate} {store.threshold_db:g}".encode())
    for row, (piece, measures) in enumerate(pieces):
        language, gender = piece.labels.get("language"), gender_codes.get(piece.labels.get("gender"), NONE)
        line = json.dumps(piece.to_json()).encode() + b"\n"
        index[row] = (
            *(LAYERS.index(piece.layer), gender),
            *(language_codes.get(language, NONE), speaker_codes.get(piece.speaker, NONE)),
            *(measures.frames, measures.lufs, measures.true_peak_db),
            *(piece.stored_as, lines.tell(), len(line)),
        )
        lines.write(line)
        identity: list[object] = [piece.id, piece.layer, piece.checksum, piece.speaker, language, gender]
        if piece.derivation and piece.activity:
            identity += [piece.stored_as, piece.activity.segments, piece.activity.steady]
        identity += (word[1:] for word in piece.words)
        identity += (
            piece.labels.get(name) or piece.labels.get(AS_GIVEN.get(name, name)) for name in deciding
        )
        fingerprint.update(json.dumps(identity).encode())
    np.save(index_file, index)
    files = {"pieces.jsonl": lines.getvalue(), "index.npy": index_file.getvalue()}
    steady = [
        row
        for row, (piece, _) in enumerate(pieces)
        if piece.activity and piece.activity.steady and piece.layer not in BED_LAYERS
    ]
    return files, {
        **({"steady": steady} if steady else {}),
        "format_version": cache.FORMAT_VERSION,
        "sample_rate": store.sample_rate,
        "threshold_db": store.threshold_db,
        "fingerprint": fingerprint.hexdigest(),
        "pieces": len(pieces),
        "languages": languages,
        "checksums": {name: cache.digest(data).hex() for name, data in files.items()},
    }


def _numbered(names: Sequence[str]) -> dict[str | None, int]:
    return {name: number for number, name in enumerate(names)}

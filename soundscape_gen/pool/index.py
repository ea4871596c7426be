"""A pool on disk: its index, memory-mapped, and each piece's labels, read when asked for."""

import hashlib
import json
import os
import shutil
import tempfile
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from soundscape_gen.audio.envelope import Envelope, frame_samples, running_sum
from soundscape_gen.formats.uaap import LAYERS, Layer
from soundscape_gen.pool.captions import with_caption
from soundscape_gen.pool.measure import Measures
from soundscape_gen.pool.store import FORMAT_VERSION, Store
from soundscape_gen.sources.source import PieceInfo

NONE = -1
_KNOWN_GENDERS = ("female", "male", "nonbinary")
_CACHED_ENVELOPE_BYTES = 2**25
# Languages, speakers and genders are numbered in sorted order. `line` and `length` locate the labels.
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


class Pool:
    """Rows are in the order of the pieces' ids."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.facts: dict[str, Any] = json.loads((folder / "pool.json").read_bytes())
        self.index = np.asarray(
            np.load(folder / "index.npy", mmap_mode="r" if self.facts["pieces"] else None)
        )
        self.sample_rate: int = self.facts["sample_rate"]
        self.fingerprint: str = self.facts["fingerprint"]
        self.languages: list[str] = self.facts["languages"]
        self.store = Store.at(self.sample_rate, self.facts["threshold_db"])
        self.frames_per_s = self.sample_rate / frame_samples(self.sample_rate)
        self._recent: OrderedDict[int, PoolPiece] = OrderedDict()
        self._recent_bytes = 0

    def __reduce__(self) -> tuple[Any, ...]:
        return _opened, (self.folder,)

    def rows(self, layer: Layer) -> np.ndarray:
        return np.flatnonzero(self.index["layer"] == LAYERS.index(layer))

    def piece(self, row: int) -> PoolPiece:
        if known := self._recent.get(row):
            return known
        *_, frames, lufs, true_peak_db, _, line, length = self.index[row].item()
        with (self.folder / "pieces.jsonl").open("rb", buffering=0) as file:
            file.seek(line)
            info = with_caption(PieceInfo(**json.loads(file.read(length))))
        plain, weighted = self.store.envelopes(info.checksum, frames)
        piece = self._recent[row] = PoolPiece(
            info, lufs, true_peak_db, plain, weighted, running_sum(weighted)
        )
        self._recent_bytes += _footprint(piece)
        while self._recent_bytes > _CACHED_ENVELOPE_BYTES:
            self._recent_bytes -= _footprint(self._recent.popitem(last=False)[1])
        return piece

    def infos(self) -> Iterator[PieceInfo]:
        """Every piece as its source labels it, without the captions that a model added."""
        with (self.folder / "pieces.jsonl").open("rb") as file:
            yield from (PieceInfo(**json.loads(line)) for line in file)

    @cached_property
    def row_of(self) -> dict[str, int]:
        return {info.id: row for row, info in enumerate(self.infos())}

    def is_whole(self) -> bool:
        """Whether the cache still has every piece."""
        checksums = self.index["checksum"].astype("U64").tolist()
        return all(map(self.store.has, checksums, self.index["frames"].tolist()))


@lru_cache(maxsize=1)
def _opened(folder: Path) -> Pool:
    """A worker opens the pool once, however many tasks bring it."""
    return Pool(folder)


def _footprint(piece: PoolPiece) -> int:
    return 4 * piece.plain.nbytes + 3000


def write_pool(
    folder: Path, store: Store, pieces: Sequence[tuple[PieceInfo, Measures]], facts: dict[str, Any]
) -> None:
    """`pieces` are sorted by id. If another run has written the same folder meanwhile, its copy stays."""
    languages = sorted({piece.labels["language"] for piece, _ in pieces if "language" in piece.labels})
    speakers = sorted({piece.speaker for piece, _ in pieces if piece.speaker})
    language_codes, speaker_codes, gender_codes = map(_numbered, (languages, speakers, _KNOWN_GENDERS))
    index = np.zeros(len(pieces), _ROW)
    # Only what decides the draw and the audio: a better caption must not change the fingerprint.
    fingerprint = hashlib.sha256(f"{store.sample_rate} {store.threshold_db:g}".encode())
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        draft = Path(scratch) / "pool"
        draft.mkdir()
        with (draft / "pieces.jsonl").open("wb") as file:
            for row, (piece, measures) in enumerate(pieces):
                language, gender = piece.labels.get("language"), piece.labels.get("gender")
                line = json.dumps(asdict(piece)).encode() + b"\n"
                codes = gender_codes.get(gender, NONE), language_codes.get(language, NONE)
                index[row] = (
                    *(LAYERS.index(piece.layer), *codes, speaker_codes.get(piece.speaker, NONE)),
                    *(
                        measures.frames,
                        measures.lufs,
                        measures.true_peak_db,
                        piece.checksum,
                        file.tell(),
                        len(line),
                    ),
                )
                file.write(line)
                casting = [piece.id, piece.layer, piece.checksum, piece.speaker, language, codes[0]]
                fingerprint.update(json.dumps(casting).encode())
        np.save(draft / "index.npy", index)
        own = {
            "format_version": FORMAT_VERSION,
            "sample_rate": store.sample_rate,
            "threshold_db": store.threshold_db,
            "fingerprint": fingerprint.hexdigest(),
            "pieces": len(pieces),
            "languages": languages,
        }
        (draft / "pool.json").write_text(json.dumps({**own, **facts}))
        try:
            os.rename(draft, folder)  # noqa: PTH104
        except OSError:
            if not (folder / "pool.json").is_file():
                raise


def discard_pool(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)


def _numbered(names: Sequence[str]) -> dict[str | None, int]:
    return {name: number for number, name in enumerate(names)}

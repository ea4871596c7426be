"""Embeddings on disk, in one SQLite file per model revision, which several processes can share."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from soundscape_gen.errors import counted

log = logging.getLogger(__name__)

Vector = NDArray[np.float32]

_KEYS_PER_QUERY = 500
_CHECKSUM_BYTES = 8
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class EmbeddingCache:
    """It holds no open connection, so it may be forked, pickled and used from threads.

    A cache that can't be used costs time, never the run: it says so once. SQLite doesn't check what a row
    holds, so each vector ends in a checksum.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._readable = self._writable = True

    def get(self, texts: Iterable[str]) -> dict[str, Vector]:
        by_hash = {_hash(text): text for text in texts}
        try:
            rows = self._rows(list(by_hash)) if self._readable and self.path.exists() else []
        except (OSError, sqlite3.Error) as error:
            self._readable = self._writable = self._recover(error)
            return {}
        found = {
            by_hash[key]: np.frombuffer(stored[:-_CHECKSUM_BYTES], np.float32)
            for key, stored in rows
            if key in by_hash
            and isinstance(stored, bytes)
            and stored == _sealed(key, stored[:-_CHECKSUM_BYTES])
        }
        if damaged := len(rows) - len(found):
            log.warning("%s: computing %s again.", self.path, counted(damaged, "damaged embedding"))
        return found

    def put(self, vectors: Mapping[str, Vector]) -> None:
        if not (self._writable and vectors):
            return
        by_hash = {_hash(text): vector for text, vector in vectors.items()}
        rows = [(key, _sealed(key, vector.tobytes())) for key, vector in by_hash.items()]
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with closing(self._connect()) as database, database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)
        except (OSError, sqlite3.Error) as error:
            self._writable = self._recover(error)

    def _rows(self, hashes: list[bytes]) -> list[tuple[bytes, object]]:
        rows: list[tuple[bytes, object]] = []
        with closing(self._connect()) as database:
            for start in range(0, len(hashes), _KEYS_PER_QUERY):
                some = hashes[start : start + _KEYS_PER_QUERY]
                query = f"SELECT hash, vector FROM vectors WHERE hash IN ({','.join('?' * len(some))})"
                rows += database.execute(query, some)
        return rows

    def _connect(self) -> sqlite3.Connection:
        database = sqlite3.connect(self.path, timeout=60)
        database.execute("CREATE TABLE IF NOT EXISTS vectors (hash BLOB PRIMARY KEY, vector BLOB NOT NULL)")
        return database

    def _recover(self, error: Exception) -> bool:
        """Report a failure, and remove the file if it is damaged. Whether a new one can take its place."""
        # The low byte is the primary result code.
        if getattr(error, "sqlite_errorcode", 0) & 0xFF in _CORRUPT:
            with suppress(OSError):
                self.path.unlink(missing_ok=True)
                log.warning("%s is damaged: going on without this cache, and starting a new one.", self.path)
                return True
        log.warning(
            "%s: new embeddings aren't kept (%s). Set SOUNDSCAPE_GEN_CACHE to a folder that can be written.",
            self.path,
            error,
        )
        return False


def _sealed(key: bytes, vector: bytes) -> bytes:
    return vector + xxhash.xxh3_64_digest(key + vector)


def _hash(text: str) -> bytes:
    return hashlib.blake2b(text.encode(), digest_size=16).digest()

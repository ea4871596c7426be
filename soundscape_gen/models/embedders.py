"""What tells how alike two captions are, chosen by name, and the cache of its embeddings."""

import hashlib
import logging
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import xxhash
from numpy.typing import NDArray
from tqdm import tqdm

from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.models.lexical import LexicalEmbedder
from soundscape_gen.models.onnx_encoder import OnnxEncoder, Vector, encoder_files
from soundscape_gen.storage.files import (
    cache_folder,
    file_checksum,
    json_checksum,
    local_path,
    write_atomically,
)
from soundscape_gen.storage.hub import HubRepo, is_repo_name

log = logging.getLogger(__name__)


DEFAULT_EMBEDDER = "onnx-community/embeddinggemma-300m-ONNX"

_CHOICES = (
    "Choose with --embedder: `lexical` (offline, no model), or a Hub repo or folder with an ONNX sentence "
    "encoder, such as Xenova/all-MiniLM-L6-v2."
)
# Raise it with any change to how a text becomes a vector, or to how a vector is stored.
_CACHE_FORMAT = 2
_PAIRS_AT_ONCE = 2048
# Reward and skill ask for the same texts in turn, so this many vectors stay in memory.
_RECENT_VECTORS = 16_384
_KEYS_PER_QUERY = 500
_CHECKSUM_BYTES = 8
_CORRUPT = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


class Embedder(Protocol):
    """Scores can be compared only where name, revision and prompt all agree."""

    name: str
    revision: str
    prompt: str

    def cosines(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        """The cosine of each (key text, predicted text)."""

    def cosine_table(self, keys: Sequence[str], predicted: Sequence[str]) -> NDArray[np.floating]:
        """The cosine of every key text (a row each) with every predicted text."""


def describe(embedder: Embedder) -> dict[str, str]:
    """The fields by which a result names its embedder."""
    return {
        "embedder": embedder.name,
        "embedder_revision": embedder.revision,
        "embedder_prompt": embedder.prompt,
    }


def load_embedder(
    name: str | Path | None = None, prompt: str = "", *, cache_predictions: bool = True
) -> Embedder:
    """`lexical`, a folder or `owner/name[@revision]`; EmbeddingGemma for None. It never falls back.

    `prompt` is put before every text. Without `cache_predictions`, only the keys' texts are kept on disk.
    """
    name = DEFAULT_EMBEDDER if name is None else str(name)
    if name == LexicalEmbedder.name:
        if prompt:
            raise SoundscapeError("The lexical embedder takes no prompt: leave out --embedder-prompt.")
        return LexicalEmbedder()
    if not find_spec("onnxruntime"):
        raise SoundscapeError(
            f"The embedder {name!r} needs onnxruntime, which we don't install on Python 3.15 and later. "
            "Run `pip install onnxruntime` if it has a release for your Python by now. "
            "Otherwise use Python 3.14, or --embedder lexical."
        )
    folder = local_path(name)
    if name and folder.is_dir():
        with _explained(name):
            paths = [*folder.glob("*"), *folder.glob("*/*")]
            available = {path.relative_to(folder).as_posix(): path.absolute() for path in paths}
            files = {file: available[file] for file in encoder_files(available)}
        return OnnxEmbedder(name, _checksum(files), prompt, files, cache_predictions)
    with _explained(name):
        if not is_repo_name(name):
            raise SoundscapeError("there is no such folder, and it is not a Hub name (owner/name).")
        repo = HubRepo.open(name, "model", way_out="")
        files = {file: repo.fetch(file) for file in encoder_files(repo.files)}
    return OnnxEmbedder(repo.repo_id, repo.commit, prompt, files, cache_predictions)


class OnnxEmbedder:
    """It loads the model only when it meets a text that the cache doesn't hold."""

    def __init__(
        self, name: str, revision: str, prompt: str, files: Mapping[str, Path], cache_predictions: bool
    ) -> None:
        self.name, self.revision, self.prompt = name, revision, prompt
        self._files = files
        self._cache_predictions = cache_predictions
        identity = json_checksum([_CACHE_FORMAT, revision, sorted(files)])[:32]
        self._cache = EmbeddingCache(cache_folder() / "embeddings" / f"{identity}.sqlite")
        self._encoder: OnnxEncoder | None = None
        self._recent: dict[str, Vector] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_encoder": None, "_recent": {}}

    def cosines(self, pairs: Sequence[tuple[str, str]]) -> list[float]:
        vectors = self._vectors({key for key, _ in pairs}, {predicted for _, predicted in pairs})
        cosines: list[float] = []
        for start in range(0, len(pairs), _PAIRS_AT_ONCE):
            sides = zip(*pairs[start : start + _PAIRS_AT_ONCE], strict=True)
            keys, predictions = (np.array([vectors[text] for text in side]) for side in sides)
            cosines += np.einsum("ij,ij->i", keys, predictions, dtype=np.float64).tolist()
        return cosines

    def cosine_table(self, keys: Sequence[str], predicted: Sequence[str]) -> NDArray[np.floating]:
        vectors = self._vectors(set(keys), set(predicted))
        rows, columns = (np.array([vectors[text] for text in side]) for side in (keys, predicted))
        table: NDArray[np.floating] = rows @ columns.T
        return table

    def _vectors(self, keys: set[str], predicted: set[str]) -> dict[str, Vector]:
        recent, texts = self._recent, keys | predicted
        vectors = {text: recent[text] for text in texts if text in recent}
        prompted = {self.prompt + text: text for text in texts - vectors.keys()}
        found = self._cache.get(prompted) if prompted else {}
        if new := sorted(prompted.keys() - found.keys()):
            progress = tqdm(desc="embedding", total=len(new), unit="text", leave=False, disable=None, delay=1)
            with _explained(self.name), progress:
                self._encoder = self._encoder or OnnxEncoder(self._files)
                for batch in self._encoder.encode(new):
                    found |= batch
                    progress.update(len(batch))
            keep = texts if self._cache_predictions else keys
            self._cache.put({text: found[text] for text in new if prompted[text] in keep})
        vectors |= {prompted[text]: vector for text, vector in found.items()}
        if len(recent) > _RECENT_VECTORS:
            self._recent = {}
        self._recent |= vectors
        return vectors


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except SoundscapeError as error:
        raise SoundscapeError(f"The embedder {name!r} can't be used: {error} {_CHOICES}") from error


def _checksum(files: Mapping[str, Path]) -> str:
    """A folder's stand-in for a commit. It is remembered, since reading a gigabyte takes seconds."""
    stats = [(path, path.stat()) for path in files.values()]
    state = json_checksum([(str(path), s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in stats])
    note = cache_folder() / "embeddings" / f"{state[:32]}.revision"
    with suppress(OSError):
        checksum, _, proof = note.read_text("latin-1").partition(" ")
        if proof == json_checksum(checksum):
            return checksum
        log.warning("%s is damaged, so the model's files are read again.", note)
    checksum = json_checksum({name: file_checksum(path) for name, path in files.items()})
    with suppress(OSError):  # EmbeddingCache reports a cache folder that can't be written.
        write_atomically(note, f"{checksum} {json_checksum(checksum)}")
    return checksum


class EmbeddingCache:
    """One SQLite file per model revision, which several processes can share.

    It holds no open connection, so it may be forked, pickled and used from threads.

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

"""Decoded pieces in the cache: a file each, named by `formats.plan.piece_key`.

A piece is checked when it is first used, so the cost follows the clips made and not the size of the pool.
"""

import hashlib
import logging
import mmap
import os
import struct
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from soundscape_gen.audio.loudness import Envelope, frame_samples
from soundscape_gen.audio.sound import BadAudioError, Samples
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.pool import cache
from soundscape_gen.pool.measure import FULL_SCALE, Measures, is_consistent
from soundscape_gen.sources.source import MAX_AUDIO_BYTES, Channels, RawAudio
from soundscape_gen.storage.files import file_checksum

log = logging.getLogger(__name__)

# The file's version, then Measures. The two envelopes and the samples follow, and then a digest of all that.
_HEADER = struct.Struct("<IIfffI")
_VERSION = 2
# Version 1 has no digest.
_DIGEST_BYTES = {1: 0, 2: 8}
_MOST_REMEMBERED = 20_000
# A smaller file is quicker to read than to map.
_LEAST_MAPPED_BYTES = 1 << 18

# Digests of version 1 files that passed their slow check, and that a read-only cache keeps as they are.
_consistent: set[bytes] = set()


@dataclass(frozen=True)
class StoredPiece:
    measures: Measures
    # Two rows: the plain energy of each frame, and the K-weighted.
    envelopes: Envelope
    # Read-only, with the highest sample at full scale.
    samples: NDArray[np.int16]

    def floats(self) -> Samples:
        return self.samples.astype(np.float32) / np.float32(FULL_SCALE)


@dataclass(frozen=True)
class Store:
    # Below the pools folder. With a piece's key, it names all that decides the samples.
    name: str
    sample_rate: int
    threshold_db: float
    # Given a key, it puts that piece back from its source.
    restore: Callable[[str], None] | None = field(default=None, compare=False)
    # The files that passed their check, each by its inode, size and time of change.
    _checked: set[tuple[int, int, int]] = field(default_factory=set, init=False, compare=False, repr=False)

    @classmethod
    def at(
        cls, sample_rate: int, threshold_db: float, restore: Callable[[str], None] | None = None
    ) -> "Store":
        return cls(f"pieces-{sample_rate}-{threshold_db:g}", sample_rate, threshold_db, restore)

    def __reduce__(self) -> tuple[object, ...]:
        """A worker checks for itself."""
        return Store, (self.name, self.sample_rate, self.threshold_db, self.restore)

    def put(self, key: str, piece: StoredPiece, audio: RawAudio) -> None:
        # Another worker may have written it meanwhile.
        was_damaged = self.is_damaged(key)
        cache.write(self._file_name(key), _encoded(piece))
        if was_damaged:
            source = audio if isinstance(audio, Path) else f"piece {key[:12]}"
            log.warning("The cached copy of %s was damaged, and has been decoded again.", source)

    def measures(self, key: str) -> Measures | None:
        """None unless the piece is here and passes its check."""
        piece = self._find(key)
        return piece.measures if piece else None

    def stated_measures(self, key: str) -> Measures | None:
        """What the piece's header says, if it is plausible. The rest isn't read."""
        for path in self._paths(key):
            with suppress(FileNotFoundError, struct.error), open(path, "rb", buffering=0) as file:  # noqa: PTH123
                version, *values = _HEADER.unpack(file.read(_HEADER.size))
                if version in _DIGEST_BYTES:
                    return Measures(*values)
        return None

    def is_damaged(self, key: str) -> bool:
        return any(map(os.path.exists, self._paths(key))) and not self._find(key)

    def has(self, key: str, frames: int) -> bool:
        """Whether a file of the right size is here. Quick, since it reads nothing."""
        for path in self._paths(key):
            with suppress(FileNotFoundError):
                if os.stat(path).st_size - self._size(frames) in _DIGEST_BYTES.values():  # noqa: PTH116
                    return True
        return False

    def envelopes(self, key: str) -> Envelope:
        """A copy, which keeps no file open."""
        return self.load(key).envelopes.copy()

    def resampled(self, key: str, sample_rate: int) -> Samples:
        """For a model to hear."""
        import soxr

        samples = self.load(key).floats()
        return (
            samples
            if sample_rate == self.sample_rate
            else soxr.resample(samples, self.sample_rate, sample_rate)
        )

    def load(self, key: str) -> StoredPiece:
        """The map goes with the result, so that a worker's memory doesn't grow with the pool."""
        piece = self._find(key)
        if piece is None and self.restore:
            self.restore(key)
            piece = self._find(key)
        if piece is None:
            raise SoundscapeError(
                f"{self._paths(key)[-1]}: this piece was damaged or left the cache while in use. "
                "Run the command again."
            )
        return piece

    def _find(self, key: str) -> StoredPiece | None:
        # Another process may have restored the piece to a folder that didn't exist before.
        for refreshed in (False, True):
            if refreshed:
                vars(self).pop("_folders", None)
            for path in self._paths(key):
                if piece := self._read(path, key):
                    return piece
        return None

    def _read(self, path: str, key: str) -> StoredPiece | None:
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                status = os.fstat(file.fileno())
                if status.st_size < _HEADER.size:
                    return None
                data: bytes | mmap.mmap
                if status.st_size < _LEAST_MAPPED_BYTES:
                    data = file.read(status.st_size)
                else:
                    data = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        except FileNotFoundError:
            return None
        version, *values = _HEADER.unpack_from(data)
        measures = Measures(*values)
        frames, end = measures.frames, self._size(measures.frames)
        if not frames or len(data) - end != _DIGEST_BYTES.get(version):
            return None
        piece = StoredPiece(
            measures,
            np.frombuffer(data, "<f4", 2 * frames, _HEADER.size).reshape(2, frames),
            np.frombuffer(data, "<i2", frames * frame_samples(self.sample_rate), _HEADER.size + 8 * frames),
        )
        if (state := (status.st_ino, status.st_size, status.st_ctime_ns)) not in self._checked:
            found = cache.digest(memoryview(data)[:end])
            if not (found == data[end:] if version == _VERSION else self._adopt(key, piece, found)):
                return None
            if len(self._checked) >= _MOST_REMEMBERED:
                self._checked.clear()
            self._checked.add(state)
        return piece

    def _adopt(self, key: str, piece: StoredPiece, digest: bytes) -> bool:
        """Check a file that has no digest by measuring its samples again, and give it one."""
        if digest not in _consistent:
            if not is_consistent(piece.measures, piece.envelopes, piece.samples, self.sample_rate):
                return False
            _consistent.add(digest)
        cache.upgrade(self._file_name(key), _encoded(piece))
        return True

    def _file_name(self, key: str) -> str:
        return f"{self.name}/{key[:2]}/{key}"

    @cached_property
    def _folders(self) -> list[str]:
        return [str(folder / self.name) for folder in cache.folders()]

    def _paths(self, key: str) -> list[str]:
        # Text, not Paths: this runs for each piece whenever a pool is opened.
        return [f"{folder}/{key[:2]}/{key}" for folder in self._folders]

    def _size(self, frames: int) -> int:
        return _HEADER.size + frames * (8 + 2 * frame_samples(self.sample_rate))


def _encoded(piece: StoredPiece) -> list[bytes]:
    data = b"".join([_HEADER.pack(_VERSION, *piece.measures), piece.envelopes.data, piece.samples.data])
    return [data, cache.digest(data)]


def audio_checksum(audio: RawAudio) -> str:
    if isinstance(audio, Channels):
        digest = hashlib.sha256(f"{audio.sample_rate} {audio.samples.shape}".encode())
        digest.update(audio.samples.tobytes())
        return digest.hexdigest()
    if isinstance(audio, bytes):
        return hashlib.sha256(audio).hexdigest()
    if audio.stat().st_size > MAX_AUDIO_BYTES:
        raise BadAudioError("too large", "over the limit of 2 GB for a file")
    return file_checksum(audio)

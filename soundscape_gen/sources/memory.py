"""Pieces that a Python caller passes: arrays, pydub segments, or a `datasets` dataset."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from soundscape_gen.audio.sound import channels_of
from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.formats.key import LABELS
from soundscape_gen.formats.rng import Rng, fraction
from soundscape_gen.formats.uaap import LAYERS
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.parts import with_parts
from soundscape_gen.sources.source import Channels, DropError, RawAudio, Row, Shard


class Piece:
    """A recording and its labels, for `generate(pieces=...)`.

    `audio` is a pydub `AudioSegment`, or an array of samples (with or without channels) at `sample_rate`.
    The piece's id is `<layer>/<name>`; without a name, a checksum of the audio serves. `labels` are those
    of a metadata table: `transcription`, `language`, `speaker`, `description`, `license` and so on.
    `columns` holds any others of your own, and `class`, which Python doesn't allow as a keyword.
    """

    def __init__(
        self,
        layer: str,
        audio: Any,
        *,
        sample_rate: int | None = None,
        name: str | None = None,
        columns: Mapping[str, Any] | None = None,
        **labels: Any,
    ) -> None:
        if layer not in LAYERS:
            raise SoundscapeError(f"Piece: {layer!r} is not a layer. {suggestion(str(layer), LAYERS)}")
        for label in labels.keys() - {*LABELS, "speaker"}:
            raise SoundscapeError(
                f"Piece: {label!r} is not a label. {suggestion(label, [*LABELS, 'speaker'])}"
            )
        try:
            self._audio = Channels(*channels_of(audio, sample_rate))
        except (SoundscapeError, ValueError) as error:
            raise SoundscapeError(f"Piece {name or layer}: {error}") from error
        self.layer, self.labels = layer, {**(columns or {}), **labels}
        self.name = name or hashlib.sha256(self._audio.samples.tobytes()).hexdigest()[:16]


# For each source's name, its pieces or a `datasets` dataset; or just pieces, which go to their layers.
Pieces = Iterable[Piece] | Mapping[str, Any]


def by_source(pieces: Pieces) -> dict[str, Any]:
    if isinstance(pieces, Mapping):
        return {
            name: given if hasattr(given, "with_format") else _listed(given) for name, given in pieces.items()
        }
    grouped: dict[str, list[Piece]] = {}
    for piece in _listed(pieces):
        grouped.setdefault(piece.layer, []).append(piece)
    return grouped


def _listed(given: Iterable[Any]) -> list[Piece]:
    pieces = []
    for piece in given:
        if not isinstance(piece, Piece):
            raise SoundscapeError(
                f"pieces: expected Piece objects, not {type(piece).__name__}. "
                "Pass a dataset under its layer, as in pieces={'speech': dataset}."
            )
        pieces.append(piece)
    return pieces


@dataclass
class MemorySource(Source):
    given: Any

    def shards(self) -> Sequence[Shard]:
        if isinstance(self.given, list):
            listed = self._piece_rows()
            return [Shard("", lambda start: iter(listed[start:]), shuffled=True)]
        if isinstance(self.given, Mapping):
            raise SoundscapeError(
                f"pieces[{self.name!r}] has several splits. Pass one, as in dataset['train']."
            )
        rows = with_parts(self._dataset_rows, self.config, self.rules)
        return [Shard("", rows, shuffled=hasattr(self.given, "num_rows"))]

    def warnings(self, fields: Sequence[str]) -> list[str]:
        return [] if isinstance(self.given, list) else super().warnings(fields)

    def _piece_rows(self) -> list[Row]:
        pieces: dict[str, Piece] = {}
        for piece in self.given:
            if pieces.setdefault(piece.name, piece) is not piece:
                raise SoundscapeError(
                    f"Two pieces are both {self.name}/{piece.name}. Give each its own name."
                )
        order = sorted(pieces.values(), key=lambda piece: fraction(self.seed, "pool", piece.name))
        return [Row(piece.name, number, piece.labels, piece._audio) for number, piece in enumerate(order)]

    def _dataset_rows(self, start: int) -> Iterator[Row]:
        # pyarrow is slow to import, and most recipes read folders.
        from soundscape_gen.sources.columnar import BATCH_ROWS, record_row

        # As Arrow, the audio stays encoded, and `datasets` needs no decoder of its own.
        table = self.given.with_format("arrow")
        if hasattr(table, "num_rows"):
            order = Rng(self.seed, "pool").shuffled(range(len(table)))
            for position, number in enumerate(order[start:], start):
                row = record_row(table[number].to_pylist()[0], number, self.config, _local_file)
                yield replace(row, position=position)
        else:
            records = (record for batch in table.iter(BATCH_ROWS) for record in batch.to_pylist())
            for number, record in enumerate(records):
                if number >= start:
                    yield record_row(record, number, self.config, _local_file)


def _local_file(path: str) -> RawAudio:
    if not os.path.isfile(path):  # noqa: PTH113 - Path.is_file raises on a long name.
        raise DropError("missing", "its audio is a path, and no such file is on this machine")
    return Path(path)

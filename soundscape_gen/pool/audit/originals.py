"""Pieces as their files have them: at the file's rate, with all its channels."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from soundscape_gen.audio.decode import Blocks, read_channels
from soundscape_gen.audio.sound import Samples
from soundscape_gen.pool.measure import MAX_PIECE_S
from soundscape_gen.sources.source import Channels, PieceInfo, RawAudio


def originals(
    audio: RawAudio, pieces: Sequence[PieceInfo], pool_rate: int
) -> Iterator[tuple[PieceInfo, Samples]]:
    """Each of a file's pieces as (samples, channels). The file is read once, and never held whole."""
    waiting = sorted(
        ((*_seconds(piece, pool_rate), number) for number, piece in enumerate(pieces)), reverse=True
    )
    started: dict[int, tuple[float, float, list[Samples]]] = {}
    now_s = 0.0
    for block, rate in _blocks(audio):
        next_s = now_s + len(block) / rate
        while waiting and waiting[-1][0] < next_s:
            start_s, end_s, number = waiting.pop()
            started[number] = start_s, end_s, []
        for number, (start_s, end_s, parts) in list(started.items()):
            parts.append(
                block[max(0, round((start_s - now_s) * rate)) : round((end_s - now_s) * rate)].copy()
            )
            if end_s <= next_s:
                yield pieces[number], _joined(started.pop(number)[2])
        if not waiting and not started:
            return
        now_s = next_s
    yield from ((pieces[number], _joined(parts)) for number, (*_, parts) in started.items())


def _seconds(piece: PieceInfo, pool_rate: int) -> tuple[float, float]:
    if piece.derivation is None:
        return 0, MAX_PIECE_S
    return piece.derivation.parts[0][0] / pool_rate, piece.derivation.parts[-1][1] / pool_rate


def _blocks(audio: RawAudio) -> Blocks:
    if isinstance(audio, Channels):
        yield audio.samples, audio.sample_rate
        return
    with audio.open("rb") if isinstance(audio, Path) else io.BytesIO(audio) as file:
        yield from read_channels(file, lenient=True)


def _joined(parts: list[Samples]) -> Samples:
    """Files that were joined end to end may change their number of channels."""
    channels = min(part.shape[1] for part in parts)
    return np.concatenate([part[:, :channels] for part in parts])

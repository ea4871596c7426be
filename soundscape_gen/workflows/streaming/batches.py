"""Clips of different lengths as one batch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from soundscape_gen.audio.sound import Samples
from soundscape_gen.errors import import_extra

# Each array, and the name of the sizes of its first axis before padding.
_PADDED = {"audio": "lengths", "frames": "frame_lengths", "stems": "stem_counts"}
_SAME_FOR_ALL = ("classes", "frame_rate", "sample_rate")


def collate(clips: Sequence[Mapping[str, Any] | tuple[Samples, dict[str, Any]]]) -> dict[str, Any]:
    """A DataLoader's `collate_fn` for a stream: arrays become zero-padded tensors, and the rest lists."""
    torch = import_extra("torch", "models")
    items = [clip if isinstance(clip, Mapping) else {"audio": clip[0], "key": clip[1]} for clip in clips]
    batch: dict[str, Any] = {}
    for name in items[0]:
        values: list[Any] = [item[name] for item in items]
        if name in _PADDED:
            batch[name] = torch.from_numpy(_padded(list(map(np.asarray, values))))
            batch[_PADDED[name]] = torch.tensor([len(value) for value in values])
        else:
            batch[name] = values[0] if name in _SAME_FOR_ALL else values
    return batch


def _padded(arrays: list[Samples]) -> Samples:
    shape = np.max([array.shape for array in arrays], axis=0)
    padded = np.zeros((len(arrays), *shape), np.float32)
    for row, array in zip(padded, arrays, strict=True):
        row[tuple(map(slice, array.shape))] = array
    return padded

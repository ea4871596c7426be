"""Each item's sums as one string, so that a result can hold 100,000 items and still be read by a person."""

import base64
import math
import zlib

import numpy as np
from numpy.typing import ArrayLike

from soundscape_gen.scoring.intervals import Floats

# Of a result's `per_item`.
FORMAT_VERSION = 1


def packed(numbers: ArrayLike) -> str:
    """Little-endian float64, compressed by zlib, in Base64."""
    return base64.b64encode(zlib.compress(np.asarray(numbers, "<f8").tobytes(), 1)).decode()


def unpacked(text: str, shape: tuple[int, ...]) -> Floats:
    """It raises ValueError unless the text holds finite numbers that fill the shape."""
    size = 8 * math.prod(shape)
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text, validate=True), size + 1)
    except (ValueError, zlib.error):
        data = b""
    if len(data) != size or not np.isfinite(numbers := np.frombuffer(data, "<f8")).all():
        raise ValueError("per_item can't be unpacked")
    return numbers.reshape(shape)

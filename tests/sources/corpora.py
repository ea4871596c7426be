"""Small corpora, laid out as their makers distribute them."""

import numpy as np

from soundscape_gen.workflows.pools import catalogue_of, pool_of
from tests.recordings import RATE, sound, wav_bytes


def tone(hz, seconds):
    return (0.2 * np.sin(2 * np.pi * hz * np.arange(round(seconds * RATE)) / RATE)).astype(np.float32)


def write(root, files):
    """Each value is text, bytes or samples."""
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            content = wav_bytes(content, form="FLAC" if name.endswith(".flac") else "WAV")
        (root / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return root


def call():
    """Two channels of 3 s. The left is at 300 Hz and then 600 Hz, the right at 900 Hz and then 1,200 Hz."""
    return np.stack([np.concatenate([tone(hz, 1), tone(hz + 300, 2)]) for hz in (300, 900)], axis=1)


def word(seed):
    return sound(seed, 0.5)


def pool(folder, layer="speech", version=2, **source):
    recipe = {"format_version": version, "sources": {"s": {"layer": layer, "folder": str(folder), **source}}}
    return pool_of(catalogue_of(recipe, None, None, None), 1, False)


def labels(folder, layer="speech", version=2, **source):
    infos = pool(folder, layer, version, **source).infos()
    return {info.id: {**info.labels, **({"speaker": info.speaker} if info.speaker else {})} for info in infos}


def heard(folder, layer="speech", **source):
    """The length and the pitch of each piece."""
    built, found = pool(folder, layer, **source), {}
    for info in built.infos():
        samples = built.store.load(info.stored_as).samples
        pitch = np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)
        found[info.id] = (round(len(samples) / RATE, 1), round(pitch, -1))
    return found

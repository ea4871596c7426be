"""Recordings with a background, whose true bounds are known. Levels are in dB, relative to an RMS of 0.05."""

import json

import numpy as np
import soundfile

import soundscape_gen
from tests.recordings import lines

RATE = 16_000


def hiss(seconds, level_db, seed=0, rate=RATE):
    noise = np.random.default_rng(seed).standard_normal(round(seconds * rate))
    return (noise * 0.05 * 10 ** (level_db / 20)).astype(np.float32)


def tone(seconds, level_db=0, hertz=310, rate=RATE):
    phase = 2 * np.pi * hertz * np.arange(round(seconds * rate)) / rate
    return (sum(np.cos(n * phase + n * n) for n in range(1, 9)) * 0.025 * 10 ** (level_db / 20)).astype("f4")


def added(background, sounds, rate=RATE):
    """`sounds` are by their start in seconds."""
    for start_s, samples in sounds.items():
        background[round(start_s * rate) :][: len(samples)] += samples
    return background


def recipe_for(folder, layer, recordings, source=None, **settings):
    """A format 2 recipe with one event of these recordings in each clip, and nothing else."""
    (folder / layer).mkdir(parents=True)
    label = "transcription" if layer == "speech" else "description"
    with (folder / layer / "metadata.jsonl").open("w") as table:
        for name, samples in recordings.items():
            soundfile.write(folder / layer / f"{name}.wav", samples, RATE, "FLOAT")
            print(json.dumps({"file_name": f"{name}.wav", label: name}), file=table)
    return {
        "format_version": 2,
        "clips": 1,
        "duration": 10,
        "audio": {"format": "wav"},
        "sources": {layer: {"folder": str(folder / layer), **(source or {})}},
        "speech": {"turns": int(layer == "speech")},
        "vocal_burst": {"share": 0},
        "sound_event": {"count": int(layer == "sound_event")},
        "bed": {"kind": "music" if layer == "music" else "none"},
        **settings,
    }


def events_of(recipe, split, **options):
    soundscape_gen.generate(recipe, split, **options)
    return [event for plan in lines(split / "plans.jsonl") for event in plan["events"]]


def length_s(event):
    return (event["end_sample"] - event["start_sample"]) / RATE


def own_segments(event):
    """From the event's start."""
    return np.array(event["segments"]) - event["start_sample"] / RATE

"""Small synthetic sources, and ways to read a split as a user would."""

import io
import json
import shutil
import tarfile

import av
import numpy as np
import pyloudnorm
import pytest
import soundfile
from scipy import signal

import soundscape_gen
from soundscape_gen.compose.planner import Planner
from soundscape_gen.workflows.pools import catalogue_of, pool_of

RATE = 16_000
# Without the room tone of the shipped recipes, a test can tell where nothing sounds.
NO_NOISE = {"noise": {}}
SHORT = {"duration": {"uniform": [5, 8]}, **NO_NOISE}
SPEAKERS = {"ada": "female", "ben": "male", "cy": None, "di": "female", "ed": "male", "flo": "female"}


def sound(seed, seconds, rate=RATE, pad_s=0.0, level=0.1):
    """Noise in a band of its own, swelling like syllables, between two stretches of silence."""
    random = np.random.default_rng(seed)
    low = random.uniform(350, 1200)
    band = signal.butter(4, [low, 2.5 * low], "bandpass", fs=rate, output="sos")
    samples = signal.sosfilt(band, random.uniform(-1, 1, round(seconds * rate) + 500))[500:]
    samples *= 1 + 0.5 * np.sin(np.arange(len(samples)) * 2 * np.pi * 4 / rate)
    return np.pad(samples * level / samples.std(), round(pad_s * rate)).astype(np.float32)


def wav_bytes(samples, rate=RATE, form="WAV", subtype="PCM_16"):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, subtype, format=form)
    return file.getvalue()


def write_layer(folder, rows):
    """Each row has labels and a file_name, and `audio` as samples or bytes."""
    folder.mkdir(parents=True, exist_ok=True)
    for row in rows:
        audio = row.get("audio")
        if audio is not None:
            (folder / row["file_name"]).write_bytes(audio if isinstance(audio, bytes) else wav_bytes(audio))
    write_lines(folder / "metadata.jsonl", [{k: v for k, v in row.items() if k != "audio"} for row in rows])


def write_recordings(root):
    speech = [
        {
            "file_name": f"{speaker}_{take}.wav",
            "audio": sound(10 * number + take, 0.9 + 0.2 * take, pad_s=0.2),
            "transcription": f"Sentence {take} by {speaker}, déjà vu.",
            "language": ["en", "de", "zh"][(number + (take > 3)) % 3],
            "speaker": speaker,
            "gender": gender,
            "license": "CC0-1.0",
        }
        for number, (speaker, gender) in enumerate(SPEAKERS.items())
        for take in range(6)
    ]
    write_layer(root / "speech", speech)
    others = {
        "vocal_burst": [0.15, 0.3, 0.45, 0.6, 0.25, 0.5],
        "sound_event": [0.05, 0.2, 0.39, 0.45, 0.8, 1.1, 1.5, 2, 0.7, 0.3],
        "music": [2.5, 9, 12],
        "ambience": [3, 10],
    }
    for offset, (layer, lengths) in enumerate(others.items(), start=1):
        label = "vocal_burst" if layer == "vocal_burst" else "description"
        rows = [
            {
                "file_name": f"{number}.wav",
                "audio": sound(100 * offset + number, seconds, pad_s=0.1, level=0.01 * (1 + number)),
                label: f"{layer} number {number}",
                "gender": [None, "female", "male"][number % 3] if layer == "vocal_burst" else None,
                "license": "CC-BY-4.0",
                "attribution": "the test suite",
            }
            for number, seconds in enumerate(lengths)
        ]
        write_layer(root / layer, rows)
    return root


def write_tar(path, members):
    path.parent.mkdir(parents=True, exist_ok=True)
    with tarfile.open(path, "w:gz" if path.name.endswith("gz") else "w") as tar:
        for name, content in members:
            data = content if isinstance(content, bytes) else json.dumps(content).encode()
            header = tarfile.TarInfo(name)
            header.size = len(data)
            tar.addfile(header, io.BytesIO(data))


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()
    }


def heard(path):
    """Decoded without the package's own decoder."""
    if path.suffix != ".mp3":
        return soundfile.read(path, dtype="float32")[0]
    with av.open(str(path)) as container:
        return np.concatenate([frame.to_ndarray()[0] for frame in container.decode(audio=0)])


def stems(split, clip_id):
    return [heard(path) for path in sorted((split / "stems" / clip_id).iterdir())]


def span(event, rate=RATE):
    return slice(round(event["start_time"] * rate), round(event["end_time"] * rate))


def lufs(samples, rate=RATE):
    return pyloudnorm.Meter(rate).integrated_loudness(
        np.tile(samples, 1 if len(samples) >= 0.4 * rate else 40)
    )


def generate(sources, output, clips=3, settings=None, recipe="demo", **options):
    settings = {**SHORT, **(settings or {})}
    return soundscape_gen.generate(
        recipe, output, sources=sources, clips=clips, settings=settings, **options
    ).folder


def planner(sources, settings=None, recipe="demo", mirror=None):
    catalogue = catalogue_of(recipe, {**NO_NOISE, **(settings or {})}, sources, mirror)
    return Planner(catalogue.recipe, pool_of(catalogue, 1, False))


def plans(sources, count, settings=None, **options):
    return list(map(planner(sources, settings, **options).plan, range(count)))


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    """Not to be changed: `own_recordings` is a copy."""
    return write_recordings(tmp_path_factory.mktemp("recordings"))


@pytest.fixture
def own_recordings(recordings, tmp_path):
    return shutil.copytree(recordings, tmp_path / "recordings")


@pytest.fixture(scope="session")
def small_split(recordings, tmp_path_factory, _private_cache):
    """Six short clips with stems. Not to be changed: `own_split` is a copy."""
    return generate(recordings, tmp_path_factory.mktemp("small") / "split", 6, stems=True)


@pytest.fixture
def own_split(small_split, tmp_path):
    return shutil.copytree(small_split, tmp_path / "split")

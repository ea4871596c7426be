import json

import numpy as np
import pytest

from soundscape_gen.audio.encode import encode

RATE = 16_000


@pytest.fixture
def make_split(tmp_path):
    """A split of noise, whose clips have the given lengths; `beeps_s` are louder half-seconds in each."""

    def make(*lengths_s, form="mp3", beeps_s=(), name="split", seed=0):
        folder, lines = tmp_path / name, []
        (folder / "clips").mkdir(parents=True)
        for number, length_s in enumerate(lengths_s):
            samples = np.random.default_rng([seed, number]).normal(0, 0.01, int(length_s * RATE))
            for start_s in beeps_s:
                samples[int(start_s * RATE) :][: RATE // 2] = 0.5 * np.sin(np.arange(RATE // 2) / 3)
            audio = f"clips/clip_{number:03d}.{form}"
            with (folder / audio).open("w+b") as file:
                encode([samples.astype(np.float32)], file, form, RATE, 64)
            events = [
                {"type": "sound_event", "start_time": s, "end_time": s + 0.5, "description": "A secret beep"}
                for s in beeps_s or [0]
            ]
            lines.append(json.dumps({"clip_id": f"clip_{number:03d}", "events": events, "audio": audio}))
        (folder / "answers.jsonl").write_text("\n".join(lines))
        return folder

    return make


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out" / "model.jsonl"


@pytest.fixture
def lines(out):
    return lambda: [json.loads(line) for line in out.read_bytes().splitlines()]


@pytest.fixture
def run(cli, chat, out):
    """The command, against the loopback endpoint."""

    def annotate(source, *flags, corpus="soundscape-bench"):
        return cli("annotate", corpus, source, "--model", "m", "--endpoint", chat.url, "-o", out, *flags)

    return annotate

import subprocess
import sys

import numpy as np
import pytest

import soundscape_gen
from soundscape_gen.render.master import Master
from tests.recordings import RATE, SHORT, generate, lines, planner, sound, write_layer

ONE_SOUND = {**SHORT, "sound_event.count": 1, "bed.kind": "none"}


@pytest.fixture
def with_whistle(own_recordings):
    """One sound of three lies above what mp3 keeps."""
    whistle = 0.1 * np.sin(2 * np.pi * 7800 / RATE * np.arange(RATE)) * np.hanning(RATE)
    pieces = {"whistle": whistle, "a": sound(1, 1), "b": sound(2, 1)}
    rows = [
        {"file_name": f"{name}.wav", "audio": audio, "description": name} for name, audio in pieces.items()
    ]
    write_layer(own_recordings / "sound_event", rows)
    return own_recordings


def sounds(key):
    return [event["description"] for event in key["events"] if event["type"] == "sound_event"]


@pytest.mark.parametrize("sweep", [None, {"setting": "noise.level_db", "values": [-40, -30]}])
def test_stream_and_generate_replace_the_same_piece(with_whistle, tmp_path, sweep):
    settings = {**ONE_SOUND, "sweep": sweep}
    first_plans = map(planner(with_whistle, settings).plan, range(6))
    assert "sound_event/whistle.wav" in {event.source for plan in first_plans for event in plan.events}
    written = lines(generate(with_whistle, tmp_path / "out", 6, settings) / "answers.jsonl")
    streamed = soundscape_gen.stream("demo", sources=with_whistle, settings=settings, clips=6)
    assert [{**key, "audio": f"clips/{key['clip_id']}.mp3"} for _, key in streamed] == written
    assert all(sounds(key) in (["a"], ["b"]) for key in written)


def test_a_plan_depends_on_its_arguments_alone(recordings):
    one, other = planner(recordings, ONE_SOUND), planner(recordings, ONE_SOUND)
    first = one.plan(2)
    [piece] = [event.source for event in first.events if event.layer == "sound_event"]
    second = one.plan(2, [piece])
    assert piece not in [event.source for event in second.events]
    assert (other.plan(2, [piece]), other.plan(2), one.plan(2)) == (second, first, first)


def test_each_clip_of_a_sweep_is_rendered_twice_at_most(recordings, tmp_path, monkeypatch):
    rendered, start = [], Master.__init__
    monkeypatch.setattr(Master, "__init__", lambda self, mixer: rendered.append(start(self, mixer)))
    sweep = {"setting": "bed.level_db", "values": list(range(-20, -12))}
    generate(recordings, tmp_path / "out", 8, {"sweep": sweep, "audio.format": "wav"})
    assert len(rendered) == 16


def test_a_stream_suits_a_loader_that_is_imported_after_it(recordings):
    pytest.importorskip("torch", reason="it needs the [models] extra")
    program = f"""
import soundscape_gen
clips = soundscape_gen.stream("demo", sources={str(recordings)!r}, clips=2, settings={SHORT!r})
from torch.utils.data import DataLoader
print(*(key["clip_id"] for _, key in DataLoader(clips, batch_size=None)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "clip_000 clip_001\n"

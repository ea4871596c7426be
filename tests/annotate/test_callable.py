import json
import threading
from functools import partial

import numpy as np
import pytest
from openai.types.chat import ChatCompletion

import soundscape_gen as sg
from tests.annotate.test_endpoint import BEEP, reward
from tests.chat_server import completion


@pytest.fixture
def annotate(out):
    return lambda split, model, **options: sg.annotate("soundscape-bench", split, out, model=model, **options)


def detector(audio, prompt, threshold):
    hop = audio.sample_rate // 100
    frames = audio.samples[: len(audio.samples) // hop * hop].reshape(-1, hop)
    edges = np.flatnonzero(np.diff(np.r_[0, frames.std(axis=1) > threshold, 0])).astype(np.float32) / 100
    return [
        {"type": "sound_event", "start_time": a, "end_time": b, "description": "A secret beep"}
        for a, b in edges.reshape(-1, 2)
    ]


def test_a_function_that_listens_is_scored(make_split, annotate, out, lines):
    split = make_split(12, beeps_s=[1, 7, 11])
    result = annotate(split, detector, parameters={"threshold": 0.15}, window_s=5)
    assert (result.failed, result.usage, list(result.latency_s)) == ({}, {}, ["median", "p95", "total"])
    settings = {"model": "detector", "prompt": "events/1", "parameters": {"threshold": 0.15}, "window_s": 5}
    assert lines()[0]["settings"] == settings
    assert reward(split, out) > 0.95


def test_it_gets_the_file_and_the_prompt_in_the_callers_thread(make_split, annotate):
    split, calls = make_split(1), []

    def model(audio, prompt):
        calls.append((audio.data, audio.format, prompt[:7], threading.current_thread()))
        return "[]"

    annotate(split, model, prompt="Listen.")
    assert calls == [
        ((split / "clips/clip_000.mp3").read_bytes(), "mp3", "Listen.", threading.current_thread())
    ]


def test_calls_overlap_on_request(make_split, annotate):
    together = threading.Barrier(4, timeout=30)
    result = annotate(make_split(1, 1, 1, 1), lambda audio, prompt: (together.wait(), "[]")[1], concurrency=4)
    assert result.failed == {}


def test_an_sdks_completion_gives_its_usage_and_its_failures(make_split, annotate, lines):
    body = completion(BEEP).body | {"model": "m-1", "usage": {"total_tokens": 7}}
    replies = [ChatCompletion.construct(**body), completion("[", "error").body, None]
    result = annotate(make_split(1, 1, 1), lambda audio, prompt: replies.pop(0))
    assert (result.usage, result.served_models) == ({"total_tokens": 7}, {"m-1": 1})
    assert lines()[0]["prediction"] == BEEP
    assert "mid-reply" in result.failed["clip_001"]
    assert "returned NoneType" in result.failed["clip_002"]


def test_an_exception_fails_its_clip_and_only_that_is_resumed(make_split, annotate, out, monkeypatch, caplog):
    monkeypatch.setenv("GEMINI_API_KEY", "from-the-environment")
    split, replies = make_split(1, 1), [BEEP]

    def model(audio, prompt, token):
        if not replies:
            raise OSError("from-the-environment is wrong at /v1?key=from-the-address")
        return replies.pop()

    result = annotate(split, partial(model, token="from-the-arguments"))
    assert result.failed == {"clip_001": "model raised OSError: [key] is wrong at /v1?key=[key]."}
    assert "from-the" not in out.read_text() + caplog.text
    replies.append("[]")
    assert annotate(split, partial(model, token="")).resumed == 1
    assert "pass another `name`" in caplog.text
    assert [json.loads(line)["prediction"] for line in out.read_text().splitlines()] == [BEEP, "[]"]
    with pytest.raises(sg.SoundscapeError, match="the model 'model', not 'step-200'"):
        annotate(split, partial(model, token=""), name="step-200")


def test_a_function_that_always_raises_stops_the_run_with_its_traceback(make_split, annotate):
    with pytest.raises(sg.SoundscapeError, match="3 requests in a row failed alike") as caught:
        annotate(make_split(*[1] * 5), lambda audio, prompt: 1 / 0)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


async def waits(audio, prompt):
    return ""


@pytest.mark.parametrize(
    ("model", "options", "words"),
    [
        (detector, {}, "missing a required argument: 'threshold'"),
        (waits, {}, "is async"),
        (detector, {"endpoint": "unused"}, "Leave out `endpoint`"),
        ("m", {"name": "n"}, "is for a callable"),
        (None, {}, "a name or a callable, not NoneType"),
    ],
)
def test_a_model_that_cannot_be_called_is_refused(model, options, words, make_split, annotate, out):
    with pytest.raises(sg.SoundscapeError, match=words):
        annotate(make_split(1), model, **options)
    assert not out.exists()

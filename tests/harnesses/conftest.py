import json
import random

import pytest

import soundscape_gen as sg
from tests.recordings import generate


@pytest.fixture(scope="session")
def clips(recordings, tmp_path_factory):
    return generate(recordings, tmp_path_factory.mktemp("harness") / "split", 4, {"duration": 8})


@pytest.fixture
def listener(chat, clips):
    """A model that is partly right about a whole clip, and says something else about each window."""
    keys = {
        (clips / f"clips/{clip.key['clip_id']}.mp3").read_bytes(): clip.key for clip in sg.open_split(clips)
    }

    def answer(request):
        [(_, audio)] = request.audio
        rng = random.Random(audio)
        key = keys.get(audio) or rng.choice(list(keys.values()))
        events = [{**event, "end_time": event["end_time"] + rng.random()} for event in key["events"]]
        return f"I hear:\n\n```json\n{json.dumps(events)}\n```"

    chat.answer = answer
    return chat


@pytest.fixture
def annotated(listener, clips, tmp_path):
    """What `annotate` sends to that model, and the figures that `score` then gives."""

    def run(window_s=None, limit=None, **options):
        replies = tmp_path / f"replies-{window_s}-{limit}.jsonl"
        listener.requests.clear()
        sg.annotate(
            "soundscape-bench",
            clips,
            replies,
            model="m",
            endpoint=listener.url,
            window_s=window_s,
            limit=limit,
        )
        sent = sorted((request.text, request.audio) for request in listener.requests)
        listener.requests.clear()
        result = sg.score("soundscape-bench", clips, replies, embedder="lexical", **options)
        assert 0 < result["reward"] < 1
        figures = {name: value for name, value in result.figures.items() if value is not None}
        return sent, figures

    return run

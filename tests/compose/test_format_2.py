from itertools import combinations

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.formats.plan import plan_to_json
from tests.recordings import plans, write_layer

TALK = {"format_version": 2, "duration": 30, "speech.turns": 8, "speech.speakers": 2, "vocal_burst.share": 1}


def bursts(plan):
    return [event for event in plan.events if event.layer == "vocal_burst"]


def with_voices(folder, speakers):
    rows = [{"file_name": f"{n}.wav", "vocal_burst": "laugh", "speaker": s} for n, s in enumerate(speakers)]
    write_layer(folder / "vocal_burst", rows)
    return folder


@pytest.mark.parametrize("repeats", [False, True])
@pytest.mark.parametrize(
    "speakers", [[None] * 6, ["x", "x", "y", "y", "z", None], ["ben", "ben", "x", "x", "y", None]]
)
def test_a_speaker_keeps_one_voice_and_a_borrowed_one_is_marked(own_recordings, speakers, repeats):
    most = 0
    for plan in plans(with_voices(own_recordings, speakers), 12, {**TALK, "mix.repeats": repeats}):
        names = {event.speaker_id: event.source_speaker for event in plan.events if event.layer == "speech"}
        pairs = {(burst.speaker_id, burst.source_speaker or burst.source) for burst in bursts(plan)}
        assert len(pairs) == len(dict(pairs)) == len({voice for _, voice in pairs})
        for burst in bursts(plan):
            is_own = burst.source_speaker == names[burst.speaker_id]
            assert burst.borrowed_voice != is_own
            assert is_own == (names[burst.speaker_id] == "ben" and "ben" in speakers)
        most = max(most, len(bursts(plan)))
    assert most == (8 if repeats else 4 if any(speakers) else 2)


def test_only_format_2_writes_the_mark(recordings):
    for version, marks in ((1, {None}), (2, {True})):
        [plan] = plans(recordings, 1, {**TALK, "format_version": version})
        events = plan_to_json(plan)["events"]
        assert {event.get("borrowed_voice") for event in events if event["layer"] == "vocal_burst"} == marks
        assert not any("borrowed_voice" in event for event in events if event["layer"] != "vocal_burst")


def test_a_sound_never_overlaps_its_own_repeat(own_recordings):
    write_layer(own_recordings / "sound_event", [{"file_name": "6.wav", "description": "1.5 s"}])
    settings = {"duration": 12, "speech.turns": 0, "sound_event.count": 4, "mix.repeats": True}

    def overlaps(version):
        return sum(
            one.source == other.source and other.start_sample < one.end_sample
            for plan in plans(own_recordings, 10, {**settings, "format_version": version})
            for one, other in combinations(plan.events, 2)
        )

    assert (overlaps(1) > 0, overlaps(2)) == (True, 0)
    crowded = {**settings, "format_version": 2, "duration": 2, "sound_event.count": 5}
    with pytest.raises(SoundscapeError, match=r"mix\.repeats: .* clear of its own repeat"):
        plans(own_recordings, 1, crowded)

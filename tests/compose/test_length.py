import pytest

from soundscape_gen import SoundscapeError
from tests.recordings import generate, plans


def test_overlaps_longer_than_the_pieces_still_fill_a_clip(recordings):
    speech = {"fit": "fill", "speakers": 2, "overlap_share": 0.9, "overlap": 5}
    for plan in plans(recordings, 2, {"speech": speech, "mix.repeats": True, "duration": 20}):
        turns = [event for event in plan.events if event.layer == "speech"]
        assert plan.duration_s == pytest.approx(20, abs=0.02)
        assert (turns[-1].end_sample - turns[0].start_sample) / plan.sample_rate > 17


@pytest.mark.parametrize(
    ("settings", "way_out"),
    [
        ({"sound_event.per_minute": 120}, "sound_event.per_minute"),
        ({"speech.fit": "fill", "speech.gap": 0, "speech.overlap_share": 1}, "speech.gap"),
        ({"bed.change_every": 2, "bed.kind": "music", "sound_event.per_minute": 15}, "bed.change_every"),
    ],
)
def test_a_clip_of_too_many_events_is_refused_before_anything_is_written(
    recordings, tmp_path, settings, way_out
):
    with pytest.raises(SoundscapeError, match=f"limit of 10,000 events.*{way_out}"):
        generate(recordings, tmp_path / "out", 1, {**settings, "duration": 14_400, "mix.repeats": True})
    assert not (tmp_path / "out").exists()

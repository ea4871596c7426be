import json

import pytest

from soundscape_gen import SoundscapeError, export_split
from tests.scoring_helpers import lexical_score, sound, speech, write_jsonl, write_split

BURST = {
    "type": "vocal_burst",
    "start_time": 5,
    "end_time": 6,
    "vocal_burst": "scoff",
    "speaker_id": "speaker_1",
}
CLIPS = [
    [speech(1.25, 4.5, 'Note: "hi"', speaker_id="speaker_1"), BURST, sound(7, 9)],
    [sound(0, 8, "A slow waltz", type="music"), speech(2, 3, speaker_id="speaker_1")],
    [],
]


@pytest.fixture
def split(tmp_path):
    return write_split(tmp_path / "split", *CLIPS)


@pytest.mark.parametrize(
    ("format", "options", "events", "scoring"),
    [
        ("rttm", {}, 2, 0),  # No words.
        ("seglst", {}, 2, 2),
        ("dcase", {}, 5, 0),  # No words or captions.
        ("dcase", {"captions": True}, 5, 3),
        ("audacity", {}, 5, 5),
        ("jams", {}, 5, 5),
        ("lhotse", {}, 5, 5),
        ("webdataset", {}, 5, 5),
    ],
)
def test_an_export_scores_what_it_holds_against_its_own_key(
    split, tmp_path, format, options, events, scoring
):
    (split / "clips").mkdir()
    for number in range(3 * (format == "webdataset")):
        (split / f"clips/clip_00{number}.mp3").write_bytes(b"audio")
    result = lexical_score(split, export_split(format, split, tmp_path / "out", **options))
    assert (result["predicted_events"], result.log.counts) == (events, {} if scoring else {"times_only": 1})
    assert result["reward"] == pytest.approx(scoring / 5)
    assert result["recall"] == pytest.approx(events / 5)


@pytest.mark.parametrize("with_key", [False, True])
@pytest.mark.parametrize("format", ["rttm", "seglst", "dcase"])
def test_right_replies_convert_to_what_the_key_does(split, tmp_path, format, with_key):
    rows = [
        {"clip_id": f"clip_00{n}", "response": f"Sure: {json.dumps(e[::-1])}"} for n, e in enumerate(CLIPS)
    ]
    replies = write_jsonl(tmp_path / "p.jsonl", rows[::-1])
    ours = export_split(format, replies, tmp_path / "a", key=split if with_key else None)
    assert ours.read_text() == export_split(format, split, tmp_path / "b").read_text()


def test_a_reply_beside_a_copy_of_the_key_is_what_converts(tmp_path, caplog):
    reply = [speech(1, 2, speaker="A"), speech(3, 3), sound(1, 2, type="dog")]
    replies = write_jsonl(tmp_path / "p.jsonl", [{"clip_id": "c", "events": CLIPS[0], "prediction": reply}])
    written = export_split("rttm", replies, tmp_path / "a").read_text()
    assert written == "SPEAKER c 1 1.000 1.000 <NA> <NA> A <NA> <NA>\n"
    assert "Left out 2 events" in caplog.text


def test_subtitles_convert_and_are_never_written_over(split, tmp_path, caplog):
    folder = tmp_path / "p"
    folder.mkdir()
    (folder / "clip_001.srt").write_text("1\n00:00:02,000 --> 00:00:03,000\nHello\n")
    rows = export_split("dcase", folder, tmp_path / "a", key=split).read_text().splitlines()
    assert rows[1:] == ["clip_000.mp3\t\t\t", "clip_001.mp3\t2.000\t3.000\tspeech", "clip_002.mp3\t\t\t"]
    assert "No prediction for 2 clips" in caplog.text
    with pytest.raises(SoundscapeError, match="that holds the predictions"):
        export_split("audacity", folder, folder, force=True)
    with pytest.raises(SoundscapeError, match="--key is for predictions"):
        export_split("webdataset", folder, tmp_path / "b", key=split)

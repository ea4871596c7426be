import json
import shutil

import pytest

from soundscape_gen import SoundscapeError, diff, rebuild, rekey, replace, verify
from soundscape_gen.formats.key_changes import Change, key_changes
from tests.recordings import contents, lines, write_lines


def shared_sound(split):
    """A sound or a bed, and its places in the two or more clips that use it."""
    places = {}
    for plan in lines(split / "plans.jsonl"):
        for number, event in enumerate(plan["events"]):
            if not event["speaker_id"]:
                places.setdefault(event["source"], []).append((plan["clip_id"], number))
    return next((piece, some) for piece, some in places.items() if len(some) > 1)


def test_diff_tells_new_audio_from_new_labels(cli, small_split, own_split, tmp_path):
    piece, ((clip, number), *_) = shared_sound(own_split)
    old = lines(own_split / "answers.jsonl")[int(clip[5:])]["events"][number]["description"]
    fixes = write_lines(
        tmp_path / "fixes.jsonl", [{"source": piece, "clip_id": clip, "description": "A bell"}]
    )
    said = f'{clip}, event {number}: description: "{old}" -> "A bell"\n'
    assert cli("rekey", own_split, "--corrections", fixes).out.startswith(said + str(own_split))
    replace(own_split, clip_ids=["clip_005"])

    found = json.loads(cli("diff", small_split, own_split, "--json").out)
    assert (found["audio_changed"], found["key_changed"]) == (["clip_005"], [clip, "clip_005"])
    assert found["added"] == found["removed"] == found["audio_missing"] == []
    assert found["predictions_valid"] == [f"clip_00{index}" for index in range(5)]
    assert [change for change in found["changes"] if change["clip_id"] == clip] == [
        {"clip_id": clip, "event": number, "field": "description", "before": old, "after": "A bell"}
    ]
    run = cli("diff", small_split, own_split)
    assert run.status == 0
    assert run.out.startswith(said + "From")
    assert "still valid for 5 clips; score 1 of them again" in run.out


def test_diff_reads_the_files_themselves_and_needs_no_plans(small_split, own_split):
    keys = lines(own_split / "answers.jsonl")
    write_lines(own_split / "answers.jsonl", [*keys[1:], {**keys[0], "clip_id": "mine"}])
    (own_split / "plans.jsonl").unlink()
    (own_split / "clips/clip_001.mp3").unlink()
    shutil.copy(own_split / "clips/clip_003.mp3", own_split / "clips/clip_002.mp3")
    found = diff(small_split, own_split)
    assert (found.added, found.removed, found.key_changed) == (["mine"], ["clip_000"], [])
    assert (found.audio_missing, found.audio_changed) == (["clip_001"], ["clip_002"])
    assert found.predictions_valid == ["clip_003", "clip_004", "clip_005"]


def test_one_more_event_does_not_shift_the_others():
    dog, cat, talk = (
        {"type": kind, "start_time": start, "end_time": start + 1}
        for start, kind in enumerate(["sound_event", "sound_event", "speech"])
    )
    before, after = {"duration": 5, "events": [cat, talk]}, {"events": [dog, cat, {**talk, "end_time": 4}]}
    assert key_changes("a", before, after) == [
        Change("a", None, "duration", 5, None),
        Change("a", 0, "event", None, dog),
        Change("a", 2, "end_time", 3, 4),
    ]
    assert Change("a", 0, "event", dog, None) in key_changes("a", after, before)


def test_a_correction_for_one_clip_outranks_those_for_all_and_is_stored(own_split, tmp_path):
    piece, places = shared_sound(own_split)
    (fixes := tmp_path / "fixes.csv").write_text(f"Clip;Source;Description\n{places[0][0]};{piece};Here\n")
    rekey(own_split, corrections=fixes)
    result = rekey(
        own_split, corrections=write_lines(tmp_path / "all.jsonl", [{"source": piece, "description": "All"}])
    )
    assert [(change.clip_id, change.event) for change in result.changes] == places[1:]
    keys = {key["clip_id"]: key["events"] for key in lines(own_split / "answers.jsonl")}
    assert [keys[clip][number]["description"] for clip, number in places[:2]] == ["Here", "All"]
    assert verify(own_split).ok
    assert contents(rebuild(own_split, tmp_path / "again", stems=True).folder) == contents(own_split)


def test_a_correction_for_a_clip_without_that_piece_is_refused(own_split, tmp_path):
    piece, places = shared_sound(own_split)
    without = min({f"clip_00{index}" for index in range(6)} - {clip for clip, _ in places})
    before = contents(own_split)
    for clip, message in [
        ("clip_9", "Did you mean 'clip_005'"),
        (without, f"{without} doesn't use that piece"),
    ]:
        fixes = write_lines(
            tmp_path / "fixes.jsonl", [{"source": piece, "clip_id": clip, "description": "A"}]
        )
        with pytest.raises(SoundscapeError, match=message):
            rekey(own_split, corrections=fixes)
    assert contents(own_split) == before

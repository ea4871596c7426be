import json

import numpy as np
import pytest
import soundfile

import soundscape_gen as sg
from soundscape_gen.split import imported
from soundscape_gen.split.reader import SplitReader
from tests.recordings import lines


def rttm(name, *turns):
    return "".join(f"SPEAKER {name} 1 {a} {b - a} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in turns)


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Imports three recordings of 8 s, with the labels that it is given by their files' names."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "audio").mkdir()
    for name, channels in (("a.wav", 1), ("b.1.aiff", 2), ("c d.flac", 1)):
        soundfile.write(f"audio/{name}", np.full((64_000, channels), len(name) / 100), 8_000)

    def run(files, **options):
        for name, text in files.items():
            (tmp_path / name).write_text(text)
        uem = next((name for name in files if name.endswith(".uem")), None)
        return sg.import_split("audio", "real", labels=[n for n in files if n != uem], uem=uem, **options)

    return run


TURNS = {"all.rttm": rttm("a", (1, 3, "anna"), (5, 7, "ben")) + rttm("b.1", (1, 4, "cy"), (2, 6, "dee"))}


def test_labels_of_one_recording_are_combined(run, caplog):
    stm = "a 1 anna 0.9 3.1 <o,f0,female> good day\na 1 x 7.5 8 ignore_time_segment_in_scoring\n"
    sounds = "filename\tonset\toffset\tevent_label\na.wav\t2\t4\tDog\nc d.flac\t\t\t\ngone.wav\t1\t2\tDog\n"
    a, b, c = run(TURNS | {"a.stm": stm, "sounds.tsv": sounds})
    found = [(e["start_time"], e.get("transcription"), e.get("speaker")) for e in a.key["events"]]
    assert found == [(0.9, "good day", "anna"), (2, None, None), (5, None, "ben")]
    assert (len(b.array()), c.key["events"]) == (64_000, [])
    labelled = SplitReader.open("real").labelled
    assert labelled.times == {"a": ((0, 7.5),)}
    assert labelled.fields_of("b.1") == {"speech": ("speaker_id",)}
    assert "with labels but no audio: gone." in caplog.text


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"a.rttm": rttm("a", (7, 9, "anna"))}, "line 1: .* past the end of a"),
        ({"a.rttm": rttm("z", (1, 2, "anna"))}, "the labels are of z"),
        ({"a.stm": "a 1 anna soon 3 hello\n"}, "'soon' is not a time"),
        (TURNS | {"a.stm": "a 1 A 0 4 hello\n"}, "use the same names"),
        (TURNS | {"a.uem": "a 1 5 2\n"}, "not a line of a UEM"),
        (TURNS | {"audio/A.mp3": ""}, "is also that of"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(run, tmp_path, files, message):
    with pytest.raises(sg.SoundscapeError, match=message):
        run(files)
    assert not (tmp_path / "real").exists()


def test_an_import_can_be_run_again_and_replaces_only_its_own(run, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(imported, "_convert", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run(TURNS)
    assert run(TURNS).manifest == run(TURNS).manifest
    assert sg.verify("real").ok
    assert (tmp_path / "audio/a.wav").stat().st_nlink == 1
    (tmp_path / "real/notes.txt").write_text("mine")
    fewer = {"a.rttm": rttm("a", (1, 2, "anna"))}
    with pytest.raises(sg.SoundscapeError, match="other recordings or labels"):
        run(fewer)
    run(fewer, force=True)
    assert {path.name for path in tmp_path.glob("real/clips/*")} == {"a.wav"}
    assert (tmp_path / "real/notes.txt").exists()
    soundfile.write("real/clips/a.wav", np.zeros(800), 8_000)
    faults = sg.verify("real", disjoint_from="real").faults
    assert {fault.check for fault in faults} == {"checksum", "length", "key", "disjoint"}
    with pytest.raises(sg.SoundscapeError, match="imported recordings"):
        sg.rekey("real")


@pytest.mark.parametrize("format", ["rttm", "seglst", "dcase", "jams", "audacity", "lhotse"])
def test_exported_labels_import_as_the_same_turns(run, format):
    before = run(TURNS)
    after = sg.import_split("audio", "again", labels=sg.export_split(format, "real", "out"))
    assert [e["start_time"] for e in after[0].key["events"]] == [1, 5]
    assert after[1].key["events"][-1]["end_time"] == before[1].key["events"][-1]["end_time"] == 6


def test_it_can_be_published_and_looked_at(run):
    run(TURNS, license="CC-BY-4.0")
    assert sg.verify(sg.export_split("hub", "real", "hub")).ok
    held_out = sg.export_split("hub", "real", "test", answers=False)
    assert [line["audio"] for line in lines(held_out / "clips.jsonl")] == ["clips/a.wav", "clips/b.1.flac"]
    assert "anna" not in (held_out / "manifest.json").read_text()
    assert "labels cover speech (speaker_id)" in sg.write_report("real").read_text()


def test_questions_rest_only_on_what_was_labelled(run, tmp_path):
    run(TURNS)
    sg.questions("real", "asked", layout="iq2-qa")
    rows = lines(tmp_path / "asked/iq2_qa/metadata.jsonl")
    assert [[query["reference_answer"] for query in row["queries"]] for row in rows] == [["no"], ["yes"]]
    nameless = [{"clip_id": "a", "start": 1, "end": 3}, {"clip_id": "a", "start": 5, "end": 7}]
    nameless += [{"clip_id": "b.1", "start": 1, "end": 4}, {"clip_id": "b.1", "start": 2, "end": 6}]
    without_speakers = {"all.json": json.dumps([row | {"type": "speech"} for row in nameless])}
    run(without_speakers, force=True)
    with pytest.raises(sg.SoundscapeError, match="allow no question"):
        sg.questions("real", "none", layout="iq2-qa")
    run(TURNS | {"all.uem": "a 1 0 4\nb.1 1 0 8\n"}, force=True)
    sg.questions("real", "part", layout="iq2-qa")
    # Ben speaks only after the labelled part.
    [query] = lines(tmp_path / "part/iq2_qa/metadata.jsonl")[0]["queries"]
    assert (query["query_type"], query["reference_answer"]) == ("count_speakers", "1")
    assert "from 0:00 to 0:04" in query["query"]


def test_only_the_time_within_lhotses_cuts_is_labelled(run):
    turn = {"recording_id": "a", "start": 1, "duration": 1, "speaker": "anna"}
    [clip] = run({"cuts.jsonl": json.dumps({"id": "x", "start": 2, "duration": 3, "supervisions": [turn]})})
    assert [(event["start_time"], event["end_time"]) for event in clip.key["events"]] == [(3, 4)]
    assert SplitReader.open("real").labelled.times == {"a": ((2, 5),)}


def test_labels_without_audio_add_nothing_to_what_was_labelled(run):
    run(TURNS | {"gone.stm": "gone 1 anna 1 2 good day\n"})
    labelled = SplitReader.open("real").labelled
    assert (labelled.fields, labelled.partly) == ({"speech": ("speaker_id",)}, {})


def test_labels_may_name_a_recording_with_any_suffix_that_is_imported(run, tmp_path):
    run({"all.tsv": "a.wav\t1\t2\tDog\nb.1.aiff\t3\t4\tDog\n"})
    assert [key["clip_id"] for key in lines(tmp_path / "real/answers.jsonl")] == ["a", "b.1"]


def test_recordings_are_found_through_a_link_to_their_folder(run, tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "audio/a.wav").rename(tmp_path / "elsewhere/a.wav")
    (tmp_path / "audio/more").symlink_to(tmp_path / "elsewhere")
    assert len(run(TURNS)) == 2


@pytest.mark.parametrize("name", ["news.mp4", "news.mp3", "news.txt"])
def test_a_recording_whose_name_ends_like_a_file_keeps_its_labels(run, tmp_path, name):
    (tmp_path / "audio/a.wav").rename(tmp_path / f"audio/{name}.wav")
    subtitles = "1\n00:00:01,000 --> 00:00:03,000\ngood day\n"
    labels = {"all.rttm": rttm(name, (1, 3, "anna")), f"{name}.srt": subtitles, "all.uem": f"{name} 1 0 8\n"}
    [clip] = run(labels)
    assert clip.key["clip_id"] == name
    assert [(e["speaker"], e["transcription"]) for e in clip.key["events"]] == [("anna", "good day")]

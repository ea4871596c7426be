import json
import re
import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import soundscape_gen as sg
from soundscape_gen.audio.decode import decode
from soundscape_gen.corpora.soundscape_bench.corpus import EVENTS
from soundscape_gen.corpora.soundscape_bench.targets import TARGETS
from soundscape_gen.export.sft_rows import Sounding, choose_windows, events_in
from soundscape_gen.formats.key import Event
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.scoring.predictions.events import read_prediction
from soundscape_gen.scoring.predictions.files import Reply
from tests.export.conftest import SEED


def rows_of(folder):
    return [json.loads(line) for line in (folder / "train.jsonl").read_bytes().splitlines()]


def said(row):
    return tuple(message["content"] for message in row["messages"])


def read(text):
    log = ProblemLog()
    events = read_prediction(Reply("reply", lambda: text), log).events
    assert not log.problems
    return events


def assert_credited(export, split):
    manifest, text = sg.open_split(split).manifest, (export / "CREDITS.md").read_text().replace("\\", "")
    credits = [name for entry in manifest["licenses"] for name in entry["attributions"]]
    assert credits
    assert all(part in text for part in (*credits, *manifest["sharing"]["notes"]))


def answered_from(export, corpus, source, output, **options):
    """The predictions of a model that has learnt the rows by heart, and can answer nothing else."""
    learnt = {
        ((export / row["audios"][0]).read_bytes(), said(row)[0]): said(row)[1] for row in rows_of(export)
    }
    result = sg.annotate(
        corpus, source, output, model=lambda audio, text: learnt[audio.data, f"<audio>{text}"], **options
    )
    assert (result.failed, result.items) == ({}, len(learnt))
    return output


@pytest.mark.parametrize(
    ("kind", "target"), [("sharded", "events"), ("loose", "captions"), ("loose", "transcript")]
)
def test_a_row_is_what_annotate_sends_and_scores_1(kind, target, tmp_path, request):
    split = request.getfixturevalue(kind)
    export = sg.export_split("sft", split, tmp_path / "sft", target=target)
    replies = answered_from(export, "soundscape-bench", split, tmp_path / "p.jsonl", target=target)
    scope = {"types": ["speech"], "words_only": True} if target == "transcript" else {}
    result = sg.score("soundscape-bench", split, replies, embedder="lexical", **scope)
    assert (result["reward"], result["skill"]) == pytest.approx((1, 1))
    assert_credited(export, split)


@pytest.mark.parametrize(
    ("layout", "figure"),
    [("soundmind", "accuracy"), ("iq2-qa", "score"), ("choices", "accuracy"), ("grounding", "map")],
)
def test_so_is_a_row_of_questions(small_split, layout, figure, tmp_path, cli):
    questions = tmp_path / "questions"
    sg.questions(small_split, questions, layout=layout)
    export = sg.export_split("sft", questions, tmp_path / "sft")
    replies = answered_from(export, layout, questions, tmp_path / "p.jsonl")
    assert sg.score(layout, questions, replies)[figure] == 1
    assert_credited(export, small_split)
    if layout == "choices":
        assert {said(row)[1] for row in rows_of(export)} <= set("ABCD")
    assert "can't be cut" in cli("export", "sft", questions, "-o", tmp_path / "cut", "--window", 1).err
    held_out = sg.export_split("hub", questions, tmp_path / "held", answers=False)
    assert "held-out" in cli("export", "sft", held_out, "-o", tmp_path / "leak").err


labels = st.sampled_from(
    ["<audio>", "</audio>", "<think>", "[]", "{", "“", "”", '"', "\n", "你好", ": ", "a dog"]
)
texts = st.lists(labels, max_size=4).map(lambda parts: f"a {''.join(parts)} b")


@st.composite
def clips(draw):
    heard = []
    for _ in range(draw(st.integers(0, 8))):
        kind, start = (
            draw(st.sampled_from(["speech", "vocal_burst", "sound_event", "music"])),
            draw(st.integers(0, 29_000)),
        )
        end = min(30_000, start + draw(st.integers(1, 30_000 if kind == "music" else 6_000)))
        text, speaker = draw(texts), draw(st.sampled_from(["Ann", "Bo", None]))
        fields = {
            "speech": {
                "transcription": text,
                "speaker_id": speaker,
                "emotion": draw(st.none() | texts),
                "accent": "Irish",
            },
            "vocal_burst": {"vocal_burst": text, "speaker_id": speaker},
        }.get(kind, {"description": text, "loudness": "quiet"})
        event = Event(kind, start / 1000, end / 1000, **fields)
        heard.append(Sounding(event, kind == "music", [event.span], ring_s=draw(st.sampled_from([0, 0.4]))))
    return heard


@settings(max_examples=25)
@given(clips(), st.sampled_from(list(TARGETS)))
def test_any_reply_reads_back_and_holds_only_what_was_asked(heard, name):
    target = TARGETS[name]
    events = [e for e in events_in(heard, (0, 30)) if e.type == "speech" or not target.is_transcript]
    reply = target.reply(events)
    assert not re.search("</?audio>", reply)

    def scored(event):
        texts = event.transcription or "", "" if target.is_transcript else event.caption
        return event.type, event.span, event.speaker_id, [text.split() for text in texts]

    assert list(map(scored, read(reply))) == list(map(scored, events))
    if name == "events":
        assert all(f'"{field}"' in EVENTS.instruction for event in json.loads(reply) for field in event)


@given(clips(), st.floats(1, 30))
def test_a_window_cuts_only_beds_and_leaves_out_only_what_cannot_fit(heard, longest_s):
    windows = list(choose_windows(heard, (0, 30), 30, longest_s))
    assert sorted(edges := [edge for window in windows for edge in window]) == edges
    assert all(end - start <= longest_s + 0.001 for start, end in windows)
    for one in heard:
        start, end = one.event.span
        if not one.is_steady:
            assert not any(start < edge < min(30, end + one.ring_s) for edge in edges)
        is_alone = all(
            o is one or o.event.end_time < start - 1 or o.event.start_time > end + 1 for o in heard
        )
        if is_alone and end - start < longest_s - 0.5:
            assert sum(max(0, min(end, b) - max(start, a)) for a, b in windows) == pytest.approx(end - start)


def test_a_window_has_its_own_speakers_and_loudness():
    def sounding(kind, start, end, level_db=0, **fields):
        return Sounding(Event(kind, start, end, **fields), kind == "music", [(start, end)], 0, level_db)

    heard = [
        sounding("music", 0, 30, -9, loudness="quiet"),
        sounding("speech", 1, 3, 6, speaker_id="speaker_1"),
        sounding("speech", 11, 13, -6, speaker_id="speaker_2"),
        sounding("vocal_burst", 14, 15, speaker_id="speaker_1"),
    ]
    seen = [[(*e.span, e.speaker_id, e.loudness) for e in events_in(heard, (at, at + 10))] for at in (10, 20)]
    assert seen == [
        [(0, 10, None, "moderate"), (1, 3, "speaker_1", None), (4, 5, None, None)],
        [(0, 10, None, None)],
    ]


def test_windows_hold_their_own_audio_and_are_those_of_a_stream(sharded, tmp_path, cli):
    run = cli("export", "sft", sharded, "-o", tmp_path / "sft", "--window", 4)
    assert re.search(r"Left out [\d.]+ of 42.0 s, in clip_00", run.err)
    clips = sg.stream(
        "demo",
        clips=3,
        seed=SEED,
        settings={"duration": 14},
        include=["sft"],
        window_s=4,
        divided_by="reader",
    )
    with pytest.warns(UserWarning, match="in no row"):
        streamed = [row for clip in clips for row in clip["sft"]]
    for written, row in zip(rows_of(tmp_path / "sft"), streamed, strict=True):
        samples = decode(tmp_path / "sft" / written["audios"][0]).samples
        assert written["messages"] == row["messages"]
        assert len(samples) <= 4 * 16000
        np.testing.assert_allclose(samples, row["audios"][0], atol=1e-4)


def test_of_real_recordings_only_what_was_labelled(loose, tmp_path, cli):
    (tmp_path / "audio").mkdir()
    shutil.copy(loose / "clips/clip_000.mp3", tmp_path / "audio/talk-1.mp3")
    turns = [(1, 2, "A"), (5, 2, "B"), (11, 2, "A")]
    (tmp_path / "a.rttm").write_text(
        "".join(f"SPEAKER talk-1 1 {a} {b} <NA> <NA> {who} <NA> <NA>\n" for a, b, who in turns)
    )
    (tmp_path / "a.uem").write_text("talk-1 1 4 10\n")
    real = tmp_path / "real"
    assert not cli(
        "import", tmp_path / "audio", "--labels", tmp_path / "a.rttm", "--uem", tmp_path / "a.uem", "-o", real
    ).status
    assert "may learn to leave the rest out" in cli("export", "sft", real, "-o", tmp_path / "sft").err
    (row,) = rows_of(tmp_path / "sft")
    assert read(said(row)[1]) == [Event("speech", 1, 3, speaker_id="speaker_1")]
    assert len(decode(tmp_path / "sft" / row["audios"][0]).samples) == 6 * 16000
    assert "needs words" in cli("export", "sft", real, "-o", tmp_path / "no", "--target", "transcript").err


def test_refusals(loose, tmp_path, cli):
    held_out = sg.export_split("hub", loose, tmp_path / "held", answers=False)
    for arguments, cause in [
        (["sft", held_out], "held-out"),
        (["sft", loose, "--window", "nan"], "must be from 1"),
        (["sft", loose, "--target", "caption"], "captions"),
        (["rttm", loose, "--window", 5], "for `export sft`"),
    ]:
        run = cli("export", *arguments, "-o", tmp_path / "out")
        assert run.status
        assert cause in run.err
    assert not (tmp_path / "out").exists()
    with pytest.raises(sg.SoundscapeError, match="built-in prompt"):
        sg.annotate("soundscape-bench", loose, tmp_path / "p", model="m", target="captions", prompt="Listen.")
    with pytest.raises(sg.SoundscapeError, match="include="):
        sg.stream("demo", target="captions")


def test_lines_as_a_model_may_write_them():
    reply = '<think>Hm.</think>\n```\n- [0:01.5 - 3] Speaker_2: Hi\nfrom 4 s to 5 s, someone says "No".\n```'
    assert read(reply) == [Event("speech", 1.5, 3, "Hi", "speaker_2"), Event("speech", 4, 5, "No")]
    notes = 'From 0 to 9 s, there is music: a draft\n[{"type": "music", "start_time": 1, "end_time": 2}]'
    assert read(notes) == [Event("music", 1, 2)]

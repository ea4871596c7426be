import json

import numpy as np
import pytest

import soundscape_gen as sg
from tests.corpora.samples import REFERENCES, debate_rows, write_debates
from tests.recordings import heard
from tests.scoring_helpers import write_jsonl


@pytest.fixture
def folder(tmp_path):
    return write_debates(tmp_path / "iq2_qa")


@pytest.mark.parametrize("key", ["iq2_qa", ".", "iq2_qa/metadata.jsonl"])
def test_the_key_is_the_folder_its_parent_or_its_metadata(key, folder):
    corpus = sg.load_corpus("iq2-qa", folder.parent / key)
    query = list(corpus)[2]
    assert (query.id, query.hop_count, query.requires_acoustic_cues) == ("homework_A", 2, True)
    assert (query.debate.topic, query.reference_answer) == ("Abolish homework", REFERENCES["homework_A"])
    window = corpus.audio(query, start_s=3.5, end_s=5)
    assert np.array_equal(window.samples, heard(folder / "audio/homework.mp3")[56_000:80_000])


def test_info(folder, cli):
    assert json.loads(cli("corpus", "info", "iq2-qa", folder, "--json").out) == {
        "corpus": "iq2-qa",
        "debates": 2,
        "queries": 3,
        "hours": 1.5,
        "query_types": {"claim_rebuttal_counter": 1, "theme_comparison": 1, "tone_disagreement": 1},
        "hops": {"2": 2, "3": 1},
        "difficulties": {"hard": 1, "medium": 2},
        "audio_files": 2,
    }
    assert "2 with 2 hops, 1 with 3 hops" in cli("corpus", "info", "iq2-qa", folder).out


def test_the_reference_scores_1_and_an_unanswered_query_0(folder, tmp_path, cli):
    rows = [
        {"query_id": "trams_A", "prediction": f"<think>Or the reverse?</think>{REFERENCES['trams_A']}"},
        {"query_id": "trams_B", "prediction": " "},
    ]
    predictions = write_jsonl(tmp_path / "p.jsonl", rows)
    done = cli("score", "iq2-qa", "--key", folder, "--predictions", predictions, "--json")
    result = json.loads(done.out)
    assert (result["queries"], result["answered"], result["score"]) == (3, 1, 1 / 3)
    assert result["by_query_type"]["claim_rebuttal_counter"].items() >= {"queries": 1, "score": 1}.items()
    assert result["by_hops"]["2"] == result["by_difficulty"]["medium"]
    assert result["by_hops"]["2"] == {"queries": 2, "score": 0, "skill": 0, "chance": 0}
    assert result["by_acoustic_cues"]["false"].items() >= {"queries": 2, "score": 0.5}.items()
    assert "2 of 3 queries are unanswered, and score 0 (trams_B, homework_A)" in done.err


def test_an_answer_over_the_limit_is_reported(folder):
    result = sg.score("iq2-qa", folder, {"trams_A": "word " * 10_001})
    assert (result["score"], result["problem_counts"]) == (0, {"too_large": 1})


@pytest.mark.parametrize(
    ("reference", "reply", "outcome"),
    [
        ("2", 2, "correct"),
        ("2", "Two.", "correct"),
        ("2", "Maybe 1.\n**Answer:** 2", "correct"),
        ("2", "<think>1</think>The answer is 1", "wrong"),
        ("2", "1 or 2", "unparsed"),
        ("2", "12", "unparsed"),
        ("French", "<answer>fr</answer>", "correct"),
        ("French", "not French", "unparsed"),
    ],
)
def test_a_short_answer_is_scored_exactly(reference, reply, outcome, tmp_path):
    query = {"query_id": "q", "query": "?", "reference_answer": reference, "choices": [1, 2, "French"]}
    write_debates(tmp_path, [{"debate_id": "d", "queries": [query]}], audio=False)
    result = sg.score("iq2-qa", tmp_path, {"q": reply})
    assert (result["score"], result["unparsed"]) == (outcome == "correct", outcome == "unparsed")


def test_check_names_every_fault_with_its_place(folder, cli):
    trams, homework = debate_rows()
    query = trams["queries"][0]
    trams["queries"] += [
        query,
        query | {"query_id": "a", "hop_count": "many"},
        query | {"query_id": "b", "reference_answer": None},
        query | {"query_id": "c", "choices": ["yes", "no"]},
    ]
    others = [homework | {"queries": []}, {"debate_id": "bare"}, {"debate_id": "mute", "queries": []}]
    write_jsonl(folder / "metadata.jsonl", [trams, homework, *others])
    (folder / "audio/trams.mp3").unlink()
    (folder / "audio/homework.mp3").write_bytes((folder / "audio/homework.mp3").read_bytes()[:5000])
    done = cli("corpus", "check", "iq2-qa", folder, "--json")
    assert done.status == 1
    assert [(f["kind"], f["where"].partition(".jsonl, ")[2]) for f in json.loads(done.out)["faults"]] == [
        ("duplicate_id", "line 1, query 3"),
        ("bad_field", "line 1, query 4"),
        ("missing_field", "line 1, query 5"),
        ("wrong_label", "line 1, query 6"),
        ("duplicate_id", "line 3"),
        ("missing_field", "line 4"),
        ("missing_field", "line 5"),
        ("missing_audio", "line 1"),
        ("unreadable_audio", "line 2"),
    ]


@pytest.mark.parametrize(
    "name", ["../trams.mp3", "audio/../../trams.mp3", "/trams.mp3", "C:\\a.mp3", "..\\a.mp3"]
)
def test_a_file_name_outside_the_corpus_is_refused(name, tmp_path, cli):
    folder = write_debates(tmp_path, [debate_rows()[0] | {"file_name": name}], audio=False)
    done = cli("corpus", "info", "iq2-qa", folder)
    assert done.status == 2
    assert f"line 1: file_name {name!r} points outside the corpus" in done.err

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from datasets import Dataset
from hypothesis import given
from hypothesis import strategies as st

import soundscape_gen as sg
from tests.scoring_helpers import sound, speech, write_split

KEYS = [
    {
        "clip_id": f"clip_{n:03d}",
        "duration": 20,
        "events": [sound(0.31 + n, 3.17 + n, segments=[[0.31 + n, 3.17 + n]]), speech(9.03, 11.11 + n)],
    }
    for n in range(4)
]
REPLIES = [json.dumps([sound(0.5 + n, 3 + n)]) for n in range(4)]


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    return write_split(tmp_path_factory.mktemp("keys"), *(key["events"] for key in KEYS))


@pytest.fixture(scope="module")
def reward(split):
    return pickle.loads(pickle.dumps(sg.trl_reward(split, embedder="lexical")))


@pytest.fixture(scope="module")
def skills(split):
    scorer = sg.RewardScorer("lexical", metric="skill", key=split)
    skills = list(map(scorer, REPLIES, sg.load_corpus("soundscape-bench", split)))
    assert all(0 < skill < 1 for skill in skills)
    return skills


@pytest.fixture(scope="module")
def parquet(tmp_path_factory):
    path = tmp_path_factory.mktemp("table") / "keys.parquet"
    pq.write_table(pa.Table.from_pylist(KEYS), path)
    return path


def as_trl(reward, completions, rows):
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    others = {"completion_ids": [[0]] * len(rows), "trainer_state": None, "log_metric": print}
    return reward(prompts=["?"] * len(rows), completions=completions, **columns, **others)


def as_lists(events):
    names = {name for event in events for name in event}
    return {name: [event.get(name) for event in events] for name in names}


ROWS = {
    "arrow": lambda path: pq.read_table(path).to_pylist(),
    "pandas": lambda path: pq.read_table(path).to_pandas().to_dict("records"),
    "float32": lambda path: list(Dataset(pq.read_table(path)).with_format("numpy")),
    "events as JSON": lambda path: [key | {"events": json.dumps(key["events"])} for key in KEYS],
    "each event as JSON": lambda path: [
        key | {"events": list(map(json.dumps, key["events"]))} for key in KEYS
    ],
    "an object of lists": lambda path: [key | {"events": as_lists(key["events"])} for key in KEYS],
}


@pytest.mark.parametrize("form", ROWS)
def test_a_key_from_a_table_earns_what_the_loaded_key_does(form, parquet, reward, split, skills):
    rows = [row | {"audio": {"bytes": b"", "path": "a.mp3"}} for row in ROWS[form](parquet)]
    assert as_trl(reward, REPLIES, rows) == skills
    assert as_trl(reward, REPLIES, [{"key": row} for row in rows]) == skills
    verl = partial(sg.verl_reward, data_source="any", extra_info={}, key=str(split), embedder="lexical")
    assert [verl(solution_str=a, ground_truth=b) for a, b in zip(REPLIES, rows, strict=True)] == skills


def test_a_row_without_the_keys_further_fields_is_not_its_own_chance_level(reward, split, skills):
    assert as_trl(reward, REPLIES, list(sg.load_corpus("soundscape-bench", split).to_dataset())) == skills


def test_a_null_duration_from_pandas_is_no_duration(reward):
    rows = [KEYS[0] | {"duration": duration} for duration in (np.nan, None)]
    first, second = as_trl(reward, REPLIES[:1] * 2, rows)
    assert first == second > 0


def test_conversational_completions(reward, skills):
    for content in (str, lambda text: [{"type": "text", "text": text}]):
        messages = [[{"role": "assistant", "content": content(reply)}] for reply in REPLIES]
        assert as_trl(reward, messages, KEYS) == skills
    assert reward.__name__ == "skill"


def test_verl_calls_by_position_from_threads_and_other_processes(split, skills):
    function = pickle.loads(pickle.dumps(partial(sg.verl_reward, key=str(split), embedder="lexical")))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(function, "abcd", REPLIES, map(json.dumps, KEYS), [None] * 4)) == skills


FIELDS = [
    "role",
    "content",
    "type",
    "text",
    "events",
    "start_time",
    "end_time",
    "description",
    "transcription",
]
JUNK = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.sampled_from(["speech", "\ud800", "[{", ""]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(FIELDS), inner),
    max_leaves=10,
)


@given(JUNK)
def test_no_reply_raises(reward, junk):
    events = [[sound(0, 3) | {name: junk}] for name in ("type", "end_time", "description")]
    completions = [junk, [{"role": "assistant", "content": junk}], *map(json.dumps, [junk, *events])]
    assert all(-1 <= value <= 1 for value in as_trl(reward, completions, KEYS[:1] * len(completions)))


def test_what_is_missing_is_named(reward):
    with pytest.raises(sg.SoundscapeError, match='no column "events" or "key", only answer'):
        as_trl(reward, ["[]"], [{"answer": "[]"}])
    with pytest.raises(sg.SoundscapeError, match=r"reward_kwargs\.key="):
        sg.verl_reward("any", "[]", KEYS[0])

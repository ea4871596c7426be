from dataclasses import replace

import pytest

from soundscape_gen import SoundscapeError, compare
from soundscape_gen.scoring.comparison import rank
from tests.scoring_helpers import lexical_score, sound, write_split


def test_a_steady_gain_is_real_and_one_lucky_clip_is_not(tmp_path):
    split = write_split(tmp_path, *[[sound(0, 4)]] * 12)
    half = {f"clip_{index:03d}": [sound(0, 2)] for index in range(12)}
    models = {"half": half, "twin": half, "lucky": {**half, "clip_000": [sound(0, 4)]}}
    models["better"] = {name: [sound(0, 3)] for name in half}
    result = compare("soundscape-bench", split, models, embedder="lexical", rank_by="reward").to_dict()
    fitted, *ranks = [(row["name"], row["rank"]) for row in result["models"]]
    assert fitted == ("fitted deaf baseline", None)
    assert ranks == [("better", 1), ("lucky", 2), ("half", 3), ("twin", 3), ("deaf baseline", None)]
    tests = {(test["a"], test["b"]): test for test in result["tests"] if test["figure"] == "reward"}
    assert (tests["better", "half"]["difference"], tests["better", "half"]["significant"]) == (0.25, True)
    assert not tests["lucky", "half"]["significant"]
    assert tests["half", "twin"]["p"] == 1


def test_scores_from_other_keys_or_embedders_are_never_ranked_together(tmp_path):
    first = lexical_score(write_split(tmp_path, [sound(0, 4)]), [[]])
    for other in (replace(first, keys_sha256="0"), replace(first, method={"embedder": "another"})):
        with pytest.raises(SoundscapeError, match="can't be ranked together"):
            rank({"a": first, "b": other}, {})


def test_skill_ranks_and_the_tests_of_reward_keep_their_own_order(tmp_path):
    keys = [[sound(n, n + 4, name)] for n, name in enumerate(["dog", "rain", "bell", "keys"] * 3)]
    flood = [sound(n, n + 4, f"{name} {n}") for n in range(12) for name in ("dog", "rain", "bell", "keys")]
    models = {
        "listener": {f"clip_{n:03d}": key if n % 3 == 0 else [] for n, key in enumerate(keys)},
        "flood": {f"clip_{n:03d}": flood for n in range(12)},
    }
    split = write_split(tmp_path, *keys)
    result = compare("soundscape-bench", split, models, embedder="lexical").to_dict()
    assert (result["ranked_by"], result["models"][0]["name"]) == ("skill", "listener")
    pairs = [(t["figure"], t["a"]) for t in result["tests"] if {t["a"], t["b"]} == models.keys()]
    assert pairs == [("skill", "listener"), ("reward", "flood"), ("balanced_reward", "flood")]
    with pytest.raises(SoundscapeError, match=r"ranked by skill, reward.*not 'wer'"):
        compare("soundscape-bench", split, models, embedder="lexical", rank_by="wer")


def test_the_fitted_baseline_never_sees_the_clip_that_it_guesses(tmp_path):
    split = write_split(tmp_path, [sound(0, 4)], [sound(0, 4)], [sound(0, 4)], [sound(9, 12, "rain")] * 2)
    result = compare("soundscape-bench", split, {"none": {"clip_000": []}}, embedder="lexical")
    (fitted,) = (row.score for row in result.standings if row.name == "fitted deaf baseline")
    assert (fitted["predicted_events"], fitted["reward"]) == (4, pytest.approx(3 / 5))

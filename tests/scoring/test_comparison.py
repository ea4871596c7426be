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

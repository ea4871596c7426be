import json
import pickle
import random
from statistics import mean

import pytest

from soundscape_gen import RewardScorer, SoundscapeError, load_corpus
from tests.scoring_helpers import sound, write_split

SOUNDS = ("a dog barks", "rain falls", "a church bell")


@pytest.fixture
def split(tmp_path):
    rng = random.Random(0)
    keys = ([sound(rng.uniform(0, 3), rng.uniform(8, 12), rng.choice(SOUNDS))] for _ in range(90))
    return write_split(tmp_path, *keys)


def test_listening_pays_and_a_fixed_reply_does_not(split):
    scorer = pickle.loads(pickle.dumps(RewardScorer("lexical", metric="skill", key=split)))
    clips, balanced = list(load_corpus("soundscape-bench", split)), RewardScorer("lexical")
    assert {scorer(json.dumps([clip.events[0].to_dict()]), clip) for clip in clips} == {1}
    deaf = [scorer([sound(1.5, 10)], clip) for clip in clips]
    assert (
        -1 <= min(deaf) < mean(deaf) < 0.03 < 0.2 < mean(balanced([sound(1.5, 10)], clip) for clip in clips)
    )
    assert scorer("pardon?", clips[0]) == 0


def test_a_clip_from_outside_the_split_is_scored_against_it(split):
    scorer = RewardScorer("lexical", metric="skill", key=split)
    key = {"duration": 31, "events": [sound(20, 24, "an owl hoots")]}
    assert scorer([sound(20, 21.8, "an owl hoots")], key) == pytest.approx(0.5)


@pytest.mark.parametrize("padding", [{"type": "music", "description": "a waltz"}, "rain", sound(0, 4)])
def test_padding_is_not_free(split, padding):
    reply, key = [sound(0, 4), *[padding] * 1000], {"duration": 20, "events": [sound(0, 4)]}
    assert RewardScorer("lexical", metric="skill", key=split)(reply, key) < 0.01
    assert RewardScorer("lexical")(reply, key) == 2 / 1002


def test_skill_and_a_split_go_together(split):
    with pytest.raises(SoundscapeError, match='key="output/train"'):
        RewardScorer("lexical", metric="skill")
    with pytest.raises(SoundscapeError, match='add metric="skill"'):
        RewardScorer("lexical", key=split)

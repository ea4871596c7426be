"""The `skill` of one reply, with a split to take its chance level and distractors from."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import islice

from soundscape_gen.corpora.soundscape_bench import chance
from soundscape_gen.corpora.soundscape_bench.corpus import SoundscapeBench
from soundscape_gen.corpora.soundscape_bench.joining import JoinedClip, join
from soundscape_gen.corpora.soundscape_bench.skill import Trial, corrected, match_by_chance, match_joined
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.models.embedders import Embedder


class ClipSkill:
    """It keeps a sample of the split's keys, and never reads the split again."""

    def __init__(self, split: SoundscapeBench, embedder: Embedder) -> None:
        self._ranker = split.caption_ranker(embedder)
        self._scenes = split.scenes()
        keys = sorted(split.sample(chance.MAX_SAMPLE), key=lambda key: (key.duration_s, key.digest()))
        self._keys = [(key, join(key.events, key.duration_s)) for key in keys]
        self._durations_s = [key.duration_s for key in keys]

    def __call__(self, clip: Key, predicted: Sequence[Event], untimed: int) -> float:
        """Under 0 where the reply fits other clips better. Cut off there, guessing would pay on average."""
        prediction = join(predicted, clip.duration_s, untimed=untimed)
        (own,) = match_joined([Trial(join(clip.events, clip.duration_s), prediction)], self._ranker)
        others = match_by_chance([(key, prediction) for key in self._neighbours(clip)], self._ranker)
        by_chance = sum(other.earned for other in others) / (sum(other.possible for other in others) or 1)
        return max(-1.0, corrected(own.earned / own.possible, by_chance) or 0.0)

    def _neighbours(self, clip: Key) -> list[JoinedClip]:
        duration_s, scene = clip.duration_s, self._scenes.get(clip.clip_id)
        first, end = bisect_left(self._durations_s, duration_s), bisect_right(self._durations_s, duration_s)
        # Among clips of one length, each gets other neighbours, so that a policy can't learn to avoid them.
        at = first + int.from_bytes(clip.digest()[:4]) % max(1, end - first)
        nearest = (self._keys[index] for index in chance.nearest_first(self._durations_s, duration_s, at))
        others = (
            joined
            for key, joined in nearest
            if not _is_same(key, clip) and (scene is None or scene != self._scenes.get(key.clip_id))
        )
        return list(islice(others, chance.NEIGHBOURS))


def _is_same(key: Key, other: Key) -> bool:
    """Further fields don't count, since a dataset's row may lack them."""
    return [event[:-1] for event in key.events] == [event[:-1] for event in other.events]

"""The `skill` and `attributes` of one reply, beyond what it earns on other clips of its length."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Sequence
from itertools import islice
from statistics import fmean

from soundscape_gen.formats.key import Event, Key
from soundscape_gen.models.embedders import Embedder
from soundscape_gen.scoring.attributes import Attributes
from soundscape_gen.scoring.predictions.events import Prediction
from soundscape_gen.scoring.skill import chance
from soundscape_gen.scoring.skill.matching import Matching, Trial, corrected, match, match_by_chance
from soundscape_gen.scoring.skill.moments import Timeline, timeline
from soundscape_gen.scoring.split_scorer import SplitScorer

log = logging.getLogger(__name__)
# Fewer than `score` takes, since matching them is most of what a reply costs.
_NEIGHBOURS = 5


class Listening:
    """It keeps a sample of the split's keys, and never reads the split again."""

    def __init__(self, split: SplitScorer, embedder: Embedder) -> None:
        self._ranker = split.caption_ranker(embedder)
        self._scenes = split.scenes()
        self._scope = scope = split._scope
        sample = (scope.spliced(scope.key(key)) for key in split.sample(chance.MAX_SAMPLE))
        keys = sorted(sample, key=lambda key: (key.duration_s, key.digest()))
        self._keys = [(key, timeline(key.events, key.duration_s)) for key in keys]
        self._durations_s = [key.duration_s for key in keys]
        self._attributes = Attributes(event for key in keys for event in key.events)
        plans, warnings = split.plan_facts
        for warning in warnings:
            log.warning("%s The reward takes every clip to have noise.", warning)
        quiet = plans.without_noise
        # By content, since a stream's clips have the same ids as a split's. None stands for every clip.
        self._without_noise = (
            None if len(quiet) >= len(split) else {key.digest() for key in split if key.clip_id in quiet}
        )

    def __call__(self, clip: Key, reply: Prediction) -> dict[str, float]:
        """Under 0 where the reply fits other clips better. Cut off there, guessing would pay on average."""
        has_noise = self._without_noise is not None and clip.digest() not in self._without_noise
        noise = self._ranker.background_noise(reply.events, clip.events) if has_noise else set()
        if not clip.events:
            is_right = reply.is_readable and len(reply.events) + reply.untimed == len(noise)
            return {"skill": float(is_right), "attributes": 0.0}
        prediction = timeline(reply.events, clip.duration_s, untimed=reply.untimed, left_out=noise)
        (own,) = match([Trial(timeline(clip.events, clip.duration_s), prediction)], self._ranker)
        others = self._neighbours(clip)
        elsewhere = match_by_chance([(timed, prediction) for _, timed in others], self._ranker)

        def beyond_chance(figure: Callable[[Sequence[Event], Matching], float]) -> float:
            # A mean of clips, as the reward is. With a ratio of sums, sparse clips would pay a guesser.
            found = [
                figure(key.events, matching) for (key, _), matching in zip(others, elsewhere, strict=True)
            ]
            return max(-1.0, corrected(figure(clip.events, own), fmean(found or [0])) or 0.0)

        return {
            "skill": beyond_chance(lambda _, matching: matching.earned / (matching.possible or 1)),
            "attributes": beyond_chance(self._attributes.of_reply(reply.events)),
        }

    def _neighbours(self, clip: Key) -> list[tuple[Key, Timeline]]:
        duration_s, scene = clip.duration_s, self._scenes.get(clip.clip_id)
        first, end = bisect_left(self._durations_s, duration_s), bisect_right(self._durations_s, duration_s)
        # Among clips of one length, each gets other neighbours, so that a policy can't learn to avoid them.
        at = first + int.from_bytes(clip.digest()[:4]) % max(1, end - first)
        nearest = (self._keys[index] for index in chance.nearest_first(self._durations_s, duration_s, at))
        others = (
            (key, timed)
            for key, timed in nearest
            if not _is_same(key, clip)
            and (scene is None or scene != self._scenes.get(key.clip_id))
            and self._scope.labelling_of(key.clip_id) == self._scope.labelling_of(clip.clip_id)
        )
        return list(islice(others, _NEIGHBOURS))


def _is_same(key: Key, other: Key) -> bool:
    """Further fields don't count, since a dataset's row may lack them."""
    return [event[:-1] for event in key.events] == [event[:-1] for event in other.events]

"""A reward for reinforcement learning, one reply at a time."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any, Literal

from soundscape_gen.corpora.soundscape_bench.clip_skill import ClipSkill
from soundscape_gen.corpora.soundscape_bench.corpus import SoundscapeBench
from soundscape_gen.corpora.soundscape_bench.figures import figure_parts
from soundscape_gen.corpora.soundscape_bench.replies import read_prediction
from soundscape_gen.corpora.soundscape_bench.reward import match_clips
from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.formats.jsonl import parse_json
from soundscape_gen.formats.key import Key
from soundscape_gen.formats.key_file import parse_key
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.models.embedders import load_embedder
from soundscape_gen.scoring.prediction_files import Reply

_METRICS = ("skill", "balanced_reward", "reward")


class RewardScorer:
    """Build it once, then call it with each reply and its clip's key. It can be pickled.

    Train on `metric="skill"`, with `key` naming a split like the training clips. A policy can earn the other
    two without listening.
    """

    def __init__(
        self,
        embedder: str | Path | None = None,
        *,
        embedder_prompt: str = "",
        metric: Literal["skill", "balanced_reward", "reward"] = "balanced_reward",
        key: str | Path | None = None,
    ) -> None:
        if metric not in _METRICS:
            raise SoundscapeError(f"There is no training metric {metric!r}. {suggestion(metric, _METRICS)}")
        if metric == "skill" and key is None:
            raise SoundscapeError(
                'metric="skill" takes its chance level from a split like the training clips. '
                'Name one, as in key="output/train".'
            )
        if metric != "skill" and key is not None:
            raise SoundscapeError(f'{metric} needs no split. Leave out key=, or add metric="skill".')
        self._metric = metric
        # A policy's captions seldom recur, and would fill the disk.
        self._embedder = load_embedder(embedder, embedder_prompt, cache_predictions=False)
        split = None if key is None else SoundscapeBench.load(key)
        self._skill = None if split is None else ClipSkill(split, self._embedder)
        self._class_types = {} if split is None else split.class_types
        import_module("scipy.optimize")  # Now, rather than in the middle of a training step.

    def __call__(self, reply: object, key: Key | Mapping[str, Any] | str) -> float:
        """From 0 to 1, or for skill from −1. A bad reply scores 0 and never raises; a broken key does.

        `reply` is the model's raw text, its chat messages, or its events. `key` is a corpus's item, or a
        key as a dict or as JSON. Where the key has no events, a reply that rightly lists none scores 1.
        """
        clip = _clip(key)
        prediction = read_prediction(Reply("reply", lambda: reply), ProblemLog(), clip, self._class_types.get)
        events, untimed = prediction.events, prediction.untimed
        if not clip.events:
            return float(prediction.is_readable and not events and not untimed)
        if self._skill:
            return self._skill(clip, events, untimed)
        (result,) = match_clips([(clip, events)], self._embedder)
        earned, possible = figure_parts(result)[self._metric]
        return earned / (possible if self._metric == "reward" else possible + untimed)


def _clip(key: object) -> Key:
    if isinstance(key, Key):
        return key
    fields = parse_json(key, "the key (the second argument)") if isinstance(key, str) else key
    if not isinstance(fields, Mapping):
        raise SoundscapeError(
            'The key (the second argument) must be a loaded key, or an object with "events".'
        )
    return parse_key({"clip_id": "clip", **fields}, "the key")

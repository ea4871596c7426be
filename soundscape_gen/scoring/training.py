"""A reward for reinforcement learning, one reply at a time."""

import logging
import math
from collections.abc import Mapping
from dataclasses import replace
from importlib import import_module
from itertools import chain
from numbers import Real
from pathlib import Path
from typing import Any, Literal

import numpy as np

from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.formats.jsonl import parse_json
from soundscape_gen.formats.key import Key
from soundscape_gen.formats.key_file import parse_key
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.models.embedders import load_embedder
from soundscape_gen.scoring.listening import Listening
from soundscape_gen.scoring.predictions.events import Prediction, read_prediction
from soundscape_gen.scoring.predictions.files import Reply
from soundscape_gen.scoring.reply_format import format_penalty
from soundscape_gen.scoring.reward import figure_parts, match_clips
from soundscape_gen.scoring.scope import Scope
from soundscape_gen.scoring.skill.matching import (
    DEFINITION,
)
from soundscape_gen.scoring.split_scorer import SplitScorer
from soundscape_gen.split.layout import PLANS
from soundscape_gen.split.reader import SplitReader, planned_pieces

log = logging.getLogger(__name__)

# All that a reward reads of a key.
KEY_COLUMNS = ("clip_id", "duration", "events")

_UNNAMED = "clip"
_METRICS = ("skill", "balanced_reward", "reward")
_PARTS = ("skill", "attributes", "format")


class RewardScorer:
    """Build it once, then call it with each reply and its clip's key. It can be pickled.

    Train on `metric="skill"`, with `key` naming a split like the training clips. A policy can earn the other
    two without listening. With `weights`, as in `{"skill": 0.75, "attributes": 0.25, "format": 0.25}`, the
    reward is the weighted sum of those `parts`. Where `key` names an imported split, any metric scores only
    what was labelled.
    """

    skill_definition = str(DEFINITION)

    def __init__(
        self,
        embedder: str | Path | None = None,
        *,
        embedder_prompt: str = "",
        metric: Literal["skill", "balanced_reward", "reward"] = "balanced_reward",
        key: str | Path | None = None,
        test: str | Path | None = None,
        weights: Mapping[str, float] | None = None,
    ) -> None:
        if metric not in _METRICS:
            raise SoundscapeError(f"There is no training metric {metric!r}. {suggestion(metric, _METRICS)}")
        if metric == "skill" and key is None:
            raise SoundscapeError(
                'metric="skill" takes its chance level from a split like the training clips. '
                'Name one, as in key="output/train".'
            )
        if metric != "skill" and weights is not None:
            raise SoundscapeError(
                f'{metric} has no parts. Leave out weights=, or add metric="skill" and key=.'
            )
        split = None if key is None else SplitScorer.load(key)
        self._scope = Scope() if split is None else split._scope
        if metric != "skill" and key is not None and not self._scope.labelled:
            raise SoundscapeError(f'{metric} needs no split. Leave out key=, or add metric="skill".')
        if test is not None and key is None:
            raise SoundscapeError("test= is checked for pieces that it shares with key=. Give both.")
        self._metric = metric
        self._weights = {metric: 1.0} if weights is None else checked_weights(weights)
        # A policy's captions seldom recur, and would fill the disk.
        self._embedder = load_embedder(embedder, embedder_prompt, cache_predictions=False)
        self._listening = None if split is None or metric != "skill" else Listening(split, self._embedder)
        self._class_types = {} if split is None else split.class_types
        if split is not None and (warning := _overlap_warning(split, test)):
            log.warning("%s", warning)
        import_module("scipy.optimize")  # Now, rather than in the middle of a training step.

    def __call__(self, reply: object, key: Key | Mapping[str, Any] | str) -> float:
        """From 0 to 1, or for skill from −1. A bad reply earns nothing and never raises; a broken key does.

        `reply` is the model's raw text, its chat messages, or its events. `key` is a corpus's item, or a
        key as a dict, a table's row or JSON. Where it has no events, a reply that lists none scores 1.
        """
        return self.total(self.parts(reply, key))

    def total(self, parts: Mapping[str, float]) -> float:
        return sum(weight * parts[name] for name, weight in self._weights.items())

    def parts(self, reply: object, key: Key | Mapping[str, Any] | str) -> dict[str, float]:
        """`skill` and `attributes`, from −1 to 1, and `format`, from −1 to 0."""
        whole = clip = _clip(key)
        given = prediction = read_prediction(
            Reply("reply", lambda: reply), ProblemLog(), clip, self._class_types.get
        )
        if labelled := self._scope.labelled:
            clip, prediction = self._labelled_part(clip, prediction)
        if self._listening:
            form = format_penalty(reply, given, whole, is_complete=not labelled)
            return self._listening(clip, prediction) | {"format": form}
        events, untimed = prediction.events, prediction.untimed
        if not clip.events:
            return {self._metric: float(prediction.is_readable and not events and not untimed)}
        (result,) = match_clips([(clip, events)], self._embedder)
        earned, possible = figure_parts(result)[self._metric]
        return {self._metric: earned / (possible if self._metric == "reward" else possible + untimed)}

    def _labelled_part(self, clip: Key, prediction: Prediction) -> tuple[Key, Prediction]:
        scope = self._scope
        if clip.clip_id == _UNNAMED and scope.labelled and (scope.labelled.times or scope.labelled.partly):
            raise SoundscapeError('The key needs its "clip_id", since what was labelled differs by clip.')
        answer = replace(clip, events=tuple(scope.predicted(clip.clip_id, prediction.events)))
        true = scope.key(clip)
        if self._listening:
            true, answer = scope.spliced(true), scope.spliced(answer)
        return true, prediction._replace(events=list(answer.events))


def _overlap_warning(split: SplitScorer, test: str | Path | None) -> str | None:
    """A warning if training on the split would spoil `test`, by default the folder `test` beside it."""
    if test is None:
        root = split.location.root
        test = root.resolve().with_name("test") if isinstance(root, Path) and root.resolve().name else None
        if not test or test == split.path.parent.resolve() or not (test / PLANS).is_file():
            return None
    ours = set(chain.from_iterable(split.plan_facts[0].pieces.values()))
    try:
        plans = SplitReader.open(test).plans() or ()
        theirs = {piece for _, plan in plans for piece in planned_pieces(plan)}
    except SoundscapeError as error:
        return f"Can't tell whether {split.location} shares pieces with the test: {error}"
    if not ours or not theirs:
        return f"Can't tell whether {split.location} shares pieces with {test}: both need their {PLANS}."
    if not ours & theirs:
        return None
    return (
        f"{len(ours & theirs):,} of the {len(theirs):,} pieces in {test} are also in {split.location}, so "
        "a model that is trained on it will score too well. Give the two separate ranges of `partition`."
    )


def checked_weights(weights: object) -> dict[str, float]:
    """Those that aren't 0."""
    example = 'as in {"skill": 0.75, "attributes": 0.25, "format": 0.25}'
    if not isinstance(weights, Mapping):
        raise SoundscapeError(f"weights is {weights!r:.60}. Give each part's weight by name, {example}.")
    for name, weight in weights.items():
        if name not in _PARTS:
            raise SoundscapeError(
                f"weights: the reward has no part {name!r}. {suggestion(str(name), _PARTS)}"
            )
        if not isinstance(weight, Real) or not 0 <= float(weight) < math.inf:
            raise SoundscapeError(f"weights: {name} is {weight!r:.60}. Give a number that is 0 or more.")
    if not any(weights.values()):
        raise SoundscapeError(f"weights: give at least one part a weight above 0, {example}.")
    return {name: float(weights[name]) for name in _PARTS if weights.get(name)}


def _clip(key: object) -> Key:
    if isinstance(key, Key):
        return key
    fields = _parsed(key)
    if not isinstance(fields, Mapping):
        raise SoundscapeError(
            'The key (the second argument) must be a loaded key, or an object with "events".'
        )
    known = _plain({name: fields.get(name) for name in KEY_COLUMNS})
    events = _parsed(known.get("events"))
    if isinstance(events, dict) and all(isinstance(column, list) for column in events.values()):
        # A `datasets.Sequence` of objects reads as an object of lists.
        events = [dict(zip(events, row, strict=True)) for row in zip(*events.values(), strict=False)]
    if isinstance(events, list):
        events = list(map(_parsed, events))
    return parse_key({"clip_id": _UNNAMED, **known, "events": events}, "the key")


def _parsed(value: object) -> object:
    return parse_json(value, "the key (the second argument)") if isinstance(value, str) else value


def _plain(value: Any) -> Any:
    """As JSON would give it, from the arrays, tensors and filled-in nulls of a table's row."""
    if hasattr(value, "tolist"):
        array = np.asarray(value)
        # By way of text, float32's 2.31 stays 2.31.
        value = (array.astype(str).astype(float) if array.dtype == np.float32 else array).tolist()
    if isinstance(value, Mapping):
        fields = ((name, _plain(field)) for name, field in value.items())
        return {name: field for name, field in fields if field is not None}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and math.isnan(value) else value

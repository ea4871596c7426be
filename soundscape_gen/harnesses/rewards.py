"""The training reward, in the calling conventions of TRL and verl."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.scoring.training import KEY_COLUMNS, RewardScorer, checked_weights

# verl calls from many threads, each of which would load the split and the embedder for itself.
_ONE_AT_A_TIME = threading.Lock()


def trl_reward(
    key: str | Path,
    *,
    embedder: str | Path | None = None,
    embedder_prompt: str = "",
    weights: Mapping[str, float] | None = None,
    test: str | Path | None = None,
) -> Callable[..., list[float]]:
    """One of a trainer's `reward_funcs`. `key` names a split like the training clips. It can be pickled.

    The dataset's rows are keys, with the columns `events` and `duration`, or hold one in the column `key`.
    `weights` and `test` are those of `RewardScorer`. The function is named after its parts, for TRL's log.
    """
    parts = _weights(weights)
    scorer = _scorer(parts, embedder=embedder, embedder_prompt=embedder_prompt, key=key, test=test)
    return _TrlReward(scorer, "+".join(name for name, _ in parts))


def verl_reward(
    data_source: object,
    solution_str: object,
    ground_truth: Mapping[str, Any] | str,
    extra_info: object = None,
    *,
    key: str | Path | None = None,
    embedder: str | Path | None = None,
    embedder_prompt: str = "",
    weights: Mapping[str, float] | None = None,
    test: str | Path | None = None,
    **from_reward_manager: object,
) -> float | dict[str, float]:
    """verl's `compute_score`. `ground_truth` is the clip's key, and the options are its `reward_kwargs`.

    With `weights` it gives the sum as "score", beside each part, which verl logs.
    """
    if key is None:
        raise SoundscapeError(
            "skill takes its chance level from a split like the training clips. Name one, as in "
            "+reward.custom_reward_function.reward_kwargs.key=/data/train."
        )
    with _ONE_AT_A_TIME:
        scorer = _kept_scorer(
            _weights(weights), embedder=embedder, embedder_prompt=embedder_prompt, key=key, test=test
        )
        parts = scorer.parts(solution_str, ground_truth)
    return scorer.total(parts) if weights is None else {"score": scorer.total(parts), **parts}


def _weights(weights: Mapping[str, float] | None) -> tuple[tuple[str, float], ...]:
    """As pairs, which a cache can look up."""
    return tuple(checked_weights({"skill": 1} if weights is None else weights).items())


def _scorer(weights: Iterable[tuple[str, float]], **options: Any) -> RewardScorer:
    return RewardScorer(metric="skill", weights=dict(weights), **options)


_kept_scorer = cache(_scorer)


class _TrlReward:
    skill_definition = RewardScorer.skill_definition

    def __init__(self, scorer: RewardScorer, name: str) -> None:
        self._scorer = scorer
        self.__name__ = name

    def __call__(
        self, prompts: object = None, completions: Sequence[object] = (), **columns: Any
    ) -> list[float]:
        if "events" in columns:
            names = [name for name in KEY_COLUMNS if name in columns]
            rows = zip(*(columns[name] for name in names), strict=True)
            keys = [dict(zip(names, row, strict=True)) for row in rows]
        elif "key" in columns:
            keys = columns["key"]
        else:
            raise SoundscapeError(
                f'The batch has no column "events" or "key", only {listing(columns, 20) or "its prompts"}. '
                "Keep the keys in the dataset, and leave remove_unused_columns off."
            )
        return [self._scorer(reply, key) for reply, key in zip(completions, keys, strict=True)]

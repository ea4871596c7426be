"""Scoring one model on any corpus: the choices that go in, and the result."""

import base64
import math
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.models.embedders import Embedder, load_embedder
from soundscape_gen.models.lexical import LexicalEmbedder
from soundscape_gen.scoring.intervals import (
    Floats,
    Interval,
    Uses,
    intervals,
    ratios,
    summed_by,
    with_intervals,
)
from soundscape_gen.version import __version__

if TYPE_CHECKING:
    from soundscape_gen.models.entailment import EntailmentModel
    from soundscape_gen.models.judge import Judge

# Of a result's `per_item`.
FORMAT_VERSION = 1
# The one entry of `method` that may differ in a ranking, as long as that is not by `skill`.
SKILL_DEFINITION = "skill_definition"
# The standard figures that only keys with directions have.
OF_DIRECTIONS = ("seld_f1", "direction_error")
LOWER_IS_BETTER = (
    "der",
    "detection_error",
    "direction_error",
    "cpwer",
    "tcpwer",
    "wer",
    "hallucination_rate",
    "false_alarm_rate",
)


def leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each number of the breakdowns, under a name such as by_type.speech.reward."""
    for name, value in tree.items():
        if isinstance(value, Mapping):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def packed(numbers: ArrayLike) -> str:
    """Little-endian float64, compressed by zlib, in Base64."""
    return base64.b64encode(zlib.compress(np.asarray(numbers, "<f8").tobytes(), 1)).decode()


def unpacked(text: str, shape: tuple[int, ...]) -> Floats:
    """It raises ValueError unless the text holds finite numbers that fill the shape."""
    size = 8 * math.prod(shape)
    try:
        data = zlib.decompressobj().decompress(base64.b64decode(text, validate=True), size + 1)
    except (ValueError, zlib.error):
        data = b""
    if len(data) != size or not np.isfinite(numbers := np.frombuffer(data, "<f8")).all():
        raise ValueError("per_item can't be unpacked")
    return numbers.reshape(shape)


@dataclass(frozen=True, eq=False)
class Score:
    """Read a field of `score --json` as `score["reward"]`, or all of them with `to_dict()`."""

    corpus: str
    keys_sha256: str
    # All else that two scores must share to be ranked together, such as the embedder.
    method: Mapping[str, str]
    counts: Mapping[str, int]
    figure_names: tuple[str, ...] = field(repr=False)
    # The figures that `compare` tests, higher being better. It ranks by the first.
    ranked_by: tuple[str, ...] = field(repr=False)
    # Shape (items, figures, 2), in order of item id: each item's numerator and denominator of each figure.
    parts: Floats = field(repr=False)
    # Each is a table of name → number, or of group → name → number.
    breakdowns: Mapping[str, Mapping[str, Any]] = field(repr=False)
    log: ProblemLog = field(repr=False)
    warnings: tuple[str, ...] = field(repr=False)
    seed: int = field(repr=False)
    # For a split that sweeps a setting: the setting, and the main figures at each of its values.
    sweep: Mapping[str, Any] | None = field(default=None, repr=False)
    # What tables call a breakdown or one of its columns, where its name would not do.
    headings: Mapping[str, str] = field(default_factory=dict, repr=False)
    # For a sweep: each item's scene. The variants of a scene are not independent, and are resampled together.
    scenes: tuple[int, ...] = field(default=(), repr=False)
    # Where plans or questions name the pieces that were heard.
    uses: Uses | None = field(default=None, repr=False)
    # Of a baseline: whether it was fitted to the keys.
    fitted: bool = field(default=False, repr=False)
    # The model that was scored, and the version of this package that scored it.
    model: str | None = None
    version: str = field(default=__version__, repr=False)
    # The fields that `--standard` adds.
    standard: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def figures(self) -> dict[str, float | None]:
        return dict(zip(self.figure_names, ratios(self.parts), strict=True))

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        ends = intervals(self.independent_parts, self.seed, self.uses and self.uses.by_scene(self.scenes))
        return dict(zip(self.figure_names, ends, strict=True))

    @property
    def independent_parts(self) -> Floats:
        """What intervals and tests resample: `parts`, added up by scene where there are scenes."""
        return summed_by(self.scenes, self.parts) if self.scenes else self.parts

    def __getitem__(self, name: str) -> Any:
        return self.figures[name] if name in self.figures else self.to_dict()[name]

    def to_dict(self) -> dict[str, Any]:
        return {
            "corpus": self.corpus,
            "keys_sha256": self.keys_sha256,
            "model": self.model,
            "version": self.version,
            **self.method,
            "seed": self.seed,
            **self.counts,
            **with_intervals(self.figure_names, self.figures.values(), self.intervals.values()),
            **self.standard,
            **self.breakdowns,
            **({"sweep": self.sweep} if self.sweep else {}),
            "repairs": dict(sorted(self.log.repairs.items())),
            "problem_counts": dict(sorted(self.log.counts.items())),
            "problems": [problem.to_dict() for problem in self.log.problems],
            "warnings": list(self.warnings),
            "per_item": self._per_item,
        }

    @cached_property
    def _per_item(self) -> dict[str, Any]:
        """What `compare` needs to read a saved result back and to test it against another."""
        tested, uses = [self.figure_names.index(name) for name in self.ranked_by], self.uses
        return {
            "format_version": FORMAT_VERSION,
            "items": len(self.parts),
            "method": list(self.method),
            "counts": list(self.counts),
            "breakdowns": list(self.breakdowns),
            "figures": list(self.figure_names),
            "tested": list(self.ranked_by),
            "sums": packed(self.parts[:, tested]),
            "scenes": packed(self.scenes) if self.scenes else None,
            "uses": uses
            and {
                "count": len(uses.labels),
                "labels": packed(uses.labels),
                "sums": packed(uses.parts[:, tested]),
            },
        }


class ItemResult(Protocol):
    """How one item was scored, in full. A Score keeps only sums, so that any corpus fits in memory."""

    def details(self) -> Iterator[dict[str, Any]]:
        """Its lines of `--details`."""


OnItem = Callable[[ItemResult], None]


@dataclass(frozen=True)
class Scoring:
    """The choices that all models of one run share. A corpus that compares no texts loads no embedder."""

    embedder_name: str | Path | None = None
    embedder_prompt: str = ""
    seed: int = 0
    judge: "Judge | None" = None
    # True for the default model, or else a model's name.
    entailment: bool | str | Path = False

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise SoundscapeError(f"The seed must be 0 or more, not {self.seed}.")

    @cached_property
    def embedder(self) -> Embedder:
        return load_embedder(self.embedder_name, self.embedder_prompt)

    @cached_property
    def offline_embedder(self) -> Embedder:
        """For a score that by default needs no download."""
        return load_embedder(self.embedder_name or LexicalEmbedder.name, self.embedder_prompt)

    @cached_property
    def entailment_model(self) -> "EntailmentModel":
        from soundscape_gen.models.entailment import DEFAULT_ENTAILMENT, EntailmentModel

        return EntailmentModel(DEFAULT_ENTAILMENT if isinstance(self.entailment, bool) else self.entailment)

    def refuse_judge(self, corpus: str) -> None:
        if self.judge or self.entailment:
            option = "--judge" if self.judge else "--entailment"
            raise SoundscapeError(
                f"{corpus} has no answers in prose for a judge to grade. Leave out {option}."
            )

"""Read the output of `score --json` back, and tell when `compare` may rank it without scoring again."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.jsonl import read_json, read_jsonl
from soundscape_gen.formats.problems import Problem, ProblemLog
from soundscape_gen.formats.text import read_start
from soundscape_gen.scoring.intervals import Floats, Interval, Uses, ratios
from soundscape_gen.scoring.predictions.files import Predictions
from soundscape_gen.scoring.score import FORMAT_VERSION, SKILL_DEFINITION, Score, unpacked
from soundscape_gen.storage.files import local_path

_AGAIN = "Run `score --json` on the predictions again, or give `compare` the predictions themselves."
_STANDARD = ("standard", "standard_ci95", "standard_classes", "standard_labels")
# They come first, unless a tool has sorted the fields.
_MARKS = (re.compile(r'"corpus"\s*:\s*"'), re.compile(r'"keys_sha256"\s*:\s*"'))
_MARKS_WITHIN = 2**18
_Numbers = dict[str, float | None]
_Breakdown = _Numbers | dict[str, dict[str, float | _Numbers | None]]


class _Strict(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)


class _Uses(_Strict):
    count: Annotated[int, Field(ge=1, le=10**7)]
    labels: str
    sums: str


class _PerItem(_Strict):
    format_version: Literal[1]
    items: Annotated[int, Field(ge=1, le=10**7)]
    method: list[str]
    counts: list[str]
    breakdowns: list[str]
    figures: list[str]
    tested: Annotated[list[str], Field(min_length=1)]
    sums: str
    scenes: str | None
    uses: _Uses | None = None


class _Sweep(_Strict):
    setting: str
    points: list[dict[str, float | Interval | None]]
    minimal_pairs: dict[str, float | Interval | None] | None = None


class _Result(_Strict):
    corpus: str
    keys_sha256: str
    model: str | None
    version: str
    repairs: dict[str, int]
    problem_counts: dict[str, int]
    problems: list[Problem]
    warnings: list[str]
    standard: dict[str, float | None] = {}
    standard_ci95: dict[str, Interval | None] = {}
    sweep: _Sweep | None = None
    per_item: _PerItem


@dataclass(frozen=True, eq=False)
class SavedScore(Score):
    """Its `parts` hold only the figures of `ranked_by`; the others' columns are 0."""

    saved: Mapping[str, Any] = field(default_factory=dict, repr=False)

    @cached_property
    def figures(self) -> dict[str, float | None]:
        return {name: self.saved[name] for name in self.figure_names}

    @cached_property
    def intervals(self) -> dict[str, Interval | None]:
        return {name: (ends := self.saved[f"{name}_ci95"]) and tuple(ends) for name in self.figure_names}

    def to_dict(self) -> dict[str, Any]:
        return dict(self.saved)

    @classmethod
    def read(cls, path: Path, seed: int = 0) -> Self:
        """`seed` is that of the paired tests to come. The intervals stay as they were saved."""
        saved = read_json(path)
        if not isinstance(saved, dict) or "models" in saved:
            raise SoundscapeError(
                f"{path}: it holds several results, as the output of `compare` does. "
                "Give each model's own result, from `score --json`."
            )
        if not isinstance(per_item := saved.get("per_item"), dict):
            raise SoundscapeError(
                f"{path}: this result has no `per_item`, which paired tests need: an earlier release "
                f"saved it, or the field was taken out. {_AGAIN}"
            )
        if isinstance(version := per_item.get("format_version"), int) and version > FORMAT_VERSION:
            raise SoundscapeError(f"{path}: a later release saved this result. Upgrade soundscape-gen.")
        try:
            return cls._checked(saved, seed)
        except ValidationError as error:
            first = error.errors()[0]
            cause = f"{'.'.join(map(str, first['loc']))}: {first['msg'].lower()}"
        except KeyError as error:
            cause = f"it has no {error}"
        except ValueError as error:
            cause = str(error)
        raise SoundscapeError(f"{path}: this result was changed or damaged ({cause}). {_AGAIN}")

    @classmethod
    def _checked(cls, saved: dict[str, Any], seed: int) -> Self:
        result = _Result.model_validate(saved)
        items, ranked_by = result.per_item.items, tuple(result.per_item.tested)

        def fields(names: list[str], kind: Any) -> Any:
            adapter = TypeAdapter(dict[str, kind], config=_Strict.model_config)
            return adapter.validate_python({name: saved[name] for name in names})

        if result.corpus == "soundscape-bench" and SKILL_DEFINITION not in result.per_item.method:
            # Release 0.2 named none.
            saved[SKILL_DEFINITION] = "1"
            result.per_item.method.append(SKILL_DEFINITION)
        names = result.per_item.figures
        figures = fields(names, float | None)
        fields([f"{name}_ci95" for name in names], Interval | None)
        sums = unpacked(result.per_item.sums, (items, len(ranked_by), 2))
        for name, value in zip(ranked_by, ratios(sums), strict=True):
            if not np.isclose(value or 0, figures[name] or 0, rtol=0, atol=1e-9):
                raise ValueError(f"{name} is not what its items add up to")

        def in_columns(tested: Floats) -> Floats:
            parts = np.zeros((len(tested), len(names), 2))
            parts[:, [names.index(name) for name in ranked_by]] = tested
            return parts

        uses = None
        if stored := result.per_item.uses:
            labels = unpacked(stored.labels, (stored.count, 3))
            if (labels < 0).any() or (labels >= (items, stored.count, stored.count)).any():
                raise ValueError("per_item names items or pieces that it doesn't have")
            uses = Uses(
                labels.astype(int), in_columns(unpacked(stored.sums, (stored.count, len(ranked_by), 2)))
            )
        scenes = result.per_item.scenes
        fields(result.per_item.breakdowns, _Breakdown)
        return cls(
            corpus=result.corpus,
            keys_sha256=result.keys_sha256,
            method=fields(result.per_item.method, str),
            counts=fields(result.per_item.counts, int),
            figure_names=tuple(names),
            ranked_by=ranked_by,
            parts=in_columns(sums),
            breakdowns={name: saved[name] for name in result.per_item.breakdowns},
            log=ProblemLog(Counter(result.repairs), Counter(result.problem_counts), result.problems),
            warnings=tuple(result.warnings),
            seed=seed,
            sweep=saved.get("sweep"),
            scenes=tuple(map(int, unpacked(scenes, (items,)))) if scenes else (),
            uses=uses,
            model=result.model,
            version=result.version,
            standard={name: saved[name] for name in _STANDARD if name in saved} if result.standard else {},
            saved=saved,
        )


def is_saved(predictions: Predictions) -> bool:
    """Whether it looks like the output of `score --json` or `compare --json`, of any release."""
    if not isinstance(predictions, str | Path):
        return False
    with suppress(OSError, SoundscapeError):  # The reader of predictions says what is wrong with such a path.
        if (path := local_path(predictions)).suffix != ".jsonl" and path.is_file():
            start = read_start(path, _MARKS_WITHIN)
            return all(mark.search(start) for mark in _MARKS)
    return False


def saved_name(path: str) -> str:
    return SavedScore.read(local_path(path)).model or local_path(path).stem


def model_name(predictions: Predictions) -> str | None:
    """The model that `annotate` wrote on the first line, or else the name of the file or folder."""
    if isinstance(predictions, Mapping):
        return None
    path = local_path(predictions)
    if path.suffix == ".jsonl" and path.is_file():
        with suppress(SoundscapeError, OSError):  # Scoring reports a bad line.
            match next(read_jsonl(path), None):
                case _, {"settings": {"model": str(name)}}:
                    return name
    return path.resolve().stem


def separated(
    models: Mapping[str, Predictions | Score], corpus: str, seed: int
) -> tuple[dict[str, Score], dict[str, Predictions]]:
    """The results, which are checked against each other, and the predictions."""
    saved: dict[str, Score] = {}
    unscored: dict[str, Predictions] = {}
    for name, model in models.items():
        if isinstance(model, Score):
            saved[name] = replace(model, seed=seed)
        elif not isinstance(model, Mapping) and is_saved(model):
            saved[name] = SavedScore.read(local_path(model), seed)
        else:
            unscored[name] = model
    for name, score in saved.items():
        if score.corpus != corpus:
            raise SoundscapeError(f"{name} is a result on {score.corpus}, not {corpus}. Name that corpus.")
        if "clips_scored" in score.method and score.counts.get("unanswered"):
            raise SoundscapeError(
                f"{name} covers only the clips that it answered, which may not be the others'. "
                "Give `compare --answered-only` the predictions themselves."
            )
    if saved:
        first = next(iter(saved))
        check_alike(saved, saved[first], first)
    return saved, unscored


def check_alike(saved: Mapping[str, Score], other: Score, other_name: str = "this run") -> None:
    theirs = _basis(other)
    for name, score in saved.items():
        ours = _basis(score)
        for aspect in {**ours, **theirs}:
            one, another = ours.get(aspect) or "none", theirs.get(aspect) or "none"
            if one != another:
                raise SoundscapeError(
                    f"{name} can't be ranked with {other_name}: its {aspect} is {one}, not {another}. "
                    "Score them on the same keys with the same options."
                )


def check_standard(saved: Mapping[str, Score], standard: bool, classes: str | None) -> None:
    fields = {name: score.standard["standard_classes"] for name, score in saved.items() if score.standard}
    if standard or classes is not None:
        if lacking := saved.keys() - fields.keys():
            raise SoundscapeError(
                f"{min(lacking)} was saved without the standard figures. Run `score --standard --json` again."
            )
        fields["this run"] = classes or "class"
    if len(set(fields.values())) > 1:
        each = listing(f"{field} in {name}" for name, field in fields.items())
        raise SoundscapeError(f"The standard figures' classes differ: {each}. Give all the same --classes.")


def check_without_keys(unscored: Mapping[str, Predictions], *, has_options: bool) -> None:
    if unscored:
        raise SoundscapeError(f"{min(unscored)} is no saved result, and scoring predictions takes --key.")
    if has_options:
        raise SoundscapeError(
            "Without --key nothing is scored, so the embedder, the judge and the part to score are those "
            "of the saved results. Leave those options out."
        )


@contextmanager
def baselines_explained(all_are_saved: bool) -> Iterator[None]:
    try:
        yield
    except SoundscapeError as error:
        if not all_are_saved:
            raise
        raise SoundscapeError(f"{error} Or leave out --key, to rank them without baselines.") from error


def _basis(score: Score) -> dict[str, str]:
    """All that two results must share for their items to be paired."""
    return {
        "keys_sha256": score.keys_sha256,
        **{name: value for name, value in score.method.items() if name != SKILL_DEFINITION},
        "list of figures": ", ".join(score.figure_names),
        "list of tested figures": ", ".join(score.ranked_by),
        "number of items": str(len(score.parts)),
        "number of scenes": str(len(set(score.scenes)) or len(score.parts)),
    }

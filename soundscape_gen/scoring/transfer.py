"""Tell whether two splits rank the same models alike, from the results that were saved on each."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import NormalDist, correlation
from typing import Any, Self

from soundscape_gen.errors import InputError, SoundscapeError, listing, suggestion
from soundscape_gen.scoring.comparison import check_definitions
from soundscape_gen.scoring.intervals import Interval
from soundscape_gen.scoring.saved import SavedScore, check_standard, is_saved, separated
from soundscape_gen.scoring.score import LOWER_IS_BETTER, Score, leaves

_FEWEST_MODELS = 3


@dataclass(frozen=True)
class TransferRow:
    """Each field has a value for each split. Rank 1 is the best, and tied models share their mean rank."""

    name: str
    values: tuple[float, ...]
    ci95: tuple[Interval | None, ...]
    ranks: tuple[float, ...]


@dataclass(frozen=True)
class Transfer:
    """`models` run from best to worst on the first split."""

    figure: str
    lower_is_better: bool
    folders: tuple[str, ...]
    keys_sha256: tuple[str, ...]
    models: tuple[TransferRow, ...]
    spearman: float | None
    spearman_ci95: Interval | None
    left_out: tuple[str, ...]
    warnings: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        return dict(json.loads(json.dumps(asdict(self))))  # With lists for tuples.


@dataclass(frozen=True)
class _Folder:
    path: Path
    by_file: Mapping[Path, Score]
    other_files: Sequence[str]

    @classmethod
    def read(cls, path: Path) -> Self:
        how = "Save each model's `score --json` in one folder for each split."
        if not path.is_dir():
            raise InputError(path, f"there is no such folder. {how}")
        files = sorted(file for file in path.iterdir() if not file.name.startswith("."))
        scores = {file: SavedScore.read(file) for file in files if is_saved(file)}
        if not scores:
            raise InputError(path, f"it holds no saved results. {how}")
        named = {str(file): score for file, score in scores.items()}
        separated(named, next(iter(scores.values())).corpus, seed=0)
        check_standard(named, standard=False, classes=None)
        return cls(path, scores, [str(f) for f in files if f.suffix == ".json" and f not in scores])

    @property
    def first(self) -> Score:
        return next(iter(self.by_file.values()))

    def files_by_name(self, by_stem: bool) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for file, score in self.by_file.items():
            files.setdefault(file.stem if by_stem else score.model or file.stem, []).append(file)
        return files

    def estimate(self, files: Sequence[Path], figure: str) -> tuple[float | None, Interval | None]:
        if len(files) > 1:
            raise SoundscapeError(f"{listing(files)} name one model. Score each with its own --model NAME.")
        score = self.by_file[files[0]]
        values = {**score.figures, **score.standard.get("standard", {}), **dict(leaves(score.breakdowns))}
        if figure not in values:
            hint = "" if score.standard else " The standard figures need `score --standard`."
            raise InputError(files[0], f"it has no figure {figure!r}. {suggestion(figure, values)}{hint}")
        return values[figure], {**score.intervals, **score.standard.get("standard_ci95", {})}.get(figure)


def rank_transfer(paths: Sequence[Path], figure: str | None) -> Transfer:
    folders = [_Folder.read(path) for path in paths]
    figure = (figure or folders[0].first.ranked_by[0]).removeprefix("standard.")
    scores = {str(file): score for one in folders for file, score in one.by_file.items()}
    check_definitions(figure, scores, "--figure")

    # A result is named after its predictions' file unless told, and those may be named after the split.
    named, stems = ([one.files_by_name(by_stem) for one in folders] for by_stem in (False, True))
    by_stem = len(_in_all(stems)) > len(_in_all(named))
    estimates = [
        {name: one.estimate(files, figure) for name, files in models.items()}
        for one, models in zip(folders, stems if by_stem else named, strict=True)
    ]
    values = [{name: value for name, (value, _) in side.items() if value is not None} for side in estimates]
    names = _in_all(values)
    gaps = {
        f"{one.path} has no {figure} for": sorted(set().union(*estimates) - side.keys())
        for one, side in zip(folders, values, strict=True)
    }
    warnings = [f"Left out: {where} {listing(some, most=30)}." for where, some in gaps.items() if some]
    if len(names) < _FEWEST_MODELS:
        cause = f"A rank correlation needs {_FEWEST_MODELS} models with {figure} in both folders"
        raise SoundscapeError(" ".join([f"{cause}, and there are {len(names)}.", *warnings]))
    if by_stem:
        warnings.append("Models are paired by their files' names, since the names inside pair fewer.")

    parts = figure.split(".")
    is_lower = parts[-1] in LOWER_IS_BETTER or any(part.endswith("lost") for part in parts[:-1])
    ranks = [mean_ranks([side[name] if is_lower else -side[name] for name in names]) for side in values]
    rows = [
        TransferRow(name, tuple(side[name] for side in values), tuple(e[name][1] for e in estimates), own)
        for name, own in zip(names, zip(*ranks, strict=True), strict=True)
    ]
    flat = [one.path for one, side in zip(folders, ranks, strict=True) if len(set(side)) == 1]
    warnings += [f"All models have the same {figure} in {path}, so it ranks nothing." for path in flat]
    spearman = None if flat else round(correlation(*ranks), 12)
    return Transfer(
        figure=figure,
        lower_is_better=is_lower,
        folders=tuple(map(str, paths)),
        keys_sha256=tuple(one.first.keys_sha256 for one in folders),
        models=tuple(sorted(rows, key=lambda row: row.ranks)),
        spearman=spearman,
        spearman_ci95=None if spearman is None else spearman_interval(spearman, len(names)),
        left_out=tuple(sorted(set().union(*gaps.values()))),
        warnings=(*warnings, *_doubts(*folders)),
    )


def _in_all(sides: Sequence[Collection[str]]) -> list[str]:
    return sorted(set(sides[0]).intersection(*sides[1:]))


def _doubts(one: _Folder, other: _Folder) -> Iterator[str]:
    if skipped := [*one.other_files, *other.other_files]:
        yield f"Skipped {listing(skipped)}: not the output of `score --json`."
    if one.first.keys_sha256 == other.first.keys_sha256:
        yield "Both folders hold results on the same keys."
    embedders = {folder.first.method.get("embedder") for folder in (one, other)} - {None}
    if len(embedders) > 1:
        yield f"The embedders differ ({listing(sorted(map(str, embedders)))}), which can move ranks too."


def mean_ranks(values: Sequence[float]) -> list[float]:
    """The lowest is 1. Values are rounded, since a difference is seldom exactly 0."""
    rounded = [round(value, 12) for value in values]
    return [sum(other < own for other in rounded) + (rounded.count(own) + 1) / 2 for own in rounded]


def spearman_interval(spearman: float, models: int) -> Interval:
    """Bonett and Wright's 95% interval (Psychometrika, 2000), which takes the models as a random sample.

    A bootstrap of a few models would call a perfect order certain. So would Fisher's transform, which is
    why such an order counts as half a swap of two neighbours short of perfect.
    """
    if models <= _FEWEST_MODELS:
        return -1.0, 1.0
    most = 1 - 6 / (models**3 - models)
    centre = max(-most, min(spearman, most))
    reach = NormalDist().inv_cdf(0.975) * math.sqrt((1 + centre**2 / 2) / (models - 3))
    low, high = (math.tanh(math.atanh(centre) + step) for step in (-reach, reach))
    return min(low, spearman), max(high, spearman)

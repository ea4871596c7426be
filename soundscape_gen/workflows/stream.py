"""Clips made as they are asked for, with nothing written: for training."""

import os
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

from soundscape_gen.audio.sound import Samples
from soundscape_gen.compose.planner import Planner
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.key import answer_key
from soundscape_gen.formats.recipe.load import PathLike, RecipeLike
from soundscape_gen.formats.recipe.schema import Recipe
from soundscape_gen.pool.index import Pool
from soundscape_gen.render.master import Master
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.workflows.audible import AudibleClips
from soundscape_gen.workflows.pools import catalogue_of, pool_of

# `datasets` shuffles and divides a dataset by its shards.
_MOST_DATASET_SHARDS = 256


@dataclass(frozen=True)
class ClipStream:
    """Yields (audio, key): the mastered mix as mono float32 at `sample_rate`, and its answer key."""

    _recipe: Recipe
    _pool: Pool
    _indexes: range

    @property
    def sample_rate(self) -> int:
        return self._pool.sample_rate

    def __len__(self) -> int:
        return len(self._indexes)

    def __iter__(self) -> Iterator[tuple[Samples, dict[str, Any]]]:
        """In a worker of a torch DataLoader, only that worker's share."""
        data = sys.modules.get("torch.utils.data")
        worker = data.get_worker_info() if data else None
        return self._clips([self._indexes[worker.id :: worker.num_workers] if worker else self._indexes])

    def to_dataset(self) -> Any:
        """A `datasets.IterableDataset` whose rows are keys, with `audio` and `sample_rate` added."""
        from datasets import IterableDataset

        count = max(1, min(_MOST_DATASET_SHARDS, len(self)))
        shards = [_share(self._indexes, number, count) for number in range(count)]
        return IterableDataset.from_generator(self._rows, gen_kwargs={"shards": shards})

    def _rows(self, shards: list[range]) -> Iterator[dict[str, Any]]:
        return (
            {**key, "audio": audio, "sample_rate": self.sample_rate} for audio, key in self._clips(shards)
        )

    def _clips(self, ranges: list[range]) -> Iterator[tuple[Samples, dict[str, Any]]]:
        clips = AudibleClips(Planner(self._recipe, self._pool))
        for indexes in ranges:
            for index in indexes:
                plan, audio = clips.render(index, Master.samples)
                yield audio, answer_key(plan)


def stream(
    recipe: RecipeLike,
    *,
    clips: int | None = None,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
    rank: int | None = None,
    world_size: int | None = None,
    workers: int = 1,
) -> ClipStream:
    """The clips that `generate` would write, before encoding. `workers` only build the pool.

    Each rank gets its own share of them. `rank` and `world_size` default to those of torch.distributed,
    or else to the variables RANK and WORLD_SIZE. Where torch is installed, the result suits a DataLoader.
    """
    found_rank, found_size = _place_in_job()
    rank, world_size = found_rank if rank is None else rank, found_size if world_size is None else world_size
    if not 0 <= rank < world_size:
        raise SoundscapeError(
            f"rank is {rank}, and must be from 0 to below world_size, which is {world_size}."
        )
    catalogue = catalogue_of(recipe, settings, sources, mirror, pieces, clips=clips, seed=seed)
    pool = pool_of(catalogue, workers, progress=False)
    Planner(catalogue.recipe, pool).check()
    if find_spec("torch"):
        from torch.utils.data import IterableDataset

        IterableDataset.register(ClipStream)
    return ClipStream(catalogue.recipe, pool, _share(range(catalogue.recipe.clips), rank, world_size))


def _place_in_job() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    try:
        return int(os.environ.get("RANK", 0)), int(os.environ.get("WORLD_SIZE", 1))
    except ValueError as error:
        raise SoundscapeError("RANK and WORLD_SIZE must be whole numbers, where they are set.") from error


def _share(indexes: range, number: int, count: int) -> range:
    return indexes[len(indexes) * number // count : len(indexes) * (number + 1) // count]

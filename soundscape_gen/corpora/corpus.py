"""The shape that every corpus has. Nothing outside its package knows more of one."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Protocol, Self, TypeVar, runtime_checkable

from soundscape_gen.corpora.cards import Cards
from soundscape_gen.corpora.task import Task
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.problems import Findings, OnFault, refuse
from soundscape_gen.models.embedders import Embedder, load_embedder
from soundscape_gen.models.lexical import LexicalEmbedder
from soundscape_gen.scoring.prediction_files import Predictions
from soundscape_gen.scoring.score import Score
from soundscape_gen.split.location import Location

if TYPE_CHECKING:
    from soundscape_gen.audio.sound import Sound
    from soundscape_gen.models.judge import Judge

Item = TypeVar("Item")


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

    def refuse_judge(self, corpus: str) -> None:
        if self.judge:
            raise SoundscapeError(
                f"{corpus} has no answers in prose for a judge to grade. Leave out --judge."
            )


class Corpus(Protocol[Item]):
    name: ClassVar[str]
    # What `annotate` asks of a model, and how a score's page shows an item.
    task: ClassVar[Task]
    cards: ClassVar[type[Cards]]

    @property
    def location(self) -> Location: ...

    @classmethod
    def load(cls, source: str | Path, on_fault: OnFault = refuse) -> Self:
        """Read and validate the keys in a folder, file or Hub dataset. It touches no audio.

        A record that can't be used goes to `on_fault`, and is left out if that returns.
        """

    def __len__(self) -> int: ...

    def __iter__(self) -> Iterator[Item]: ...

    def audio(
        self, item: Item, sample_rate: int | None = None, *, start_s: float = 0, end_s: float | None = None
    ) -> "Sound":
        """Decode one item's audio, or a window of it, downloading it first where the corpus is on the Hub."""

    def info(self) -> dict[str, Any]:
        """Its sizes: numbers, and tables of name → number."""

    def check(self) -> Findings:
        """Faults that don't keep the corpus from being scored."""

    def to_dataset(self) -> Any:
        """A `datasets.Dataset` with a row for each item."""

    def score(self, predictions: Predictions, scoring: Scoring, on_item: OnItem | None = None) -> Score:
        """Score one model, handing each item's result to `on_item` as it is made."""

    def baselines(self, scoring: Scoring) -> dict[str, Score]:
        """The scores, by name, of guessers that a model has to beat."""


class Tally(Protocol):
    """Further figures, from each item's result."""

    def add(self, result: ItemResult) -> None: ...

    def added_to(self, score: Score) -> Score: ...


@runtime_checkable
class HasStandardFigures(Protocol):
    def standard_tally(self, classes: str | None) -> Tally:
        """For one model. `classes` names the field of an event that holds its class."""


@runtime_checkable
class ScoredInPart(Protocol):
    """A corpus on which a partial system or run can be scored."""

    def part(
        self, types: Sequence[str] | None, words_only: bool, answered_by: Iterable[Predictions] | None
    ) -> Corpus[Any]:
        """Only these event types, speech without voice captions, or the items that all models answered."""

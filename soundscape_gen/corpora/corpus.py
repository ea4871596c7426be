"""The shape that every corpus has, and what they all do with their audio."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Protocol, Self, TypeVar

from tqdm import tqdm

from soundscape_gen.corpora.cards import Cards
from soundscape_gen.corpora.origin import has_spatial_clips
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.problems import Findings, OnFault, Problem, refuse
from soundscape_gen.formats.records import Record
from soundscape_gen.scoring.predictions.files import Predictions
from soundscape_gen.scoring.predictions.stitching import Replies
from soundscape_gen.scoring.score import OnItem, Score, Scoring
from soundscape_gen.split.location import Location

if TYPE_CHECKING:
    from soundscape_gen.audio.sound import Sound
    from soundscape_gen.scoring.standard.figures import StandardTally


def read_audio(
    location: Location,
    name: str,
    sample_rate: int | None,
    start_s: float = 0,
    end_s: float | None = None,
    is_spatial: bool = False,
) -> "Sound":
    from soundscape_gen.audio.decode import decode, decode_channels
    from soundscape_gen.audio.sound import BadAudioError
    from soundscape_gen.audio.window import decode_window

    if not location.has(name):
        raise SoundscapeError(f"{location}: it has no {name}. Use a copy of the corpus with its audio.")
    data = location.content(name)
    try:
        if is_spatial:
            whole = decode_channels(data, sample_rate)
            return replace(whole, samples=whole.samples[_window_of(whole, start_s, end_s)])
        if start_s == 0 and end_s is None:
            return decode(data, sample_rate)
        return decode_window(data, start_s, end_s, sample_rate)
    except BadAudioError as error:
        raise SoundscapeError(
            f"{location}/{name}: it can't be decoded ({error}). Get a new copy of it."
        ) from error


def _window_of(sound: "Sound", start_s: float, end_s: float | None) -> slice:
    stop_s = sound.duration_s if end_s is None else min(end_s, sound.duration_s)
    if not 0 <= start_s < stop_s:
        raise SoundscapeError(f"Give a start_s before end_s, within the clip's {sound.duration_s:g} s.")
    return slice(round(start_s * sound.sample_rate), round(stop_s * sound.sample_rate))


def check_audio(location: Location, files: Iterable[tuple[str, str]]) -> Findings:
    """`files` holds each file's name after the place that names it. To have none of them is no fault."""
    named = [(where, name, location.has(name)) for where, name in files]
    if not any(present for _, _, present in named):
        return Findings(notes=(f"{location}: none of its audio is here. Scoring needs none.",))
    is_local = isinstance(location.root, Path)
    faults = []
    for where, name, present in tqdm(named, "checking", leave=False, unit="file", disable=None, delay=1):
        if not present:
            faults.append(Problem("missing_audio", where, f"{name} is missing."))
        elif is_local and (cause := _why_unreadable(location.content(name))):
            faults.append(Problem("unreadable_audio", where, f"{name} can't be decoded: {cause}."))
    listed = f"{location}: its {counted(len(named), 'audio file')} were looked up on the Hub, not downloaded."
    return Findings(tuple(faults), () if is_local else (listed,))


def _why_unreadable(data: bytes | Path) -> str | None:
    from soundscape_gen.audio.sound import BadAudioError
    from soundscape_gen.audio.window import check_decodes

    try:
        check_decodes(data)
    except BadAudioError as error:
        is_pointer = isinstance(data, Path) and data.stat().st_size < 1024 and b"git-lfs" in data.read_bytes()
        return "it is a Git LFS pointer; run `git lfs pull`" if is_pointer else str(error)
    except OSError as error:
        return error.strerror
    return None


def dataset_of(
    rows: Iterable[Record],
    extras: Iterable[Record],
    location: Location,
    audio_columns: tuple[str, ...] = ("audio",),
) -> Any:
    """Each row's own columns, then its extra fields.

    Audio columns hold names within the corpus, and become addresses: nothing is read or downloaded.
    They are left undecoded, since decoding in `datasets` takes torchcodec. Audio that is absent is None.
    """
    from datasets import Audio, Dataset

    listed = [{**row, **extra, **row} for row, extra in zip(rows, extras, strict=True)]
    names = dict.fromkeys(name for row in listed for name in row)
    columns = {name: [row.get(name) for row in listed] for name in names}
    for column in audio_columns:
        columns[column] = [
            location.address(name) if name and location.has(name) else None for name in columns[column]
        ]
    try:
        dataset = Dataset.from_dict(columns)
    except (TypeError, ValueError, OverflowError) as error:
        raise SoundscapeError(
            f"{location}: a field's type differs between records ({error}). Give each field one type."
        ) from error
    for column in audio_columns:
        dataset = dataset.cast_column(column, Audio(decode=False))
    return dataset


@dataclass(frozen=True)
class Prompt:
    """Results name a prompt by its version, so any change needs a new one."""

    version: str
    instruction: str


@dataclass(frozen=True)
class AnnotationItem:
    """All that a model may know of an item. `question` is empty where the audio says it all."""

    id: str
    location: Location
    audio: str
    question: str = ""
    # A spatial clip's channels tell where its sounds are. Those of any other recording are mixed down.
    is_spatial: bool = False
    # Those that its split's keys give.
    angles: tuple[str, ...] = ()

    def read(self) -> bytes:
        return self.location.read_audio_file(self.audio)

    def checksum(self, file: bytes) -> str:
        digest = hashlib.sha256(file)
        digest.update(self.question.encode())
        return digest.hexdigest()


@dataclass(frozen=True)
class WindowTimes:
    """The part of a recording that one request holds."""

    start_s: float
    end_s: float
    is_whole: bool


# Sends a text with the last window, and returns the reply's text.
Ask = Callable[[str], str]


def plain_request(instruction: str, question: str, window: WindowTimes) -> str:
    return f"{instruction}\n\n{question}".rstrip()


def timed_request(instruction: str, question: str, window: WindowTimes) -> str:
    length = f"The recording is {window.end_s - window.start_s:.1f} seconds long."
    return "\n\n".join(filter(None, (instruction, question, length)))


@dataclass(frozen=True)
class Task:
    id_field: str
    prompt: Prompt
    # The text that goes with a window, given the instruction and the item's question.
    request: Callable[[str, str, WindowTimes], str] = plain_request
    # The longest audio in one request, unless the user says otherwise. None: it is never cut.
    window_s: float | None = None
    # The prediction from the replies to several windows, given the instruction.
    combine: Callable[[str, AnnotationItem, Replies, Ask], object] | None = None
    # Whether a transcript answers it, so that a local Whisper can.
    takes_transcripts: bool = False

    def whole_request(self, duration_s: float | None, question: str = "") -> str:
        request = plain_request if duration_s is None else self.request
        return request(self.prompt.instruction, question, WindowTimes(0, duration_s or 0, is_whole=True))


class Recorded(Protocol):
    @property
    def audio_name(self) -> str | None:
        """Its audio file, relative to the corpus."""


Item = TypeVar("Item", bound=Recorded)


class Corpus(ABC, Generic[Item]):
    name: ClassVar[str]
    # What `annotate` asks of a model, and how a score's page shows an item.
    task: ClassVar[Task]
    cards: ClassVar[type[Cards]]

    location: Location

    @classmethod
    @abstractmethod
    def load(cls, source: str | Path, on_fault: OnFault = refuse) -> Self:
        """Read and validate the keys in a folder, file or Hub dataset. It touches no audio.

        A record that can't be used goes to `on_fault`, and is left out if that returns.
        """

    @classmethod
    def load_labels(cls, source: str | Path, uem: Path) -> Self:
        """A file of timed labels, of which only the stretches in `uem` count."""
        raise SoundscapeError(f"{cls.name} has no timed events. Leave out --uem.")

    @classmethod
    @abstractmethod
    def annotation_items(cls, source: str | Path) -> list[AnnotationItem]:
        """It is given the source, since a held-out test has no keys to load."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def __iter__(self) -> Iterator[Item]: ...

    @abstractmethod
    def info(self) -> dict[str, Any]:
        """Its sizes: numbers, and tables of name → number."""

    @abstractmethod
    def check(self) -> Findings:
        """Faults that don't keep the corpus from being scored."""

    @abstractmethod
    def to_dataset(self) -> Any:
        """A `datasets.Dataset` with a row for each item."""

    @abstractmethod
    def score(self, predictions: Predictions, scoring: Scoring, on_item: OnItem | None = None) -> Score:
        """Score one model, handing each item's result to `on_item` as it is made."""

    @abstractmethod
    def baselines(self, scoring: Scoring) -> dict[str, Score]:
        """The scores, by name, of guessers that a model has to beat."""

    def audio(
        self, item: Item, sample_rate: int | None = None, *, start_s: float = 0, end_s: float | None = None
    ) -> "Sound":
        """Decode one item's audio, or a window of it, downloading it first where the corpus is on the Hub."""
        return read_audio(
            self.location, self._audio_name(item), sample_rate, start_s, end_s, self._is_spatial
        )

    def part(
        self, types: Sequence[str] | None, words_only: bool, answered_by: Iterable[Predictions] | None
    ) -> Self:
        """Only these event types, speech without voice captions, or the items that all models answered."""
        raise SoundscapeError(
            f"{self.name} is only scored whole. Leave out --types, --words-only and --answered-only."
        )

    def standard_tally(self, classes: str | None) -> "StandardTally":
        """For one model. `classes` names the field of an event that holds its class."""
        raise SoundscapeError(f"{self.name} has no timed events. Leave out --standard and --classes.")

    @cached_property
    def _is_spatial(self) -> bool:
        return has_spatial_clips(self.location)

    def _audio_name(self, item: Item) -> str:
        """A corpus whose items may name no audio says here where to add it."""
        assert item.audio_name
        return item.audio_name

"""SoundScape-Bench in the shape of a Corpus. Keys and predictions are streamed, so any size fits."""

import hashlib
from array import array
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from tqdm import tqdm

from soundscape_gen.corpora.audio_files import check_audio, read_audio
from soundscape_gen.corpora.cards import Cards
from soundscape_gen.corpora.corpus import OnItem, Scoring
from soundscape_gen.corpora.dataset import dataset_of
from soundscape_gen.corpora.soundscape_bench import ENTRY
from soundscape_gen.corpora.soundscape_bench.cards import MatchCards
from soundscape_gen.corpora.soundscape_bench.deaf import deaf_guesses
from soundscape_gen.corpora.soundscape_bench.diagnosis import HEADINGS, Diagnosis
from soundscape_gen.corpora.soundscape_bench.figures import figure_parts
from soundscape_gen.corpora.soundscape_bench.plans import PlanFacts, read_plan_facts
from soundscape_gen.corpora.soundscape_bench.replies import read_reply
from soundscape_gen.corpora.soundscape_bench.reward import match_clips
from soundscape_gen.corpora.soundscape_bench.task import TASK
from soundscape_gen.corpora.task import Task
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.key import EVENT_FIELDS, Event, Key
from soundscape_gen.formats.problems import Findings, OnFault, Problem, ProblemLog, refuse
from soundscape_gen.formats.records import inside
from soundscape_gen.models.embedders import describe
from soundscape_gen.scoring.prediction_files import Predictions, find_replies
from soundscape_gen.scoring.score import Score
from soundscape_gen.scoring.tally import sizes
from soundscape_gen.split.keys import SplitReader
from soundscape_gen.split.location import Location

if TYPE_CHECKING:
    from soundscape_gen.audio.sound import Sound

# Published keys may give their times to a tenth of a second.
_TIME_SLACK_S = 0.1


@dataclass(frozen=True, eq=False)
class SoundscapeBench:
    """Iterate over it for its clips, in the order of the file."""

    name: ClassVar[str] = ENTRY.name
    task: ClassVar[Task] = TASK
    cards: ClassVar[type[Cards]] = MatchCards

    location: Location = field(repr=False)
    path: Path
    keys_sha256: str
    _event_counts: dict[str, int] = field(repr=False)
    # A prediction may name its clip by id or by its audio file.
    _ids_by_name: dict[str, str] = field(repr=False)

    @classmethod
    def load(cls, source: str | Path, on_fault: OnFault = refuse) -> Self:
        reader = SplitReader.open(source)
        counts, digests, by_audio = {}, [], {}
        for clip in reader.checked_keys(on_fault):
            counts[clip.clip_id] = len(clip.events)
            digests.append(clip.digest())
            if clip.audio and f"/{clip.clip_id}." not in f"/{clip.audio}":
                by_audio[clip.audio] = clip.clip_id
        by_stem = {PureWindowsPath(audio).stem: clip_id for audio, clip_id in by_audio.items()}
        names = by_audio | (by_stem if len(by_stem) == len(by_audio) else {})
        names |= {clip_id: clip_id for clip_id in counts}
        checksum = hashlib.sha256(b"".join(sorted(digests))).hexdigest()
        return cls(reader.location, reader.path, checksum, counts, names)

    @property
    def _reader(self) -> SplitReader:
        return SplitReader(self.location, self.path)

    def __len__(self) -> int:
        return len(self._event_counts)

    def __iter__(self) -> Iterator[Key]:
        return (clip for _, clip in self._reader.located_keys())

    def audio(
        self, item: Key, sample_rate: int | None = None, *, start_s: float = 0, end_s: float | None = None
    ) -> "Sound":
        return read_audio(self.location, item.audio_name, sample_rate, start_s, end_s)

    def info(self) -> dict[str, Any]:
        return {
            "clips": len(self),
            "hours": round(sum(clip.duration or 0 for clip in self) / 3600, 4),
            "events": sizes(event.type for clip in self for event in clip.events),
            "languages": sizes(event.language for clip in self for event in clip.events),
            "audio_files": sum(self.location.has(clip.audio_name) for clip in self),
        }

    def check(self) -> Findings:
        """Events that outlast their clip, and audio that is missing or broken."""
        faults, files = [], []
        # Keys that can't be read were reported on loading.
        for where, clip in self._reader.located_keys(lambda fault: None):
            for number, event in enumerate(clip.events, start=1):
                if clip.duration is not None and event.end_time > clip.duration + _TIME_SLACK_S:
                    message = f"it ends at {event.end_time:g} s, but the clip at {clip.duration:g} s."
                    faults.append(Problem("past_the_end", f"{where}, event {number}", message))
            try:
                files.append((where, inside(clip.audio_name)))
            except SoundscapeError as error:
                faults.append(Problem("outside_the_corpus", where, str(error)))
        return Findings(tuple(faults)) + check_audio(self.location, files)

    def to_dataset(self) -> Any:
        rows = (
            {
                "clip_id": clip.clip_id,
                "duration": clip.duration,
                "events": [{name: getattr(event, name) for name in EVENT_FIELDS} for event in clip.events],
                "audio": clip.audio_name,
            }
            for clip in self
        )
        return dataset_of(rows, (clip.extra for clip in self), self.location, ("audio",))

    def score(self, predictions: Predictions, scoring: Scoring, on_item: OnItem | None = None) -> Score:
        log = ProblemLog()
        replies = find_replies(predictions, self._ids_by_name, ("clip_id", "audio"), log)
        unanswered = [clip_id for clip_id in self._event_counts if clip_id not in replies]

        def predicted(clip: Key) -> list[Event]:
            return read_reply(replies[clip.clip_id], log) if clip.clip_id in replies else []

        return self._score(predicted, unanswered, log, scoring, on_item)

    def baselines(self, scoring: Scoring) -> dict[str, Score]:
        return {"deaf baseline": self._score(deaf_guesses, [], ProblemLog(), scoring, None)}

    def _score(
        self,
        predicted: Callable[[Key], Sequence[Event]],
        unanswered: list[str],
        log: ProblemLog,
        scoring: Scoring,
        on_item: OnItem | None,
    ) -> Score:
        scoring.refuse_judge(self.name)
        embedder = scoring.embedder
        plans, warnings = self._plans
        diagnosis = Diagnosis()
        ids, numbers = [], array("d")
        results = match_clips(((clip, predicted(clip)) for clip in self), embedder)
        for result in tqdm(results, "scoring", len(self), leave=False, unit="clip", disable=None, delay=1):
            ids.append(result.clip.clip_id)
            if self._event_counts.get(ids[-1]) != len(result.matches):
                break
            parts = figure_parts(result)
            numbers.extend(chain.from_iterable(parts.values()))
            diagnosis.add(result, plans.snr_db.get(ids[-1]), plans.classes.get(ids[-1], ()))
            if on_item:
                on_item(result)
        if not numbers or len(numbers) != 2 * len(parts) * len(self):
            raise SoundscapeError(f"{self.path}: it has changed since it was loaded. Load it again.")

        if unanswered:
            clips = f"{counted(len(unanswered), 'clip')} ({listing(unanswered)})"
            warnings = (*warnings, f"No prediction for {clips}: all their events count as missed.")
        by_id = sorted(range(len(ids)), key=ids.__getitem__)
        table = np.frombuffer(numbers).reshape(len(ids), -1, 2)[by_id]
        return Score(
            corpus=self.name,
            keys_sha256=self.keys_sha256,
            method=describe(embedder),
            counts={"clips": len(self), "unanswered": len(unanswered), **diagnosis.counts()},
            figure_names=tuple(parts),
            ranked_by=("reward", "balanced_reward"),
            parts=table,
            breakdowns=diagnosis.breakdowns(),
            log=log,
            # Times rounded to a tenth of a second make events of no length, even in good predictions.
            warnings=(*diagnosis.warnings(), *warnings, *log.warnings(unless=("zero_length",))),
            seed=scoring.seed,
            headings=HEADINGS,
            sweep=plans.sweep(sorted(ids), table[:, :1], scoring.seed),
        )

    @cached_property
    def _plans(self) -> tuple[PlanFacts, tuple[str, ...]]:
        """With any warning. Plans only add a breakdown, so bad ones cost only that."""
        try:
            path = self._reader.plans_path()
            return read_plan_facts(path, self._event_counts) if path else PlanFacts(), ()
        except SoundscapeError as error:
            return PlanFacts(), (f"{error} There is no breakdown by snr_db.",)

"""Score models' events against a split. Keys and predictions are streamed, so any size fits."""

from array import array
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from pathlib import Path, PureWindowsPath
from typing import ClassVar, Self

import numpy as np
from tqdm import tqdm

from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.key import Event, Key, keys_checksum
from soundscape_gen.formats.problems import OnFault, ProblemLog, refuse
from soundscape_gen.formats.timed_labels.events import class_types
from soundscape_gen.models.embedders import Embedder, describe
from soundscape_gen.scoring.baselines import FITTED_CLIPS, FittedGuesser, deaf_guesses
from soundscape_gen.scoring.breakdowns import HEADINGS, Diagnosis
from soundscape_gen.scoring.groups import Grouper, Groups
from soundscape_gen.scoring.intervals import in_order_of_id, ratios
from soundscape_gen.scoring.label_keys import open_keys
from soundscape_gen.scoring.plan_facts import (
    PAIR_SETTINGS,
    PairTally,
    PieceTally,
    PlanFacts,
    by_scene_kind,
    read_plan_facts,
)
from soundscape_gen.scoring.predictions.events import Prediction, find_clip_replies
from soundscape_gen.scoring.predictions.files import Predictions, Reply
from soundscape_gen.scoring.predictions.stitching import read_stitched
from soundscape_gen.scoring.reward import ClipResult, figure_parts, match_clips
from soundscape_gen.scoring.scope import Scope, labelled_classes, transcribed_spans
from soundscape_gen.scoring.score import SKILL_DEFINITION, OnItem, Score, Scoring
from soundscape_gen.scoring.skill import chance
from soundscape_gen.scoring.skill.captions import CaptionRanker, CaptionSample
from soundscape_gen.scoring.skill.matching import DEFINITION, Trial, match
from soundscape_gen.scoring.skill.tally import FIGURES, SkillTally
from soundscape_gen.scoring.standard.figures import StandardTally
from soundscape_gen.split.location import Location
from soundscape_gen.split.reader import SplitReader


@dataclass(frozen=True, eq=False)
class SplitScorer:
    """What scoring must know of all of a split's keys before it takes them one by one."""

    # Of the corpus, as a result gives it.
    name: ClassVar[str]

    location: Location = field(repr=False)
    path: Path
    keys_sha256: str
    _event_counts: dict[str, int] = field(repr=False)
    # A prediction may name its clip by id or by its audio file.
    _ids_by_name: dict[str, str] = field(repr=False)
    _durations_s: dict[str, float] = field(repr=False)
    _distractors: dict[str, dict[str, int]] = field(repr=False)
    # Each clip's scene and variant, where the keys alone show a sweep.
    _repeated: dict[str, tuple[int, int]] = field(repr=False)
    _reader: SplitReader = field(repr=False)
    _scope: Scope = field(repr=False)

    @classmethod
    def load(cls, source: str | Path, on_fault: OnFault = refuse) -> Self:
        return cls._of(open_keys(source), on_fault)

    @classmethod
    def load_labels(cls, source: str | Path, uem: Path) -> Self:
        return cls._of(open_keys(source, uem), refuse)

    @classmethod
    def _of(cls, reader: SplitReader, on_fault: OnFault) -> Self:
        scope, classes = Scope(labelled=reader.labelled), set[tuple[str, str]]()
        counts, digests, by_audio, transcribed = {}, [], {}, {}
        durations_s, contents, captions = {}, {}, CaptionSample()
        for clip in reader.checked_keys(on_fault):
            durations_s[clip.clip_id] = scope.spliced(clip).duration_s
            if scope.labelled:
                classes |= labelled_classes(clip.events)
                has_words = scope.has_field(clip.clip_id, "speech", "transcription")
                if has_words and (spans := transcribed_spans(clip.events)):
                    transcribed[clip.clip_id] = spans
            contents[clip.clip_id] = hash((clip.duration, *[event[:-1] for event in clip.events]))
            captions.add(clip.events)
            counts[clip.clip_id] = len(clip.events)
            digests.append(clip.digest())
            if clip.audio and f"/{clip.clip_id}." not in f"/{clip.audio}":
                by_audio[clip.audio] = clip.clip_id
        by_stem = {PureWindowsPath(audio).stem: clip_id for audio, clip_id in by_audio.items()}
        names = by_audio | (by_stem if len(by_stem) == len(by_audio) else {})
        names |= {clip_id: clip_id for clip_id in counts}
        checksum = keys_checksum(digests)
        for_skill = (
            durations_s,
            captions.distractors(),
            {} if scope.labelled else chance.repeated_scenes(contents),
        )
        scope = replace(scope, classes=frozenset(classes), transcribed=transcribed)
        return cls(reader.location, reader.path, checksum, counts, names, *for_skill, reader, scope)

    def __len__(self) -> int:
        return len(self._event_counts)

    def __iter__(self) -> Iterator[Key]:
        return (clip for _, clip in self._reader.located_keys())

    def part(
        self, types: Sequence[str] | None, words_only: bool, answered_by: Iterable[Predictions] | None
    ) -> Self:
        clips = None
        if answered_by is not None:
            answered = (self._replies(predictions, ProblemLog()) for predictions in answered_by)
            if not (clips := frozenset(self._event_counts).intersection(*answered)):
                raise SoundscapeError("No clip was answered by every model. Leave out --answered-only.")
        return replace(self, _scope=self._scope.narrowed(types, words_only, clips))

    def score(self, predictions: Predictions, scoring: Scoring, on_item: OnItem | None = None) -> Score:
        log = ProblemLog()
        replies = self._replies(predictions, log)
        unanswered = [clip_id for clip_id in self._event_counts if clip_id not in replies]

        def type_of(name: str) -> str | None:
            return self.class_types.get(name)

        def predict(clip: Key) -> Prediction:
            reply = replies.get(clip.clip_id)
            return read_stitched(reply, log, clip, type_of) if reply else Prediction([])

        return self._score(predict, unanswered, log, scoring, on_item)

    def baselines(self, scoring: Scoring) -> dict[str, Score]:
        keys = map(self._scope.key, self.sample(FITTED_CLIPS))
        fitted = FittedGuesser(keys, self.scenes(), scoring.embedder)

        def score(guess: Callable[[Key], list[Event]]) -> Score:
            return self._score(lambda clip: Prediction(guess(clip)), [], ProblemLog(), scoring)

        return {
            "deaf baseline": score(deaf_guesses),
            "fitted deaf baseline": replace(score(fitted), fitted=True),
        }

    def sample(self, size: int) -> Iterator[Key]:
        ids = set(chance.sample(self._event_counts, size))
        return (clip for clip in self if clip.clip_id in ids)

    def standard_tally(self, classes: str | None) -> StandardTally:
        return StandardTally(self._reader, classes, self._scope)

    def caption_ranker(self, embedder: Embedder) -> CaptionRanker:
        return CaptionRanker(embedder, self._distractors)

    def scenes(self) -> Mapping[str, int]:
        """Which clips of a sweep are one scene. Empty for any other split."""
        return self.plan_facts[0].scenes or {name: scene for name, (scene, _) in self._repeated.items()}

    @cached_property
    def class_types(self) -> dict[str, str]:
        """It costs a pass over the keys, which only predictions with bare class names need."""
        return class_types(self, self.plan_facts[0].classes)

    def _replies(self, predictions: Predictions, log: ProblemLog) -> Mapping[str, Reply]:
        labelled = self._scope.labelled
        needs_text = not labelled or any(set(names) - {"speaker_id"} for names in labelled.fields.values())
        return find_clip_replies(predictions, self._ids_by_name, log, needs_text=needs_text)

    def _keys_to_score(self) -> Iterator[Key]:
        changed = SoundscapeError(f"{self.path}: it has changed since it was loaded. Load it again.")
        left, events = dict(self._event_counts), 0
        for clip in tqdm(self, "scoring", leave=False, unit="clip", disable=None, delay=1):
            if left.pop(clip.clip_id, None) != len(clip.events):
                raise changed
            events += self._scope.has_clip(clip.clip_id) and len(self._scope.indices(clip))
            yield clip
        if left:
            raise changed
        if not events:
            raise SoundscapeError(
                f"{self.path}: the chosen clips and types have no key events. Choose others to score."
            )

    def _score(
        self,
        predict: Callable[[Key], Prediction],
        unanswered: list[str],
        log: ProblemLog,
        scoring: Scoring,
        on_item: OnItem | None = None,
    ) -> Score:
        scoring.refuse_judge(self.name)
        ranker, scenes = self.caption_ranker(scoring.embedder), self.scenes()
        plans, plan_warnings = self.plan_facts
        grouper, diagnosis = Grouper(), Diagnosis()
        skill = SkillTally(ranker, self._neighbours, speakers=not self._scope.words_only)
        pairs = PairTally(plans, ranker.embedder) if plans.swept_setting in PAIR_SETTINGS else None
        pieces = PieceTally(plans.pieces, list(filter(self._scope.has_clip, self._event_counts)))
        ids, numbers, other_classes = [], array("d"), Counter[str]()
        for result, groups in self._results(predict, grouper, skill, ranker, other_classes):
            ids.append(result.clip.clip_id)
            reward = figure_parts(result)
            numbers.extend(chain.from_iterable(reward.values()))
            diagnosis.add(result, groups)
            pieces.add(result)
            if pairs:
                pairs.add(result)
            if on_item:
                on_item(result)

        of_skill, of_reward = skill.finish(), in_order_of_id(ids, numbers)
        parts = np.concatenate([of_skill[:, :1], of_reward, of_skill[:, 1:]], axis=1)
        ids, figure_names = sorted(ids), (FIGURES[0], *reward, *FIGURES[1:])
        breakdowns = diagnosis.breakdowns(grouper.column_breakdowns(), skill.by_group, of_skill[:, 0])
        if plans.scene_kinds:
            breakdowns["by_scene_kind"] = by_scene_kind(plans.scene_kinds, ids, figure_names, parts)
        uses = pieces.finish(ids, figure_names, ratios(of_skill)[FIGURES.index("skill_chance")] or 0)
        scene_of = tuple(scenes.get(name, -1 - row) for row, name in enumerate(ids)) if scenes else ()
        if (sweep := plans.sweep(ids, figure_names, parts, uses, scoring.seed)) and pairs:
            sweep["minimal_pairs"] = pairs.fields(scoring.seed)
        return Score(
            corpus=self.name,
            keys_sha256=self.keys_sha256,
            method=describe(ranker.embedder) | {SKILL_DEFINITION: str(DEFINITION)} | self._scope.describe(),
            counts={"clips": len(ids), "unanswered": len(unanswered), **diagnosis.counts()},
            figure_names=figure_names,
            ranked_by=("skill", "reward", "balanced_reward"),
            parts=parts,
            breakdowns=breakdowns,
            log=log,
            warnings=(
                *diagnosis.warnings(),
                *plan_warnings,
                *(uses.by_scene(scene_of).warnings() if uses else ()),
                *self._coverage_warnings(len(ids), unanswered),
                *self._label_warnings(other_classes),
                # Times rounded to a tenth of a second make events of no length, even in good predictions.
                *log.warnings(unless=("zero_length",)),
            ),
            seed=scoring.seed,
            headings=HEADINGS,
            sweep=sweep,
            scenes=scene_of,
            uses=uses,
        )

    def _results(
        self,
        predict: Callable[[Key], Prediction],
        grouper: Grouper,
        skill: SkillTally,
        ranker: CaptionRanker,
        other_classes: Counter[str],
    ) -> Iterator[tuple[ClipResult, list[Groups]]]:
        """Each scored clip's matches, with its key events' groups. `skill` gets every clip.

        `other_classes` counts the captions that are left out because they name no labelled class.
        """
        scope, (plans, _) = self._scope, self.plan_facts
        # Clips are matched in batches, so their results come later than their keys.
        waiting: deque[tuple[Sequence[int], list[Groups], int]] = deque()
        rewarded: deque[tuple[ClipResult, Sequence[int], list[Groups]]] = deque()

        def clips() -> Iterator[tuple[Key, Sequence[Event]]]:
            for whole in self._keys_to_score():
                name, key, indices = whole.clip_id, scope.key(whole), scope.indices(whole)
                # From the whole key: speech is heard "with music" although music is not scored.
                every = grouper.groups(whole.events, plans.snr_db.get(name), plans.classes.get(name, ()))
                groups = [every[index] for index in indices]
                if scope.has_clip(name):
                    prediction = predict(whole)
                    waiting.append((indices, groups, prediction.untimed))
                    if scope.classes:
                        other_classes.update(
                            e.caption for e in prediction.events if scope.is_of_another_class(e)
                        )
                    yield key, scope.predicted(name, prediction.events)
                else:
                    skill.add_unscored(scope.spliced(key), groups)

        def trials() -> Iterator[Trial]:
            for result in match_clips(clips(), ranker.embedder):
                indices, groups, untimed = waiting.popleft()
                rewarded.append((result, indices, groups))
                has_noise = result.clip.clip_id not in plans.without_noise
                answer = scope.spliced(replace(result.clip, events=tuple(result.predicted)))
                yield skill.trial(scope.spliced(result.clip), groups, answer.events, untimed, has_noise)

        for matching in match(trials(), ranker):
            result, indices, groups = rewarded.popleft()
            skill.add(result.clip.clip_id, groups, matching)
            yield replace(result, key_indices=indices, skill=matching), groups

    def _coverage_warnings(self, scored: int, unanswered: list[str]) -> Iterator[str]:
        if scored < len(self):
            yield (
                f"Only {scored:,} of {len(self):,} clips are scored (--answered-only). "
                "If the others are harder, these figures are too high."
            )
        elif unanswered:
            clips = f"{counted(len(unanswered), 'clip')} ({listing(unanswered)})"
            yield f"No prediction for {clips}: all their events count as missed."

    def _label_warnings(self, other_classes: Counter[str]) -> Iterator[str]:
        if other_classes:
            commonest = listing((f"{name!r:.40}" for name, _ in other_classes.most_common()), most=3)
            sounds = counted(other_classes.total(), "predicted sound")
            yield (
                f"Not scored, for naming no labelled class: {sounds} "
                f"({commonest}). If they are of those classes, have the model use the labels' words."
            )
        if self._scope.labelled and (lone := [name for name, some in self._neighbours.items() if not some]):
            yield (
                f"No other clip was labelled like {listing(lone)}, so there is none to take chance from, and "
                "skill there can be earned without listening. Judge by --standard, or cut a recording in two."
            )

    @cached_property
    def _neighbours(self) -> dict[str, list[str]]:
        variants: Mapping[str, Hashable] = self.plan_facts[0].swept_values or {
            name: variant for name, (_, variant) in self._repeated.items()
        }
        if self._scope.labelled:
            variants = {name: self._scope.labelling_of(name) for name in self._event_counts}
        sample = chance.sample(filter(self._scope.has_clip, self._event_counts), chance.MAX_SAMPLE)
        return chance.neighbours(sample, self._durations_s, variants)

    @cached_property
    def plan_facts(self) -> tuple[PlanFacts, tuple[str, ...]]:
        """With any warning. No figure needs plans, so bad ones don't stop the run."""
        try:
            plans = self._reader.plans()
            return read_plan_facts(plans, self._event_counts) if plans else PlanFacts(), ()
        except SoundscapeError as error:
            return PlanFacts(), (
                f"{error} There is no breakdown by snr_db, and intervals ignore reused pieces.",
            )

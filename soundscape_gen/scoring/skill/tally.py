"""Add up one model's `skill` over a split: its own matches, those by chance, and both by group."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from soundscape_gen.formats.key import Event, Key
from soundscape_gen.scoring.groups import Groups, GroupSums
from soundscape_gen.scoring.intervals import Floats
from soundscape_gen.scoring.skill.captions import CaptionRanker
from soundscape_gen.scoring.skill.matching import Matching, Trial, corrected, match_by_chance
from soundscape_gen.scoring.skill.moments import Timeline, timeline

FIGURES = ("skill", "skill_own", "skill_chance")


class _GroupTerms:
    """The terms of the F-measure."""

    def __init__(self) -> None:
        # Key events, matches, and the sum of their scores.
        self._sums = GroupSums()
        self._extras: Counter[str] = Counter()

    def add(self, groups: Sequence[Groups], matching: Matching) -> None:
        for event in matching.false:
            self._extras[event.type] += 1
        for index, own in enumerate(groups):
            found = matching.matches.get(index)
            self._sums.add(own, (1.0, 1.0, found.score) if found else (1.0, 0.0, 0.0))

    def f_measures(self, breakdown: str) -> dict[str, float]:
        """By group. Extra events have no group, so the key events of their type share them equally."""
        extras = {kind: self._extras[kind] / sums[kind][0] for kind, sums in self._sums.of("by_type").items()}
        return {
            group: sum(2 * score for _, _, score in by_type.values())
            / sum(keys + matched + keys * extras[kind] for kind, (keys, matched, _) in by_type.items())
            for group, by_type in self._sums.of(breakdown).items()
        }


class SkillTally:
    """Give it every clip, then call `finish`. It keeps only the clips that `neighbours` names."""

    def __init__(
        self, ranker: CaptionRanker, neighbours: Mapping[str, Sequence[str]], *, speakers: bool = True
    ) -> None:
        self._ranker, self._neighbours, self._speakers = ranker, neighbours, speakers
        self._wanted = {other for others in neighbours.values() for other in others}
        self._keys: dict[str, tuple[Timeline, Sequence[Groups]]] = {}
        self._predictions: dict[str, Timeline] = {}
        self._own_terms: dict[str, tuple[float, int]] = {}
        self._own, self._chance = _GroupTerms(), _GroupTerms()

    def trial(
        self, key: Key, groups: Sequence[Groups], predicted: Sequence[Event], untimed: int, has_noise: bool
    ) -> Trial:
        """To be matched, in a batch with others, and then added."""
        noise = self._ranker.background_noise(predicted, key.events) if has_noise else ()
        prediction = timeline(predicted, key.duration_s, untimed=untimed, left_out=noise)
        if key.clip_id in self._neighbours:
            self._predictions[key.clip_id] = prediction
        return Trial(self.add_unscored(key, groups), prediction)

    def add(self, clip_id: str, groups: Sequence[Groups], matching: Matching) -> None:
        self._own.add(groups, matching)
        self._own_terms[clip_id] = matching.earned, matching.possible

    def add_unscored(self, key: Key, groups: Sequence[Groups]) -> Timeline:
        """A clip that is left out of the score still tells what other clips' answers earn by chance."""
        true = timeline(key.events, key.duration_s, speakers=self._speakers)
        if key.clip_id in self._wanted:
            self._keys[key.clip_id] = true, groups
        return true

    def finish(self) -> Floats:
        """Each clip's numerator and denominator of each of FIGURES, in order of id."""
        rows = {clip_id: row for row, clip_id in enumerate(sorted(self._own_terms))}
        earned, possible = np.array([self._own_terms[clip_id] for clip_id in rows]).T
        elsewhere = np.zeros((len(rows), 2))
        trials = [(name, other) for name in sorted(self._predictions) for other in self._neighbours[name]]
        clips = [(self._keys[other][0], self._predictions[name]) for name, other in trials]
        for (name, other), matching in zip(trials, match_by_chance(clips, self._ranker), strict=True):
            self._chance.add(self._keys[other][1], matching)
            elsewhere[rows[name]] += matching.earned, matching.possible

        by_chance = np.zeros(len(rows))
        if total := elsewhere[:, 1].sum():
            # Each clip's share of `chance` is the split's rate, plus its own departure from that rate. These
            # departures add up to 0, so `skill` is a ratio of sums, whose resamples also vary in `chance`.
            chance = elsewhere[:, 0].sum() / total
            departures = (elsewhere[:, 0] - chance * elsewhere[:, 1]) * possible.sum() / total
            by_chance = chance * possible + departures
        parts = [(earned - by_chance, possible - by_chance), (earned, possible), (by_chance, possible)]
        return np.array(parts).transpose(2, 0, 1)

    def by_group(self, breakdown: str) -> dict[str, float | None]:
        """The `skill` of each group in one breakdown, after `finish`."""
        chance = self._chance.f_measures(breakdown)
        return {
            group: corrected(own, chance.get(group, 0.0))
            for group, own in self._own.f_measures(breakdown).items()
        }

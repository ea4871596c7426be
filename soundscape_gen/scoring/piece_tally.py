"""Each key event's share of a split's figures, by the piece that it plays."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from soundscape_gen.formats.key import Event
from soundscape_gen.scoring.intervals import Uses
from soundscape_gen.scoring.matching import overlaps
from soundscape_gen.scoring.reward import ClipResult, figure_parts
from soundscape_gen.scoring.skill import chance

# More clips would cost time, memory and room in a saved result, and tell little more about their pieces.
_MAX_CLIPS = 5_000
# These are not sums over events.
_OF_WHOLE_CLIPS = ("soft_f1", "soft_recall", "speaker_accuracy")


class PieceTally:
    """Give it the result of each of `scored`, with its `skill`."""

    def __init__(self, pieces: Mapping[str, Sequence[str]], scored: Sequence[str]) -> None:
        self._pieces = {name: pieces[name] for name in chance.sample(pieces.keys() & scored, _MAX_CLIPS)}
        self._weight = len(scored) / (len(self._pieces) or 1)
        self._uses: list[tuple[str, str, str]] = []
        self._numbers = array("d")
        self._names: tuple[str, ...] = ()

    def add(self, result: ClipResult) -> None:
        clip, skill = result.clip, result.skill
        if not (pieces := self._pieces.get(clip.clip_id)) or not skill:
            return
        extra = _by_key_event(clip.events, result.unmatched)
        false = _by_key_event(
            clip.events, (result.predicted[at] for f in skill.false for at in f.predicted[:1])
        )
        for index, match in enumerate(result.matches):
            predicted = [match.predicted, *extra[index]] if match.predicted else extra[index]
            alone = ClipResult(replace(clip, events=(match.key,)), (match,), predicted, tuple(extra[index]))
            parts = figure_parts(alone) | dict.fromkeys(_OF_WHOLE_CLIPS, (0, 0))
            heard = skill.matches.get(index)
            parts["skill_own"] = 2 * heard.score if heard else 0, (2 if heard else 1) + len(false[index])
            self._names = tuple(parts)
            self._numbers.extend(chain.from_iterable(parts.values()))
            self._uses.append((clip.clip_id, pieces[result.key_indices[index]], match.key.type))

    def finish(self, ids: Sequence[str], figure_names: Sequence[str], by_chance: float) -> Uses | None:
        """`ids` and `figure_names` are the Score's, and `by_chance` is its `skill_chance`."""
        if not self._uses:
            return None
        parts = np.zeros((len(self._uses), len(figure_names), 2))
        parts[:, list(map(figure_names.index, self._names))] = np.reshape(self._numbers, (len(parts), -1, 2))
        own = parts[:, figure_names.index("skill_own")]
        parts[:, figure_names.index("skill")] = own - by_chance * own[:, 1:]
        rows = {name: row for row, name in enumerate(ids)}
        order = sorted(range(len(parts)), key=self._uses.__getitem__)
        uses = [(rows[name], piece, kind) for name, piece, kind in sorted(self._uses)]
        return Uses.of(uses, parts[order] * self._weight)


def _by_key_event(events: Sequence[Event], guesses: Iterable[Event]) -> defaultdict[int, list[Event]]:
    """A false event goes with the key event that it fits best: a piece may be misheard each time."""
    timed = sorted((one for one in guesses if one.end_time > one.start_time), key=lambda one: one.span)
    pairs = overlaps([event.span for event in events], [guess.span for guess in timed]) if timed else []
    found = defaultdict(list)
    for guess, index in {j: i for i, j, _ in sorted(pairs, key=lambda pair: pair[2])}.items():
        found[index].append(timed[guess])
    return found

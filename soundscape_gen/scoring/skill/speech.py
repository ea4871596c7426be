"""What `skill` makes of matched speech: each turn's words, and its speaker."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cache
from itertools import accumulate, chain

from rapidfuzz.distance import LCSseq

from soundscape_gen.scoring.matching import TimeSpan, best_matching
from soundscape_gen.scoring.skill.moments import Stretch, Timed

Matched = Mapping[Timed, Sequence[Stretch]]

# Naming speakers worse than a deaf guesser costs only this share of the difference. If it cost all of it, a
# model would do better to name none, and in training would never learn to.
_SHORTFALL_WEIGHT = 1 / 3


def turn_likeness(
    pairs: Sequence[tuple[Timed, Timed, float]], spans: Mapping[Timed, TimeSpan]
) -> Callable[[Timed, Timed], float]:
    """How likely a predicted event is to be a turn: by their words, and by how its speaker's others fall."""
    together_s: defaultdict[tuple[str | None, str | None], float] = defaultdict(float)
    talk_s: defaultdict[str | None, float] = defaultdict(float)
    for turn, guess, _ in pairs:
        start_s, end_s = spans[guess]
        if guess.speaker and (shared_s := min(end_s, turn.end_s) - max(start_s, turn.start_s)) > 0:
            together_s[turn.speaker, guess.speaker] += shared_s
            talk_s[guess.speaker] += shared_s

    @cache
    def vocabulary(event: Timed, language: str) -> set[str]:
        return set(event.words(language))

    def likeness(turn: Timed, guess: Timed) -> float:
        said, heard = turn.words(turn.language), guess.words(turn.language)
        shared = len(said) if said == heard else len(vocabulary(guess, turn.language).intersection(said))
        words = shared / min(len(said), len(heard)) if shared else 0.0
        return words + together_s[turn.speaker, guess.speaker] / (talk_s[guess.speaker] or 1)

    return likeness


def word_scores(
    matched: Matched, spans: Mapping[Timed, TimeSpan], missed: Iterable[Timed]
) -> dict[Timed, float]:
    """Twice the words found in order, over the turn's words plus the predicted words that fall to it.

    A predicted word is found once. One that isn't found falls to the matched turn that is nearest to its
    place in its event, so that no word is offered for free. The words of a `missed` turn within another,
    such as a backchannel in a single stream of text, don't count against that one.
    """
    turns_of: defaultdict[Timed, list[Timed]] = defaultdict(list)
    heard = {
        turn: list(dict.fromkeys([stretch.guess for stretch in matched[turn]]))
        for turn in sorted(matched, key=lambda turn: (turn.start_s, turn.index))
        if turn.words(turn.language)
    }
    for turn, guesses in heard.items():
        for guess in guesses:
            turns_of[guess].append(turn)
    scores, found, extra = dict.fromkeys(matched, 1.0), {}, Counter[Timed]()
    # Words are spelt by their turn's language, so each language keeps those it hasn't used, by place.
    unused: defaultdict[Timed, dict[str, dict[int, str]]] = defaultdict(dict)
    for turn, guesses in heard.items():
        language = turn.language
        if len(guesses) == 1 and len(turns_of[guesses[0]]) == 1:
            offered = turns_of.pop(guesses[0]) and guesses[0].words(language)
            found[turn] = LCSseq.similarity(turn.words(language), offered)
            extra[turn] = len(offered) - found[turn]
            continue
        parts = []
        for guess in sorted(guesses, key=lambda guess: spans[guess]):
            if language not in unused[guess]:
                unused[guess][language] = dict(enumerate(guess.words(language)))
            parts.append(unused[guess][language])
        offered = list(chain.from_iterable(part.values() for part in parts))
        places = list(chain.from_iterable(parts))
        ends = list(accumulate(map(len, parts)))
        blocks = LCSseq.editops(turn.words(language), offered).as_matching_blocks()
        taken = [at for block in blocks for at in range(block.b, block.b + block.size)]
        for at in taken:
            del parts[bisect_right(ends, at)][places[at]]
        found[turn] = len(taken)
    for guess, turns in turns_of.items():
        extra.update(_fallen(guess, turns, unused[guess], spans[guess]))
    turns = list(heard)
    for turn in missed:
        at = bisect_right(turns, turn.start_s, key=lambda one: one.start_s)
        if at and extra[outer := turns[at - 1]] and turn.start_s < outer.end_s:
            language = outer.language
            own = [word for word in turn.words(language) if word not in outer.words(language)]
            given = sum(any(word in guess.words(language) for guess in heard[outer]) for word in own)
            extra[outer] -= min(given, extra[outer])
    for turn, count in found.items():
        scores[turn] = 2 * count / (len(turn.words(turn.language)) + count + extra[turn])
    return scores


def _fallen(
    guess: Timed, turns: list[Timed], unused: Mapping[str, Mapping[int, str]], span: TimeSpan
) -> list[Timed]:
    """For each of its words that wasn't found, a turn."""
    # Where its turns differ in language, that which spells it in the fewest words numbers them.
    language = min((turn.language for turn in turns), key=lambda name: len(guess.words(name)))
    count, places = len(guess.words(language)), set[int]()
    for spelt_in, left in unused.items():
        length = len(guess.words(spelt_in))
        places.update(at * count // length for at in range(length) if at not in left)
    unfound = [at for at in range(count) if at not in places]
    if len(turns) == 1:
        return turns * len(unfound)
    moments = [span[0] + (at + 0.5) / count * (span[1] - span[0]) for at in unfound]
    fallen, at = [], 0
    for moment in moments:
        while at + 1 < len(turns) and 2 * moment > turns[at].end_s + turns[at + 1].start_s:
            at += 1
        fallen.append(turns[at])
    return fallen


def speaker_scores(matched: Matched, worth: Mapping[Timed, float]) -> dict[Timed, float]:
    """The share of each turn that is rightly named, under the renaming that earns the clip most.

    Without ids, it is the best of what needs no listening: one speaker, two in turn, or a new one each turn.
    """
    scores = dict.fromkeys(worth, 1.0)
    turns = sorted((turn for turn in worth if turn.speaker and worth[turn]), key=lambda turn: turn.start_s)
    if not turns:
        return scores

    def total(shares: Mapping[Timed, float]) -> float:
        return sum(worth[turn] * share for turn, share in shares.items())

    deaf = scores
    if len(turns) > 1:
        labellings: Iterable[dict[Timed, dict[Hashable, float]]] = (
            {turn: {at % size: 1.0} for at, turn in enumerate(turns)} for size in (1, 2, len(turns))
        )
        deaf = max((_rightly_named(labels, worth) for labels in labellings), key=total)
    named = {turn: _shares_by_speaker(matched[turn]) for turn in turns}
    if not any(named.values()):
        return scores | deaf
    given = _rightly_named(named, worth)
    weight = 1.0 if total(given) >= total({turn: deaf[turn] for turn in turns}) else _SHORTFALL_WEIGHT
    return scores | {turn: weight * given[turn] + (1 - weight) * deaf[turn] for turn in turns}


def _shares_by_speaker(stretches: Sequence[Stretch]) -> dict[Hashable, float]:
    whole_s = sum([end_s - start_s for start_s, end_s, _ in stretches])
    shares: dict[Hashable, float] = {}
    for start_s, end_s, guess in stretches:
        if guess.speaker:
            shares[guess.speaker] = shares.get(guess.speaker, 0.0) + (end_s - start_s) / whole_s
    return shares


def _rightly_named(
    labels: Mapping[Timed, Mapping[Hashable, float]], worth: Mapping[Timed, float]
) -> dict[Timed, float]:
    weights: defaultdict[tuple[str | None, Hashable], float] = defaultdict(float)
    for turn, shares in labels.items():
        for name, share in shares.items():
            weights[turn.speaker, name] += worth[turn] * share
    renaming = best_matching(weights)
    return {turn: shares.get(renaming.get(turn.speaker), 0.0) for turn, shares in labels.items()}

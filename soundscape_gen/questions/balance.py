"""Choose among the facts so that no part of a question says anything of its answer.

We find the rules that would answer questions from a clue or two, and thin out the questions that reward them.
A clue is something that can be known without answering: a name in the question, the clip's length, or a fact
about some, but not all, of the events in question.

The rules add up to a model of each option's odds. A question is kept with the odds of its least likely option
over those of its answer (matching weights), which leaves all options equally likely.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soundscape_gen.formats.rng import Rng
from soundscape_gen.questions.scenes import AudibleScene, Heard
from soundscape_gen.questions.templates import Fact, Template

# Of one template in one scene.
_MOST_FACTS = 4
# An answer that occurs less often than this, beside the most common one, is not offered.
_RARE_SHARE = 0.1
_CLOSED = (("yes", "no"), ("before", "after"), ("left", "right"), ("nearer", "farther"))

# The most by which a rule may beat chance, on the very questions that it is fitted to.
_MOST_LEAD = 0.03
# Or else by this much of what luck gives it. Pairs of clues are many, so some are lucky.
_LUCK, _LUCK_IN_PAIR = 0.9, 1.3
_MOST_ROUNDS = 30
# A name that occurs this often could be learnt. Rarer ones count as one.
_LEARNABLE = 8
_MOST_BINS, _MOST_BINS_IN_PAIR = 16, 8
# With fewer left than this share of the questions, a balance would be luck.
_LEAST_KEPT = 0.08
_NUMBER = re.compile(r"\d+(?:\.\d+)?")

_Array = NDArray[Any]
_Value = float | str | None


@dataclass(frozen=True, slots=True)
class Question:
    """`choices` are its possible answers. A conclusion asserts `claimed`; multiple choice asks `phrasing`."""

    template: Template
    scene: AudibleScene
    fact: Fact
    choices: tuple[str, ...] = ()
    claimed: str = ""
    phrasing: str = ""

    @property
    def clip(self) -> int:
        return self.scene.clip

    @property
    def part(self) -> tuple[int, int] | None:
        return self.scene.part


def candidates(template: Template, scene: AudibleScene, stream: Rng) -> Iterator[Question]:
    """No two that name the same things: one would give the other away."""
    if not scene.allows(template.name):
        return
    facts = {frozenset(fact.names or fact.options): fact for fact in stream.shuffled(template.find(scene))}
    for fact in stream.shuffled(facts.values())[:_MOST_FACTS]:
        yield Question(template, scene, fact)


def as_queries(questions: Sequence[Question], stream: Rng) -> list[Question]:
    """Of one template, each with its choices. There are none if the template can't be made fair."""
    by_size: defaultdict[int, list[Question]] = defaultdict(list)
    for question in stream.shuffled(questions):
        options = tuple(stream.shuffled(question.fact.options))
        by_size[len(options)].append(replace(question, choices=options))
    return [one for size, own in by_size.items() for one in (_fair if size else _with_choices)(own, stream)]


def as_claims(questions: Sequence[Question], stream: Rng) -> list[Question]:
    """Of one template. Every other question with each answer claims it, and the rest claim a wrong choice."""
    queries = sorted(stream.shuffled(as_queries(questions, stream)), key=lambda one: one.fact.answer)
    claims = []
    for true, false in zip(queries[::2], queries[1::2], strict=False):
        wrong = stream.shuffled(choice for choice in false.choices if choice != false.fact.answer)
        claims += [replace(true, claimed=true.fact.answer), replace(false, claimed=wrong[0])]
    return claims


def _with_choices(questions: Sequence[Question], stream: Rng) -> list[Question]:
    """Offer as many of the usual answers as can be without losing half of the questions."""
    tries = [
        _fair([replace(one, choices=choices) for one in questions if one.fact.answer in choices], stream)
        for choices in _choice_lists(Counter(one.fact.answer for one in questions))
    ]
    return next((kept for kept in tries if 2 * len(kept) >= max(map(len, tries))), [])


def _choice_lists(answers: Counter[str]) -> Iterator[tuple[str, ...]]:
    """The longest first. A list of numbers has no gap, so it is shortened at its rarer end."""
    usual = [answer for answer, n in answers.most_common() if n >= _RARE_SHARE * max(answers.values())]
    prefix = usual[0].rstrip("0123456789")
    if closed := [choices for choices in _CLOSED if usual[0] in choices]:
        yield closed[0]
    elif all(answer.removeprefix(prefix).isdecimal() for answer in usual):
        numbers = [int(answer.removeprefix(prefix)) for answer in usual]
        choices = tuple(f"{prefix}{number}" for number in range(min(numbers), max(numbers) + 1))
        while len(choices) > 1:
            yield choices
            choices = choices[1:] if answers[choices[0]] < answers[choices[-1]] else choices[:-1]
    else:
        yield from (tuple(sorted(usual[:size])) for size in range(len(usual), 1, -1))


class _Clue(NamedTuple):
    name: str
    # The places in `Fact.about` of the events that it speaks of.
    events: tuple[int, ...] = ()


def _fair(questions: Sequence[Question], stream: Rng) -> list[Question]:
    """Those to keep; none if they can't be made fair. All have equally many options.

    Where all have the same options, each is right equally often.
    """
    if not questions:
        return []
    # In order of size, since "never the largest" is a rule too.
    offered = [sorted(one.choices, key=lambda option: (number_in(option) or 0, option)) for one in questions]
    answers = np.array([own.index(one.fact.answer) for own, one in zip(offered, questions, strict=True)])
    size = len(offered[0])
    is_closed = all(own == offered[0] for own in offered)
    texts = _codes([option for own in offered for option in own], _LEARNABLE * size).reshape(-1, size)
    weights = _weights(questions, answers, texts.T, is_closed)
    if weights.sum() < _LEAST_KEPT * len(questions):
        return []
    # The smallest of these are a sample in proportion to the weights.
    draws = np.array([stream.random() for _ in questions]) / np.maximum(weights, 1e-12)
    order = np.argsort(draws, kind="stable")
    if not is_closed:
        return [questions[place] for place in order[: round(weights.sum())]]
    each = min(np.bincount(answers, minlength=size).min(), round(weights.sum() / size))
    return [questions[place] for answer in range(size) for place in order[answers[order] == answer][:each]]


def _weights(questions: Sequence[Question], answers: _Array, texts: _Array, is_closed: bool) -> _Array:
    """`texts` and the odds have a row for each option."""
    columns, events = _columns(questions), max(1, *(len(one.fact.about) for one in questions))
    size, everyone = len(texts), np.arange(len(questions))
    log_odds, weights = np.zeros(texts.shape), np.ones(len(questions))
    for _ in range(_MOST_ROUNDS):
        is_fair = True
        for groups, luck in _groupings(columns, events, weights, size):
            cells = groups * size + answers
            right = np.bincount(cells, weights, (groups.max() + 1) * size).reshape(-1, size)
            totals = right.sum(axis=1)
            if _is_shortcut(right.max(axis=1) - totals / size, totals, size, luck):
                log_odds += np.log((right + 0.5) / (totals[:, None] / size + 0.5)).T[:, groups] * 0.7
                weights, is_fair = np.exp(log_odds.min(axis=0) - log_odds[answers, everyone]), False
        if not is_closed:
            totals = np.bincount(texts.ravel(), np.tile(weights, size)) / size
            right = np.bincount(texts[answers, everyone], weights, len(totals))
            if _is_shortcut(np.abs(right - totals), totals, size, _LUCK):
                log_odds += np.log((right + 0.5) / (totals + 0.5))[texts] * 0.7
                weights, is_fair = np.exp(log_odds.min(axis=0) - log_odds[answers, everyone]), False
        if is_fair:
            return weights
        if weights.sum() < _LEAST_KEPT * len(questions):
            break
    return np.zeros(len(questions))


def _is_shortcut(leads: _Array, totals: _Array, size: int, luck: float) -> bool:
    """Of a rule, from each group's number of questions and of right answers beyond chance."""
    by_luck = np.sqrt(totals * (size - 1) * math.log(size)).sum() / size
    # Half a question's grace, without which a few clips would give none.
    return bool(leads.sum() - 0.5 > max(_MOST_LEAD * totals.sum(), luck * by_luck))


def _groupings(
    columns: dict[_Clue, _Array], events: int, weights: _Array, size: int
) -> Iterator[tuple[_Array, float]]:
    """Each question's group: by no clue, by each clue, and by each two that leave an event unknown."""
    yield np.zeros(len(weights), np.intp), 0
    bins = min(_MOST_BINS, max(2, round(math.sqrt(weights.sum() / size / 8))))
    yield from ((_binned(column, weights, bins), _LUCK) for column in columns.values())
    bins = min(_MOST_BINS_IN_PAIR, round(math.sqrt(weights.sum() / size / 12)))
    coarse = {clue: _binned(column, weights, bins) for clue, column in columns.items() if bins > 1}
    for (one, first), (other, second) in combinations(coarse.items(), 2):
        sizes = first.max() + 1, second.max() + 1
        if len({*one.events, *other.events}) < events and math.prod(sizes) * size < weights.sum():
            yield first * sizes[1] + second, _LUCK_IN_PAIR


def _binned(column: _Array, weights: _Array, bins: int) -> _Array:
    """Amounts go into equally heavy bins, unless they take few values. Names are their own bins."""
    if column.dtype.kind == "i":
        return column
    ranks = column.astype(np.intp)
    own = np.bincount(ranks, weights)
    if len(own) <= 2 * bins:
        return ranks
    return np.asarray((own.cumsum() - own / 2) * (bins / own.sum()), np.intp)[ranks]


def _columns(questions: Sequence[Question]) -> dict[_Clue, _Array]:
    """Each clue that varies: names as whole numbers, and amounts as their ranks, in floating point."""
    found: defaultdict[_Clue, list[_Value]] = defaultdict(lambda: [None] * len(questions))
    for place, one in enumerate(questions):
        for clue, value in _clues(one.fact, one.scene):
            found[clue][place] = value
    columns = {}
    for clue, values in found.items():
        if any(isinstance(value, str) for value in values):
            columns[clue] = _codes(values, _LEARNABLE)
        else:
            amounts = [-math.inf if value is None else value for value in values]
            columns[clue] = np.unique(amounts, return_inverse=True)[1].astype(float)
    return {clue: column for clue, column in columns.items() if column.any()}


def _clues(fact: Fact, scene: AudibleScene) -> Iterator[tuple[_Clue, _Value]]:
    yield _Clue("duration"), scene.end_s - scene.start_s
    yield _Clue("events"), len(scene.events)
    yield _Clue("is part"), scene.part is not None
    yield from ((_Clue(f"own {place}"), amount) for place, amount in enumerate(fact.clues))
    for place, name in enumerate(fact.names):
        yield _Clue(f"name {place}"), name
        yield _Clue(f"number in name {place}"), number_in(name)
    shown = [(place, event) for place, event in enumerate(fact.about) if event and len(fact.about) > 1]
    for place, event in shown:
        yield from ((_Clue(name, (place,)), value) for name, value in _facts_of(event, scene))
    for (first, one), (second, other) in permutations(shown if len(fact.about) > 2 else (), 2):
        yield _Clue("gap", (first, second)), other.start_s - one.end_s


def _facts_of(event: Heard, scene: AudibleScene) -> Iterator[tuple[str, _Value]]:
    yield "start", event.start_s - scene.start_s
    yield "time left", scene.end_s - event.end_s
    yield "position", ((event.start_s + event.end_s) / 2 - scene.start_s) / (scene.end_s - scene.start_s)
    yield "length", event.end_s - event.start_s
    yield "level", event.level_db
    if event.layer == "speech":
        turn = sum(other.number < event.number for other in scene.turns)
        yield "turn", turn
        yield "events after as many as its turn", len(scene.events) - turn
        yield "speaker", event.speaker
        yield "language", event.language


def _codes(values: Sequence[_Value], least: int) -> _Array:
    """A number for each value. Those that occur less than `least` times share one."""
    numbers: dict[_Value, int] = {}
    codes = np.array([numbers.setdefault(value, len(numbers)) for value in values])
    return np.unique(np.where(np.bincount(codes)[codes] >= least, codes, -1), return_inverse=True)[1]


def number_in(text: str) -> float | None:
    return float(found[0]) if (found := _NUMBER.search(text)) else None

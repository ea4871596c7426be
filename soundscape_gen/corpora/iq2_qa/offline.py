"""The offline score of an answer in prose: what it says, times whether the right side says it."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from soundscape_gen.corpora.iq2_qa.sides import OTHER, Statement, side_asked_about, statements
from soundscape_gen.models.embedders import Embedder

# Raise it with any change that moves a score.
VERSION = "3"
# What an answer keeps of its content if the reference names sides and it names none.
NO_SIDES = 0.25
# Every statement is compared with every other, so further ones are joined to their side's last.
_MOST_STATEMENTS = 60
_WORD = re.compile(r"\w+")
_STEM_LETTERS = 6


class Likeness(NamedTuple):
    content: float
    sides: float

    @property
    def score(self) -> float:
        return self.content * self.sides


def likeness(question: str, reference: str, answer: str, embedder: Embedder, ignored: str = "") -> Likeness:
    """`content` is the cosine of the two texts, without the names of the sides.

    For `sides`, each statement of either text votes, with its length in words times a margin: its cosine
    with the nearest statement that the other text gives to the same side, minus that with the nearest of
    the opposite side. `sides` is the sum of the votes over the sum of their sizes, and at least 0.

    An answer that names no side speaks of the one that the question asks about, if the reference does too.
    The words of `ignored` are left out of both texts, unless the reference has no others.
    """
    if answer.split() == reference.split():
        return Likeness(1.0, 1.0)
    expected, given = statements(reference), statements(answer)
    if not expected or not given:
        # Nothing but the name of a side, or a number.
        same = (
            not expected and not given and answer.casefold().strip(" .") == reference.casefold().strip(" .")
        )
        return Likeness(float(same), 1.0)
    if ignored and (rest := _without(expected, ignored)):
        expected, given = rest, _without(given, ignored)
        if not given:
            return Likeness(0.0, 1.0)
    asked = side_asked_about(question)
    if not _sided(given) and {statement.side for statement in _sided(expected)} == {asked}:
        given = [statement._replace(side=asked) for statement in given]
    [cosine] = embedder.cosines([(_joined(expected), _joined(given))])
    return Likeness(_clipped(cosine), _side_agreement(_sided(expected), _sided(given), embedder))


def _without(found: Sequence[Statement], ignored: str) -> list[Statement]:
    stems = {word[:_STEM_LETTERS] for word in _WORD.findall(ignored.casefold())}

    def kept(word: re.Match[str]) -> str:
        return "" if word[0].casefold()[:_STEM_LETTERS] in stems else word[0]

    rest = (one._replace(text=" ".join(_WORD.sub(kept, one.text).split())) for one in found)
    return [one for one in rest if _WORD.search(one.text)]


def _side_agreement(expected: list[Statement], given: list[Statement], embedder: Embedder) -> float:
    if not expected or not given:
        return NO_SIDES if expected else 1.0
    flat = embedder.cosines([(one.text, other.text) for one in expected for other in given])
    rows = [flat[at : at + len(given)] for at in range(0, len(flat), len(given))]
    votes = [_vote(one, given, row) for one, row in zip(expected, rows, strict=True)]
    votes += [_vote(one, expected, [row[at] for row in rows]) for at, one in enumerate(given)]
    return _clipped(sum(votes) / size) if (size := sum(map(abs, votes))) else 0.0


def _vote(statement: Statement, others: Sequence[Statement], cosines: Sequence[float]) -> float:
    assert statement.side
    same, opposite = (
        max([0.0, *(cosine for other, cosine in zip(others, cosines, strict=True) if other.side == side)])
        for side in (statement.side, OTHER[statement.side])
    )
    return len(statement.text.split()) * (same - opposite)


def _sided(found: list[Statement]) -> list[Statement]:
    sided = [statement for statement in found if statement.side]
    rest = {side: [one for one in sided[_MOST_STATEMENTS:] if one.side == side] for side in OTHER}
    return sided[:_MOST_STATEMENTS] + [Statement(side, _joined(more)) for side, more in rest.items() if more]


def _joined(found: list[Statement]) -> str:
    return " ".join(statement.text for statement in found)


def _clipped(value: float) -> float:
    return round(min(1.0, max(0.0, value)), 6)

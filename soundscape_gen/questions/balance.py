"""Choose among the facts so that a question's text says nothing of its answer.

Facts are sorted into strata that look alike to a reader, and each stratum gives every answer equally often.
"""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from soundscape_gen.questions.facts import Fact
from soundscape_gen.questions.scenes import AudibleScene
from soundscape_gen.questions.templates import Template
from soundscape_gen.rng import Rng

# A sound that is named this often could be learnt, so it is balanced by itself. Rarer ones go by length.
_LEARNABLE = 6
_LENGTHS_S = (1.0, 3.0)


@dataclass(frozen=True)
class Question:
    """`choices` are a query's possible answers. `claimed` is the answer that a conclusion asserts."""

    template: Template
    clip: int
    part: tuple[int, int] | None
    fact: Fact
    choices: tuple[str, ...] = ()
    claimed: str = ""


# A stratum's questions by their answer.
_Stratum = dict[str, list[Question]]


def candidates(template: Template, scene: AudibleScene, stream: Rng) -> Iterator[Question]:
    """At most one for each answer, and no two about the same events: one would give the other away."""
    answers: set[str] = set()
    cited: set[frozenset[int]] = set()
    for fact in stream.shuffled(template.find(scene)):
        evidence = frozenset(event.number for event in fact.evidence)
        if fact.answer not in answers and evidence not in cited:
            answers.add(fact.answer)
            cited.add(evidence)
            yield Question(template, scene.clip, scene.part, fact)


def as_queries(questions: Sequence[Question], stream: Rng) -> list[Question]:
    """Of one template. Rare answers are dropped where that leaves more questions in all."""
    strata = _strata(questions, stream)
    frequent = [answer for answer, _ in Counter(one.fact.answer for one in questions).most_common()]

    def balanced(answers: list[str]) -> list[Question]:
        rounds = (zip(*(stratum.get(answer, ()) for answer in answers), strict=False) for stratum in strata)
        return [question for each in rounds for one_of_each in each for question in one_of_each]

    best = max((balanced(frequent[:size]) for size in range(len(frequent), 1, -1)), key=len, default=[])
    choices = tuple(
        sorted({one.fact.answer for one in best}, key=lambda text: (text.isdecimal() and int(text), text))
    )
    return [replace(question, choices=choices) for question in best]


def as_claims(questions: Sequence[Question], stream: Rng) -> list[Question]:
    """Of one template. Two questions with different answers claim the same one: true once, and false once."""
    claims = []
    for stratum in _strata(questions, stream):
        while len(left := sorted(filter(None, stratum.values()), key=len)) > 1:
            pair = stream.shuffled([left[-1].pop(), left[-2].pop()])
            claims += [replace(question, claimed=pair[0].fact.answer) for question in pair]
    return claims


def _strata(questions: Sequence[Question], stream: Rng) -> list[_Stratum]:
    uses = Counter(_named(question) for question in questions)
    strata: defaultdict[object, _Stratum] = defaultdict(dict)
    for question in stream.shuffled(questions):
        lengths = tuple(bisect(_LENGTHS_S, event.end_s - event.start_s) for event in question.fact.telling)
        look = _named(question) if uses[_named(question)] >= _LEARNABLE else lengths
        strata[look, question.part is None].setdefault(question.fact.answer, []).append(question)
    return list(strata.values())


def _named(question: Question) -> tuple[str, ...]:
    return tuple(event.text for event in question.fact.telling)

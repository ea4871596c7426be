"""Choose and word multiple-choice questions, so that none on a clip gives another away."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.rng import Rng
from soundscape_gen.questions import listening
from soundscape_gen.questions.balance import Question, as_queries, candidates, number_in
from soundscape_gen.questions.places import nearer, which_side
from soundscape_gen.questions.scenes import AudibleScene, Heard
from soundscape_gen.questions.templates import (
    TEMPLATES,
    Template,
    count_languages,
    count_speakers,
    speech_overlap,
)

# Another question gives these away by merely naming the sound.
_OF_PRESENCE = (listening.absent_sound, listening.how_often, listening.sound_at)
# And these by quoting a language, or by taking a second speaker for granted.
_OF_ALL_SPEECH = (speech_overlap, count_languages, count_speakers)
# Earlier templates have the first pick of a clip's events, so those that few clips allow come first.
BUILT_IN = (
    listening.how_often,
    listening.absent_sound,
    count_speakers,
    listening.who_says,
    nearer,
    which_side,
    *(one for one in reversed(TEMPLATES) if one not in _OF_ALL_SPEECH),
    listening.heard_first,
    listening.louder,
    listening.how_long,
    listening.sound_at,
    listening.when_heard,
    speech_overlap,
    count_languages,
    listening.when_said,
    listening.what_is_said,
)
# The share of scenes that a template may ask about, if it would leave the others nothing.
_SHARES = {listening.absent_sound: 0.6, count_speakers: 0.3}
_DEALT = (listening.absent_sound, listening.sound_at, listening.what_is_said)
_OPTIONS = 4
_DRAWS = 40
_MANY = 400
_EDGE_S = 2.5


@dataclass
class _Mentions:
    """What questions on a clip show to a reader, and what they need to stay `secret`."""

    shown: set[object] = field(default_factory=set)
    secret: set[object] = field(default_factory=set)

    def clash_with(self, other: "_Mentions") -> bool:
        return bool(self.secret & other.shown or self.shown & other.secret)

    def add(self, other: "_Mentions") -> None:
        self.shown |= other.shown
        self.secret |= other.secret


def multiple_choice(
    scenes: Sequence[tuple[str, AudibleScene]], seed: int, added: Sequence[Template] = ()
) -> list[Question]:
    """`scenes` come with their clips' ids."""
    if not all(isinstance(one, Template) for one in added):
        raise SoundscapeError("`templates` takes functions that are decorated with @question_template(...).")
    names = Counter(one.name for one in (*added, *BUILT_IN))
    if twice := [name for name in names if names[name] > 1]:
        raise SoundscapeError(f"There already is a template {listing(twice)}. Rename your function.")
    taken: defaultdict[int, _Mentions] = defaultdict(_Mentions)
    chosen = []
    for template in (*added, *BUILT_IN):
        stream = Rng(seed, template.name)
        found = list(_compatible(_found(template, scenes, seed), taken))
        if template in _DEALT:
            dealt = _with_absent_sounds(found, lambda clip, one: one.label not in taken[clip].shown, stream)
            found = list(_compatible(dealt, taken))
        fair = as_queries(_with_usual_answers(found, is_skewed=template is listening.how_often), stream)
        is_closed = len({one.fact.options for one in fair}) == 1
        for question in fair:
            taken[question.clip].add(_mentions(question))
            chosen.append(_worded(_in_order(question) if is_closed else question, stream))
    return chosen


def _found(template: Template, scenes: Iterable[tuple[str, AudibleScene]], seed: int) -> Iterator[Question]:
    for clip_id, scene in scenes:
        stream = Rng(seed, clip_id, scene.part, template.name)
        if template not in _SHARES or stream.random() < _SHARES[template]:
            yield from candidates(template, scene, stream)


def _compatible(questions: Iterable[Question], taken: dict[int, _Mentions]) -> Iterator[Question]:
    """Those that clash neither with what is taken nor with each other."""
    own: defaultdict[int, _Mentions] = defaultdict(_Mentions)
    for one in questions:
        if one.fact.options and one.fact.answer and one.fact.answer not in one.fact.options:
            raise SoundscapeError(
                f"The template {one.template.name} answers {one.fact.answer!r}, "
                "which is not among its options."
            )
        mentions = _mentions(one)
        if not (mentions.clash_with(taken[one.clip]) or mentions.clash_with(own[one.clip])):
            own[one.clip].add(mentions)
            yield one


def _mentions(question: Question) -> _Mentions:
    template, fact = question.template, question.fact
    events = [one for one in fact.about if one]
    secret: set[object] = {(one.number, template.topic) for one in events}
    shown: set[object] = set()
    if template is not listening.how_long:
        shown |= {*fact.options, *(one.label for one in events if one.layer != "speech")}
    if template in _OF_PRESENCE:
        secret |= shown
    if None in fact.about or any(one.layer == "speech" for one in fact.evidence):
        (secret if template in _OF_ALL_SPEECH else shown).add(("speech", question.part))
    return _Mentions(shown | secret, secret)


def _with_usual_answers(questions: list[Question], *, is_skewed: bool) -> list[Question]:
    """Where the answers are the options, only the four most common. If skewed, the first is thinned out."""
    counts = Counter(one.fact.answer for one in questions if not one.fact.options).most_common(_OPTIONS)
    left = {answer: counts[1][1] * 3 if is_skewed and len(counts) > 1 else n for answer, n in counts}
    kept = []
    for one in questions:
        if one.fact.options:
            kept.append(one)
        elif left.get(one.fact.answer):
            left[one.fact.answer] -= 1
            kept.append(one)
    return kept


def _in_order(question: Question) -> Question:
    """Options that all of a template's questions share are right equally often, so they need no shuffling."""
    by_size = sorted(question.choices, key=lambda option: number_in(option) or 0)
    return replace(question, choices=question.fact.options or tuple(by_size))


def _worded(question: Question, stream: Rng) -> Question:
    template = question.template
    phrases = {one.name: one.phrase for one in question.fact.evidence if one.layer != "speech"}
    fact = question.fact._replace(names=tuple(phrases.get(name, name) for name in question.fact.names))
    phrasing = template.phrasings[stream.integer(0, len(template.phrasings) - 1)]
    try:
        phrasing.format(*fact.names)
    except (IndexError, KeyError, ValueError) as error:
        raise SoundscapeError(
            f"The template {template.name} can't fill {phrasing!r} with the names {fact.names}. "
            "Write its blanks as {0}, {1} and so on, and give each a name."
        ) from error
    return replace(question, phrasing=phrasing, fact=fact)


def _with_absent_sounds(
    questions: Sequence[Question], is_free: Callable[[int, Heard], bool], stream: Rng
) -> Iterator[Question]:
    """Fill each question up to four options. If it has no answer yet, the absent sound is its answer.

    They are dealt from a deck of the questions' own sounds, so that each sound, however common, is right a
    quarter of the times that it is offered. Each kind of scene and each language has its own deck, or the
    odd one out would show. `is_free` says whether a clip's question may name a sound.
    """
    decks: defaultdict[object, list[Heard]] = defaultdict(list)
    is_large = len(questions) >= _MANY
    for one in questions:
        present = list(one.fact.evidence)
        decks[_kind(one, is_large)] += (
            present * (_OPTIONS - 1) if one.fact.answer else stream.shuffled(present)[:1]
        )
    for one in questions:
        deck, offered = decks[_kind(one, is_large)], list(one.fact.evidence)
        for _ in range(_DRAWS):
            if len(offered) == _OPTIONS or not deck:
                break
            sound = deck[at := stream.integer(0, len(deck) - 1)]
            if one.scene.lacks(sound) and is_free(one.clip, sound) and not any(map(sound.is_like, offered)):
                offered.append(sound)
                deck[at] = deck[-1]
                deck.pop()
        if len(offered) == _OPTIONS:
            options = tuple(sound.label for sound in offered)
            yield replace(one, fact=one.fact._replace(answer=one.fact.answer or options[-1], options=options))
        else:
            deck += offered[len(one.fact.evidence) :]


def _kind(question: Question, is_large: bool) -> object:
    """With many questions, a sound's place and company count too: a long one is never near an end."""
    scene, event = question.scene, question.fact.evidence[0]
    if not is_large or event.layer == "speech" or not question.fact.answer:
        return scene.kind, event.language
    middle_s = (event.start_s + event.end_s) / 2
    return scene.kind, middle_s < _EDGE_S, scene.end_s - middle_s < _EDGE_S, min(len(scene.events) // 3, 3)

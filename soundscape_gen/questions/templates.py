"""Each kind of question: its wordings, and the facts that answer it beyond doubt."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.languages import ENGLISH_NAMES
from soundscape_gen.questions.scenes import AudibleScene, Heard

# Pairs of sounds grow as the square.
_MOST_SOUNDS = 10
_NEAR_SHARE = 0.125
NUMBERING = "Speakers are numbered in the order in which they first speak."
_CHANGE = "Listen for the first change of speaker after"


class Fact(NamedTuple):
    """A question's answer in one scene. `names` fill the question's blanks.

    `about` are the events in question, in the order of the wording, never in that of time. `None` stands for
    what the listener has to find, such as the reply to some words. Questions are chosen so that all but one
    of these say nothing of the answer: `(dog, bell)` for which is first, `(dog,)` for how long it lasts, and
    `(dog, None)` for whether someone speaks over it. Where the answer is a fact of an event whose place is
    no secret, blank that fact: `(replace(turn, speaker=None), None)` for who says some words.

    `options` are this question's own, with the answer among them. Without any, the template's answers are.

    `clues` are further amounts that must say nothing of the answer, such as a difference in level.
    """

    answer: str
    evidence: Sequence[Heard]
    names: tuple[str, ...] = ()
    about: tuple[Heard | None, ...] = ()
    options: tuple[str, ...] = ()
    clues: tuple[float, ...] = ()


Finder = Callable[[AudibleScene], Iterator[Fact]]


@dataclass(frozen=True, eq=False)
class Template:
    """Its `name` is written into the questions, and seeds their choice.

    Multiple choice takes one of the `phrasings`, and no two of its questions on a clip ask about the same
    `topic` of one event. Only a reasoning template has a `query` and a `claim`, for the other layouts. The
    claim has a blank for the answer; that of a yes-or-no question is a pair, for yes and for no.
    """

    name: str
    find: Finder
    phrasings: tuple[str, ...]
    hops: int
    topic: str
    query: str = ""
    claim: str | tuple[str, str] = ""
    convention: str = ""

    def claiming(self, answer: str, names: tuple[str, ...]) -> str:
        wording = self.claim if isinstance(self.claim, str) else self.claim[answer == "no"]
        claim = wording.format(*names, answer=answer)
        return claim[0].upper() + claim[1:]


def question_template(
    *phrasings: str, hops: int = 1, topic: str | None = None
) -> Callable[[Finder], Template]:
    """Make a function that yields a scene's `Fact`s into a template for `questions(layout="choices")`.

    Each question takes one of the `phrasings`, and fills `{0}`, `{1}` and so on with its fact's `names`.
    The built-in topics are "time" and "level". By default a template has a topic of its own.
    """
    if not phrasings or not all(isinstance(one, str) for one in phrasings):
        raise SoundscapeError('Give a template its wording, as in @question_template("How long is {0}?").')
    return lambda find: Template(find.__name__, find, phrasings, hops, topic or find.__name__)


def reasoning_template(
    *phrasings: str,
    query: str = "",
    claim: str | tuple[str, str],
    hops: int = 1,
    topic: str = "time",
    convention: str = "",
) -> Callable[[Finder], Template]:
    """The `query` is the first phrasing, unless it is given. No verb has to agree with a blank."""
    query = query or phrasings[0]
    return lambda find: Template(find.__name__, find, phrasings, hops, topic, query, claim, convention)


@reasoning_template(
    "How many different people speak?",
    "How many speakers can you hear?",
    "Count the people who talk. How many are there?",
    claim="The number of different people who speak is exactly {answer}",
)
def count_speakers(scene: AudibleScene) -> Iterator[Fact]:
    if scene.speakers:
        yield Fact(str(len(scene.speakers)), scene.turns)


@reasoning_template(
    "How many different languages are spoken?",
    "How many languages can you hear?",
    "In how many languages do people talk?",
    claim="The number of different languages spoken is exactly {answer}",
)
def count_languages(scene: AudibleScene) -> Iterator[Fact]:
    if scene.turns and all(turn.clear and turn.language in ENGLISH_NAMES for turn in scene.turns):
        yield Fact(str(len({turn.language for turn in scene.turns})), scene.turns)


@reasoning_template(
    "Do two voices ever speak at the same time?",
    "Does anyone talk over someone else?",
    "Is there a moment when two people are talking at once?",
    claim=("At some point two voices speak at the same time", "Two voices never speak at the same time"),
)
def speech_overlap(scene: AudibleScene) -> Iterator[Fact]:
    pairs = list(combinations(scene.turns, 2))
    for one, other in pairs:
        if one.clear and other.clear and _longest_overlap_s(one, other) >= scene.margin_s:
            yield Fact("yes", [one, other])
    if pairs and all(turn.clear for turn in scene.turns) and all(scene.are_apart(*pair) for pair in pairs):
        yield Fact("no", scene.turns)


@reasoning_template(
    "Is anyone speaking while you hear {0}?",
    "Do you hear {0} while someone is talking?",
    "Does any speech overlap with {0}?",
    query="Does {0} overlap with someone's speech?",
    claim=("{0} overlaps with someone's speech", "{0} overlaps with nobody's speech"),
    hops=2,
    topic="overlap",
)
def sound_overlap(scene: AudibleScene) -> Iterator[Fact]:
    """A yes rests on the sound's onset, since its tail may be too faint to notice under speech."""
    for sound in scene.sounds:
        for turn in scene.turns:
            margin_s = scene.margin_s
            if turn.clear and any(
                start + margin_s <= sound.start_s <= end - margin_s for start, end in turn.segments
            ):
                yield Fact("yes", [sound, turn], (sound.name,), (sound, None))
        if scene.turns and all(scene.are_apart(sound, turn) for turn in scene.turns):
            yield Fact("no", [sound], (sound.name,), (sound, None))


@reasoning_template(
    "Do you hear {0} before or after {1}?",
    "Listen for {0}. Does that come before or after {1}?",
    "Compared with {1}, do you hear {0} before or after?",
    query="Is {0} heard before or after {1}?",
    claim="{0} is heard {answer} {1}",
    hops=2,
)
def sound_order(scene: AudibleScene) -> Iterator[Fact]:
    """Only sounds that are wholly apart: of two that overlap, the longer mostly starts first."""
    for first, second in combinations(scene.sounds[:_MOST_SOUNDS], 2):
        if scene.precedes(first, second) and are_near(scene, first, second):
            yield Fact("before", [first, second], (first.name, second.name), (first, second))
            yield Fact("after", [first, second], (second.name, first.name), (second, first))


@reasoning_template(
    "Does someone say “{0}” before or after {1}?",
    "Do the words “{0}” come before or after {1}?",
    "Someone says “{0}”. Is that before or after you hear {1}?",
    query="Are the words “{0}” spoken before or after {1}?",
    claim="The words “{0}” are spoken {answer} {1}",
    hops=2,
)
def words_order(scene: AudibleScene) -> Iterator[Fact]:
    for turn in scene.turns:
        for sound in scene.sounds if turn.clear else ():
            if scene.are_apart(turn, sound) and are_near(scene, turn, sound) and (quote := scene.quote(turn)):
                answer = "before" if scene.precedes(turn, sound) else "after"
                yield Fact(answer, [turn, sound], (quote, sound.name), (turn, sound))


@reasoning_template(
    "Which speaker do you hear {0} from?",
    "Listen for {0}. Whose voice is that?",
    query="Which speaker makes {0}?",
    claim="{0} is made by {answer}",
    hops=2,
    convention=NUMBERING,
)
def who_bursts(scene: AudibleScene) -> Iterator[Fact]:
    """A laugh says little of a voice, so it must also follow its speaker's turn with nobody in between."""
    bursts = [event for event in scene.events if event.layer == "vocal_burst"]
    # Nobody can be sure which was the laugh and which the chuckle.
    if not scene.first_turns or len({burst.speaker for burst in bursts}) != 1:
        return
    for burst in bursts:
        own = [t for t in scene.turns if t.speaker == burst.speaker and t.end_s <= burst.start_s]
        if not (own and burst.has_own_voice and burst.clear and scene.is_distinct(burst)):
            continue
        others = (turn for turn in scene.turns if turn.speaker != burst.speaker)
        if not any(t.end_s > own[-1].end_s - scene.margin_s and t.start_s < burst.end_s for t in others):
            evidence = [*scene.first_turns[: burst.speaker], own[-1], burst]
            yield Fact(f"speaker {burst.speaker}", evidence, (burst.name,), (burst, None))


@reasoning_template(
    "In which language is the first speech after {0}?",
    "Listen for {0}. Which language is spoken next?",
    "After {0}, which language do you hear first?",
    claim="The first speech after {0} is in {answer}",
    hops=2,
)
def language_after(scene: AudibleScene) -> Iterator[Fact]:
    if len({turn.language for turn in scene.turns}) < 2:
        return
    for sound in scene.sounds:
        turns = _next_speech(scene, sound)
        languages = {turn.language or "" for turn in turns}
        if len(languages) == 1 and (name := ENGLISH_NAMES.get(languages.pop())):
            yield Fact(name, [sound, *turns], (sound.name,), (sound, None))


@reasoning_template(
    f"{_CHANGE} the start of {{0}}. Has the person who takes over spoken before?",
    "After the start of {0}, another speaker takes over. Have you heard that voice speak earlier?",
    query=f"{_CHANGE} {{0}} begins. Has the person who takes over spoken before?",
    claim=(
        "At the first change of speaker after {0} begins, the person who takes over has spoken before",
        "At the first change of speaker after {0} begins, the person who takes over has not spoken before",
    ),
    hops=3,
)
def speaker_returns(scene: AudibleScene) -> Iterator[Fact]:
    for sound in scene.sounds:
        turn = next((one for one in scene.changes if one.start_s > sound.start_s - scene.margin_s), None)
        # Before the first words, the change to the first speaker could be meant.
        if turn and scene.turns[0].start_s + scene.margin_s <= sound.start_s <= turn.start_s - scene.margin_s:
            answer, evidence = _has_spoken(scene, turn)
            yield Fact(answer, [sound, *evidence], (sound.name,), (sound, None))


@reasoning_template(
    f"{_CHANGE} the words “{{0}}”. Has the person who takes over spoken before?",
    "Someone says “{0}”. Has the next person to take over spoken earlier?",
    claim=(
        "At the first change of speaker after the words “{0}”, the person who takes over has spoken before",
        "At the first change of speaker after the words “{0}”, "
        "the person who takes over has not spoken before",
    ),
    hops=3,
)
def speaker_replies(scene: AudibleScene) -> Iterator[Fact]:
    for turn in scene.turns:
        reply = next((one for one in scene.changes if one.start_s > turn.start_s), None)
        if reply and reply.start_s >= turn.end_s and (quote := scene.quote(turn)):
            answer, evidence = _has_spoken(scene, reply)
            yield Fact(answer, [turn, *evidence], (quote,), (turn, None))


@reasoning_template(
    "Does the person who says “{0}” speak at any time after the start of {1}?",
    "Someone says “{0}”. Do you hear that person speak after the start of {1}?",
    query="Does the person who says “{0}” speak at any time after {1} begins?",
    claim=(
        "The person who says “{0}” speaks at some time after {1} begins",
        "The person who says “{0}” never speaks after {1} begins",
    ),
    hops=3,
)
def speaks_again(scene: AudibleScene) -> Iterator[Fact]:
    """Somebody speaks after the sound, so that it takes more than noticing the end of the talk."""
    for sound in scene.sounds if len(scene.speakers) > 1 else ():
        later = [turn for turn in scene.turns if turn.end_s >= sound.start_s + scene.margin_s]
        for turn in scene.turns if later else ():
            if not (scene.precedes(turn, sound) and (quote := scene.quote(turn))):
                continue
            if own := [one for one in later if one.speaker == turn.speaker]:
                yield Fact("yes", [turn, sound, own[0]], (quote, sound.name), (turn, sound, None))
            elif all(scene.precedes(one, sound) for one in scene.turns if one.speaker == turn.speaker):
                yield Fact("no", [turn, sound, *later], (quote, sound.name), (turn, sound, None))


@reasoning_template(
    "How many different people speak between {0} and, later, {1}?",
    "You hear {0}, and later {1}. How many different people talk in between?",
    claim="The number of different people who speak between {0} and, later, {1} is exactly {answer}",
    hops=3,
)
def speakers_between(scene: AudibleScene) -> Iterator[Fact]:
    """The count must be the same whether or not speech that touches either sound is counted."""
    for first, second in combinations(scene.sounds[:_MOST_SOUNDS] if scene.speakers else (), 2):
        if not scene.precedes(first, second):
            continue
        maybe = [t for t in scene.turns if not scene.precedes(t, first) and not scene.precedes(second, t)]
        surely = [
            t for t in maybe if min(t.end_s, second.start_s) - max(t.start_s, first.end_s) >= scene.margin_s
        ]
        if len(people := {turn.speaker for turn in surely}) == len({turn.speaker for turn in maybe}):
            names = first.name, second.name
            yield Fact(str(len(people)), [first, *surely, second], names, (first, second, None))


TEMPLATES = (
    count_speakers,
    count_languages,
    speech_overlap,
    sound_overlap,
    sound_order,
    words_order,
    who_bursts,
    language_after,
    speaker_returns,
    speaker_replies,
    speaks_again,
    speakers_between,
)


def are_near(scene: AudibleScene, one: Heard, other: Heard) -> bool:
    """Whether their order can be asked fairly.

    However such questions are chosen, the position of one of the two beats chance by at least half of the
    share of the scene that lies between their middles.
    """
    between_s = abs(one.start_s + one.end_s - other.start_s - other.end_s) / 2
    return between_s <= _NEAR_SHARE * (scene.end_s - scene.start_s)


def _next_speech(scene: AudibleScene, sound: Heard) -> list[Heard]:
    """Every turn that might be taken for the next speech after a sound; none if one of them is unclear."""
    if not (later := [turn for turn in scene.turns if scene.precedes(sound, turn)]):
        return []
    until_s = later[0].start_s + scene.margin_s
    turns = [turn for turn in scene.turns if turn.end_s > sound.start_s and turn.start_s < until_s]
    return turns if all(turn.clear for turn in turns) else []


def _has_spoken(scene: AudibleScene, turn: Heard) -> tuple[str, list[Heard]]:
    """Whether the turn's speaker has had an earlier one, and the turns that show it."""
    if (first := scene.first_turn(turn.speaker)) is not turn:
        return "yes", [first, turn]
    return "no", scene.turns[: scene.turns.index(turn) + 1]


def _longest_overlap_s(one: Heard, other: Heard) -> float:
    return max(min(a[1], b[1]) - max(a[0], b[0]) for a in one.segments for b in other.segments)

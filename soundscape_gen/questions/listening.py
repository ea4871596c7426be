"""The templates that only multiple choice has: when, how long, how often, how loud, and what is absent."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from soundscape_gen.questions.scenes import MARGIN_S, AudibleScene, Heard
from soundscape_gen.questions.templates import NUMBERING, Fact, question_template
from soundscape_gen.questions.wording import is_telling

_MOST_NAMED = 8
_QUARTERS = tuple(f"the {place} quarter" for place in ("first", "second", "third", "last"))
_LENGTHS_S = (0.25, 0.5, 1, 2, 4, 8, 16, 32)
# Within these multiples of a length, it is the nearest, whether by difference or by ratio.
_NEAREST = (0.75, 1.4)
# A sound that dies away is lost in whatever sounds with it. This much may be, at this snr_db or more.
_FAINT_SHARE, _TIMED_SNR_DB = 0.15, 10.0
_LOUDER_DB = 6.0
# The questions say two seconds, and no pause may come near that.
_SAME_STRETCH_S, _NEW_STRETCH_S = 1.2, 3.0


@question_template(
    "Which of these can you hear at about {0} seconds?",
    "What is that sound about {0} seconds into the recording?",
    "Listen at around {0} seconds. Which of these is there?",
    topic="time",
)
def sound_at(scene: AudibleScene) -> Iterator[Fact]:
    """Wrong options are dealt later. No bursts: most clips rule them out, so one on offer is mostly right."""
    for sound in _noises(scene):
        if sound.layer == "sound_event" and sound.is_timed and (moment := _moment(sound)):
            yield Fact(sound.label, [sound], (moment,), (sound,))


@question_template(
    "Someone is talking at about {0} seconds. Which of these do they say?",
    "What does the person who is speaking at around {0} seconds say?",
    "Listen to the voice at about {0} seconds. Which of these words are theirs?",
    topic="time",
)
def what_is_said(scene: AudibleScene) -> Iterator[Fact]:
    """Wrong options are dealt later."""
    for turn in scene.turns:
        if (moment := moment_alone(scene, scene.quoted(turn))) and (quote := scene.quote(turn)):
            yield Fact(quote, [replace(turn, text=quote)], (moment,), (turn,))


@question_template(
    "Which of these is not in the recording?",
    "Which of these do you never hear?",
    "Three of these can be heard. Which one is missing?",
    hops=3,
)
def absent_sound(scene: AudibleScene) -> Iterator[Fact]:
    """Three that are there. The answer is dealt later."""
    for three in combinations(_noises(scene)[:_MOST_NAMED], 3):
        if not any(one.is_like(other) for one, other in combinations(three, 2)):
            yield Fact("", three, options=tuple(one.label for one in three))


@question_template(
    "How many separate times do you hear {0}? Repeats less than two seconds apart count as one.",
    "How often do you hear {0}? Count again only after a break of two seconds or more.",
    "On how many occasions can you hear {0}? A pause of under two seconds doesn't start a new one.",
)
def how_often(scene: AudibleScene) -> Iterator[Fact]:
    """It counts stretches, since no plan says how many barks a recording of a dog holds."""
    for sound in {one.label: one for one in _noises(scene)}.values():
        alike = [one for one in scene.events if one.layer != "speech" and sound.is_like(one)]
        if not all(
            one.clear and one.is_timed and (one.label, one.layer) == (sound.label, sound.layer)
            for one in alike
        ):
            continue
        spans = sorted(span for one in alike for span in one.segments)
        gaps_s = [start - max(end for _, end in spans[:at]) for at, (start, _) in enumerate(spans) if at]
        blur_s = scene.margin_s - MARGIN_S
        if not any(_SAME_STRETCH_S < gap_s < _NEW_STRETCH_S + blur_s for gap_s in gaps_s):
            yield Fact(
                str(1 + sum(gap_s > _SAME_STRETCH_S for gap_s in gaps_s)), alike, (sound.phrase,), (sound,)
            )


@question_template(
    "A sound other than speech starts at about {0} seconds. How long does it last?",
    "How long is the sound, not speech, that begins about {0} seconds in?",
    "At around {0} seconds, something other than speech starts. For how long does it go on?",
    topic="time",
)
def how_long(scene: AudibleScene) -> Iterator[Fact]:
    """It names a time, since a name tells much of a length. The answer holds with or without faint ends."""
    for sound in _noises(scene):
        others = [one for one in scene.events if one is not sound and one.layer != "speech"]
        if (
            not sound.is_timed
            or len(sound.segments) > 1
            or (sound.snr_db is not None and sound.snr_db < _TIMED_SNR_DB)
            or any(abs(one.start_s - sound.start_s) < 2 * scene.margin_s for one in others)
            or any(sound.is_like(one) and _gap_s(sound, one) < _NEW_STRETCH_S for one in others)
        ):
            continue
        length_s = sound.end_s - sound.start_s
        least_s = length_s - max(sound.faded_s, _FAINT_SHARE * length_s)
        most_s = length_s + scene.margin_s - MARGIN_S
        for about_s in _LENGTHS_S:
            if _NEAREST[0] * about_s <= least_s and most_s <= _NEAREST[1] * about_s:
                answer = f"about {about_s:g} second{'s' * (about_s != 1)}"
                onset = replace(sound, end_s=sound.start_s, level_db=None)
                yield Fact(answer, [sound], (f"{round(sound.start_s, 1):g}",), (onset, None))


@question_template(
    "In which quarter of the recording do you first hear {0}?",
    "Divide the recording into four equal parts. In which is the start of {0}?",
    "When do you first hear {0}?",
    topic="time",
)
def when_heard(scene: AudibleScene) -> Iterator[Fact]:
    for sound in named_noises(scene):
        if sound.is_timed and (quarter := _quarter(scene, sound.start_s, sound.start_s + sound.faded_s)):
            yield Fact(quarter, [sound], (sound.phrase,), (sound,), _QUARTERS)


@question_template(
    "In which quarter of the recording does someone say “{0}”?",
    "Divide the recording into four equal parts. In which do you hear the words “{0}”?",
    "When are the words “{0}” spoken?",
    topic="time",
)
def when_said(scene: AudibleScene) -> Iterator[Fact]:
    for turn in scene.turns:
        said = scene.quoted(turn)
        if (
            turn.clear
            and (quarter := _quarter(scene, said.start_s, said.end_s))
            and (quote := scene.quote(turn))
        ):
            yield Fact(quarter, [said], (quote,), (said,), _QUARTERS)


@question_template(
    "Which of these two is louder?",
    "Which sounds louder in this recording?",
    "Listen to both. Which is the louder one?",
    hops=2,
    topic="level",
)
def louder(scene: AudibleScene) -> Iterator[Fact]:
    """Levels are blanked: where they span 13 dB, one level always says much of a difference of 6 dB."""
    for one, other in _pairs(scene):
        if one.level_db is None or other.level_db is None or abs(one.level_db - other.level_db) < _LOUDER_DB:
            continue
        answer = one if one.level_db > other.level_db else other
        about = replace(one, level_db=None), replace(other, level_db=None)
        yield Fact(answer.label, [one, other], (), about, (one.label, other.label))


@question_template(
    "Which of these two do you hear first?",
    "Which comes first?",
    "Which is heard earlier?",
    hops=2,
    topic="time",
)
def heard_first(scene: AudibleScene) -> Iterator[Fact]:
    """With a burst, whoever made it. `sound_order` has the other pairs."""
    for pair in _pairs(scene):
        if scene.are_apart(*pair) and any(one.layer == "vocal_burst" for one in pair):
            first = min(pair, key=lambda one: one.start_s)
            yield Fact(first.label, pair, (), pair, tuple(one.label for one in pair))


@question_template(
    f"{NUMBERING} Who says “{{0}}”?",
    f"{NUMBERING} Which speaker says “{{0}}”?",
    f"{NUMBERING} Whose words are “{{0}}”?",
    hops=2,
    topic="time",
)
def who_says(scene: AudibleScene) -> Iterator[Fact]:
    # The first two turns leave too few speakers to choose from.
    for turn in scene.turns[2:] if scene.first_turns else ():
        if quote := scene.quote(turn):
            evidence = [*scene.first_turns[: turn.speaker], turn]
            yield Fact(f"speaker {turn.speaker}", evidence, (quote,), (replace(turn, speaker=None), None))


def _noises(scene: AudibleScene) -> list[Heard]:
    """The clear sounds and bursts whose labels say something."""
    return [
        one
        for one in scene.events
        if one.layer in ("sound_event", "vocal_burst") and one.clear and is_telling(one.label)
    ]


def named_noises(scene: AudibleScene) -> list[Heard]:
    return list(filter(scene.is_distinct, _noises(scene)))


def _pairs(scene: AudibleScene) -> Iterator[tuple[Heard, Heard]]:
    """In alphabetical order, which says nothing of time or level."""
    return combinations(sorted(named_noises(scene)[:_MOST_NAMED], key=lambda one: one.label), 2)


def _moment(event: Heard) -> str | None:
    """The middle of its longest segment, which is in no pause and no fade."""
    start_s, end_s = max(event.segments, key=lambda span: span[1] - span[0])
    return f"{at_s:g}" if start_s < (at_s := round((start_s + end_s) / 2, 1)) < end_s else None


def moment_alone(scene: AudibleScene, turn: Heard) -> str | None:
    """That of a clear turn, if nobody else speaks then."""
    if not (turn.clear and (moment := _moment(turn))):
        return None
    is_shared = any(
        one.number != turn.number and one.start_s <= float(moment) <= one.end_s for one in scene.turns
    )
    return None if is_shared else moment


def _quarter(scene: AudibleScene, start_s: float, end_s: float) -> str | None:
    """The quarter of a whole clip that these times lie well within."""
    edges_s = max(0, start_s - scene.margin_s), end_s + scene.margin_s
    first, last = (min(3, int(4 * at_s / scene.end_s)) for at_s in edges_s)
    return _QUARTERS[first] if first == last and scene.part is None else None


def _gap_s(one: Heard, other: Heard) -> float:
    return max(one.start_s - other.end_s, other.start_s - one.end_s)

"""Questions on where a sound is: to the left or right, and which of two is nearer."""

import math
from collections.abc import Iterator
from itertools import permutations

from soundscape_gen.questions.listening import moment_alone, named_noises
from soundscape_gen.questions.scenes import AudibleScene, Heard
from soundscape_gen.questions.templates import Fact, reasoning_template

# From the plane between the ears.
_LEAST_SIDE_DEGREES = 20
# Distance is heard in the direct sound's share. Twice as far takes 6 dB from it, which anyone notices.
_FARTHER = 2


@reasoning_template(
    "Do you hear {0} on your left or on your right?",
    "Listen for {0}. Which side does that come from?",
    "On which side of you do you hear {0}?",
    query="Is {0} to the left or to the right?",
    claim="{0} comes from the {answer}",
    topic="which_side",
)
def which_side(scene: AudibleScene) -> Iterator[Fact]:
    for event, name in _sources(scene):
        if event.direction and abs(event.direction[1]) >= math.sin(math.radians(_LEAST_SIDE_DEGREES)):
            answer = "left" if event.direction[1] > 0 else "right"
            yield Fact(answer, [event], (name,), (event, None), clues=_left_in_mono(event, scene))


def _left_in_mono(event: Heard, scene: AudibleScene) -> tuple[float, ...]:
    """What the mean of the channels keeps of a direction. That of stereo is W, which keeps nothing."""
    assert event.direction
    assert event.level_db is not None
    x, y, z = event.direction
    if scene.channels == "foa":
        # The mean of W, Y, Z and X is a microphone that points ahead, up and to the left.
        gain = abs(1 + x + y + z)
        return gain, gain * 10 ** (event.level_db / 20)
    # A head colours a sound, alike on both sides. That tells the side if a recipe's azimuths are lopsided.
    return (x, abs(y), z) if scene.channels == "binaural" else ()


@reasoning_template(
    "Compared with {1}, do you hear {0} from nearer or from farther away?",
    "Listen for {0}. Is that nearer to the microphone than {1}, or farther from it?",
    query="Is {0} nearer to the microphone than {1}, or farther from it?",
    claim="Of {0} and {1}, the former is the {answer} one",
    hops=2,
    topic="nearer",
)
def nearer(scene: AudibleScene) -> Iterator[Fact]:
    """Two voices or two sounds: a recipe gives each kind its own distances."""
    for (one, name), (other, other_name) in permutations(_sources(scene), 2):
        if not (one.distance_m and other.distance_m) or (one.layer == "speech") != (other.layer == "speech"):
            continue
        assert one.level_db is not None
        assert other.level_db is not None
        if max(one.distance_m, other.distance_m) >= _FARTHER * min(one.distance_m, other.distance_m):
            answer = "nearer" if one.distance_m < other.distance_m else "farther"
            names, louder_db = (name, other_name), one.level_db - other.level_db
            yield Fact(answer, [one, other], names, (one, other), clues=(louder_db,))


def _sources(scene: AudibleScene) -> list[tuple[Heard, str]]:
    """Each sound, and each speaker once. A voice is named by a time, since a quotation answers questions."""
    voices = {
        turn.speaker: (turn, f"the voice at about {moment} seconds")
        for turn in sorted(scene.turns, key=lambda turn: turn.end_s - turn.start_s)
        if (moment := moment_alone(scene, turn))
    }
    sounds = [(one, one.name) for one in named_noises(scene) if one.layer == "sound_event"]
    return [*voices.values(), *sounds[:10]]

"""Each kind of question: its wording as a query, its wording as a claim, and where its facts come from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from soundscape_gen.questions import facts
from soundscape_gen.questions.facts import Fact
from soundscape_gen.questions.scenes import AudibleScene

_NUMBERING = "Speakers are numbered in the order in which they first speak."


@dataclass(frozen=True, eq=False)
class Template:
    """`claim` has a blank for the answer; that of a yes-or-no question is a pair, for yes and for no."""

    name: str
    hops: int
    find: Callable[[AudibleScene], Iterator[Fact]]
    question: str
    claim: str | tuple[str, str]
    convention: str = ""

    def claiming(self, answer: str, names: tuple[str, ...]) -> str:
        wording = self.claim if isinstance(self.claim, str) else self.claim[answer == "no"]
        return wording.format(*names, answer=answer)


TEMPLATES = (
    Template(
        "count_speakers",
        1,
        facts.count_speakers,
        "How many different people speak?",
        "The number of different people who speak is exactly {answer}",
    ),
    Template(
        "count_languages",
        1,
        facts.count_languages,
        "How many different languages are spoken?",
        "The number of different languages spoken is exactly {answer}",
    ),
    Template(
        "speech_overlap",
        1,
        facts.speech_overlap,
        "Do two voices ever speak at the same time?",
        ("At some point two voices speak at the same time", "Two voices never speak at the same time"),
    ),
    Template(
        "sound_overlap",
        2,
        facts.sound_overlap,
        "Does the sound “{0}” overlap with someone's speech?",
        ("The sound “{0}” overlaps with someone's speech", "The sound “{0}” overlaps with nobody's speech"),
    ),
    Template(
        "sound_order",
        2,
        facts.sound_order,
        "Is the sound “{0}” heard before or after the sound “{1}”?",
        "The sound “{0}” is heard {answer} the sound “{1}”",
    ),
    Template(
        "words_order",
        2,
        facts.words_order,
        "Are the words “{0}” spoken before or after the sound “{1}”?",
        "The words “{0}” are spoken {answer} the sound “{1}”",
    ),
    Template(
        "who_bursts",
        2,
        facts.who_bursts,
        "Which speaker makes the vocal sound “{0}”?",
        "The vocal sound “{0}” is made by {answer}",
        f"{_NUMBERING} A vocal sound belongs to whoever has just spoken.",
    ),
    Template(
        "language_after",
        2,
        facts.language_after,
        "In which language is the first speech after the sound “{0}”?",
        "The first speech after the sound “{0}” is in {answer}",
    ),
    Template(
        "place_of_sound",
        3,
        facts.place_of_sound,
        "Among the three sounds “{0}”, “{1}” and “{2}”, in which place does “{0}” come?",
        "Among the three sounds “{0}”, “{1}” and “{2}”, “{0}” comes {answer}",
    ),
    Template(
        "speaker_returns",
        3,
        facts.speaker_returns,
        "Take the first person to speak after the sound “{0}”. Had they spoken before that sound began?",
        (
            "The first person to speak after the sound “{0}” had spoken before that sound began",
            "The first person to speak after the sound “{0}” had not spoken before that sound began",
        ),
    ),
    Template(
        "speakers_between",
        3,
        facts.speakers_between,
        "How many different people speak between the sound “{0}” and the later sound “{1}”?",
        "The number of different people who speak between the sound “{0}” and the later sound “{1}” "
        "is exactly {answer}",
    ),
)

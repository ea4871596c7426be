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
        claim = wording.format(*names, answer=answer)
        return claim[0].upper() + claim[1:]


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
        "Does {0} overlap with someone's speech?",
        ("{0} overlaps with someone's speech", "{0} overlaps with nobody's speech"),
    ),
    Template(
        "sound_order",
        2,
        facts.sound_order,
        "Is {0} heard before or after {1}?",
        "{0} is heard {answer} {1}",
    ),
    Template(
        "words_order",
        2,
        facts.words_order,
        "Are the words “{0}” spoken before or after {1}?",
        "The words “{0}” are spoken {answer} {1}",
    ),
    Template(
        "who_bursts",
        2,
        facts.who_bursts,
        "Which speaker makes {0}?",
        "{0} is made by {answer}",
        _NUMBERING,
    ),
    Template(
        "language_after",
        2,
        facts.language_after,
        "In which language is the first speech after {0}?",
        "The first speech after {0} is in {answer}",
    ),
    Template(
        "place_of_sound",
        3,
        facts.place_of_sound,
        "Is {0} heard first, second or third, compared with {1} and {2}?",
        "{0}, compared with {1} and {2}, comes {answer}",
    ),
    Template(
        "speaker_returns",
        3,
        facts.speaker_returns,
        "Listen for the first change of speaker after {0} begins. "
        "Has the person who takes over spoken before?",
        (
            "At the first change of speaker after {0} begins, the person who takes over has spoken before",
            "At the first change of speaker after {0} begins, "
            "the person who takes over has not spoken before",
        ),
    ),
    Template(
        "speaker_replies",
        3,
        facts.speaker_replies,
        "Listen for the first change of speaker after the words “{0}”. "
        "Has the person who takes over spoken before?",
        (
            "At the first change of speaker after the words “{0}”, "
            "the person who takes over has spoken before",
            "At the first change of speaker after the words “{0}”, "
            "the person who takes over has not spoken before",
        ),
    ),
    Template(
        "speaks_again",
        3,
        facts.speaks_again,
        "Does the person who says “{0}” speak at any time after {1} begins?",
        (
            "The person who says “{0}” speaks at some time after {1} begins",
            "The person who says “{0}” never speaks after {1} begins",
        ),
    ),
    Template(
        "speakers_between",
        3,
        facts.speakers_between,
        "How many different people speak between {0} and, later, {1}?",
        "The number of different people who speak between {0} and, later, {1} is exactly {answer}",
    ),
)

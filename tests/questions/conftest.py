from functools import cache

import pytest

import soundscape_gen as sg
from soundscape_gen.questions import layouts, run
from tests.recordings import sound

RATE = 8_000
# The two dogs can't be told apart by their descriptions.
SOUNDS = {
    "A click": 0.1,
    "A {pop}": 0.2,
    "A dog barks": 0.4,
    "A small dog barking": 0.5,
    "Glass breaks": 0.7,
    "A siren wails": 1.6,
    "Thunder rolls": 2.4,
    "An engine idles": 3.5,
}
LANGUAGES = {"ada": "en", "ben": "en", "cy": "de", "di": "de", "ed": "fr", "flo": "fr"}
RECIPE = {
    "name": "scenes",
    "duration": 22,
    "audio": {"sample_rate": RATE, "format": "wav"},
    "speech": {"turns": {"uniform": [2, 5]}, "gap": {"uniform": [0.3, 5]}, "overlap_share": 0.3},
    "vocal_burst": {"share": 0.3},
    "sound_event": {"count": {"uniform": [2, 4]}, "level_db": {"uniform": [-6, 4]}},
    "bed": {"kind": "none"},
}


def pieces():
    def piece(layer, seed, seconds, **labels):
        return sg.Piece(layer, sound(seed, seconds, RATE), sample_rate=RATE, license="CC0-1.0", **labels)

    for number, (speaker, language) in enumerate(LANGUAGES.items()):
        for take in range(5):
            labels = {"transcription": f"Sentence {take} by {speaker}.", "language": language}
            yield piece("speech", 10 * number + take, 1.2 + 0.3 * take, speaker=speaker, **labels)
    for number, (description, seconds) in enumerate(SOUNDS.items()):
        yield piece("sound_event", 100 + number, seconds, description=description)
    # Format 1 gives a burst to anybody, so a few are in their speaker's own voice and most are borrowed.
    for number, (name, speaker) in enumerate(zip(("laugh", "cough", "sigh") * 2, LANGUAGES, strict=True)):
        yield piece("vocal_burst", 200 + number, 0.4, vocal_burst=name, speaker=speaker)


@pytest.fixture(scope="session")
def make_scenes(tmp_path_factory):
    def make(clips, **settings):
        output = tmp_path_factory.mktemp("scenes") / "split"
        return sg.generate(RECIPE, output, clips=clips, pieces=list(pieces()), settings=settings).folder

    return make


@pytest.fixture(scope="session")
def scenes(make_scenes):
    return make_scenes(200)


@pytest.fixture(scope="session")
def corpus_of(tmp_path_factory):
    """Each split's questions, written once. SoundMind's audio is left out: test_run.py listens to it."""

    @cache
    def write(split, layout):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(
                run, "write_entailments", lambda clip, numbered, *_: (row(clip, *one) for one in numbered)
            )
            return sg.questions(split, tmp_path_factory.mktemp("questions"), layout=layout)

    def row(clip, item_id, question):
        return layouts.entailment_row(clip, item_id, question, is_spoken=False)

    return write

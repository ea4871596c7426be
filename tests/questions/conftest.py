import pytest

import soundscape_gen as sg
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
    for number, name in enumerate(("laugh", "cough", "sigh")):
        yield piece("vocal_burst", 200 + number, 0.4, vocal_burst=name)


@pytest.fixture(scope="session")
def make_scenes(tmp_path_factory):
    def make(clips, **settings):
        output = tmp_path_factory.mktemp("scenes") / "split"
        return sg.generate(RECIPE, output, clips=clips, pieces=list(pieces()), settings=settings).folder

    return make


@pytest.fixture(scope="session")
def scenes(make_scenes):
    return make_scenes(200)

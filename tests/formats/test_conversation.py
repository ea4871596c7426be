"""Reading RTTM, and fitting turn-taking to it."""

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.formats import nist
from soundscape_gen.formats.recipe.conversation import PRESETS, fit, fit_rttm
from soundscape_gen.formats.recipe.load import load_recipe
from soundscape_gen.formats.turn_taking import FIGURES
from soundscape_gen.formats.versions import FORMATS

# After the first: two backchannels, of which one ends with the floor's turn; a hold; a switch with no gap;
# an interruption.
TURNS = [(0.1, 3.9, "a"), (1, 1, "b"), (3.5, 0.5, "c"), (5, 1.1, "a"), (6.1, 1.9, "b"), (7.5, 3.6, "a")]
LINES = [f"SPEAKER talk 1 {start} {length} <NA> <NA> {who} <NA> <NA>" for start, length, who in TURNS]


def written(path, lines=LINES, **options):
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(lines) + "\n", **options)
    return path


def test_each_turn_is_judged_against_the_one_that_has_the_floor(tmp_path):
    assert fit_rttm(written(tmp_path / "a.rttm")) == {
        "source": "Fitted to the RTTM of a.rttm (1 recording, 6 turns)",
        "overlap": 0.2,
        "hold": 0.2,
        "switch": 0.2,
        "interruption": 0.2,
        "backchannel": 0.4,
        "speakers": 3,
        "short_turns": 0.6667,
        "hold_gap": [1] * 10,
        "switch_gap": [0] * 10,
        "interruption_overlap": [0.5] * 10,
    }


def test_files_as_people_save_them_give_the_same_fit(tmp_path):
    others = [";; a comment", "", "SPKR-INFO talk 1 <NA> <NA> <NA> unknown a <NA> <NA>"]
    lines = [*others, *(line.replace(" ", "\t").replace(".", ",") for line in reversed(LINES))]
    written(tmp_path / "odd" / "A.RTTM", lines, encoding="utf-16", newline="\r\n")
    written(tmp_path / "odd" / "._A.rttm", ["\0"])
    written(tmp_path / "odd" / "notes.txt", ["Not turns."])
    plain = fit_rttm(written(tmp_path / "a.rttm"))
    assert fit_rttm(tmp_path / "odd") | {"source": plain["source"]} == plain


def test_a_speaker_who_overlaps_themselves_is_one_voice():
    assert fit([[nist.SpokenTurn(0, 4, "a"), nist.SpokenTurn(1, 2, "a")]])["overlap"] == 0


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("SPEAKER", "SPEAKR", "'SPEAKR' is no type of RTTM line. Did you mean 'SPEAKER'?"),
        (" <NA> <NA> c <NA> <NA>", "", "expected 8 to 10 fields between spaces, not 5"),
        (" c ", " Cy Lee ", "expected 8 to 10 fields between spaces, not 11"),
        (" c ", " <NA> ", "field 8, the speaker, is <NA>"),
        ("3.5", "nan", "field 4, the start, is 'nan'. Write it in seconds"),
        ("0.5", "-0.5", "field 5, the duration, is -0.5. The nearest valid value is 0."),
    ],
)
def test_a_broken_line_is_named_with_its_place(tmp_path, old, new, message):
    path = written(tmp_path / "a.rttm", [*LINES[:2], LINES[2].replace(old, new)])
    with pytest.raises(SoundscapeError) as error:
        load_recipe({"format_version": 2, "scenes": {"k": {"speech": {"conversation": {"rttm": path}}}}})
    assert str(error.value).startswith(f"scenes.k.speech.conversation.rttm: {path}, line 3: {message}")


def test_a_reference_with_nothing_to_fit_is_refused(tmp_path, monkeypatch):
    with pytest.raises(SoundscapeError, match=r"no \.rttm file is there"):
        fit_rttm(tmp_path)
    with pytest.raises(SoundscapeError, match="no recording has two turns"):
        fit_rttm(written(tmp_path / "one.rttm", LINES[:1]))
    with pytest.raises(SoundscapeError, match=r"Did you mean 'one\.rttm'"):
        fit_rttm(tmp_path / "on.rttm")
    monkeypatch.setattr(nist, "MAX_REFERENCE_BYTES", 10)
    with pytest.raises(SoundscapeError, match="over the limit"):
        fit_rttm(tmp_path)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"speech.conversation": "meting"}, "Did you mean 'meeting'?"),
        ({"speech.conversation": {"rtm": "a"}}, "Did you mean 'rttm'?"),
        ({"speech.conversation": PRESETS["phone"] | {"hold": 0.5}}, "add up to 1.3"),
        ({"speech.conversation": None, "speech.talk_share": [1, 2]}, "it needs speech.conversation"),
        ({"sweep": {"setting": "speech.overlap", "values": [0, 1]}}, "would undo its turn-taking"),
        ({"script": [{"events": [{"layer": "speech"}]}]}, "a script states its own turns"),
        ({"format_version": 1}, "speech.conversation is no key of format 1"),
    ],
)
def test_a_recipe_that_cannot_be_a_conversation_is_refused(settings, message):
    with pytest.raises(SoundscapeError) as error:
        load_recipe({"format_version": 2, "speech": {"conversation": "meeting"}}, settings)
    assert message in str(error.value)


def test_a_conversation_fills_its_clip_unless_turns_are_counted():
    kinds = {
        "call": {"speech": {"conversation": "phone"}},
        "brief": {"speech": {"conversation": "meeting", "turns": 5}},
    }
    recipe = load_recipe({"format_version": 2, "scenes": {**kinds, "other": {}}})
    for one in (recipe, load_recipe(recipe.written())):
        found = {name: (kind.speech.fit, kind.speech.speakers.high) for name, kind in one.kinds().items()}
        assert found == {"call": ("fill", 2), "brief": ("drop", 4), "other": ("drop", 3)}


def test_the_fitted_presets_are_those_of_their_recordings(shared_data):
    ami, vox = (
        nist.read_references(shared_data / "turns" / name, FORMATS[2]) for name in ("ami", "voxconverse")
    )
    pairs = [turns for turns in vox if len({turn.speaker for turn in turns}) == 2]
    for name, recordings in (("meeting", ami), ("interview", pairs)):
        assert PRESETS[name] == {"source": PRESETS[name]["source"], **fit(recordings)}
        assert f" {len(recordings)} " in PRESETS[name]["source"]
    assert [round(PRESETS["meeting"][name], 2) for name in FIGURES] == [0.14, 0.13, 0.32, 0.24, 0.31]


@pytest.mark.parametrize(("version", "fitted"), [(2, "2 recordings"), (3, "1 recording,")])
def test_only_a_released_format_fits_copies_in_hidden_folders(tmp_path, version, fitted):
    written(tmp_path / "a.rttm")
    written(tmp_path / ".a.rttm")
    written(tmp_path / ".ipynb_checkpoints/a-checkpoint.rttm", LINES[:3])
    recipe = load_recipe("demo", {"format_version": version, "speech.conversation": {"rttm": tmp_path}})
    assert fitted in recipe.speech.conversation.source

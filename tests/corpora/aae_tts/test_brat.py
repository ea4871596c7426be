import json
import unicodedata

import pytest

import soundscape_gen as sg
from soundscape_gen.corpora.aae_tts.brat import read_essays
from soundscape_gen.formats.problems import refuse
from tests.corpora.samples import edit, write_essays


@pytest.fixture
def folder(tmp_path):
    return write_essays(tmp_path / "brat", ["essay001"])


def test_components_come_in_the_order_of_the_text_each_on_its_side(folder):
    [essay] = read_essays(folder, refuse)
    assert essay.title == "Bees in town"
    assert [(one.text, one.is_for) for one in essay.components] == [
        ("towns need bees", True),
        ("gardens thrive", True),
        ("bees carry pollen", True),
        ("one hive serves a café’s street", True),
        ("hives are a risk", False),
        ("bees sting", False),
        ("stings are rare", True),
    ]


@pytest.mark.parametrize("suffix", ["txt", "ann"])
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: unicodedata.normalize("NFD", text).encode(),
    ],
)
def test_files_that_an_editor_saved_again_give_the_same_essay(suffix, saved, folder):
    before, path = read_essays(folder, refuse), folder / f"essay001.{suffix}"
    path.write_bytes(saved(path.read_text("utf-8")))
    assert read_essays(folder, refuse) == before


def test_an_unpacked_zip_is_searched_without_its_shadow_files(folder, cli):
    (shadows := folder.parent / "__MACOSX" / "brat").mkdir(parents=True)
    (shadows / "._essay001.ann").write_bytes(b"\0\5\xff")
    done = cli("corpus", "check", "aae-tts", folder.parent)
    assert done.status == 0
    assert "1 essay in brat format" in done.out
    assert "no corpus yet" in cli("corpus", "info", "aae-tts", folder).err


@pytest.mark.parametrize(
    ("old", "new", "kind", "line"),
    [
        ("Premise 89 120", "Premise 90 120", "bad_offset", 1),
        ("Premise 89 120", "Premise 890 1200", "bad_offset", 1),
        ("Premise 89 120", "Premise 120 89", "bad_offset", 1),
        ("Premise 89 120", "Premise 89", "bad_offset", 1),
        ("MajorClaim", "Majorclaim", "wrong_label", 2),
        ("A1\t", "T2\tClaim 0 4\tBees\nA1\t", "duplicate_id", 8),
        ("T5 Against", "T5 Maybe", "bad_line", 9),
        ("T5 Against", "T2 Against", "duplicate_id", 9),
        ("Arg2:T2", "Arg2:T9", "unknown_id", 10),
        ("Arg2:T2", "Arg2:T4", "no_stance", 5),
        ("A2\tStance T5 Against", "", "no_stance", 6),
    ],
)
def test_check_names_a_fault_with_its_line(old, new, kind, line, folder, cli):
    edit(folder / "essay001.ann", old, new)
    done = cli("corpus", "check", "aae-tts", folder, "--json")
    first = json.loads(done.out)["faults"][0]
    assert (done.status, first["kind"], first["where"]) == (1, kind, f"{folder}/essay001.ann, line {line}")


def test_check_names_each_missing_or_unreadable_file(folder):
    (folder / "essay001.txt").write_bytes("Title\ncafé".encode("latin-1"))
    (folder / "essay002.txt").write_text("Alone")
    (folder / "essay003.ann").write_text("")
    (folder / "essay004.ann").write_text("")
    (folder / "essay004.txt").write_text("Unmarked")
    assert [(one.kind, one.where[-12:]) for one in sg.check_corpus("aae-tts", folder).faults] == [
        ("missing_file", "essay002.txt"),
        ("unreadable_file", "essay001.txt"),
        ("missing_file", "essay003.txt"),
        ("empty", "essay004.ann"),
    ]

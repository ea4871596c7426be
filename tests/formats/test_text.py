import io
import json
import tracemalloc

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.formats.jsonl import read_json, read_jsonl
from soundscape_gen.formats.text import decode_text, filled_lines

UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-32"]


@pytest.mark.parametrize("windows_1252", [False, True])
@pytest.mark.parametrize("encoding", UNICODE)
def test_unicode_is_read_as_it_was_written(encoding, windows_1252):
    # The first 64 bytes end inside a letter of each width.
    for text in ("file_name,text\r\n" + "a" * pad + "é狗🐕\ufffd" * 9 for pad in range(12)):
        assert decode_text(text.encode(encoding), "f", windows_1252=windows_1252) == text


@pytest.mark.parametrize("windows_1252", [False, True])
@pytest.mark.parametrize("text", ["", "à", "BMW é", "\x1b[0m" * 20 + "é", '<meta charset="cp1252">é'])
def test_utf8_is_never_taken_for_something_else(text, windows_1252):
    assert decode_text(text.encode(), "f", windows_1252=windows_1252) == text


@pytest.mark.parametrize(
    "words",
    ["café", "déjà vu", "Größe", "¿Qué?", "São João", "œuf", "it’s “5 €”", "Ærø", "così è", "hyvää päivää"],
)
def test_a_short_western_table_is_read_with_a_warning(words, caplog):
    text = f"file_name,text\na.wav,{words}\n"
    assert decode_text(text.encode("cp1252"), "t.csv", windows_1252=True) == text
    assert "t.csv, line 2: not UTF-8, so the file is read as Windows-1252" in caplog.text
    with pytest.raises(SoundscapeError, match=r"t\.csv, line 2: not UTF-8"):
        decode_text(text.encode("cp1252"), "t.csv")


@pytest.mark.parametrize(
    ("words", "encoding"),
    [("Собака лает во дворе", "cp1251"), ("Το λεωφορείο άργησε", "cp1253"), ("犬が吠える", "cp932")],
)
def test_a_table_in_another_script_is_refused_and_not_garbled(words, encoding):
    text = "file_name,text\n" + "".join(f"{number}.wav,{words}\n" for number in range(10))
    with pytest.raises(SoundscapeError, match="line 2: not UTF-8"):
        decode_text(text.encode(encoding), "t.csv", windows_1252=True)


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_json_in_utf16_needs_no_mark(encoding, tmp_path):
    (path := tmp_path / "key.json").write_text('{"clip_id": "é"}', encoding)
    assert read_json(path) == {"clip_id": "é"}


def test_lines_keep_their_numbers_past_empty_and_overlong_ones():
    file = io.StringIO("a\r\n\n" + "b" * 50 + "\n\ufeffc\rd", newline="")
    assert list(filled_lines(file, 5)) == [
        (1, "a", False),
        (3, "b" * 6, True),
        (4, "c", False),
        (5, "d", False),
    ]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_jsonl_is_streamed(encoding, tmp_path):
    path = tmp_path / "big.jsonl"
    path.write_text((json.dumps({"text": "a" * 5000}) + "\n") * 1000 + '{"text": "é"}', encoding)
    next(read_jsonl(path))  # chardet loads its tables.
    tracemalloc.start()
    try:
        last = [(line, row) for line, row in read_jsonl(path) if line > 1000]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert last == [(1001, {"text": "é"})]
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b'{}\n{"a": "caf\xe9"}', "line 2: not UTF-8"),
        (b"version https://git-lfs.github.com/spec/v1\nsize 9\n", "git lfs pull"),
    ],
)
def test_json_that_cannot_be_read_names_the_cause(data, message, tmp_path):
    (path := tmp_path / "keys").write_bytes(data)
    with pytest.raises(SoundscapeError, match=message):
        list(read_jsonl(path))
    with pytest.raises(SoundscapeError, match=message):
        read_json(path)

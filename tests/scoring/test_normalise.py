import pytest

from soundscape_gen.scoring.normalise import normalised_words


@pytest.mark.parametrize(
    ("language", "written", "said"),
    [
        ("en", "The shelf holds 42 jars.", "the shelf holds forty two jars"),
        ("en-GB", "Mr. Grey doesn’t like the colour", "mister gray does not like the color"),
        ("en", "on the 21st, in 1984", "on the twenty first in nineteen eighty four"),
        ("en", "$1,250 or 3.5%", "one thousand two hundred fifty dollars or three point five percent"),
        ("en", "a hundred and five", "one hundred five"),
        ("en", "agent 007", "agent zero zero seven"),
        ("en", "Mhm.", "mhm"),
        (None, "42 jars", "forty two jars"),
        ("de", "1.000 Straßen, 3,5 km", "eintausend strassen drei komma fünf km"),
        ("fr", "42 pots", "quarante deux pots"),
        ("tr", "IŞIK İKİ", "ışık iki"),
        ("hi", "किताब", "किताब"),
        ("xx", "42 jars", "42 jars"),
        ("zh", "這個問題", "这 个 问 题"),
        (None, "這個 laptop 問題", "这 个 laptop 问 题"),
        ("en", "<|0.00|> yes <COMMA> 2<|1.20|>", "yes two"),
        ("zh", "2005年有105个", "二 零 零 五 年 有 一 百 零 五 个"),
        ("ja", "問題は４２", "問 題 は 四 十 二"),
    ],
)
def test_a_text_becomes_the_words_that_were_said(language, written, said):
    assert normalised_words(written, language) == said.split()


def test_where_a_transcript_is_cut_does_not_change_its_words():
    text = "Dr. Lee can't find forty two of the 1,300 jars"
    by_word = [word for part in text.split() for word in normalised_words(part, "en")]
    assert by_word == normalised_words(text, "en")


def test_a_very_long_number_is_read_digit_by_digit():
    assert normalised_words("9" * 5000, "en") == ["nine"] * 5000

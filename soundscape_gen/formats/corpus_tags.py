"""The marks that speech corpora put among the words of a transcription."""

import re

# GigaSpeech's.
_PUNCTUATION = {"COMMA": ",", "PERIOD": ".", "QUESTIONMARK": "?", "EXCLAMATIONPOINT": "!"}
_PUNCTUATION_TAG = re.compile(rf"\s?<({'|'.join(_PUNCTUATION)})>", re.IGNORECASE)
# Brackets may also hold words that are said, so only these count as tags there.
_NOT_WORDS = (
    r"(?:vocalized|spoken|background)?[ _-]?noise|laugh(?:s|ter|ing)?|cough(?:s|ing)?|breath(?:ing)?|sighs?"
    r"|(?:lip)?smack|sneeze|sil|silence|pause|music|applause|unk|oov|inaudible|unintelligible|crosstalk"
    r"|spn|nsn|fil|spk|sta|int"
)
_TAG = re.compile(
    rf"</?[A-Za-z][\w-]{{0,40}}/?>|[\[{{(](?:{_NOT_WORDS})[\]}})]|!SIL\b|\(\(|\)\)", re.IGNORECASE
)


def without_corpus_tags(text: str) -> str:
    """`WELL <COMMA> YES [noise]` becomes `WELL, YES`."""
    plain = _TAG.sub(" ", _PUNCTUATION_TAG.sub(lambda tag: _PUNCTUATION[tag[1].upper()], text))
    return text if plain == text else " ".join(plain.split())

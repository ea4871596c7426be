"""The corpora by name. A new one is a class of the shape in corpus.py, and an entry here."""

from pathlib import Path
from typing import Any

from soundscape_gen.corpora.aae_tts.corpus import AaeTts
from soundscape_gen.corpora.corpus import Corpus
from soundscape_gen.corpora.iq2_qa.corpus import Iq2Qa
from soundscape_gen.corpora.soundmind.corpus import SoundMind
from soundscape_gen.corpora.soundscape_bench.corpus import SoundscapeBench
from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.formats.problems import Findings, Problem

CORPORA: dict[str, type[Corpus[Any]]] = {
    kind.name: kind for kind in (SoundscapeBench, SoundMind, Iq2Qa, AaeTts)
}


def load_corpus(corpus: str, source: str | Path) -> Corpus[Any]:
    """Open a corpus from a folder, its file of keys, or a Hub dataset given as `owner/name[@revision]`."""
    return _kind(corpus).load(source)


def check_corpus(corpus: str, source: str | Path) -> Findings:
    """Every fault of a corpus, where `load_corpus` stops at the first that would spoil a score."""
    faults: list[Problem] = []
    findings = _kind(corpus).load(source, faults.append).check()
    return Findings(tuple(faults)) + findings


def _kind(corpus: str) -> type[Corpus[Any]]:
    if corpus not in CORPORA:
        raise SoundscapeError(f"There is no corpus {corpus!r}. {suggestion(corpus, CORPORA)}")
    return CORPORA[corpus]

"""A toy corpus: how many knocks are there? It shows all that a new corpus has to bring."""

from soundscape_gen.corpora.registry import CorpusEntry

ENTRY = CorpusEntry("knocks", f"{__name__}.corpus:Knocks", note="a toy")

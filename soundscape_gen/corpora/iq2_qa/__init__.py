"""IQ2-QA: questions about recorded debates. Its queries, the side-aware score and exact short answers."""

from soundscape_gen.corpora.registry import CorpusEntry

ENTRY = CorpusEntry("iq2-qa", f"{__name__}.corpus:Iq2Qa", scores_prose=True)

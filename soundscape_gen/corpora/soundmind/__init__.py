"""SoundMind: logical entailment from speech. Its items, verdicts, accuracy and training reward."""

from soundscape_gen.corpora.registry import CorpusEntry

ENTRY = CorpusEntry("soundmind", f"{__name__}.corpus:SoundMind")

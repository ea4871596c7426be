"""SoundScape-Bench, and the splits that this package generates: their keys, predictions and Reward."""

from soundscape_gen.corpora.registry import CorpusEntry

ENTRY = CorpusEntry(
    "soundscape-bench", f"{__name__}.corpus:SoundscapeBench", note="also for generated splits"
)

"""Word errors between a key's transcription and a predicted one."""

from collections.abc import Sequence

from rapidfuzz.distance import Levenshtein


def word_errors(reference: Sequence[str], hypothesis: Sequence[str]) -> int:
    """Substitutions + deletions + insertions: jiwer's count, from the routine that jiwer itself calls."""
    return Levenshtein.distance(reference, hypothesis)

"""What a run's replies took, and what served them."""

import logging
from collections import Counter
from collections.abc import Sequence

import numpy as np

from soundscape_gen.annotate.journal import RawReply

log = logging.getLogger(__name__)


def total_usage(replies: Sequence[RawReply]) -> dict[str, int | float]:
    """Each count, summed over the replies that have it."""
    counted = [reply.usage for reply in replies if reply.usage]
    if 0 < len(counted) < len(replies):
        log.warning(
            "Only %d of %d replies have token counts, so the sums are too low.", len(counted), len(replies)
        )
    names = dict.fromkeys(name for usage in counted for name in usage)
    return {name: sum(usage.get(name, 0) for usage in counted) for name in names}


def latency_summary(replies: Sequence[RawReply]) -> dict[str, float]:
    if not (times_s := [reply.latency_s for reply in replies if reply.latency_s is not None]):
        return {}
    figures = {"median": np.median(times_s), "p95": np.percentile(times_s, 95), "total": sum(times_s)}
    return {name: round(float(figure), 3) for name, figure in figures.items()}


def served_models(replies: Sequence[RawReply]) -> dict[str, int]:
    """The number of replies by the name that the server gave, which often has a version."""
    return dict(Counter(reply.model for reply in replies if reply.model).most_common())

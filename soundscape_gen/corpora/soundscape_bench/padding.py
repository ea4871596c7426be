"""Count the entries of a reply that Reward overlooks, so that padding with them is not free."""

from soundscape_gen.corpora.soundscape_bench.replies import read_reply
from soundscape_gen.formats.key import Event
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.scoring.prediction_files import Reply

_WITHOUT_TIMES = ("missing_time", "unreadable_event")


def read_counting_untimed(reply: Reply, log: ProblemLog) -> tuple[list[Event], int]:
    """A reply's events, and how many further entries it lists without both times."""
    before = [log.counts[kind] for kind in _WITHOUT_TIMES]
    events = read_reply(reply, log)
    missing, unreadable = (log.counts[kind] - n for kind, n in zip(_WITHOUT_TIMES, before, strict=True))
    # Broken JSON in which both times show is among the events already, without a type.
    return events, missing + max(0, unreadable - sum(not event.type for event in events))

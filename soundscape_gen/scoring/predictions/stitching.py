"""One list of events from the replies to a clip's windows."""

import logging
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from soundscape_gen.errors import Place
from soundscape_gen.formats.directions import Direction
from soundscape_gen.formats.key import Event, Key, angles_of
from soundscape_gen.formats.problems import ProblemLog, RefusedError
from soundscape_gen.formats.timed_labels.events import TypeOf, with_angles
from soundscape_gen.formats.words import plain_words
from soundscape_gen.models.lexical import LexicalEmbedder
from soundscape_gen.scoring.predictions import loose_json
from soundscape_gen.scoring.predictions.events import Prediction, read_prediction
from soundscape_gen.scoring.predictions.files import Reply
from soundscape_gen.scoring.predictions.reply_text import check_size


class WindowReply(NamedTuple):
    start_s: float
    end_s: float
    text: str


Replies = Sequence[WindowReply]

log = logging.getLogger(__name__)

AT_THE_CUT_S = 0.5
# The lexical similarity from which two captions are of one sound. Those of music are longer and vary more.
_ALIKE = {"music": 0.2, "sound_event": 0.4}
# Two guesses that are further apart can't both be within 20° of one source.
_APART_DEG = 40
_TRUE_OF_ANY_SOUND = frozenset({"sound", "sounds", "noise", "music", "background", "can", "heard", "playing"})


def stitch(clip_id: str, replies: Replies) -> list[dict[str, Any]]:
    """Times count from the clip's start. Speakers stay apart by window, since no request heard two."""
    problems = ProblemLog()
    events: list[Event] = []
    before: list[Event] = []
    for number, reply in enumerate(replies, start=1):
        start_s = reply.start_s
        after = [_shifted(event, start_s, number) for event in _read(reply, clip_id, problems).events]
        for kind in _ALIKE:
            _join(kind, before, after, start_s)
        events += before
        before = after
    for warning in problems.warnings(unless=("zero_length",)):
        log.warning("%s", warning)
    return [with_angles(event) for event in sorted(events + before, key=lambda event: event.start_time)]


def read_stitched(reply: Reply, log: ProblemLog, clip: Key, type_of: TypeOf) -> Prediction:
    """Any reply. If it was stitched, its problems, repairs and untimed entries are those of its windows."""
    reply = reply._replace(read=cache(reply.read))
    if not (windows := _windows(reply)):
        return read_prediction(reply, log, clip, type_of)
    untimed = sum(_read(window, reply.where, log).untimed for window in windows)
    # What is wrong with the stitched events was logged just now, for their windows.
    stitched = read_prediction(reply, ProblemLog(), clip, type_of)
    return stitched._replace(untimed=untimed + stitched.untimed)


def _windows(reply: Reply) -> Replies:
    """The raw `replies` that a record of `annotate` keeps beside a stitched list."""
    # `read_prediction` reports a broken record, and another tool's `replies` are none of ours.
    with suppress(RefusedError, ValueError, TypeError, KeyError, OverflowError):
        record = reply.read()
        if isinstance(record, str) and '"replies"' in record:
            check_size(record)
            record = loose_json.loads(record, Counter())
        if isinstance(record, dict) and isinstance(record.get("prediction"), list):
            replies = record["replies"]
            return [WindowReply(float(one["start_s"]), float(one["end_s"]), one["text"]) for one in replies]
    return []


def _read(window: WindowReply, where: str, log: ProblemLog) -> Prediction:
    reply = Reply(Place.of(where).at(f"window from {window.start_s:g} s"), lambda: window.text)
    heard = Key("", window.end_s - window.start_s, (), None, {})
    return read_prediction(reply, log, heard, outcome=" The window counts as missed.")


def _shifted(event: Event, offset_s: float, window: int) -> Event:
    return event._replace(
        start_time=round(event.start_time + offset_s, 3),
        end_time=round(event.end_time + offset_s, 3),
        speaker_id=event.speaker_id and f"window_{window}/{event.speaker_id}",
    )


def _join(kind: str, before: list[Event], after: list[Event], cut_s: float) -> None:
    """Sounds that reach the cut from each side and are described alike are one, with the first labels."""
    ending = [e for e in before if e.type == kind and e.start_time < cut_s <= e.end_time + AT_THE_CUT_S]
    starting = [e for e in after if e.type == kind and e.start_time - AT_THE_CUT_S <= cut_s < e.end_time]
    if not (ending and starting):
        return
    alike = LexicalEmbedder().cosine_table(list(map(_telling, ending)), list(map(_telling, starting)))
    alike[np.array([[_are_apart(one, other) for other in starting] for one in ending])] = 0
    while alike.max() >= _ALIKE[kind]:
        first, second = divmod(int(alike.argmax()), len(starting))
        alike[first] = alike[:, second] = 0
        before.remove(ending[first])
        after[after.index(starting[second])] = ending[first]._replace(end_time=starting[second].end_time)


def _are_apart(first: Event, second: Event) -> bool:
    here, there = angles_of(first), angles_of(second)
    return bool(here and there) and Direction(**here).angle_to(Direction(**there)) > _APART_DEG


def _telling(event: Event) -> str:
    return " ".join(word for word in plain_words(event.caption) if word not in _TRUE_OF_ANY_SOUND)

"""DCASE's tables of sound event localisation and detection: a row for each source in each frame."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from soundscape_gen.formats.directions import Direction
from soundscape_gen.formats.key import Event, angles_of
from soundscape_gen.formats.timed_labels.events import Unreadable

# Beside the tables, it names their classes: line 1 is class 0.
CLASS_LIST = "classes.txt"
FRAMES_PER_S = 10

_SEPARATOR = re.compile(r"[,;\t]")


class Source(NamedTuple):
    """The events of one class and speaker in one place, as the frames that each of them touches."""

    name: str
    direction: Direction
    frames: list[range]


def sources_of(events: Iterable[Event], class_of: Callable[[Event], str]) -> list[Source]:
    """In order of first appearance. Events without a direction are left out."""
    frames = defaultdict(list)
    for event in sorted(filter(angles_of, events), key=lambda event: event.span):
        start, end = (round(time_s * FRAMES_PER_S, 6) for time_s in event.span)
        place = class_of(event), Direction(**angles_of(event))
        frames[place, event.speaker_id].append(range(math.floor(start), math.ceil(end)))
    return [Source(*place, own) for (place, _), own in frames.items()]


def _row(cells: Sequence[str]) -> tuple[int, int, int, float, float] | None:
    """Later editions add a distance, which is not used."""
    try:
        frame, label, source, azimuth, elevation, *rest = map(float, cells)
    except ValueError:
        return None
    if len(rest) > 1 or not all(0 <= index < 1e9 and index.is_integer() for index in (frame, label, source)):
        return None
    return int(frame), int(label), int(source), azimuth, elevation


def read_frames(text: str, classes: Sequence[str]) -> list[object]:
    """DCASE's table of one clip, with an event for each run of frames in which a source stays in place."""
    frames = defaultdict(set)
    unreadable: list[object] = []
    for number, line in enumerate(text.splitlines(), start=1):
        cells = _SEPARATOR.split(line.replace("−", "-").replace('"', "").strip().rstrip(",;"))
        if (row := _row(cells)) and row[1] < len(classes):
            frames[row[1:]].add(row[0])
        elif any(cells) and not (number == 1 and cells[0].lower().startswith("frame")):
            expected = f"a frame, a class of {CLASS_LIST}, a source, an azimuth and an elevation"
            unreadable.append(Unreadable(f"line {number} is not {expected}", has_times=False))
    return unreadable + [
        {"start_time": first / FRAMES_PER_S, "end_time": (last + 1) / FRAMES_PER_S}
        | {"label": classes[label], "azimuth": azimuth, "elevation": elevation}
        | ({"speaker_id": f"speaker_{source + 1}"} if classes[label] == "speech" else {})
        for (label, source, azimuth, elevation), own in frames.items()
        for first, last in zip(
            sorted(frame for frame in own if frame - 1 not in own),
            sorted(frame for frame in own if frame + 1 not in own),
            strict=True,
        )
    ]

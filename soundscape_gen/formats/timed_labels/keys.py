"""Answer keys from the labels of real recordings, with what those labels cover. No audio is needed."""

import logging
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping, Sequence
from itertools import accumulate
from pathlib import Path

from soundscape_gen.errors import InputError, Place, counted, listing
from soundscape_gen.formats.key import Event, Key
from soundscape_gen.formats.labelled import Fields, Labelled, Span, union, without
from soundscape_gen.formats.nist import NOT_TRANSCRIBED, uem_stretches
from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.formats.timed_labels.events import class_name
from soundscape_gen.formats.timed_labels.reader import (
    BY_SUFFIX,
    LABEL_SUFFIXES,
    Label,
    read_labels,
    recording_name,
)
from soundscape_gen.storage.files import visible_files

log = logging.getLogger(__name__)


# Labels are often rounded to a hundredth of a second, and decoders differ by a frame.
_ROUNDING_S = 0.05
# Under other speakers' names, two turns are one only if they share this much of their time.
_SAME_TURN = 0.9
SUFFIXES = {*LABEL_SUFFIXES, *BY_SUFFIX, ".jsonl"}
_HARMLESS = ("zero_length", "unknown_column")


def read_labelled(
    paths: Sequence[Path], uem: Path | None = None, durations: Mapping[str, float] | None = None
) -> tuple[list[Key], Labelled]:
    """The keys, by id, of the recordings that files or folders of labels name, or that `uem` does.

    A label that can't be read is refused, and so is one past the end that `durations` give its recording.
    Speakers are numbered as in any key, and keep their names in `speaker`.
    """
    durations = durations or {}
    files: dict[str, list[list[Label]]] = defaultdict(list)
    covered: dict[str, list[Fields]] = defaultdict(list)
    for read in _sets(paths, durations):
        fields = _fields(label.event for one in read for labels in one.values() for label in labels)
        for name, labels in (item for one in read for item in one.items()):
            files[name].append(labels)
            covered[name].append(fields)
    every = union([fields for sets in covered.values() for fields in sets])
    if not every:
        raise InputError(paths[0], "it holds no labelled event. Name a file or folder of labels.")
    times = _read_uem(uem, files, durations) if uem else {}
    keys, partly, repeats = [], {}, []
    for name in sorted(times if uem else files):
        duration_s = durations.get(name)
        gaps = [label.event.span for labels in files[name] for label in labels if _is_gap(label.event)]
        kept, repeated = _combined([[one for one in part if not _is_gap(one.event)] for part in files[name]])
        events = [_within(label, name, duration_s) for label in kept]
        if uem or gaps:
            last_s = max(end_s for _, end_s in [*times.get(name, ()), *gaps, *(e.span for e in events)])
            duration_s = duration_s or last_s
            if uem and times[name][-1][1] > duration_s + _ROUNDING_S:
                log.warning("%s: it runs past the end of %s, which lasts %g s.", uem, name, duration_s)
            times[name] = without(times.get(name, [(0.0, duration_s)]), [*gaps, (duration_s, last_s)])
        if name in covered and (fields := union(covered[name])) != every:
            partly[name] = fields
        if repeated and (wordless := [one for one in kept if _lacks_words(one.event, covered[name])]):
            log.warning(
                "%s: no file gives the words of this turn (%s in %s), so a model's words there are ignored.",
                wordless[0].where,
                counted(len(wordless), "such turn"),
                name,
            )
        keys.append(_key(name, duration_s, events))
        repeats += repeated
    if repeats:
        log.warning(
            "Counted once: %s that another file also has, such as %s. The times are those of the file "
            "with words, or else with speakers, or else of the first.",
            counted(len(repeats), "label"),
            repeats[0].where,
        )
    if partly:
        log.warning(
            "The labels of %s lack types or fields that others have, so less is scored there.",
            listing(partly),
        )
    return keys, Labelled(every, times, partly)


def _sets(paths: Sequence[Path], durations: Mapping[str, float]) -> Iterable[list[dict[str, list[Label]]]]:
    """The files that were labelled alike: what one has, another lacks because it wasn't there.

    Those are a folder's files of one format, if each is of one recording. A file of several stands alone.
    """
    sets: dict[object, list[dict[str, list[Label]]]] = defaultdict(list)
    files: dict[Path, Path] = {}
    for path in paths:
        if not path.exists():
            raise InputError(path, "no such file or folder. Name a file or folder of labels.")
        inside = visible_files(path, SUFFIXES)
        if path.is_dir() and not inside:
            raise InputError(path, "it holds no file of labels, such as .rttm, .stm, .tsv or .srt.")
        for file in inside or [path]:
            files.setdefault(file.resolve(), file)
    for file in files.values():
        read = _read(file, durations)
        sets[file if len(read) > 1 else (file.parent, file.suffix.lower())].append(read)
    return sets.values()


def _read(path: Path, durations: Mapping[str, float]) -> dict[str, list[Label]]:
    problems = ProblemLog()
    cuts: dict[str, list[Span]] = {}
    recordings = read_labels(path, problems, durations=durations, cuts=cuts)
    for name, spans in cuts.items():
        gaps = without([(0.0, durations.get(name) or max(end_s for _, end_s in spans))], spans)
        recordings[name] += [
            Label(Event("speech", *gap, NOT_TRANSCRIBED), Place(path))
            for gap in gaps
            if gap[1] - gap[0] > _ROUNDING_S
        ]
    if faults := [problem for problem in problems.problems if problem.kind not in _HARMLESS]:
        more = f" The file has {counted(len(faults) - 1, 'more fault')}." * (len(faults) > 1)
        message = f"{faults[0].message} A key can't do without it: correct it, or remove it.{more}"
        raise InputError(faults[0].where, message)
    for warning in problems.warnings():
        log.warning("%s", warning)
    return recordings


def _read_uem(
    path: Path, labelled: Mapping[str, object], recorded: Container[str]
) -> dict[str, tuple[Span, ...]]:
    stretches: dict[str, list[Span]] = defaultdict(list)
    try:
        for name, span in uem_stretches(path):
            stretches[recording_name(name, recorded)].append(span)
    except OSError as error:
        raise InputError(path, f"it can't be read ({error.strerror}). Name a UEM file.") from error
    if stretches.keys().isdisjoint(labelled):
        raise InputError(path, f"it names none of the labelled recordings, {listing(sorted(labelled))}.")
    if absent := sorted(labelled.keys() - stretches.keys()):
        log.warning("%s doesn't name %s, whose labels are left out.", path, listing(absent))
    if empty := sorted(stretches.keys() - labelled.keys()):
        log.warning("Only %s names %s, taken to have no events.", path, listing(empty))
    whole = [(0.0, float("inf"))]
    return {name: without(whole, without(whole, spans)) for name, spans in stretches.items()}


def _lacks_words(event: Event, covered: Iterable[Fields]) -> bool:
    return not event.transcription and "transcription" in union(covered).get(event.type, ())


def _is_gap(event: Event) -> bool:
    return (event.transcription or "").lower() == NOT_TRANSCRIBED


def _within(label: Label, name: str, duration_s: float | None) -> Event:
    event = label.event
    if duration_s is None or event.end_time <= duration_s:
        return event
    if event.end_time > duration_s + _ROUNDING_S or event.start_time >= duration_s:
        raise InputError(
            label.where,
            f"it runs from {event.start_time:g} to {event.end_time:g} s, past the end of {name}, which "
            f"lasts {duration_s:g} s. Correct the time, or give the audio that was labelled.",
        )
    return event._replace(end_time=duration_s)


def _fields(events: Iterable[Event]) -> Fields:
    labels = ({e.type: tuple(n for n, text in e.labels.items() if text)} for e in events if not _is_gap(e))
    return union(labels)


def _key(name: str, duration_s: float | None, events: Sequence[Event]) -> Key:
    numbers: dict[str, str] = {}
    numbered = []
    for event in events:
        extra = {field: value for field, value in event.extra.items() if field == "class"}
        if speaker := event.speaker_id:
            extra["speaker"] = speaker
            speaker = numbers.setdefault(speaker, f"speaker_{len(numbers) + 1}")
        numbered.append(event._replace(speaker_id=speaker, extra=extra))
    return Key(name, duration_s, tuple(numbered), None, {})


def _combined(files: Sequence[Sequence[Label]]) -> tuple[list[Label], list[Label]]:
    """The labels to keep, and those that repeat another file's.

    A file with words comes first, since words can't be shared out among another file's turns. A later
    file's event is a repeat if earlier ones of its speaker or class cover half of it. It then only fills
    in the fields that they lack.
    """
    kept: list[Label] = []
    repeats: list[Label] = []
    for labels in sorted(files, key=_detail, reverse=True):
        kept.sort(key=lambda label: label.event.span)
        starts = [label.event.start_time for label in kept]
        reach = list(accumulate((label.event.end_time for label in kept), max))
        speakers, own = _speakers(kept), _speakers(labels)
        is_renamed = bool(speakers and own and speakers.isdisjoint(own))
        for label in labels:
            event = label.event
            near = range(bisect_left(reach, event.start_time), bisect_left(starts, event.end_time))
            alike = [at for at in near if _is_alike(kept[at].event, event, is_renamed)]
            if 2 * sum(_shared_s(kept[at].event, event) for at in alike) >= _length_s(event):
                repeats.append(label)
                for at in alike:
                    kept[at] = kept[at]._replace(event=_filled(kept[at].event, event))
            elif is_renamed and event.speaker_id:
                raise InputError(
                    label.where,
                    f"this file's speakers are {listing(sorted(own))}, but another file has other turns for "
                    f"the same recording, by {listing(sorted(speakers))}. Give only one of the files, "
                    "or use the same names in both.",
                )
            else:
                kept.append(label)
    return sorted(kept, key=lambda label: label.event.span), repeats


def _detail(labels: Sequence[Label]) -> tuple[bool, bool]:
    return any(label.event.transcription for label in labels), bool(_speakers(labels))


def _speakers(labels: Sequence[Label]) -> set[str]:
    return {label.event.speaker_id for label in labels if label.event.speaker_id}


def _is_alike(one: Event, other: Event, is_renamed: bool) -> bool:
    if one.type != other.type:
        return False
    if one.speaker_id and other.speaker_id and one.speaker_id != other.speaker_id:
        return is_renamed and _shared_s(one, other) >= _SAME_TURN * max(_length_s(one), _length_s(other))
    names = [class_name(event.vocal_burst or event.description or "") for event in (one, other)]
    return names[0] == names[1] or not all(names)


def _filled(event: Event, repeat: Event) -> Event:
    if 2 * _shared_s(event, repeat) <= _length_s(event):
        return event
    # Words belong to their own times.
    lacking = [name for name, value in event.labels.items() if not value and name != "transcription"]
    return event._replace(**{name: getattr(repeat, name) for name in lacking})


def _shared_s(one: Event, other: Event) -> float:
    return max(0.0, min(one.end_time, other.end_time) - max(one.start_time, other.start_time))


def _length_s(event: Event) -> float:
    return event.end_time - event.start_time

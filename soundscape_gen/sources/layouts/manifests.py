"""Kaldi's data directories and Lhotse's manifests, with the shell commands that both may list.

A command is accepted only if each of its words is known to change no more than the format or the volume,
or to choose one channel. Anything else, such as a speed or an excerpt, could falsify the manifest's times.
"""

import posixpath
import re
import shlex
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, ValidationError

from soundscape_gen.errors import SoundscapeError, listing
from soundscape_gen.formats.fields import as_number
from soundscape_gen.formats.table import read_table
from soundscape_gen.formats.word_times import Word, Words, are_times
from soundscape_gen.sources.layouts.listing import Entry, Listing, keyed_lines, read_bytes
from soundscape_gen.sources.parts import checked_span
from soundscape_gen.sources.source import DropError, Span

_STREAMS = ("-", "pipe:", "pipe:0", "pipe:1", "/dev/stdin", "/dev/stdout")


class FileChannel(NamedTuple):
    file: str
    channel: int | None = None


def _arguments(pattern: str) -> re.Pattern[str]:
    """For arguments that each end in a NUL. In `pattern` a space stands for that, and ANY for no option."""
    return re.compile(pattern.replace("ANY", r"(?:-|[^-\0][^\0]*)").replace(" ", r"\x00"))


_INPUT, _STDOUT = "(?P<input>ANY) ", "(?:-|pipe:1?|/dev/stdout) "
_SPH2PIPE = r"(?:-[pua] |-f (?:wav|rif|sph) |-c ?[12] )*"
_FLAC = r"(?:-[cdsf]+ |--(?:decode|stdout|silent|totally-silent|force) )*"
_SOX_GLOBAL = r"-[GDRq] |-V\d? |--(?:no-dither|ignore-length|guard|norm) "
_SOX_SAMPLES = r"(?:-[bec]|--(?:bits|encoding|channels|endian)) ANY |-[bc]\d+ |-[s2LB] "
# We go by the input's header. So it can't be raw, or be given a rate, which would change its speed.
_SOX_INPUT = (
    r"(?:-t|--type) (?:wav|wavpcm|flac|mp3|sph|nist|ogg|opus|aiff?|au) |(?:-v|--vol|--volume) [\d.]+ "
)
_SOX_OUTPUT = r"(?:-[tr]|--type|--rate) ANY |-r\d+k? "
_SOX_EFFECTS = r"remix (?:\d+|-) |rate (?:-[qlmhv] )?[\d.]+k? |downsample |channels 1 |dither |vol [\d.]+ "
_FFMPEG_GLOBAL = r"-(?:y|nostdin|hide_banner|nostats|vn) |-(?:v|loglevel|threads) ANY "
_FFMPEG_FORMAT = r"-(?:ar|ac|ab|f|b:a|acodec|c:a|codec:a|sample_fmt) ANY |-map_channel 0\.0\.\d+ "
_PROGRAMS = {
    "cat": _arguments(_INPUT),
    "flac": _arguments(f"{_FLAC}{_INPUT}{_FLAC}"),
    "sph2pipe": _arguments(f"{_SPH2PIPE}{_INPUT}{_SPH2PIPE}"),
    "sox": _arguments(
        f"(?:{_SOX_GLOBAL}|{_SOX_SAMPLES}|{_SOX_INPUT})*{_INPUT}"
        f"(?:{_SOX_GLOBAL}|{_SOX_SAMPLES}|{_SOX_OUTPUT})*{_STDOUT}(?:{_SOX_EFFECTS})*"
    ),
    "ffmpeg": _arguments(f"(?:{_FFMPEG_GLOBAL})*-i {_INPUT}(?:{_FFMPEG_GLOBAL}|{_FFMPEG_FORMAT})*{_STDOUT}"),
}
# How each program chooses a channel, and its number for the first one.
_CHANNELS = {
    "sph2pipe": (_arguments(r" -c ?(\d)(?= )"), 1),
    "sox": (_arguments(r" remix (\d+)(?= )"), 1),
    "ffmpeg": (_arguments(r" -map_channel 0\.0\.(\d+)(?= )"), 0),
}


@lru_cache(maxsize=4096)  # A recording's segments share its command.
def file_of_command(command: str) -> FileChannel:
    """Raises DropError, with the reason."""
    # Silencing a program's messages changes nothing.
    command = re.sub(r"\s2> ?/dev/null(?![^\s|])", " ", command)
    try:
        if len(command) > 4096 or re.search(r"[$`;&<>*?\0]", command):
            raise ValueError("it needs a shell")
        stages = [_stage(shlex.split(stage)) for stage in command.split("|")]
        channels = [channel for _, chosen in stages for channel in chosen]
        if stages[0][0] in _STREAMS or any(file not in _STREAMS for file, _ in stages[1:]):
            raise ValueError("it doesn't read exactly one file")
        if len(channels) > 1 or min(channels, default=0) < 0:
            raise ValueError("it doesn't choose exactly one channel")
    except ValueError as error:
        raise DropError(
            "a command",
            f"commands are never run, and this one can't be read as a file: {error}. "
            "Run it yourself, and list the file that it gives",
        ) from error
    return FileChannel(stages[0][0], channels[0] if channels else None)


def _stage(words: list[str]) -> tuple[str, list[int]]:
    """The input of one program, and the channels that it chooses."""
    name = posixpath.basename(words[0]) if words else ""
    if name not in _PROGRAMS:
        raise ValueError(f"{name!r:.40} is not one of {', '.join(_PROGRAMS)}")
    arguments = "".join(f"{word}\0" for word in words[1:])
    if not (match := _PROGRAMS[name].fullmatch(arguments)):
        raise ValueError(f"`{name} {' '.join(words[1:]):.200}` may change more than the format")
    if name not in _CHANNELS:
        return match["input"], []
    option, first = _CHANNELS[name]
    return match["input"], [int(number) - first for number in option.findall(f"\0{arguments}")]


# Each file of labels, and the field that it gives. utt2X and spk2X give the field X.
_FIELDS = {"text": "text", "utt2spk": "speaker", "utt2lang": "language"}
_NO_LABELS = ("spk2utt", "utt2dur", "utt2num_frames", "utt2num_samples")


def read_kaldi(folder: Path) -> Listing:
    if not (folder / "wav.scp").is_file():
        raise SoundscapeError(f"{folder}: it has no wav.scp, which `layout: kaldi` needs.")
    names = [path.name for path in sorted(folder.iterdir()) if path.is_file()]
    wanted = [name for name in names if re.fullmatch(r"text|(utt|spk)2\w+", name) and name not in _NO_LABELS]
    labels = {name: _mapping(folder / name) for name in wanted}
    recordings = _mapping(folder / "wav.scp")
    lengths = _mapping(folder / "reco2dur") if "reco2dur" in names else {}
    listed = "segments" if "segments" in names else "wav.scp"
    entries = []
    for place, utterance, rest in keyed_lines(folder / listed):
        recording, *times = (rest.split() or [""]) if listed == "segments" else [utterance]
        fields = {**_labels(utterance, labels), "recording": recording}
        try:
            if recording not in recordings:
                raise DropError("missing", f"{place}: wav.scp has no recording {recording!r}")
            file, channel = _file_of_scp(recordings[recording])
            span, chosen = (
                _segment(times, lengths.get(recording), place) if listed == "segments" else (None, None)
            )
            entries.append(
                Entry(utterance, place, file, fields, span, chosen if channel is None else channel)
            )
        except DropError as error:
            entries.append(Entry(utterance, place, fields=fields, problem=error))
    known = {entry.name for entry in entries}
    entries += [
        Entry(utterance, "text", problem=DropError("missing", f"it is in text, but not in {listed}"))
        for utterance in labels.get("text", ())
        if utterance not in known
    ]
    tables = [folder / name for name in names if name in (*wanted, "wav.scp", "segments", "reco2dur")]
    return Listing(entries, tables, is_manifest=True)


def _mapping(path: Path) -> dict[str, str]:
    values: dict[str, str] = {}
    for place, key, value in keyed_lines(path):
        if values.setdefault(key, value) != value:
            raise SoundscapeError(
                f"{path.parent}/{place}: {key:.80} is listed before, with another value. Remove one of them."
            )
    return values


def _labels(utterance: str, labels: dict[str, dict[str, str]]) -> dict[str, str]:
    keys = {"spk": labels.get("utt2spk", {}).get(utterance, "")}
    return {
        _FIELDS.get(name, name[4:]): values[key]
        for name, values in labels.items()
        if (key := keys.get(name[:3], utterance)) in values
    }


def _file_of_scp(value: str) -> FileChannel:
    if value.endswith("|"):
        return file_of_command(value.removesuffix("|"))
    if re.search(r":\d+$", value):
        raise DropError("in an archive", "wav.scp points into an ark file; write it out with wav-copy")
    return FileChannel(value)


def _segment(words: list[str], length: str | None, place: str) -> tuple[Span | None, int | None]:
    """An end of -1 is the recording's, and a channel may follow, as extract-segments has it."""
    numbers = [number for number in map(as_number, words) if number is not None]
    if len(numbers) != len(words) or len(words) not in (2, 3) or not all(map(str.isdecimal, words[2:])):
        raise DropError("bad row", f"{place}: expected UTTERANCE RECORDING START END, in seconds")
    start, end, *channel = numbers
    is_whole = start == 0 and end in (-1, as_number(length))
    span = None if is_whole else checked_span(start, None if end == -1 else end)
    return span, int(channel[0]) if channel else None


LHOTSE_MANIFEST = re.compile(r".*(supervisions|cuts|recordings).*\.jsonl?(\.gz)?")
# Every piece is resampled and given a level anyway.
_HARMLESS_TRANSFORMS = ("Resample", "Volume", "LoudnessNormalization")
_WHOLE_WITHIN_S = 0.001


class _Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)


class _AudioSource(_Model):
    type: str
    channels: list[int]
    source: str


class _Recording(_Model):
    id: str
    sources: list[_AudioSource]
    duration: float
    transforms: list[dict[str, Any]] | None = None


class _Segment(_Model):
    """A supervision or a cut."""

    id: str
    start: float
    duration: float
    channel: int | list[int] = 0


def lhotse_manifests(folder: Path) -> list[Path]:
    """Those that could each be a source. Cuts are made from supervisions, and those of recordings."""
    found = [
        (match[1], path)
        for path in sorted(folder.iterdir())
        if (match := LHOTSE_MANIFEST.fullmatch(path.name))
    ]
    kinds = (
        [path for kind, path in found if kind == wanted] for wanted in ("supervisions", "cuts", "recordings")
    )
    return next(filter(None, kinds), [])


def read_lhotse(folder: Path, table: Path | None) -> Listing:
    table = table or _only_manifest(folder)
    tables, entries = [table], []
    recordings: dict[Any, dict[str, Any]] | None = None
    for place, record, problem in _records(table):
        if problem:
            entries.append(Entry(place, place, problem=DropError("bad row", problem)))
        elif "recording_id" in record:
            if recordings is None:
                tables.append(_recordings_of(table))
                recordings = {str(one.get("id")): one for _, one, _ in _records(tables[-1])}
            entries.append(_entry(place, record, recordings.get(str(record["recording_id"]))))
        elif "sources" in record:
            entries.append(_entry(place, {**record, "start": 0, "channel": []}, record))
        else:
            entries += _cut_entries(place, record)
    return Listing(entries, tables, is_manifest=True)


def _only_manifest(folder: Path) -> Path:
    found = lhotse_manifests(folder)
    if not found:
        raise SoundscapeError(
            f"{folder}: it has no supervisions, cuts or recordings as .jsonl.gz, .jsonl or .json. "
            "If the manifest has another name, give it in `table`."
        )
    if len(found) > 1:
        raise SoundscapeError(
            f"{folder}: it has several manifests: {listing((path.name for path in found), most=12)}. "
            f"Choose one, as in `table: {found[0].name}`, and make a source for each that you want."
        )
    return found[0]


def _recordings_of(supervisions: Path) -> Path:
    named = supervisions.with_name("recordings".join(supervisions.name.rsplit("supervisions", 1)))
    if named != supervisions and named.is_file():
        return named
    beside = [
        path for path in supervisions.parent.glob("*recordings*") if LHOTSE_MANIFEST.fullmatch(path.name)
    ]
    if len(beside) != 1:
        raise SoundscapeError(
            f"{supervisions}: its recordings aren't beside it. Put them there, under the same name "
            "with `recordings` for `supervisions`."
        )
    return beside[0]


def _records(path: Path) -> Iterator[tuple[str, dict[str, Any], str | None]]:
    for row in read_table(read_bytes(path), str(path), ["id"]):
        yield row.place_in(path.name), row.fields, row.problem


def _cut_entries(place: str, cut: dict[str, Any]) -> list[Entry]:
    supervisions = cut.get("supervisions")
    if cut.get("type") not in ("MonoCut", "MultiCut", "Cut") or not isinstance(supervisions, list):
        kind = f"a {cut['type']!s:.40}" if "type" in cut else "no supervision, cut or recording"
        problem = DropError(
            "bad row", f"it is {kind}; only a MonoCut or a MultiCut is a part of one recording"
        )
        return [Entry(place, place, problem=problem)]
    return [_entry(place, one, cut.get("recording"), cut) for one in supervisions] or [
        _entry(place, cut, cut.get("recording"))
    ]


def _entry(place: str, labelled: Any, recorded: Any, cut: dict[str, Any] | None = None) -> Entry:
    """A supervision's times count from its cut's start. All of it is taken, also where the cut ends first."""
    name = place
    try:
        segment = _Segment.model_validate(labelled)
        name = segment.id
        if recorded is None:
            raise DropError("missing", f"{place}: the manifests don't have its recording")
        recording = _Recording.model_validate(recorded)
        start = segment.start + (_Segment.model_validate(cut).start if cut else 0)
        start = 0 if abs(start) < _WHOLE_WITHIN_S else start
        is_whole = start == 0 and abs(segment.duration - recording.duration) < _WHOLE_WITHIN_S
        span = None if is_whole else checked_span(start, start + segment.duration)
        file, channel = _file_of_recording(recording, segment.channel)
    except ValidationError as error:
        fault = error.errors()[0]
        detail = f"{place}: {'.'.join(map(str, fault['loc']))}: {fault['msg']}"
        return Entry(name, place, problem=DropError("bad row", detail))
    except DropError as error:
        return Entry(name, place, problem=error)
    customs = [one["custom"] for one in (cut or {}, labelled) if isinstance(one.get("custom"), dict)]
    fields = {key: value for custom in customs for key, value in custom.items()}
    fields |= {key: labelled[key] for key in ("text", "speaker", "language", "gender") if key in labelled}
    fields |= {"id": name, "recording": recording.id}
    return Entry(name, place, file, fields, span, channel, words=_aligned_words(labelled.get("alignment")))


def _aligned_words(alignment: Any) -> Words:
    """Lhotse times them from the recording's start, also in a cut. Its early releases wrote objects.

    What can't be read is left out, so that the rest is reported as not being the transcription's words.
    """
    items = alignment.get("word", alignment.get("words")) if isinstance(alignment, dict) else None
    words = []
    for item in items if isinstance(items, list) else ():
        match item:
            case [str(word), int() | float() as start_s, int() | float() as duration_s, *_] | {
                "symbol": str(word),
                "start": int() | float() as start_s,
                "duration": int() | float() as duration_s,
            } if are_times(start_s, start_s + duration_s):
                words.append(Word(word, start_s, start_s + duration_s))
    return tuple(words)


def _file_of_recording(recording: _Recording, channel: int | list[int]) -> FileChannel:
    """Channels that make up one file are mixed. Of any other set, such as an array's, the first is taken."""
    for transform in recording.transforms or ():
        if (name := transform.get("name")) not in _HARMLESS_TRANSFORMS:
            raise DropError(
                "transformed", f"Lhotse applies {name!s:.40} as it loads; use the manifest before that"
            )
    wanted = [channel] if isinstance(channel, int) else channel
    wanted = wanted or [number for source in recording.sources for number in source.channels] or [0]
    source = next((source for source in recording.sources if wanted[0] in source.channels), None)
    if source is None:
        raise DropError("bad channel", f"its recording has no channel {wanted[0]}")
    index = None if set(source.channels) <= set(wanted) else source.channels.index(wanted[0])
    if source.type == "file":
        return FileChannel(source.source, index)
    if source.type == "command":
        file, chosen = file_of_command(source.source)
        return FileChannel(file, index if chosen is None else chosen)
    way_out = "URLs are never fetched; download the files" if source.type == "url" else "export it to files"
    raise DropError("not a file", f"its audio is of type {source.type:.40}: {way_out}, and list those")

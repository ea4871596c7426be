"""NIST's formats: RTTM and STM, with a line for each turn, and UEM, with one for each labelled stretch."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from pathlib import Path
from typing import Any

from soundscape_gen.errors import InputError, Place, suggestion
from soundscape_gen.formats.jsonl import Row
from soundscape_gen.formats.labelled import Span
from soundscape_gen.formats.problems import shown
from soundscape_gen.formats.records import MAX_RECORD_CHARS
from soundscape_gen.formats.text import UNDECODED, file_lines
from soundscape_gen.formats.times import parse_time
from soundscape_gen.formats.turn_taking import SpokenTurn
from soundscape_gen.formats.versions import Format
from soundscape_gen.storage.files import visible_files

MAX_REFERENCE_BYTES = 50_000_000
_LONGEST_S = 1_000_000
_EXAMPLE = "SPEAKER meeting1 1 12.50 3.20 <NA> <NA> anna <NA> <NA>"
# A line by which a text is known to be RTTM.
RTTM_LINE = re.compile(r"(?:SPEAKER|SPKR-INFO)(?:[ \t]++\S++){4}[ \t]++<NA>")
_OTHER_LINE = re.compile(
    r";;|#|(?:SPKR-INFO|SEGMENT|NOSCORE|NO_RT_METADATA|LEXEME|NON-LEX|NON-SPEECH|FILLER|EDIT|IP|SU|CB|A/P)\s"
)
_STM_LINE = re.compile(r"(\S+)\s+\S+\s+(\S+)\s+(\S+)\s+(\S+)(?:\s+<[^\s>]*,[^\s>]*>|\s+<(?:NA|[oO])>)?(.*)")
# In place of its words, this marks a stretch that nobody transcribed.
NOT_TRANSCRIBED = "ignore_time_segment_in_scoring"


def rttm_turn(line: str) -> dict[str, Any] | None:
    """`SPEAKER file channel start duration <NA> <NA> speaker <NA> <NA>`"""
    cells = line.split()
    if len(cells) < 8 or cells[0].upper() != "SPEAKER":
        return None
    # Cut at its space, "Speaker 1" would be the same as "Speaker 2".
    name = " ".join(takewhile(lambda cell: cell != "<NA>", cells[7 : max(8, len(cells) - 2)]))
    return {
        "clip_id": cells[1],
        "type": "speech",
        "start": cells[3],
        "duration": cells[4],
        "speaker": name or None,
    }


def holds_no_turn(line: str) -> bool:
    """True of a comment, and of RTTM's other kinds of line."""
    return _OTHER_LINE.match(line) is not None


def rttm_rows(path: Path, *_: Sequence[str]) -> Iterator[Row]:
    for where, line in _lines(path):
        if not holds_no_turn(line):
            turn = rttm_turn(line)
            yield Row(where, turn or {}, None if turn else "not an RTTM line of 8 or more fields", line)


def read_references(path: Path, rules: Format) -> list[list[SpokenTurn]]:
    """The turns of each recording in a file, or in the .rttm files under a folder, in milliseconds."""
    recordings: dict[tuple[Path, str], list[SpokenTurn]] = defaultdict(list)
    for file in _files(path, rules):
        for row in rttm_rows(file):
            try:
                turn = _spoken_turn(row.text, row.fields)
            except ValueError as error:
                raise InputError(row.where, str(error)) from None
            if turn.end > turn.start:
                recordings[file, row.fields["clip_id"]].append(turn)
    return list(recordings.values())


def _files(path: Path, rules: Format) -> list[Path]:
    if not path.exists():
        beside = [one.name for one in sorted(path.parent.iterdir())] if path.parent.is_dir() else []
        hint = suggestion(path.name, beside) if beside else "Correct the path."
        raise InputError(path, f"no such file or folder. {hint}")
    if not path.is_dir():
        files = [path]
    elif rules.fits_visible_rttm:
        files = visible_files(path, [".rttm"])
    else:
        files = sorted(one for one in path.rglob("[!.]*") if one.suffix.lower() == ".rttm" and one.is_file())
    if not files or not files[0].is_file():
        raise InputError(path, "no .rttm file is there. Name one, or a folder that has some.")
    if sum(file.stat().st_size for file in files) > MAX_REFERENCE_BYTES:
        raise InputError(
            path,
            f"over the limit of {MAX_REFERENCE_BYTES // 10**6} MB of RTTM. "
            "Give fewer recordings: some dozens are enough.",
        )
    return files


def _spoken_turn(line: str, fields: dict[str, Any]) -> SpokenTurn:
    cells = line.split()
    if UNDECODED in line:
        raise ValueError("not UTF-8 text. Save the file as UTF-8.")
    if not fields and len(cells) >= 8:
        raise ValueError(f"{cells[0]!r:.40} is no type of RTTM line. {suggestion(cells[0], ['SPEAKER'])}")
    # A name with a space would shift the fields, or make two speakers one.
    if not fields or len(cells) > 10:
        raise ValueError(
            f"expected 8 to 10 fields between spaces, not {len(cells)}: {line!r:.80}. "
            f"A line reads: {_EXAMPLE}"
        )
    if fields["speaker"] is None:
        raise ValueError(f"field 8, the speaker, is <NA>. Name the speaker, as in: {_EXAMPLE}")
    start_s = _seconds(fields["start"], "4, the start")
    end_s = start_s + _seconds(fields["duration"], "5, the duration")
    return SpokenTurn(round(1000 * start_s), round(1000 * end_s), fields["speaker"])


def _seconds(text: str, name: str) -> float:
    if (seconds := parse_time(text)) is None:
        raise ValueError(f"field {name}, is {text!r:.40}. Write it in seconds, as in 12.50.")
    if (nearest := min(max(seconds, 0), _LONGEST_S)) != seconds:
        raise ValueError(f"field {name}, is {text}. The nearest valid value is {nearest}.")
    return seconds


def stm_rows(path: Path, *_: Sequence[str]) -> Iterator[Row]:
    """`file channel speaker start end [<tags>] words`"""
    for where, line in _lines(path):
        if not (match := _STM_LINE.fullmatch(line)):
            yield Row(where, {}, "not an STM line, such as `talk 1 anna 2.50 4.10 good morning`")
            continue
        clip_id, speaker, start, end, words = map(str.strip, match.groups())
        turn = {"type": "speech", "start": start, "end": end, "speaker": speaker, "words": words}
        is_gap = speaker.lower() == "inter_segment_gap" and words.lower() != NOT_TRANSCRIBED
        # A row without values names a recording, and gives it no event.
        yield Row(where, {"clip_id": clip_id} | (dict.fromkeys(turn) if is_gap else turn))


def uem_stretches(path: Path) -> Iterator[tuple[str, Span]]:
    """`file channel start end`"""
    for where, line in _lines(path):
        cells = line.rsplit(maxsplit=3)
        start_s, end_s = map(parse_time, cells[2:]) if len(cells) == 4 else (None, None)
        if start_s is None or end_s is None or not 0 <= start_s < end_s:
            raise InputError(
                where,
                f"{shown(line)} is not a line of a UEM file. Give the recording, its channel, a start "
                "and a later end in seconds, as in `talk 1 0.00 30.00`.",
            )
        yield cells[0], (start_s, end_s)


def _lines(path: Path) -> Iterator[tuple[Place, str]]:
    for number, line, _ in file_lines(path, MAX_RECORD_CHARS):
        if not line.startswith((";;", "#")):
            yield Place(path, number), line

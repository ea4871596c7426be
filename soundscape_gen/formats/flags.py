"""Files of flags: the pieces that `pool audit` finds, and the pieces and clips that a listener marks."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from soundscape_gen.errors import InputError
from soundscape_gen.formats.problems import Problem
from soundscape_gen.formats.records import read_records
from soundscape_gen.formats.text import encodable

SUFFIXES = (".jsonl", ".json")

_FORM = 'Each flag is like {"source": "speech/a.wav", "check": "clipping"} or {"clip_id": "clip_007"}.'


@dataclass(frozen=True)
class Flag:
    """Of a piece if it has a `source`, and otherwise of a clip."""

    where: str
    source: str = ""
    clip_id: str = ""
    # Of the clip's audio as it was when it was flagged.
    audio_sha256: str = ""


def flags_text(audit: dict[str, Any], path: Path) -> str:
    """A line for each flag or, for a .json file, the whole audit."""
    if path.suffix.lower() == ".json":
        return json.dumps(audit, indent=2, ensure_ascii=False) + "\n"
    return "".join(json.dumps(flag, ensure_ascii=False) + "\n" for flag in audit["flagged"])


def read_flagged(path: Path) -> list[str]:
    """The ids of the pieces, each once."""
    flags = read_flags(path)
    for flag in flags:
        if not flag.source:
            raise InputError(flag.where, "it flags a clip, not a piece. `replace` takes such flags.")
    return list(dict.fromkeys(flag.source for flag in flags))


def read_flags(path: Path) -> list[Flag]:
    """From lines of flags, a list of them, or what `pool audit --json` prints."""

    def refuse(fault: Problem) -> None:
        way_out = " `pool audit -o FILE` writes it." if fault.kind == "unreadable_file" else ""
        raise InputError(fault.where, fault.message + way_out)

    flags = []
    for where, record in read_records(path, refuse, _FORM):
        if "source" not in record and isinstance(record.get("flagged"), list):
            flags += [_flag(one, where.at(f"flag {n}")) for n, one in enumerate(record["flagged"], start=1)]
        else:
            flags.append(_flag(record, where))
    return flags


def _flag(record: object, where: str) -> Flag:
    fields = record if isinstance(record, Mapping) else {}
    source, clip_id, checksum = (
        encodable(value.strip()) if isinstance(value := fields.get(name), str) else ""
        for name in ("source", "clip_id", "audio_sha256")
    )
    if not source and (fields.get("source") or not clip_id):
        raise InputError(where, f'"source" must be the id of a piece. {_FORM}')
    return Flag(where, source, clip_id, checksum.lower())

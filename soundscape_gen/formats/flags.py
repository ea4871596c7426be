"""The file that `pool audit -o` writes: pieces, each with the check that flagged it."""

import json
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.problems import Problem
from soundscape_gen.formats.records import encodable, read_records

SUFFIXES = (".jsonl", ".json")

_FORM = 'Each flag is an object such as {"source": "speech/a.wav", "check": "clipping"}.'


def flags_text(audit: dict[str, Any], path: Path) -> str:
    """A line for each flag or, for a .json file, the whole audit."""
    if path.suffix.lower() == ".json":
        return json.dumps(audit, indent=2, ensure_ascii=False) + "\n"
    return "".join(json.dumps(flag, ensure_ascii=False) + "\n" for flag in audit["flagged"])


def read_flagged(path: Path) -> list[str]:
    """The ids of the pieces, each once: from lines of flags, a list of them, or what `--json` prints."""

    def refuse(fault: Problem) -> None:
        way_out = "`pool audit -o FILE` writes it." if fault.kind == "unreadable_file" else _FORM
        raise SoundscapeError(f"{fault.where}: {fault.message.partition(' A file of keys')[0]} {way_out}")

    ids = []
    for where, record in read_records(path, refuse):
        is_audit = "source" not in record and isinstance(record.get("flagged"), list)
        for number, flag in enumerate(record["flagged"] if is_audit else [record], start=1):
            source = flag.get("source") if isinstance(flag, dict) else None
            if not isinstance(source, str) or not source.strip():
                place = f"{where}, flag {number}" if is_audit else where
                raise SoundscapeError(f'{place}: "source" must be the id of a piece. {_FORM}')
            ids.append(encodable(source.strip()))
    return list(dict.fromkeys(ids))

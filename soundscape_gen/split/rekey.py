"""Writing a split's keys again from its plans."""

import json
import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, counted, listing, suggestion
from soundscape_gen.files import file_checksum, json_line
from soundscape_gen.formats.jsonl import read_jsonl
from soundscape_gen.formats.plan import Plan, plan_to_json
from soundscape_gen.split.corrections import (
    Corrections,
    add_corrections,
    combined,
    relabelled,
    stored_corrections,
)
from soundscape_gen.split.layout import MANIFEST, MARK, PLANS, WORK, Layout, read_plans
from soundscape_gen.split.manifest import read_manifest
from soundscape_gen.split.owned import MARK_TEXT, mark_finished, split_output
from soundscape_gen.split.publish import update_keys, write_manifest, write_tables

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Rekeyed:
    """How many keys a split has, and how many of their files were missing or different."""

    keys: int
    changed: int


def rekey_from_plans(folder: Path, corrections: Corrections, labels: Mapping[str, dict[str, str]]) -> Rekeyed:
    manifest = read_manifest(folder) if (folder / MANIFEST).is_file() else None
    if manifest is None and (folder / "shards").is_dir():
        raise SoundscapeError(
            f"{folder}: a split in shards needs its {MANIFEST}, which says how they are cut."
        )
    layout = manifest.layout if manifest else Layout()
    checksums = dict(manifest.checksums) if manifest else {}
    every = combined(stored_corrections(folder), corrections)

    def plans() -> Iterator[Plan]:
        return (relabelled(plan, every, labels) for plan in read_plans(folder))

    # A first pass meets any fault while nothing has changed yet.
    indexes, sources = [], set[str]()
    for plan in plans():
        indexes.append(plan.index)
        sources.update(event.source for event in plan.events)
    if len(set(indexes)) < len(indexes) or (manifest and indexes != list(manifest.indexes)):
        expected = f", and the manifest has {counted(manifest.clips, 'clip')}" if manifest else ""
        raise SoundscapeError(
            f"{folder / PLANS}: clips are missing, doubled or out of order: "
            f"it has {counted(len(indexes), 'plan')}{expected}. Restore the file; nothing was changed."
        )
    _check_sources(corrections, sources)
    output = split_output(folder, manifest)
    if not labels and not output.is_ours(PLANS) and _is_read_whole(folder):
        output.add([(PLANS, file_checksum(folder / PLANS))])
    (folder / WORK).mkdir(exist_ok=True)
    output.write(MARK, [MARK_TEXT])
    add_corrections(folder, corrections)
    tally = write_tables(output, layout, plans(), checksums)
    changed = sum(update_keys(output, layout, unit, checksums) for unit in layout.grouped(read_plans(folder)))
    if manifest:
        write_manifest(output, manifest.about(), tally, checksums)
    mark_finished(output)
    return Rekeyed(len(indexes), changed)


def _is_read_whole(folder: Path) -> bool:
    """Whether all that the user has written in plans.jsonl goes into the new one."""
    for (_, line), plan in zip(read_jsonl(folder / PLANS), read_plans(folder), strict=True):
        written = json.loads(json_line(plan_to_json(plan)))
        if any(value != written.get(name) for name, value in line.items()):
            return False
    return True


def _check_sources(corrections: Corrections, used: set[str]) -> None:
    unused = [source for source in corrections if source not in used]
    if unused and len(unused) == len(corrections):
        hint = suggestion(unused[0], sorted(used)[:5000])
        raise SoundscapeError(
            f"No clip uses {listing(unused)}, so nothing was changed. "
            + (hint if hint.startswith("Did") else f'Ids are under "source" in {PLANS}.')
        )
    if unused:
        log.warning(
            "No clip uses %s. Those corrections are kept for clips that are added later.", listing(unused)
        )

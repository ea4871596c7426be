"""Writing a split's keys again from its plans."""

import logging
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from soundscape_gen.errors import SoundscapeError, counted, listing, suggestion
from soundscape_gen.formats.plan import Plan
from soundscape_gen.split.corrections import Corrections, relabelled, store_corrections, stored_corrections
from soundscape_gen.split.layout import MANIFEST, PLANS, Layout, read_plans
from soundscape_gen.split.manifest import read_manifest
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
    every = stored_corrections(folder)
    for source, changes in corrections.items():
        every.setdefault(source, {}).update(changes)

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
    store_corrections(folder, every)
    tally = write_tables(folder, layout, plans(), checksums)
    changed = sum(update_keys(folder, layout, unit, checksums) for unit in layout.grouped(read_plans(folder)))
    if manifest:
        write_manifest(folder, manifest.about(), tally, checksums, manifest)
    return Rekeyed(len(indexes), changed)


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

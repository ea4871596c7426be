"""The files that follow from a split's plans: its keys and tables, and which of them are ours."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from soundscape_gen.formats.key import answer_key
from soundscape_gen.formats.plan import Plan, plan_to_json
from soundscape_gen.split.card import released_card
from soundscape_gen.split.layout import ANSWERS, CARD, CORRECTIONS, MANIFEST, PAGE, PLANS, Layout, read_plans
from soundscape_gen.split.manifest import Manifest, PlanTotals
from soundscape_gen.split.reader import finished_manifest
from soundscape_gen.split.shards import read_file, shard_chunks, shard_members
from soundscape_gen.storage.destination import recorded_for
from soundscape_gen.storage.files import atomic_writer, file_checksum, json_document, json_line
from soundscape_gen.storage.ownership import Entry, OutputFolder


def key_document(plan: Plan) -> bytes:
    return json_document(answer_key(plan)).encode()


def update_keys(output: OutputFolder, layout: Layout, unit: list[Plan], checksums: dict[str, str]) -> int:
    """Rewrite the keys of a unit that aren't what its plans give; note their checksums, and count them."""
    folder, shard = output.folder, layout.shard(unit[0].index)
    keys = {layout.key(plan): key_document(plan) for plan in unit}
    if layout.shard_clips and not (folder / shard).is_file():
        return 0
    stale = {name: key for name, key in keys.items() if _content(folder, name) != key}
    if not layout.shard_clips:
        for name, key in keys.items():
            checksums[name] = output.write(name, [key]) if stale else hashlib.sha256(key).hexdigest()
    elif stale:
        names = [f"{shard}/{member}" for member in shard_members(folder / shard)]
        chunks = shard_chunks((Path(name).name, keys.get(name) or read_file(folder, name)) for name in names)
        if output.is_ours(shard):
            checksums[shard] = output.write(shard, chunks)
        else:
            # Its audio may have been changed too, so no record may vouch for what comes of it.
            OutputFolder(folder).write(shard, chunks)
    elif len(output.recorded.get(shard, ())) > 1 and output.is_ours(shard):
        # An interrupted run rewrote it, and didn't get as far as the manifest.
        checksums[shard] = file_checksum(folder / shard)
    return len(stale)


def write_tables(
    output: OutputFolder, layout: Layout, plans: Iterable[Plan], checksums: dict[str, str]
) -> PlanTotals:
    """plans.jsonl and answers.jsonl. Neither is replaced unless all plans arrive."""
    folder, tally = output.folder, PlanTotals()
    with atomic_writer(folder / ANSWERS) as answers, atomic_writer(folder / PLANS) as lines:
        for plan in plans:
            lines.write(json_line(plan_to_json(plan)).encode())
            key = answer_key(plan)
            answers.write(json_line({**key, "audio": layout.audio(plan)}).encode())
            tally.add(plan, key)
        for name, file in ((ANSWERS, answers), (PLANS, lines)):
            file.flush()
            checksums[name] = file_checksum(Path(file.name))
            output.prepare(name, checksums[name])
    if (folder / CORRECTIONS).is_file():
        checksums[CORRECTIONS] = file_checksum(folder / CORRECTIONS)
    return tally


def current_manifest(folder: Path) -> Manifest:
    """That of a finished split, with the version and the totals that an earlier release didn't write."""
    manifest = finished_manifest(folder, may_be_imported=True)
    if manifest.sharing:
        return manifest
    totals = PlanTotals()
    for plan in read_plans(folder):
        totals.add(plan, answer_key(plan))
    return manifest.model_copy(update=totals.fields({PLANS: file_checksum(folder / PLANS)}))


def with_card(manifest: Manifest, card: str) -> Manifest:
    return manifest.model_copy(update={"card_sha256": hashlib.sha256(card.encode()).hexdigest()})


def card_checksum(manifest: Manifest) -> str:
    return manifest.card_sha256 or with_card(manifest, released_card(manifest)).card_sha256


def listed_files(folder: Path, manifest: Manifest) -> Iterator[Entry]:
    """Corrections are the user's work. The card is ours if it is the one that the manifest gives."""
    yield from (entry for entry in manifest.checksums.items() if entry[0] != CORRECTIONS)
    yield from recorded_for(folder / PAGE).items()
    yield CARD, card_checksum(manifest)
    if not manifest.model_extra:
        yield MANIFEST, file_checksum(folder / MANIFEST)


def _content(folder: Path, name: str) -> bytes | None:
    try:
        return read_file(folder, name)
    except FileNotFoundError:
        return None

"""The files that follow from a split's plans: keys, answers.jsonl, the card and the manifest."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from soundscape_gen.files import atomic_writer, file_checksum, json_document, json_line, write_atomically
from soundscape_gen.formats.key import answer_key
from soundscape_gen.formats.plan import Plan, plan_to_json
from soundscape_gen.split.card import dataset_card
from soundscape_gen.split.layout import ANSWERS, CARD, CORRECTIONS, MANIFEST, PLANS, Layout
from soundscape_gen.split.manifest import Manifest, SplitHeader, Tally
from soundscape_gen.split.shards import read_file, shard_members, write_shard


def key_document(plan: Plan) -> bytes:
    return json_document(answer_key(plan)).encode()


def update_keys(folder: Path, layout: Layout, unit: list[Plan], checksums: dict[str, str]) -> int:
    """Rewrite the keys of a unit that aren't what its plans give; note their checksums, and count them."""
    keys = {layout.key(plan): key_document(plan) for plan in unit}
    shard = layout.shard(unit[0].index)
    if layout.shard_clips and not (folder / shard).is_file():
        return 0
    stale = {name: key for name, key in keys.items() if _content(folder, name) != key}
    if not layout.shard_clips:
        for name, key in keys.items():
            checksums[name] = (
                write_atomically(folder / name, key) if stale else hashlib.sha256(key).hexdigest()
            )
    elif stale:
        # A shard that was damaged before must not come out with a checksum that vouches for it.
        was_sound = file_checksum(folder / shard) == checksums.get(shard)
        names = [f"{shard}/{member}" for member in shard_members(folder / shard)]
        members = ((Path(name).name, keys.get(name) or read_file(folder, name)) for name in names)
        checksum = write_shard(folder / shard, members)
        checksums.update({shard: checksum} if was_sound else {})
    return len(stale)


def write_tables(folder: Path, layout: Layout, plans: Iterable[Plan], checksums: dict[str, str]) -> Tally:
    """plans.jsonl and answers.jsonl. Neither is replaced unless all plans arrive."""
    tally = Tally()
    with atomic_writer(folder / ANSWERS) as answers, atomic_writer(folder / PLANS) as lines:
        for plan in plans:
            lines.write(json_line(plan_to_json(plan)).encode())
            answers.write(json_line({**answer_key(plan), "audio": layout.audio(plan)}).encode())
            tally.add(plan)
    for name in (PLANS, ANSWERS, CORRECTIONS):
        if (folder / name).is_file():
            checksums[name] = file_checksum(folder / name)
    return tally


def write_manifest(
    folder: Path, about: SplitHeader, tally: Tally, checksums: dict[str, str], before: Manifest | None
) -> None:
    """The card is the user's to edit: it has no checksum, and one that was edited is left alone."""
    manifest = Manifest(**about.model_dump(), **tally.fields(), checksums=dict(sorted(checksums.items())))
    if before is None or _content(folder, CARD) in (None, dataset_card(before).encode()):
        write_atomically(folder / CARD, dataset_card(manifest))
    write_atomically(folder / MANIFEST, json_document(manifest.model_dump()))


def _content(folder: Path, name: str) -> bytes | None:
    try:
        return read_file(folder, name)
    except FileNotFoundError:
        return None

"""A split for people to read: its page or that of its questions, and its statistics for a paper."""

import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import tee
from pathlib import Path
from typing import Any

from soundscape_gen.corpora.origin import origin_of
from soundscape_gen.corpora.soundscape_bench.corpus import split_angles
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.recipe.load import PathLike
from soundscape_gen.formats.text import read_text
from soundscape_gen.parallel import Workers, progress_bar
from soundscape_gen.report.pages.paging import Card, Pages, View, staged_page
from soundscape_gen.report.pages.question_page import write_question_page
from soundscape_gen.report.pages.split_page import SplitSummary, clip_card
from soundscape_gen.report.results import with_proper_names
from soundscape_gen.report.tables import Table
from soundscape_gen.split.layout import ANSWERS, MANIFEST, PAGE, RECIPE, Layout
from soundscape_gen.split.location import Location
from soundscape_gen.split.manifest import Manifest, Replacements, read_manifest
from soundscape_gen.split.publish import current_manifest
from soundscape_gen.split.reader import SplitReader, check_finished
from soundscape_gen.split.statistics import Statistic, statistics
from soundscape_gen.storage.files import json_checksum, local_path

log = logging.getLogger(__name__)


_SCRIPTS = ("player.js", "timeline.js", "top_view.js", "flag_store.js", "flags.js", "split.js")
_VIEW = View("split.html", _SCRIPTS, "clip", "Split order")


def write_report(split: PathLike, *, workers: int = 1, force: bool = False, progress: bool = False) -> Path:
    """Write index.html into a split, and any further pages into its pages/. Return the path of index.html.

    Only answers.jsonl is needed. Audio, plans, stems and the manifest each add to the page. `force` keeps a
    file of the user's that is in the way under another name. A folder of questions gets a page too.
    """
    folder = local_path(split)
    index = folder / PAGE
    if folder.is_file():
        raise SoundscapeError(f"{folder}: it is a file. Name the folder of a split.")
    if found := origin_of(Location(folder)):
        return write_question_page(local_path(str(found[0])), found[1], force)
    check_finished(folder)
    reader = SplitReader.at(Location(folder))
    manifest = read_manifest(folder) if (folder / MANIFEST).is_file() else None
    summary = SplitSummary(reader.labelled)

    def cards() -> Iterator[Card]:
        clips, tasks = tee(reader.clips())
        card_of = partial(clip_card, folder, manifest.layout if manifest else Layout())
        total = manifest.clips if manifest else None
        with Workers(workers) as pool, progress_bar(total, "report", " clips", progress) as bar:
            for card, clip in zip(pool.map(card_of, tasks), clips, strict=True):
                summary.add(clip, card.pop("silent", None))
                bar.update()
                yield card
        if not summary.clips:
            raise SoundscapeError(f"{folder / ANSWERS}: it holds no keys. `rekey` writes them again.")

    title = manifest.name if manifest else folder.resolve().name
    with staged_page(index, force) as draft:
        for_flags, is_spatial = _for_flags(folder, manifest), bool(split_angles(reader))
        Pages(_VIEW, title, index, folder / "pages", folder, for_flags, is_spatial).write(
            draft, cards(), lambda: summary.context(manifest)
        )
    for note in summary.notes():
        log.warning("%s", note)
    return index


def _for_flags(folder: Path, manifest: Manifest | None) -> dict[str, Any]:
    """The browser keeps flags by what stays the same when a split is moved, extended, rekeyed or replaced."""
    recipe = read_text(folder / RECIPE) if (folder / RECIPE).is_file() else folder.resolve().name
    settings = re.sub(r"(?m)^(clips:|#).*\n", "", recipe)
    pool = manifest and [manifest.pool_fingerprint, manifest.first_clip]
    replaced = manifest.replaced if manifest else Replacements()
    return {
        "recipe": json_checksum([settings, pool]),
        "replacedPieces": replaced.pieces,
        "wasReplaced": bool(replaced),
    }


def latex_statistics(split: PathLike) -> str:
    """A split's size, sources, events, languages, speakers and classes, as tabulars for booktabs."""
    manifest = current_manifest(local_path(split))
    names = [manifest.name, manifest.split, manifest.split_version]
    row = [*names, f"{manifest.clips:,}", f"{manifest.summary['hours']:.2f}"]
    size = Statistic("Size", ["name", "split", "version", "clips", "hours"], [row], 3)
    tables = [size, *statistics(manifest.summary, manifest.sources)]
    return "\n\n".join(with_proper_names(Table(*table), ()).as_latex() for table in tables)

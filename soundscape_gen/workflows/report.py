"""Write a split's page."""

import logging
from collections.abc import Iterator
from functools import partial
from itertools import tee
from pathlib import Path

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.recipe.load import PathLike
from soundscape_gen.parallel import Workers, progress_bar
from soundscape_gen.paths import local_path
from soundscape_gen.report.pages.paging import Card, Pages, View, staged_page
from soundscape_gen.report.pages.split_cards import clip_card
from soundscape_gen.report.pages.split_clips import read_clips
from soundscape_gen.report.pages.split_summary import SplitSummary
from soundscape_gen.split.layout import ANSWERS, MANIFEST, PAGE, Layout
from soundscape_gen.split.manifest import read_manifest
from soundscape_gen.split.reader import check_finished

log = logging.getLogger(__name__)

_VIEW = View("split.html", ("player.js", "timeline.js", "flags.js", "split.js"), "clip", "Split order")


def write_report(split: PathLike, *, workers: int = 1, force: bool = False, progress: bool = False) -> Path:
    """Write index.html into a split, and any further pages into its pages/. Return the path of index.html.

    Only answers.jsonl is needed. Audio, plans, stems and the manifest each add to the page. `force` keeps a
    file of the user's that is in the way under another name.
    """
    folder = local_path(split)
    index = folder / PAGE
    _check(folder)
    manifest = read_manifest(folder) if (folder / MANIFEST).is_file() else None
    summary = SplitSummary()

    def cards() -> Iterator[Card]:
        clips, tasks = tee(read_clips(folder, manifest.layout if manifest else Layout()))
        total = manifest.clips if manifest else None
        with Workers(workers) as pool, progress_bar(total, "report", " clips", progress) as bar:
            for card, clip in zip(pool.map(partial(clip_card, folder), tasks), clips, strict=True):
                summary.add(clip, card.pop("silent", None))
                bar.update()
                yield card
        if not summary.clips:
            raise SoundscapeError(f"{folder / ANSWERS}: it holds no keys. `rekey` writes them again.")

    title = manifest.name if manifest else folder.resolve().name
    with staged_page(index, force) as draft:
        Pages(_VIEW, title, index, folder / "pages", folder).write(
            draft, cards(), lambda: summary.context(manifest)
        )
    for note in summary.notes():
        log.warning("%s", note)
    return index


def _check(folder: Path) -> None:
    if folder.is_file():
        raise SoundscapeError(f"{folder}: it is a file. Name the folder of a split.")
    check_finished(folder)
    if not (folder / ANSWERS).is_file():
        raise SoundscapeError(
            f"{folder}: it has no {ANSWERS}. Name the folder of a split; if this is one, `rekey` writes "
            "that file from its plans or from clips/*.json."
        )

"""Write a list of clips or items as self-contained pages: a first page with the summary, and any others."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from soundscape_gen.destination import staged_file
from soundscape_gen.files import write_atomically
from soundscape_gen.version import __version__

# It has "id", "facts", "facets" to filter by, "order" to sort by, and whatever its view's script reads.
Card = dict[str, Any]

MOST_BYTES = 4_000_000
_SIGNATURE = b'<meta name="generator" content="soundscape-gen'
_COMMON_SCRIPTS = ("elements.js", "audio.js", "search.js", "list.js")
_HERE = Path(__file__).parent


@dataclass(frozen=True)
class View:
    """A kind of page."""

    summary_template: str
    scripts: tuple[str, ...]
    noun: str
    # The order in which the cards come.
    first_order: str
    cards_per_page: int = 200
    # Whether that order is by score, so that a page's first and last ids say nothing of those between.
    is_ranked: bool = False


@dataclass(frozen=True)
class Pages:
    view: View
    title: str
    first: Path
    later_folder: Path
    # What the cards' paths of audio start from.
    audio_folder: Path | None = None

    def write(self, draft: Path, cards: Iterable[Card], summary: Callable[[], Mapping[str, Any]]) -> None:
        """`draft` is from `staged_page`. `summary` is called after the last card, so one pass makes both."""
        batches = _batches(cards, self.view.cards_per_page)
        opening = next(batches)
        ids = [opening.ids]
        for number, batch in enumerate(batches, start=2):
            self._write(draft, number, batch, {})
            ids.append(batch.ids)
        links = [(self._link(1, number), span) for number, span in enumerate(self._spans(ids), start=1)]
        self._write(draft, 1, opening, {**summary(), "contents": links})
        if len(ids) > 1:
            # It is a script because a page that is opened from its file may load no other data.
            pages = [
                [relative_url(self._path(n), self.later_folder), on] for n, on in enumerate(ids, start=1)
            ]
            self._save(
                draft, self._ids_path, f"// {_SIGNATURE.decode()}\nconst PAGE_IDS = {json.dumps(pages)};\n"
            )

    @property
    def _ids_path(self) -> Path:
        return self.later_folder / "ids.js"

    def _spans(self, ids: list[list[str]]) -> list[str]:
        if not self.view.is_ranked:
            return [" to ".join(dict.fromkeys(on[:1] + on[-1:])) for on in ids]
        edges = pairwise(accumulate(map(len, ids), initial=0))
        return [
            f"Worst {' to '.join(f'{n:,}' for n in sorted({before + 1, last}))}" for before, last in edges
        ]

    def _path(self, number: int) -> Path:
        return self.first if number == 1 else self.later_folder / f"page_{number}.html"

    def _link(self, source: int, target: int) -> str:
        return relative_url(self._path(target), self._path(source).parent)

    def _write(self, draft: Path, number: int, batch: "_Batch", context: Mapping[str, Any]) -> None:
        path = self._path(number)
        html = (
            _environment()
            .get_template(self.view.summary_template if number == 1 else "page.html")
            .render(
                **context,
                title=self.title,
                view=self.view,
                version=__version__,
                number=number,
                first=self._link(number, 1),
                previous=self._link(number, number - 1) if number > 1 else None,
                next=None if batch.is_last else self._link(number, number + 1),
                audio_root=f"{relative_url(self.audio_folder, path.parent)}/" if self.audio_folder else "",
                ids=relative_url(self._ids_path, path.parent),
                cards=f"[{','.join(batch.cards)}]",
                style=_static("page.css"),
                script="\n".join(map(_static, (*_COMMON_SCRIPTS, *self.view.scripts))),
            )
        )
        self._save(draft, path, html)

    def _save(self, draft: Path, path: Path, text: str) -> None:
        # A name from the command line or from JSON may hold half of a surrogate pair.
        write_atomically(draft.parent / path.relative_to(self.first.parent), text.encode(errors="replace"))


def staged_page(path: Path, force: bool, inputs: Iterable[Path] = ()) -> AbstractContextManager[Path]:
    """A path that can't be the page is refused here, before any time is spent on its content."""
    return staged_file(path, force=force, inputs=inputs, looks_earlier=_looks_like_our_page)


def _looks_like_our_page(path: Path) -> bool:
    with path.open("rb") as file:
        return _SIGNATURE in file.read(500)


def url(name: str) -> str:
    """A relative path as a URL. Even its colons are quoted, so it can't name another host."""
    return quote(os.fsencode(name))


def relative_url(target: Path, folder: Path) -> str:
    return url(Path(os.path.relpath(target, folder)).as_posix())


@dataclass
class _Batch:
    cards: list[str]
    ids: list[str]
    size: int = 0
    is_last: bool = True


def _batches(cards: Iterable[Card], most_cards: int) -> Iterator[_Batch]:
    batch = _Batch([], [])
    for card in cards:
        # Without a "<", no text can end the <script> element that holds it.
        text = json.dumps(card, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        text = text.replace("<", "\\u003c")
        size = len(text.encode(errors="replace"))
        if batch.cards and (len(batch.cards) == most_cards or batch.size + size > MOST_BYTES):
            batch.is_last = False
            yield batch
            batch = _Batch([], [])
        batch.cards.append(text)
        batch.ids.append(card["id"])
        batch.size += size
    yield batch


@cache
def _static(name: str) -> str:
    return (_HERE / "static" / name).read_text("utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(_HERE / "templates"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: f"{100 * share:.2f}%",
        "figure": lambda value: "n/a" if value is None else f"{value:z.3f}",
        "grouped": lambda number: f"{number:,}",
        "words": lambda name: name if name == "snr_db" else name.replace("_", " "),
    }
    return environment

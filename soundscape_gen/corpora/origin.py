"""origin.json: the split that a folder of questions came from, and whether that has changed since."""

import os
from itertools import islice
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ValidationError

from soundscape_gen.errors import InputError, SoundscapeError
from soundscape_gen.formats.jsonl import read_json
from soundscape_gen.formats.key import keys_checksum
from soundscape_gen.formats.problems import Findings, Problem
from soundscape_gen.split.layout import MANIFEST, MAX_MANIFEST_BYTES, ORIGIN
from soundscape_gen.split.location import Location
from soundscape_gen.split.manifest import Manifest, read_manifest
from soundscape_gen.split.publish import current_manifest
from soundscape_gen.split.reader import SplitReader
from soundscape_gen.split.sharing import Sharing

QUESTIONS = "questions.jsonl"
# The layouts of published corpora have this in its place, in a folder beside origin.json.
METADATA = "metadata.jsonl"


class Origin(BaseModel):
    """Releases 0.1 and 0.2 wrote only the fields up to `licenses`."""

    format_version: int = 1
    name: str
    layout: str
    seed: int | None = None
    commercial_use: bool
    licenses: list[dict[str, Any]]
    split: str = "test"
    clips: int | None = None
    split_version: str | None = None
    keys_sha256: str | None = None
    sharing: Sharing | None = None
    # From the folder of questions to the split. An export leaves it out.
    split_path: str | None = None
    held_out: bool = False
    channels: str = "mono"

    @classmethod
    def of(cls, split: Path, folder: Path, layout: str, seed: int) -> Self:
        manifest = current_manifest(split)
        return cls(
            **manifest.model_dump(include=cls.model_fields.keys() - {"format_version"}),
            channels=manifest.summary.get("channels", "mono"),
            layout=layout,
            seed=seed,
            split_path=Path(os.path.relpath(split.resolve(), folder.resolve())).as_posix(),
        )

    def split_folder(self, folder: Path) -> Path | None:
        return Path(os.path.normpath(folder.resolve() / self.split_path)) if self.split_path else None

    def check(self, location: Location) -> Findings:
        """A fault if the split has changed, other than by growing, and a note if there is no telling."""
        if not isinstance(location.root, Path) or not (split := self.split_folder(location.root)):
            return Findings()
        try:
            now = read_manifest(split) if (split / MANIFEST).is_file() else None
            is_stale = now and self._is_stale(split, now)
        except SoundscapeError:
            now = None
        if not now:
            note = (
                f"{location}: its split can't be read at {split}, so there is no telling whether the "
                f'questions are stale. If it has moved, correct "split_path" in {ORIGIN}.'
            )
            return Findings(notes=(note,))
        message = (
            f"the questions are stale: they came from version {self.split_version} of {split}, which has "
            "changed since. Run `questions` again with --force, and then `annotate`."
        )
        return Findings((Problem("stale_questions", str(location), message),) if is_stale else ())

    def _is_stale(self, split: Path, now: Manifest) -> bool:
        if self.split_version and now.split_version and now.clips == self.clips:
            return (now.split_version, now.keys_sha256) != (self.split_version, self.keys_sha256)
        first = islice(SplitReader.open(split), self.clips)
        return keys_checksum([key.digest() for key in first]) != self.keys_sha256


def read_origin(location: Location) -> Origin | None:
    """None unless this is a folder that `questions` wrote, or an export of one."""
    fields = read_json(location.path(ORIGIN), MAX_MANIFEST_BYTES) if location.has(ORIGIN) else None
    if not isinstance(fields, dict) or "layout" not in fields:
        return None
    try:
        return Origin.model_validate(fields)
    except ValidationError as error:
        fault = error.errors()[0]
        cause = f"its {fault['loc'][0]} is not valid ({fault['msg']}). Run `questions` again."
        raise InputError(f"{location}/{ORIGIN}", cause) from error


def origin_of(location: Location) -> tuple[Location, Origin] | None:
    """The folder with origin.json and its content, given any place by which a corpus may be named."""
    places = [location]
    if isinstance(location.root, Path) and location.has(METADATA):
        places.append(Location(location.root.resolve().parent))
    return next(((place, origin) for place in places if (origin := read_origin(place))), None)


def has_spatial_clips(location: Location) -> bool:
    """Whether these are questions about a spatial split."""
    return bool((found := origin_of(location)) and found[1].channels != "mono")


def table_in(folder: Path) -> Path:
    """The file that lists a folder's questions."""
    tables = [*folder.glob(QUESTIONS), *sorted(folder.glob(f"*/{METADATA}"))]
    if len(tables) != 1:
        raise SoundscapeError(
            f"{folder}: it should hold one {QUESTIONS} or {METADATA}, and has {len(tables)}. "
            "Run `questions` again, into a new folder."
        )
    return tables[0]

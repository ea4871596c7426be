"""From a name, a file or a mapping, and the user's overrides, to a checked recipe."""

import copy
import logging
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from soundscape_gen.errors import InputError, Place, SoundscapeError, suggestion
from soundscape_gen.formats.flags import SUFFIXES, read_flagged
from soundscape_gen.formats.recipe.conversation import fit_rttm
from soundscape_gen.formats.recipe.plain_yaml import MAX_BYTES, MAX_DEPTH, dump_yaml, parse_yaml
from soundscape_gen.formats.recipe.schema import Recipe, rules_of
from soundscape_gen.formats.recipe.section import first_fault
from soundscape_gen.formats.recipe.sources import BUILTIN
from soundscape_gen.formats.uaap import BACKGROUND_SINCE, LAYERS
from soundscape_gen.formats.versions import LATEST_FORMAT_LINE, Format
from soundscape_gen.storage.files import local_path

PathLike = str | os.PathLike[str]
RecipeLike = PathLike | Mapping[str, Any]

# Within the limits of a recipe, with room for the rest of it.
_MOST_IDS, _MOST_ID_BYTES = 40_000, 900_000
_PACKAGE = Path(__file__).resolve().parents[2]

log = logging.getLogger(__name__)


def shipped_recipes() -> dict[str, Path]:
    # A wheel has them inside the package, a checkout beside it.
    folder = _PACKAGE / "recipes" if (_PACKAGE / "recipes").is_dir() else _PACKAGE.parent / "recipes"
    return {path.stem: path for path in sorted(folder.glob("*.yaml"))}


def is_shipped(recipe: RecipeLike) -> bool:
    """A file of the same name comes first."""
    return (
        not isinstance(recipe, Mapping)
        and os.fspath(recipe) in shipped_recipes()
        and not Path(recipe).is_file()
    )


def parse_settings(assignments: Iterable[str]) -> dict[str, Any]:
    """The values of `--set KEY=YAML`, in the order in which they apply."""
    settings: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals or not key:
            raise SoundscapeError(
                f"--set {assignment:.80}: expected KEY=VALUE, as in audio.bitrate_kbps=128."
            )
        settings.pop(key, None)
        settings[key] = parse_yaml(value, f"--set {key:.80}")[0]
    return settings


def load_recipe(
    recipe: RecipeLike, settings: Mapping[str, Any] | None = None, sources: PathLike | None = None
) -> Recipe:
    """Paths in the result are absolute. `sources` applies first, then `settings` by their dotted keys."""
    data, lines, where, home = _read(recipe)
    _anchor_paths(data, home)
    settings = settings or {}
    if sources is not None:
        data["sources"] = _folder_sources(
            local_path(sources), data.get("sources"), rules_of(data | dict(settings))
        )
    for key, value in settings.items():
        _assign(data, key, copy.deepcopy(value))
    _anchor_paths(data, Path.cwd())
    if excluded := data.pop("exclude_pieces", None):
        data["exclude_pieces"] = _piece_ids(excluded)
    for key, speech in _naming_rttm(data).items():
        # Once only, where a YAML alias makes two sections one object.
        if rttm := speech["conversation"].get("rttm"):
            try:
                speech["conversation"] = fit_rttm(Path(rttm), rules_of(data))
            except SoundscapeError as error:
                raise SoundscapeError(f"{key}.conversation.rttm: {error}") from error
    try:
        loaded = Recipe.model_validate(data)
    except ValidationError as error:
        key, problem = first_fault(error)
        if any(f"{key}.".startswith(f"{name}.") or name.startswith(f"{key}.") for name in settings):
            raise SoundscapeError(f"{key}: {problem}") from error
        line = lines.get(key) or lines.get(key.rpartition(".")[0])
        raise InputError(Place(where, line), f"{key}: {problem}") from error
    # Not an error, since a released split may store such a recipe.
    for name, kind in loaded.scenes.items():
        if "exclude_pieces" in (kind.model_extra or ()):
            log.warning("scenes.%s.exclude_pieces has no effect. Set it outside `scenes`.", name)
    return loaded


def portable_yaml(recipe: Recipe) -> str:
    """The recipe as a split stores it: each path is reduced to its last name."""
    data = recipe.written()
    data["exclude"] = [f"../{Path(split).name}" for split in recipe.exclude]
    for source in data["sources"].values():
        if not source.get("folder", BUILTIN).startswith(BUILTIN):
            source["folder"] = Path(source["folder"]).name
    return dump_yaml(data)


def layer_folders(root: Path) -> dict[str, Path]:
    """The layers that a folder has, in any letter case."""
    if not root.is_dir():
        raise SoundscapeError(f"--sources {root}: no such folder.")
    children = {child.name.lower(): child for child in sorted(root.iterdir()) if child.is_dir()}
    return {layer: children[layer] for layer in LAYERS if layer in children}


def _read(recipe: RecipeLike) -> tuple[dict[str, Any], dict[str, int], str, Path]:
    if isinstance(recipe, Mapping):
        return copy.deepcopy(dict(recipe)), {}, "the recipe", Path.cwd()
    name, shipped = os.fspath(recipe), shipped_recipes()
    path = local_path(name)
    is_file = path.exists() and not path.is_dir()
    if not is_file and name not in shipped:
        raise SoundscapeError(
            f"{name}: neither a recipe file nor a shipped recipe. {suggestion(name, shipped)}"
        )
    path = path if is_file else shipped[name]
    with path.open("rb") as file:
        data, lines = parse_yaml(file.read(MAX_BYTES + 1), name)
    if not isinstance(data, dict):
        raise SoundscapeError(f"{name}: a recipe is a YAML mapping, with lines such as `clips: 12`.")
    data.setdefault("name", path.stem)
    return data, lines, name, path.absolute().parent


def _anchor_paths(data: dict[str, Any], home: Path) -> None:
    """A relative path starts at the recipe's folder or, if it is only there, at the working directory."""

    def anchored(given: Any) -> Any:
        if not isinstance(given, str | os.PathLike) or str(given).startswith(BUILTIN):
            return given
        path = local_path(given)
        start = Path.cwd() if path.exists() and not (home / path).exists() else home
        return os.path.normpath(start / path)

    if isinstance(excluded := data.get("exclude"), str | os.PathLike | list | tuple):
        data["exclude"] = list(map(anchored, excluded if isinstance(excluded, list | tuple) else [excluded]))
    if isinstance(pieces := data.get("exclude_pieces"), str | os.PathLike | list | tuple):
        entries = pieces if isinstance(pieces, list | tuple) else [pieces]
        data["exclude_pieces"] = [anchored(one) if _names_flags(one) else one for one in entries]
    if isinstance(data.get("sources"), dict):
        for source in data["sources"].values():
            if isinstance(source, dict) and "folder" in source:
                source["folder"] = anchored(source["folder"])
    if isinstance(space := data.get("space"), dict) and (hrtf := space.get("hrtf")):
        is_stored = isinstance(hrtf, dict) and "name" in hrtf
        space["hrtf"] = {"path": anchored(hrtf["name"]), **hrtf} if is_stored else anchored(hrtf)
    for speech in _naming_rttm(data).values():
        speech["conversation"] = {"rttm": anchored(speech["conversation"]["rttm"])}


def _naming_rttm(data: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The `speech` sections that ask for a fit, by their keys. A split stores the fit, not the files."""
    scenes = data["scenes"] if isinstance(data.get("scenes"), dict) else {}
    parts = {"speech": data} | {f"scenes.{name}.speech": kind for name, kind in scenes.items()}
    return {
        key: speech
        for key, part in parts.items()
        if isinstance(part, dict)
        and isinstance(speech := part.get("speech"), dict)
        and isinstance(talk := speech.get("conversation"), dict)
        and list(talk) == ["rttm"]
        and isinstance(talk["rttm"], str | os.PathLike)
    }


def _names_flags(entry: object) -> bool:
    return isinstance(entry, str | os.PathLike) and str(entry).lower().endswith(SUFFIXES)


def _piece_ids(entries: Any) -> Any:
    """Each file of flags gives way to its ids, so that a split's recipe stands without it."""
    if not isinstance(entries, list) or not all(isinstance(entry, str) for entry in entries):
        return entries  # The schema says what is wrong with it.
    ids: set[str] = set()
    for entry in entries:
        try:
            ids.update(read_flagged(Path(entry)) if _names_flags(entry) else [entry])
        except SoundscapeError as error:
            raise SoundscapeError(f"exclude_pieces: {error}") from error
    if len(ids) > _MOST_IDS or sum(len(one.encode()) + 6 for one in ids) > _MOST_ID_BYTES:
        raise SoundscapeError(
            f"exclude_pieces: {len(ids):,} pieces are more than a split's recipe can list ({_MOST_IDS:,}, or "
            f"{_MOST_ID_BYTES // 1000} kB of ids). Take them out of their sources instead."
        )
    return sorted(ids)


def _folder_sources(root: Path, before: Any, rules: Format) -> dict[str, Any]:
    """A source per layer folder. It keeps the fields and filter of a folder source of the same name.

    The recipe's own backgrounds stay unless the folder has some, since they belong to its scene.
    """
    folders = layer_folders(root)
    before = before if isinstance(before, dict) else {}
    if not rules.has(BACKGROUND_SINCE) and "background" in folders:
        del folders["background"]
        log.warning("%s isn't used, because the recipe lacks %s.", root / "background", LATEST_FORMAT_LINE)
    if not folders:
        raise SoundscapeError(
            f"--sources {root}: it has none of the folders {', '.join(LAYERS)}. "
            "Put each layer's audio and its metadata.jsonl or metadata.csv in a folder of that name."
        )
    sources = {
        name: old
        for name, old in before.items()
        if isinstance(old, dict)
        and (old.get("layer") or name) == "background"
        and "background" not in folders
    }
    for layer, folder in folders.items():
        old = before.get(layer)
        kept = old if isinstance(old, dict) and not {"dataset", "python"} & old.keys() else {}
        sources[layer] = {**kept, "folder": folder}
    return sources


def _assign(data: dict[str, Any], key: str, value: Any) -> None:
    *sections, last = key.split(".")
    if len(sections) >= MAX_DEPTH:
        raise SoundscapeError(f"--set {key:.80}: over the limit of {MAX_DEPTH} levels of nesting.")
    for section in sections:
        # A copy, because a YAML alias makes two sections one object.
        data[section] = dict(data[section]) if isinstance(data.get(section), dict) else {}
        data = data[section]
    data[last] = value

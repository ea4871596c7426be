"""Listening to a recipe's pool, to find pieces that would make a key untrue."""

import logging
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from itertools import chain
from typing import Any

from soundscape_gen.errors import SoundscapeError, counted, import_extra, listing, suggestion
from soundscape_gen.formats.flags import SUFFIXES, flags_text
from soundscape_gen.formats.recipe.load import PathLike, RecipeLike
from soundscape_gen.formats.uaap import UNLABELLED_LAYERS
from soundscape_gen.models.aligner import DEFAULT_ALIGNER
from soundscape_gen.models.whisper import DEFAULT_RECOGNISER
from soundscape_gen.parallel import progress_bar, with_progress
from soundscape_gen.pool.audit import PIECE_CHECKS, Finding, Listener, duplicates
from soundscape_gen.pool.build import at_commits
from soundscape_gen.pool.derive import by_file
from soundscape_gen.pool.model_results import CachedAligner
from soundscape_gen.pool.source_locations import source_files
from soundscape_gen.pool.store import audio_checksum
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.sources.source import PieceInfo
from soundscape_gen.storage.destination import staged_file
from soundscape_gen.storage.files import local_path
from soundscape_gen.workflows.fetch import by_origin, find_rows, reference_to
from soundscape_gen.workflows.pools import catalogue_of, pool_of

log = logging.getLogger(__name__)

CHECKS = (*PIECE_CHECKS, "duplicate")
_NEEDS = dict.fromkeys(["language", "transcription", "words"], "transformers") | {"speech": "torch"}
# So many pieces of a language are enough to tell that the model is weak in it.
_PIECES_TO_JUDGE = 10

# For each check, the finding of each piece that it applies to, by id.
Findings = dict[str, dict[str, Finding | None]]


def audit_pool(
    recipe: RecipeLike,
    output: PathLike | None = None,
    *,
    model: str | None = None,
    aligner: str | None = None,
    checks: Iterable[str] | None = None,
    force: bool = False,
    settings: Mapping[str, Any] | None = None,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
    workers: int = 1,
    progress: bool = False,
) -> dict[str, Any]:
    """Check a recipe's pool against its labels, and return what `pool audit --json` prints.

    `output` is a .jsonl or .json file for a recipe's `exclude_pieces`. The audit itself ignores that key, so
    its flags are always the whole list. What is heard of each piece is cached, so a stopped run resumes.
    """
    chosen, path = _chosen(checks), None if output is None else local_path(output)
    if path and path.suffix.lower() not in SUFFIXES:
        raise SoundscapeError(
            f"{path}: a recipe knows a file of flags by its name. End it in .jsonl or .json."
        )
    catalogue = catalogue_of(recipe, {**(settings or {}), "exclude_pieces": None}, sources, mirror, pieces)
    # An audit of an older recipe goes on working where only Whisper is at hand.
    if not checks and not catalogue.recipe.rules.times_words:
        chosen.remove("words")
    # Before the pool, which may take an hour to fetch.
    for name in _NEEDS.keys() & chosen:
        import_extra(_NEEDS[name], "models")
    inputs = chain([] if isinstance(recipe, Mapping) else [local_path(recipe)], source_files(catalogue))
    staged = path and staged_file(path, force=force, inputs=inputs, looks_earlier=lambda _: False)
    with staged or nullcontext() as draft:
        pool = pool_of(catalogue, workers, progress)
        aligning = CachedAligner(pool.store, aligner or DEFAULT_ALIGNER)
        listener = Listener(pool.store, model or DEFAULT_RECOGNISER, aligning, aligning.measured)
        # A room's impulse response has no labels, and its one peak is no clipping.
        infos = [info for info in pool.infos() if info.layer not in UNLABELLED_LAYERS]
        if "clipping" in chosen:
            _read_sources(catalogue, infos, listener, progress)
        findings = _listen(infos, chosen, listener, progress)
        _warn(findings, infos, listener.model)
        result = {
            "model": listener.model,
            "pieces": len(infos),
            "cached": sum(info.stored_as not in listener.measured for info in infos),
            "checks": {name: _counts(list(found.values())) for name, found in findings.items()},
            "flagged": [
                {"source": info.id, "check": name, **finding}
                for info in infos
                for name in chosen
                if (finding := findings[name].get(info.id))
            ],
        }
        if draft:
            draft.write_text(flags_text(result, draft), encoding="utf-8", errors="backslashreplace")
    return result


def _chosen(checks: Iterable[str] | None) -> list[str]:
    names = [checks] if isinstance(checks, str) else list(checks or CHECKS)
    for name in names:
        if name not in CHECKS:
            raise SoundscapeError(f"--check {name:.80}: there is no such check. {suggestion(name, CHECKS)}")
    return [name for name in CHECKS if name in names]


def _read_sources(
    catalogue: Catalogue, infos: Sequence[PieceInfo], listener: Listener, progress: bool
) -> None:
    """For clipping, which the pool's resampled mono copy no longer shows."""
    waiting = {info.id: info for info in infos if listener.clipped_share(info.stored_as) is None}
    if not waiting:
        return
    commits = {str(info.origin["source"]): info.origin.get("revision") for info in waiting.values()}
    catalogue = at_commits(catalogue, commits)
    files = (
        (waiting[ref.source], row.read_audio(), ref.derivation)
        for name, refs in by_origin(list(map(reference_to, waiting.values())), catalogue).items()
        for ref, _, row in find_rows(catalogue.open(name), refs)
        if row.audio is not None
    )
    with progress_bar(len(waiting), "clipping", " pieces", progress) as bar:
        for audio, some in by_file(files):
            if audio_checksum(audio) == some[0].checksum:
                listener.measure_clipping(audio, some)
                bar.update(len(some))
    if lost := [name for name, info in waiting.items() if info.stored_as not in listener.measured]:
        log.warning("Not checked for clipping, as their sources no longer have them: %s.", listing(lost))


def _listen(infos: Sequence[PieceInfo], chosen: list[str], listener: Listener, progress: bool) -> Findings:
    findings: Findings = {name: {} for name in chosen}
    for info in with_progress(infos, "audit", " pieces", progress):
        for name, (check, layers) in PIECE_CHECKS.items():
            if name in chosen and info.layer in layers:
                findings[name][info.id] = check(info, listener)
        if "duplicate" in chosen:
            listener.fingerprint(info.stored_as)  # Here, where the bar counts it.
    if "duplicate" in chosen:
        flagged = {piece for found in findings.values() for piece, finding in found.items() if finding}
        copies = duplicates(infos, listener, flagged)
        findings["duplicate"] = {info.id: copies.get(info.id, {}) for info in infos}
    return findings


def _counts(findings: list[Finding | None]) -> dict[str, int]:
    unchecked = findings.count(None)
    return {"checked": len(findings) - unchecked, "flagged": sum(map(bool, findings)), "unchecked": unchecked}


def _warn(findings: Findings, infos: Sequence[PieceInfo], model: str) -> None:
    """Of what the audit couldn't judge, or may have judged badly."""
    language_of = {info.id: info.labels.get("language") for info in infos}
    for name in ("language", "transcription"):
        found = findings.get(name, {})
        if unchecked := list(found.values()).count(None):
            log.warning(
                "The %s of %s wasn't checked: there is none, or %s doesn't know the language.",
                *(name, counted(unchecked, "piece"), model),
            )
        checked = Counter(language_of[piece] for piece, finding in found.items() if finding is not None)
        for language, count in Counter(language_of[piece] for piece in found if found[piece]).items():
            if language and checked[language] >= _PIECES_TO_JUDGE and count > checked[language] / 4:
                log.warning(
                    "The %s of %d of %d pieces labelled %r is flagged. Listen to a few: if their labels are "
                    "right, %s is weak on this speech, and a larger --model will do better.",
                    *(name, count, checked[language], language, model),
                )

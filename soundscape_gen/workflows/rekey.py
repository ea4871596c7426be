"""Keys again, with corrections or with the labels that the sources have now."""

import logging
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.formats.plan import PieceRef, PlanEvent
from soundscape_gen.formats.recipe.load import PathLike
from soundscape_gen.formats.word_times import Words, in_parts
from soundscape_gen.pool.model_results import with_caption
from soundscape_gen.pool.source_locations import locate
from soundscape_gen.pool.store import audio_checksum
from soundscape_gen.sources.base import Source
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.memory import Pieces
from soundscape_gen.sources.source import DropError, PieceInfo
from soundscape_gen.split.corrections import read_corrections
from soundscape_gen.split.layout import PLANS, RUN
from soundscape_gen.split.reader import check_finished, refuse_imported
from soundscape_gen.split.rekey import Rekeyed, mirror_keys, rekey_from_plans
from soundscape_gen.split.writer import SplitWriter, locked
from soundscape_gen.storage.files import local_path
from soundscape_gen.workflows.fetch import by_origin, find_rows, pieces_of
from soundscape_gen.workflows.labelling import with_word_times, words_in_clip

log = logging.getLogger(__name__)


def rekey(
    split: PathLike,
    *,
    corrections: PathLike | None = None,
    refresh: bool = False,
    sources: PathLike | None = None,
    mirror: PathLike | None = None,
    pieces: Pieces | None = None,
) -> Rekeyed:
    """Write a split's keys again, in place, from its plans. No audio is touched.

    `corrections` is a JSONL file of `{"source": ID, LABEL: VALUE}`, with a "clip_id" where a line is for
    one clip. `refresh` reads the labels again from the sources, and the cached voice captions and word
    times; corrections outrank it. Both are stored in the plans.
    """
    folder = local_path(split)
    if not folder.is_dir():
        check_finished(folder)
    with locked(folder):
        # Without a run in it, the work folder is that of an interrupted rekey, which this one finishes.
        if (folder / RUN).exists():
            check_finished(folder)
        refuse_imported(folder)
        writer = SplitWriter(folder)
        if not (folder / PLANS).is_file():
            if corrections is not None or refresh:
                raise SoundscapeError(
                    f"{folder}: --corrections and --refresh need {PLANS}, which names the pieces. "
                    "Edit the keys in clips/ instead, and run rekey without them."
                )
            return mirror_keys(writer)
        changes = read_corrections(local_path(corrections), folder) if corrections is not None else {}
        if not refresh:
            return rekey_from_plans(writer, changes, {})
        catalogue = locate(folder, sources, mirror, pieces)
        times = partial(with_word_times, catalogue.recipe.name)
        return rekey_from_plans(writer, changes, _fresh_labels(folder, catalogue), times)


def _fresh_labels(folder: Path, catalogue: Catalogue) -> dict[str, dict[str, str]]:
    events, store = pieces_of(folder)
    labels = {source: _without_caption(event.labels) for source, event in events.items()}
    for name, some in by_origin(list(events.values()), catalogue).items():
        config = catalogue.recipe.sources[name]
        if config.python and name not in catalogue.objects:
            log.warning(
                "The pieces of %s came from Python, so only their voice captions are refreshed.", name
            )
        # At a pinned commit the Hub's labels can't have changed.
        elif not (
            config.dataset
            and catalogue.mirror is None
            and all(event.origin.get("revision") for event in some)
        ):
            assert store
            labels.update(_read_labels(catalogue.open(name, filtered=False), some, store.sample_rate))
    infos = (
        PieceInfo(one.source, one.layer, None, labels[one.source], {}, one.checksum, one.derivation)
        for one in events.values()
    )
    fresh = {info.id: with_caption(info, catalogue.recipe.name).labels for info in infos}
    # A caption that another machine's cache holds stays, unless the source has one now.
    for source, event in events.items():
        if "caption_model" in event.labels and "emotion" not in fresh[source]:
            fresh[source] = {
                **fresh[source],
                **{name: event.labels[name] for name in ("emotion", "caption_model")},
            }
    return fresh


def _without_caption(labels: dict[str, str]) -> dict[str, str]:
    added = ("emotion", "caption_model") if "caption_model" in labels else ()
    return {name: text for name, text in labels.items() if name not in added}


def _read_labels(source: Source, events: Sequence[PieceRef], rate: int) -> dict[str, dict[str, str]]:
    """Labels are taken only from a piece whose audio is still the same: others aren't true of the clips."""
    labels, problems, moved = {}, {event.source: "not in its source" for event in events}, []
    retimed = []
    for event, shard, row in find_rows(source, events):
        try:
            info = source.describe(shard, row)
            if audio_checksum(row.read_audio()) != event.checksum:
                raise DropError("its audio has changed")
            if event.derivation and (row.span, row.channel) != (
                event.derivation.span,
                event.derivation.channel,
            ):
                raise DropError("its times or its channel have changed")
        except (DropError, BadAudioError) as error:
            problems[event.source] = error.args[0]
            continue
        del problems[event.source]
        labels[event.source] = info.labels
        moved += [event.source] if info.speaker != event.source_speaker else []
        retimed += [event.source] if _is_retimed(event, source.with_words(info, row).words, rate) else []
    if problems:
        named = listing(f"{piece} ({why})" for piece, why in problems.items())
        log.warning("Kept the old labels of %s: %s.", counted(len(problems), "piece"), named)
    if moved:
        log.warning(
            "The speaker of %s has changed. Speakers decide the timeline: generate the split again.",
            listing(moved),
        )
    if retimed:
        log.warning(
            "The source's word times of %s aren't the split's. They set a piece's bounds, so to use them, "
            "generate the split again.",
            listing(retimed),
        )
    return labels


def _is_retimed(event: PieceRef, words: Words, rate: int) -> bool:
    """`words` are in seconds of the source's file."""
    if not isinstance(event, PlanEvent) or not event.derivation or "transcription" in event.corrections:
        return False
    if not (words and event.derivation.aligned):
        return bool(words) != event.derivation.aligned
    return words_in_clip(in_parts(words, event.derivation.parts, rate), event, rate) != event.words

"""A split or its questions as train.jsonl, with the prompts and the audio that `annotate` would send."""

import hashlib
import logging
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from soundscape_gen.annotate.windows import Window, check_window, windows_of
from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.corpora.origin import origin_of
from soundscape_gen.corpora.questions import QuestionCorpus
from soundscape_gen.corpora.registry import load_corpus
from soundscape_gen.corpora.soundscape_bench.corpus import class_request, split_angles
from soundscape_gen.corpora.soundscape_bench.targets import target_named
from soundscape_gen.errors import SoundscapeError, counted, listing
from soundscape_gen.export.sft_rows import UNCUT, Examples, chat_row
from soundscape_gen.formats.uaap import EVENT_TYPES
from soundscape_gen.models.whisper import SAMPLE_RATE
from soundscape_gen.split.card import terms_of_use
from soundscape_gen.split.layout import MANIFEST, NOTICE_FILE
from soundscape_gen.split.location import Location
from soundscape_gen.split.publish import current_manifest
from soundscape_gen.split.reader import SplitReader, is_split_folder
from soundscape_gen.split.sharing import NOT_LEGAL_ADVICE
from soundscape_gen.storage.files import json_document, json_line, write_atomically, write_chunks

log = logging.getLogger(__name__)

ROWS = "train.jsonl"
CREDITS = "CREDITS.md"
# What LLaMA-Factory needs to read the rows. ms-swift needs nothing.
_DATASET_INFO = {
    "soundscapes": {
        "file_name": ROWS,
        "formatting": "sharegpt",
        "columns": {"messages": "messages", "audios": "audios"},
        "tags": {
            "role_tag": "role",
            "content_tag": "content",
            "user_tag": "user",
            "assistant_tag": "assistant",
        },
    }
}
_TIME_SLACK_S = 0.1


def questions_in(source: str | Path) -> QuestionCorpus[Any] | None:
    if not (found := origin_of(Location.find(source))):
        return None
    place, origin = found
    if origin.held_out:
        raise SoundscapeError(
            f"{place}: a held-out test has no answers. Name the questions that it came from."
        )
    corpus = load_corpus(origin.layout, source)
    for fault in origin.check(place).faults:
        log.warning("%s", fault)
    assert isinstance(corpus, QuestionCorpus)
    return corpus


def write(
    source: SplitReader | QuestionCorpus[Any], folder: Path, target: str | None, window_s: float | None
) -> None:
    if isinstance(source, SplitReader):
        rows = _split_rows(source, _examples(source, target, window_s), folder)
    else:
        check_window(window_s)
        rows = _question_rows(source, window_s, folder)
    write_chunks(folder / ROWS, (json_line(one).encode() for one in rows))
    write_atomically(folder / "dataset_info.json", json_document(_DATASET_INFO))


def write_credits(location: Location, folder: Path) -> None:
    """The audio's terms go where it goes."""
    terms = "Its source has no manifest of ours, so look there for the licences and credits."
    if found := origin_of(location):
        location, terms = found[0], terms_of_use(found[1], None)
    elif isinstance(location.root, Path) and location.has(MANIFEST) and is_split_folder(location.root):
        terms = terms_of_use(current_manifest(location.root), None)
    write_atomically(
        folder / CREDITS, f"# Licences and credits of the audio\n\n{terms}\n\n{NOT_LEGAL_ADVICE}\n"
    )
    if location.has(NOTICE_FILE):
        shutil.copyfile(location.path(NOTICE_FILE), folder / NOTICE_FILE)


def _examples(split: SplitReader, target: str | None, window_s: float | None) -> Examples:
    examples = Examples(target_named(target), window_s, angles=split_angles(split))
    if not (labelled := split.labelled):
        return examples
    covered = f"{split.location}: its labels cover only {labelled.described()}"
    if examples.target.is_transcript:
        if "transcription" not in labelled.fields.get("speech", ()):
            raise SoundscapeError(f"{covered}, and a transcript needs words. Choose another --target.")
    elif labelled.partly or set(labelled.types) != set(EVENT_TYPES):
        log.warning(
            "%s. The prompt asks for everything, so a model may learn to leave the rest out.", covered
        )
    return replace(examples, labelled=labelled, question=class_request(split))


def _split_rows(split: SplitReader, examples: Examples, folder: Path) -> Iterator[dict[str, Any]]:
    kept_s, left_out_s = 0.0, {}
    for clip in split.clips():
        whole = _recording(split.location, clip.key.audio_name, bool(examples.angles))
        key = replace(clip.key, duration=clip.key.duration or whole.end_s)
        if key.duration_s > whole.end_s + _TIME_SLACK_S:
            raise SoundscapeError(
                f"{split.location}: {key.audio_name} lasts {whole.end_s:g} s, but its key says "
                f"{key.duration_s:g} s. Run `verify`."
            )
        replies = dict(examples.replies(key, clip.plan))
        for (start_s, end_s), reply in replies.items():
            window, name = whole, key.clip_id
            if (start_s, end_s) != (0, round(key.duration_s, 3)):
                samples = whole.samples[round(start_s * SAMPLE_RATE) : round(end_s * SAMPLE_RATE)]
                window = Window(0, round(end_s - start_s, 3), False, samples, whole.file)
                name = f"{name}/{round(start_s * 1000):06d}-{round(end_s * 1000):06d}"
            yield chat_row(examples.request(window.end_s), reply, _saved(window, name, folder))
            kept_s += window.end_s
        if lost_s := examples.left_out_s(key, list(replies)):
            left_out_s[key.clip_id] = lost_s
    cause = UNCUT
    if examples.target.is_transcript and examples.labelled:
        cause += " A transcript also needs the words of every turn."
    cause += " A longer --window keeps more." if examples.window_s else ""
    if not kept_s:
        raise SoundscapeError(f"{split.location}: nothing is left to train on. {cause}")
    if lost_s := sum(left_out_s.values()):
        amount = f"{lost_s:,.1f} of {lost_s + kept_s:,.1f} s"
        log.warning("Left out %s, in %s. %s", amount, listing(left_out_s), cause)


def _question_rows(
    corpus: QuestionCorpus[Any], window_s: float | None, folder: Path
) -> Iterator[dict[str, Any]]:
    examples, too_long = corpus.examples(), []
    heard, name = None, ""
    for item, reply in examples:
        # The questions about a clip follow each other, and share its file.
        if heard is None or heard.file != item.read():
            heard, name = _recording(item.location, item.audio, item.is_spatial), ""
        if window_s and heard.end_s > window_s:
            too_long.append(item.id)
            continue
        name = name or _saved(heard, hashlib.sha256(heard.file).hexdigest()[:16], folder)
        yield chat_row(corpus.task.whole_request(heard.end_s, item.question), reply, name)
    cause = "A question is about its whole clip, which can't be cut. Raise --window, or leave it out."
    if len(too_long) == len(examples):
        raise SoundscapeError(f"{corpus.location}: every clip is longer than the window. {cause}")
    if too_long:
        log.warning(
            "Left out %s with longer clips (%s). %s",
            counted(len(too_long), "question"),
            listing(too_long),
            cause,
        )


def _recording(location: Location, name: str, is_spatial: bool) -> Window:
    try:
        return windows_of(location.read_audio_file(name), None, is_spatial)[0]
    except BadAudioError as error:
        raise SoundscapeError(f"{location}/{name}: it can't be decoded ({error}). Get a new copy.") from error


def _saved(window: Window, name: str, folder: Path) -> str:
    audio = window.audio()
    path = f"audio/{name}.{audio.format}"
    write_atomically(folder / path, audio.data)
    return path

"""What a model is asked for each corpus, and how its replies become a prediction."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

from soundscape_gen.annotate.journal import RawReply
from soundscape_gen.annotate.windows import Window
from soundscape_gen.corpora.aae_tts.corpus import AaeTts
from soundscape_gen.corpora.iq2_qa.corpus import Iq2Qa
from soundscape_gen.corpora.soundmind.corpus import SoundMind
from soundscape_gen.corpora.soundscape_bench.corpus import SoundscapeBench
from soundscape_gen.corpora.soundscape_bench.stitching import stitch
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.export.clips import read_audio_file
from soundscape_gen.export.held_out import held_out_clips
from soundscape_gen.models import prompts
from soundscape_gen.scoring.answers import without_thinking
from soundscape_gen.split.location import Location


@dataclass(frozen=True)
class AnnotationItem:
    """All that a model may know of an item. `question` is empty where the audio says it all."""

    id: str
    location: Location
    audio: str
    question: str = ""

    def read(self) -> bytes:
        return read_audio_file(self.location, self.audio)

    def checksum(self, file: bytes) -> str:
        digest = hashlib.sha256(file)
        digest.update(self.question.encode())
        return digest.hexdigest()


# Sends a text with the last window, and returns the reply's text.
Ask = Callable[[str], str]


@dataclass(frozen=True)
class Task:
    id_field: str
    items: Callable[[str | Path], list[AnnotationItem]]
    prompt: prompts.Prompt
    # The longest audio in one request, unless the user says otherwise. None: it is never cut.
    window_s: float | None
    # The text that goes with a window, given the instruction.
    request: Callable[[str, AnnotationItem, Window], str]
    # The prediction from the replies to several windows, given the instruction.
    combine: Callable[[str, AnnotationItem, Sequence[RawReply], Ask], object] | None


def _clips(source: str | Path) -> list[AnnotationItem]:
    location = Location.find(source)
    if (clips := held_out_clips(location)) is None:
        clips = {clip.clip_id: clip.audio_name for clip in SoundscapeBench.load(source)}
    return [AnnotationItem(clip_id, location, audio) for clip_id, audio in clips.items()]


def _events_request(instruction: str, item: AnnotationItem, window: Window) -> str:
    return f"{instruction}\n\nThe recording is {window.end_s - window.start_s:.1f} seconds long."


def _entailments(source: str | Path) -> list[AnnotationItem]:
    """SoundMind's own audio speaks its question, whose text would spare a model the listening.

    An item made from a template asks about a soundscape, and so needs its text.
    """
    corpus = SoundMind.load(source)
    splits = {item.split for item in corpus}
    if len(splits) > 1 and "test" not in splits:
        raise SoundscapeError(f"{source}: it holds several splits, and none is test. Give one's folder.")
    return [
        AnnotationItem(
            item.id, corpus.location, item.question_file, item.question if "template" in item.extra else ""
        )
        for item in corpus
        if len(splits) == 1 or item.split == "test"
    ]


def _queries(kind: type[Iq2Qa], source: str | Path) -> list[AnnotationItem]:
    corpus, items = kind.load(source), []
    for query in corpus:
        if query.debate.file_name is None:
            raise SoundscapeError(f'{query.debate.where}: it has no "file_name". Add that of its audio.')
        lines = [f"Topic: {query.debate.topic}"] if query.debate.topic else []
        lines += [f"Question: {query.question}"]
        lines += [f"Choices: {'; '.join(query.choices)}"] if query.choices else []
        items.append(AnnotationItem(query.id, corpus.location, query.debate.file_name, "\n".join(lines)))
    return items


def _question_request(instruction: str, item: AnnotationItem, window: Window) -> str:
    if not window.is_whole:
        instruction = prompts.NOTES.format(start=_clock(window.start_s), end=_clock(window.end_s))
    return f"{instruction}\n\n{item.question}".rstrip()


def _answer_from_notes(instruction: str, item: AnnotationItem, replies: Sequence[RawReply], ask: Ask) -> str:
    notes = [f"From {_clock(reply.start_s or 0)}:\n{without_thinking(reply.text)}" for reply in replies]
    return ask("\n\n".join([prompts.FROM_NOTES, *notes, instruction, item.question]))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


def _debates(kind: type[Iq2Qa]) -> Task:
    return Task(
        id_field="query_id",
        items=partial(_queries, kind),
        prompt=prompts.QUESTION,
        window_s=300,
        request=_question_request,
        combine=_answer_from_notes,
    )


TASKS = {
    SoundscapeBench.name: Task(
        id_field="clip_id",
        items=_clips,
        prompt=prompts.EVENTS,
        window_s=90,
        request=_events_request,
        combine=lambda instruction, item, replies, ask: stitch(item.id, replies),
    ),
    SoundMind.name: Task(
        id_field="id",
        items=_entailments,
        prompt=prompts.ENTAILMENT,
        window_s=None,
        request=_question_request,
        combine=None,
    ),
    Iq2Qa.name: _debates(Iq2Qa),
    AaeTts.name: _debates(AaeTts),
}

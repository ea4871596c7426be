"""Questions as the files of SoundMind, of IQ2-QA or of `choices`."""

import io
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from soundscape_gen.audio.encode import encode
from soundscape_gen.audio.sound import Sound
from soundscape_gen.corpora.iq2_qa.debates import citation, difficulty_of
from soundscape_gen.corpora.soundmind.items import ANNOTATION
from soundscape_gen.corpora.soundmind.verdict import LABEL_NAMES
from soundscape_gen.formats.languages import ENGLISH_NAMES
from soundscape_gen.questions.balance import Question
from soundscape_gen.questions.scenes import Heard
from soundscape_gen.split.reader import SplitClip, planned_pieces
from soundscape_gen.storage.files import json_document, write_atomically

if TYPE_CHECKING:
    from soundscape_gen.models.tts import PiperVoice

Row = dict[str, Any]

_ENTAILMENT = """Listen to the recording, and judge the conclusion by it and by the premises.

Major premise is "{major}".
Minor premise is "{minor}".
Conclusion is "{conclusion}".

Your task is to decide if the conclusion is 'entailed' (true of the recording) or 'not-entailed' (false)"""
_IN_ANNOTATION = {"annotation_question": "user_content", "annotation_answer": "answer"}
_MAJOR = "Something happens if and only if it can be heard in the recording"


def write_entailments(
    clip: SplitClip, numbered: Iterable[tuple[str, Question]], folder: Path, voice: "PiperVoice | None"
) -> Iterator[Row]:
    """Write a folder for each item of one clip, and yield its line of metadata.jsonl."""
    first = None
    for item_id, question in numbered:
        row = entailment_row(clip, item_id, question, is_spoken=voice is not None)
        annotation = {
            _IN_ANNOTATION.get(name, name): row[name] for name in row if not name.endswith("file_name")
        }
        write_atomically(folder / item_id / ANNOTATION, json_document(annotation))
        if first:
            _link(first, folder / row["question_file_name"])
        else:
            _write_wav(first := folder / row["question_file_name"], clip.sound())
        if voice:
            spoken = voice.say(row["annotation_answer"])
            _write_wav(folder / row["answer_file_name"], spoken)
        yield row


def entailment_row(clip: SplitClip, item_id: str, question: Question, *, is_spoken: bool) -> Row:
    label = int(question.claimed == question.fact.answer)
    return {
        "id": item_id,
        "question_file_name": f"{item_id}/question.wav",
        "answer_file_name": f"{item_id}/answer_{label}.wav" if is_spoken else None,
        "annotation_question": _entailment_text(question),
        "annotation_answer": _explanation(question, label),
        "label": label,
        "clip_id": clip.key.clip_id,
        "template": question.template.name,
        "hop_count": question.template.hops,
        "evidence": cited(clip, question.fact.evidence),
    }


def copy_audio(clip: SplitClip, folder: Path) -> str:
    """Return the copy's path from `folder`."""
    audio = f"audio/{Path(clip.key.audio_name).name}"
    write_atomically(folder / audio, clip.audio_file())
    return audio


def write_choices(clip: SplitClip, questions: Iterable[Question], folder: Path) -> Iterator[Row]:
    """Copy the clip's file, and yield its lines of questions.jsonl."""
    clip_id, audio = clip.key.clip_id, copy_audio(clip, folder)
    for number, question in enumerate(questions, start=1):
        yield {
            "id": f"{clip_id}_{number}",
            "clip_id": clip_id,
            "audio": audio,
            "template": question.template.name,
            "question": _text(question, question.phrasing),
            "choices": list(question.choices),
            "answer": question.fact.answer,
            "hops": question.template.hops,
            "evidence": cited(clip, question.fact.evidence),
        }


def write_debate(clip: SplitClip, questions: Iterable[Question], folder: Path) -> Iterator[Row]:
    """Copy the clip's file, and yield its line of metadata.jsonl."""
    key, audio, queries = clip.key, copy_audio(clip, folder), []
    for number, question in enumerate(questions, start=1):
        template, fact = question.template, question.fact
        text = f"{_text(question, template.query)} Answer with just one of: {', '.join(question.choices)}."
        row = query_row(f"{key.clip_id}_{number}", template.name, text, template.hops, fact.answer)
        queries.append(row | {"choices": list(question.choices), "evidence": cited(clip, fact.evidence)})
    debate = debate_row(key.clip_id, audio, key.duration_s, "soundscape-gen", "A mix of speech and sounds")
    yield debate | {"queries": queries}


def query_row(query_id: str, kind: str, text: str, hops: int, answer: str) -> Row:
    return {
        "query_id": query_id,
        "query_type": kind,
        "query": text,
        "hop_count": hops,
        "requires_acoustic_cues": True,
        "difficulty": difficulty_of(hops),
        "reference_answer": answer,
    }


def debate_row(debate_id: str, audio: str, duration_s: float, album: str, topic: str) -> Row:
    return {
        "file_name": audio,
        "debate_id": debate_id,
        "file": Path(audio).name,
        "album": album,
        "is_iq2": False,
        "is_debate": False,
        "duration_minutes": round(duration_s / 60, 3),
        "debate_topic": topic,
    }


def _text(question: Question, wording: str) -> str:
    scope = question.part and f"{_scope(question)}."
    return " ".join(filter(None, [scope, question.template.convention, wording.format(*question.fact.names)]))


def _entailment_text(question: Question) -> str:
    return _ENTAILMENT.format(
        major=f"{_MAJOR}. {question.template.convention}".rstrip(". "),
        minor=_scope(question),
        conclusion=question.template.claiming(question.claimed, question.fact.names),
    )


def _scope(question: Question) -> str:
    if question.part is None:
        return "The whole recording counts"
    start, end = (f"{second // 60}:{second % 60:02d}" for second in question.part)
    return f"Only the part of the recording from {start} to {end} (minutes and seconds) counts"


def _explanation(question: Question, label: int) -> str:
    events = sorted(set(question.fact.evidence), key=lambda event: event.number)
    truth = question.template.claiming(question.fact.answer, question.fact.names)
    steps = [f"From {one.start_s:.1f} to {one.end_s:.1f} seconds {_happens(one)}." for one in events]
    return f"{' '.join(steps)} {truth}.\n\nAnswer: {LABEL_NAMES[label].replace('-', ' ')}."


def _happens(event: Heard) -> str:
    if event.layer != "speech":
        return f"there is {event.name}"
    return f"speaker {event.speaker} speaks {ENGLISH_NAMES.get(event.language or '', '')}".rstrip()


def cited(clip: SplitClip, events: Iterable[Heard]) -> list[Row]:
    pieces = planned_pieces(clip.plan_line[1]) if clip.plan_line else ()
    return [
        citation(clip.record, number) | ({"piece": pieces[number]} if pieces else {})
        for number in sorted({one.number for one in events})
    ]


def _write_wav(path: Path, sound: Sound) -> None:
    file, samples = io.BytesIO(), sound.samples
    blocks = (samples[start : start + 2**20] for start in range(0, len(samples), 2**20))
    encode(blocks, file, "wav", sound.sample_rate, 0)
    write_atomically(path, file.getvalue())


def _link(existing: Path, new: Path) -> None:
    """The questions about a clip share its bytes, where the file system allows."""
    try:
        os.link(existing, new)
    except OSError:
        shutil.copyfile(existing, new)

"""What `annotate` asks about a debate: each of its queries."""

from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

from soundscape_gen.corpora.task import AnnotationItem, Ask, Prompt, Replies, Task, WindowTimes, plain_request
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.scoring.answers import without_thinking

if TYPE_CHECKING:
    from soundscape_gen.corpora.iq2_qa.corpus import Iq2Qa

QUESTION = Prompt(
    "question/1",
    "Answer the question about the recording. If choices are listed, reply with one of them and nothing "
    "else. Otherwise reply in one short paragraph, and where two sides argue, say what the side FOR the "
    "motion said and what the side AGAINST it said.",
)
# These two belong to the version of QUESTION. A long recording is heard in parts, and answered from notes.
NOTES = (
    "This is one part of a longer recording: from {start} to {end}. Don't answer the question below yet. "
    "Write down all in this part that bears on it, in order: who speaks and for which side, what they "
    "claim or rebut, how they sound, and what else can be heard. Quote the key words. If nothing bears on "
    "it, say so in one line."
)
FROM_NOTES = (
    "You have heard a long recording in parts, and this audio is the last. These are your notes on them."
)


def _queries(kind: "type[Iq2Qa]", source: str | Path) -> list[AnnotationItem]:
    corpus, items = kind.load(source), []
    for query in corpus:
        if query.debate.file_name is None:
            raise SoundscapeError(f'{query.debate.where}: it has no "file_name". Add that of its audio.')
        lines = [f"Topic: {query.debate.topic}"] if query.debate.topic else []
        lines += [f"Question: {query.question}"]
        lines += [f"Choices: {'; '.join(query.choices)}"] if query.choices else []
        items.append(AnnotationItem(query.id, corpus.location, query.debate.file_name, "\n".join(lines)))
    return items


def _request(instruction: str, item: AnnotationItem, window: WindowTimes) -> str:
    if not window.is_whole:
        instruction = NOTES.format(start=_clock(window.start_s), end=_clock(window.end_s))
    return plain_request(instruction, item, window)


def _answer_from_notes(instruction: str, item: AnnotationItem, replies: Replies, ask: Ask) -> str:
    notes = [f"From {_clock(start_s)}:\n{without_thinking(text)}" for start_s, text in replies]
    return ask("\n\n".join([FROM_NOTES, *notes, instruction, item.question]))


def _clock(seconds: float) -> str:
    return str(timedelta(seconds=round(seconds)))


TASK = Task("query_id", _queries, QUESTION, _request, window_s=300, combine=_answer_from_notes)

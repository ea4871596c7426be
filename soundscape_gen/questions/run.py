"""Turn a split into a corpus of reasoning questions."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import count, groupby
from pathlib import Path
from typing import Any

from tqdm import tqdm

from soundscape_gen.corpora.corpus import Corpus
from soundscape_gen.corpora.origin import METADATA, QUESTIONS, Origin
from soundscape_gen.corpora.registry import load_corpus
from soundscape_gen.errors import SoundscapeError, listing, suggestion
from soundscape_gen.formats.rng import Rng
from soundscape_gen.models.tts import DEFAULT_VOICES, PiperVoice
from soundscape_gen.pool.source_locations import protected_sources
from soundscape_gen.questions.balance import Question, as_claims, as_queries, candidates
from soundscape_gen.questions.choices import BUILT_IN, multiple_choice
from soundscape_gen.questions.grounding import Query, choose_queries, write_queries
from soundscape_gen.questions.layouts import Row, write_choices, write_debate, write_entailments
from soundscape_gen.questions.places import nearer, which_side
from soundscape_gen.questions.source import Source
from soundscape_gen.questions.templates import TEMPLATES, Template
from soundscape_gen.split.layout import ORIGIN
from soundscape_gen.split.reader import SplitClip
from soundscape_gen.storage.destination import staged_folder
from soundscape_gen.storage.files import json_document, json_line, local_path, write_atomically, write_chunks

log = logging.getLogger(__name__)

_LAYOUTS = ("soundmind", "iq2-qa", "choices", "grounding")
_REASONING = (*TEMPLATES, which_side, nearer)
# It writes one clip's audio into a folder, and returns the lines for that clip's questions.
_Writer = Callable[[SplitClip, Iterable[Any], Path], Iterable[Row]]
_WRITERS: dict[str, _Writer] = {"iq2-qa": write_debate, "choices": write_choices, "grounding": write_queries}


def questions(
    split: str | Path,
    output: str | Path,
    *,
    layout: str,
    seed: int = 0,
    spoken_answers: bool = False,
    templates: Sequence[Template] = (),
    force: bool = False,
    progress: bool = False,
) -> Corpus[Any]:
    """Write questions about a split in the layout of a corpus, such as `choices`, and return that corpus.

    `templates` are asked besides those of `choices`. `question_template` makes them.
    """
    source, folder = Source(local_path(split)), local_path(output)
    if layout not in _LAYOUTS:
        raise SoundscapeError(f"There is no layout {layout!r}. {suggestion(layout, _LAYOUTS)}")
    if spoken_answers and layout != "soundmind":
        raise SoundscapeError("Only the soundmind layout has spoken answers. Leave out --spoken-answers.")
    if templates and layout != "choices":
        raise SoundscapeError('Only layout="choices" takes `templates`.')
    if folder.resolve() == source.folder.resolve():
        raise SoundscapeError(f"{folder}: that is the split itself. Give -o a folder of its own.")
    if not (asked := _choose(source, layout, seed, templates)):
        raise SoundscapeError(
            f"{source.folder}: its clips allow no question that is both unambiguous and balanced. "
            f"{source.way_to_more}"
        )
    # Where the lines go. The audio's paths start at its folder.
    tables = {"soundmind": f"{source.manifest.split}/{METADATA}", "iq2-qa": f"iq2_qa/{METADATA}"}
    file = tables.get(layout, QUESTIONS)

    def rows(into: Path) -> Iterator[Row]:
        write = _WRITERS.get(layout) or _entailment_writer(spoken_answers)
        shown = tqdm(asked, "writing", leave=False, unit="question", disable=None if progress else True)
        for place, of_clip in groupby(shown, lambda question: question.clip):
            yield from write(source.clip(place), of_clip, into)

    with staged_folder(folder, force=force, inputs=protected_sources(source.folder, folder, force)) as draft:
        write_chunks(draft / file, (json_line(row).encode() for row in rows((draft / file).parent)))
        origin = Origin.of(source.folder, folder, layout, seed)
        write_atomically(draft / ORIGIN, json_document(origin.model_dump(exclude={"held_out"})))
    return load_corpus(layout, (folder / file).parent)


def _entailment_writer(is_spoken: bool) -> _Writer:
    """SoundMind numbers its items through all clips."""
    ids, voice = (f"{n:04d}" for n in count(1)), PiperVoice(DEFAULT_VOICES[0]) if is_spoken else None
    return lambda clip, asked, into: write_entailments(clip, ((next(ids), one) for one in asked), into, voice)


def _choose(source: Source, layout: str, seed: int, added: Sequence[Template]) -> Sequence[Question | Query]:
    """By clip, and within a clip in random order, so that an id says nothing of the answer."""
    if layout == "grounding":
        return choose_queries(source, seed)
    if layout == "choices":
        chosen, templates = multiple_choice(list(source.scenes()), seed, added), (*added, *BUILT_IN)
    else:
        found: dict[Template, list[Question]] = {template: [] for template in _REASONING}
        for clip_id, scene in source.scenes():
            for template, own in found.items():
                own += candidates(template, scene, Rng(seed, clip_id, scene.part, template.name))
        balance, templates = as_claims if layout == "soundmind" else as_queries, _REASONING
        chosen = [one for template, own in found.items() for one in balance(own, Rng(seed, template.name))]
    _note_unasked(chosen, templates)
    return sorted(Rng(seed, "order").shuffled(chosen), key=lambda question: question.clip)


def _note_unasked(asked: list[Question], templates: Sequence[Template]) -> None:
    used = {question.template for question in asked}
    # Most splits have no places, and more clips would bring none.
    if not any(event.direction for question in asked for event in question.scene.events):
        used.add(which_side)
    if not any(event.distance_m for question in asked for event in question.scene.events):
        used.add(nearer)
    if asked and (unasked := [one.name for one in templates if one not in used]):
        log.info("Too few clear and fair cases to ask %s.", listing(unasked, len(templates)))

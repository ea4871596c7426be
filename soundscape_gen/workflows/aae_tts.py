"""Build AAE-TTS: a user's own annotated essays, spoken by one voice for each side."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tqdm import tqdm

from soundscape_gen.compose.planner import Planner
from soundscape_gen.corpora.aae_tts.brat import Essay, read_essays
from soundscape_gen.corpora.aae_tts.corpus import AaeTts
from soundscape_gen.corpora.aae_tts.queries import graph_queries, motion_of
from soundscape_gen.corpora.iq2_qa.debates import citation
from soundscape_gen.corpora.origin import METADATA
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.key import answer_key
from soundscape_gen.formats.problems import Problem
from soundscape_gen.formats.recipe.load import load_recipe
from soundscape_gen.models.tts import DEFAULT_VOICES, PiperVoice
from soundscape_gen.pool.build import open_pool
from soundscape_gen.questions.layouts import debate_row, query_row
from soundscape_gen.render.master import Master
from soundscape_gen.render.mixer import Mixer
from soundscape_gen.sources.catalogue import Catalogue
from soundscape_gen.sources.memory import Piece, by_source
from soundscape_gen.split.identities import identities_of
from soundscape_gen.split.layout import ANSWERS, NOTICE_FILE
from soundscape_gen.storage.destination import RECORD, staged_folder
from soundscape_gen.storage.files import atomic_writer, json_line, local_path, write_atomically

NOTICE = (
    "Not for redistribution. The audio, keys and queries here were made with soundscape-gen from a licensed "
    "copy of annotated essays, and hold their text. Don't publish, upload or pass on any of it."
)
_LICENCE = "not-for-redistribution"
_RECIPE = {
    "name": "aae-tts",
    "sources": {"speech": {"python": True}},
    "speech": {"gap": {"uniform": [0.5, 1.0]}},
}


def build_corpus(
    corpus: str,
    source: str | Path,
    output: str | Path,
    *,
    for_voice: str | Path | None = None,
    against_voice: str | Path | None = None,
    force: bool = False,
    progress: bool = False,
) -> AaeTts:
    """Speak a corpus from its texts, and return it loaded. A voice is a Piper voice's name or .onnx file."""
    if corpus != AaeTts.name:
        raise SoundscapeError(
            f"{corpus!r} can't be built; {AaeTts.name} can. `questions` writes the other layouts."
        )
    essays = _essays(local_path(source))
    folder = local_path(output)
    # Now, and not after an hour of speaking.
    if folder.is_dir() and not force and any(folder.glob("[!.]*")) and not (folder / RECORD).is_file():
        raise SoundscapeError(f"{folder}: it is not empty. Choose another folder, or pass --force.")
    names = {True: for_voice or DEFAULT_VOICES[0], False: against_voice or DEFAULT_VOICES[1]}
    if Path(names[True]).name == Path(names[False]).name:
        raise SoundscapeError(f"Both sides have the voice {names[True]}. Give one of them another.")
    with staged_folder(folder, force=force) as draft:
        voices = {is_for: PiperVoice(name) for is_for, name in names.items()}
        shown = tqdm(essays, "speaking", leave=False, unit="essay", disable=None if progress else True)
        keys = [_render(essay, voices, draft) for essay in shown]
        debates = (_debate(essay, key, voices) for essay, key in zip(essays, keys, strict=True))
        write_atomically(draft / NOTICE_FILE, NOTICE + "\n")
        write_atomically(draft / ANSWERS, "".join(map(json_line, keys)))
        write_atomically(draft / METADATA, "".join(map(json_line, debates)))
    return AaeTts.load(folder / METADATA)


def _essays(folder: Path) -> list[Essay]:
    if not folder.is_dir():
        raise SoundscapeError(f"{folder}: no such folder. Give the folder of essayNNN.txt and essayNNN.ann.")
    faults: list[Problem] = []
    essays = read_essays(folder, faults.append)
    if faults:
        more = f" `corpus check aae-tts` lists {counted(len(faults) - 1, 'more fault')}." * (len(faults) > 1)
        raise SoundscapeError(f"{faults[0]}{more}")
    if not essays:
        raise SoundscapeError(f"{folder}: it has no .ann files. Give the unpacked folder of the essays.")
    if not any(next(graph_queries(essay), None) for essay in essays):
        raise SoundscapeError(
            f"{folder}: no essay relates two points, so there is nothing to ask. Add R lines."
        )
    return essays


def _render(essay: Essay, voices: Mapping[bool, PiperVoice], folder: Path) -> dict[str, Any]:
    """Write an essay's mp3, and return its key, which has one event for each component."""
    pieces = []
    for component in essay.components:
        voice = voices[component.is_for]
        # Without a full stop, the voice trails off as if it had been interrupted.
        sound = voice.say(component.text + "." * component.text[-1].isalnum())
        side = "for" if component.is_for else "against"
        pieces.append(
            Piece(
                "speech",
                sound.samples,
                sample_rate=sound.sample_rate,
                name=component.id,
                speaker=side,
                transcription=component.text,
                language=voice.language,
                license=_LICENCE,
            )
        )
    catalogue = Catalogue(load_recipe(_RECIPE), None, by_source(pieces))
    pool = open_pool(catalogue, identities_of([], "exclude"), None, 1, False)
    ids = [f"speech/{piece.name}" for piece in pieces]
    if lost := [piece_id for piece_id in ids if piece_id not in pool.row_of]:
        name = lost[0].removeprefix("speech/")
        raise SoundscapeError(
            f"{essay.id}, {name}: its speech came out unusable. Reword it, or change the voice."
        )
    plan = Planner(catalogue.recipe, pool).in_turn(0, ids)
    audio = f"audio/{essay.id}.mp3"
    with atomic_writer(folder / audio) as file:
        Master(Mixer(plan, pool.store)).write(file)
    return answer_key(plan) | {"clip_id": essay.id, "audio": audio}


def _debate(essay: Essay, key: dict[str, Any], voices: Mapping[bool, PiperVoice]) -> dict[str, Any]:
    speakers = {
        "for" if component.is_for else "against": event["speaker_id"]
        for component, event in zip(essay.components, key["events"], strict=True)
    }
    queries = [
        {
            **query_row(f"{essay.id}_{n}", one.query_type, one.question, one.hop_count, one.reference_answer),
            "requires_acoustic_cues": False,
            "evidence": [citation(key, essay.components.index(point)) for point in one.evidence],
        }
        for n, one in enumerate(graph_queries(essay), start=1)
    ]
    return {
        **debate_row(essay.id, key["audio"], key["duration"], essay.title, motion_of(essay).text),
        "is_debate": len(speakers) == 2,
        "speakers": {side: speakers.get(side) for side in ("for", "against")},
        "voices": {"for": voices[True].name, "against": voices[False].name},
        "redistributable": False,
        "notice": NOTICE,
        "queries": queries,
    }

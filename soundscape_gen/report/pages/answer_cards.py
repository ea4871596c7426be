"""A scored question as a card: what was asked, the reference, and each model's answer."""

from collections.abc import Mapping
from typing import Any

from soundscape_gen.corpora.iq2_qa.results import QueryResult
from soundscape_gen.corpora.soundmind.results import ItemVerdict
from soundscape_gen.corpora.soundmind.verdict import LABEL_NAMES
from soundscape_gen.errors import counted
from soundscape_gen.models.judge import TOP_GRADE
from soundscape_gen.report.pages.audio_links import audio_folder, audio_link
from soundscape_gen.report.pages.events import shortened
from soundscape_gen.report.pages.paging import Card, View
from soundscape_gen.split.location import Location


class _AnswerCards:
    view = View("score.html", ("answers.js",), "question", "Worst first", cards_per_page=1_000)

    def __init__(self, location: Location) -> None:
        self.audio_folder = audio_folder(location)

    def item_id(self, result: ItemVerdict | QueryResult) -> str:
        return result.item.id

    def notes(self) -> list[str]:
        return []


class VerdictCards(_AnswerCards):
    """For SoundMind."""

    def question(self, result: ItemVerdict) -> Card:
        item = result.item
        parts = {
            "Major premise": item.major_premise,
            "Minor premise": item.minor_premise,
            "Conclusion": item.conclusion,
        }
        asked = parts if all(parts.values()) else {"Question": item.question}
        label = LABEL_NAMES[item.label]
        doubts = ["contradicts its label"] if item.is_contradicted else []
        return {
            "id": item.id,
            "facts": [f"the reference text {doubt}" for doubt in doubts],
            "facets": _facets({"Label": label, "Template": item.extra.get("template")})
            | {"Reference": doubts},
            "audio": audio_link(self.audio_folder, item.question_file),
            "asked": {name: shortened(text or "") for name, text in asked.items()},
            "reference": {"verdict": label, "text": shortened(item.answer)},
        }

    def answer(self, result: ItemVerdict) -> dict[str, Any]:
        return {
            "score": float(result.outcome == "correct"),
            "outcomes": [result.outcome],
            "outcome": result.outcome,
            "verdict": None if result.verdict is None else LABEL_NAMES[result.verdict],
            "text": shortened(result.answer.given) if result.answer else "",
        }


class QueryCards(_AnswerCards):
    """For IQ2-QA and AAE-TTS."""

    def question(self, result: QueryResult) -> Card:
        query = result.item
        hops = counted(query.hop_count, "hop") if query.hop_count else None
        cues = {True: "needed", False: "not needed", None: None}[query.requires_acoustic_cues]
        facets = {
            "Type": query.query_type,
            "Hops": hops,
            "Difficulty": query.difficulty,
            "Acoustic cues": cues,
        }
        return {
            "id": query.id,
            "facts": list(filter(None, [query.debate.topic, query.query_type, hops, query.difficulty])),
            "facets": _facets(facets),
            "audio": audio_link(self.audio_folder, query.debate.file_name),
            "asked": {"Question": shortened(query.question)},
            "reference": {"text": shortened(query.reference_answer)},
        }

    def answer(self, result: QueryResult) -> dict[str, Any]:
        figures = {"score": result.score, "content": result.content, "sides": result.sides}
        entry = {
            "score": round(result.score, 4),
            "outcomes": [result.outcome],
            "outcome": result.outcome,
            "text": shortened(result.answer or ""),
        }
        if result.outcome == "scored":
            entry["figures"] = {name: round(value, 3) for name, value in figures.items() if value is not None}
        if judgement := result.judgement:
            grade = "failed" if judgement.grade is None else f"gave {judgement.grade} of {TOP_GRADE}"
            entry["judgement"] = f"The judge {grade}: {shortened(judgement.reason)}"
        return entry


def _facets(values: Mapping[str, object]) -> dict[str, list[str]]:
    return {name: [str(value)] for name, value in values.items() if value is not None}

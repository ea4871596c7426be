"""A scored item as a card: its premises, the reference, and each model's verdict."""

from typing import Any

from soundscape_gen.corpora.cards import Cards, facets_of, shortened
from soundscape_gen.corpora.soundmind.results import ItemVerdict
from soundscape_gen.corpora.soundmind.verdict import LABEL_NAMES


class VerdictCards(Cards):
    def question(self, result: ItemVerdict) -> dict[str, Any]:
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
            "facets": facets_of({"Label": label, "Template": item.extra.get("template")})
            | {"Reference": doubts},
            "audio": self.audio(item.question_file),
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

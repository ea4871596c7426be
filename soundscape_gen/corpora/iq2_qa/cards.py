"""A scored query as a card: what was asked, the reference, and each model's answer."""

from typing import Any

from soundscape_gen.corpora.cards import Cards, answer_text, facets_of, shortened
from soundscape_gen.corpora.iq2_qa.results import QueryResult
from soundscape_gen.errors import counted
from soundscape_gen.models.judge import TOP_GRADE

_GLOSSARY = {
    "skill": "How much better the answers fit their own questions than others: 1 is the reference, "
    "and 0 is chance.",
    "score": "How like the reference an answer is, times how well it gives each point to the right side. "
    "Any fluent paragraph earns some. A choice is right or wrong.",
    "judge_score": "The judge's grade against the reference, as a share of the top grade.",
    "chance": "What the same answers earn on other questions.",
    "deaf baseline": "Hears nothing, and repeats the question, or gives the most common choice.",
    "generic baseline": "Hears nothing, and gives one paragraph for any debate, or the most common choice.",
}


class QueryCards(Cards):
    glossary = _GLOSSARY

    def question(self, result: QueryResult) -> dict[str, Any]:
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
            "facets": facets_of(facets),
            "audio": self.audio(query.debate.file_name),
            "asked": {"Question": shortened(query.question)},
            "reference": answer_text(query.reference_answer),
        }

    def answer(self, result: QueryResult) -> dict[str, Any]:
        figures = {"score": result.score, "content": result.content, "sides": result.sides}
        entry = {
            "score": round(result.score, 4),
            "outcomes": [result.outcome],
            "outcome": result.outcome,
            **answer_text(result.answer or ""),
        }
        if result.outcome == "scored":
            entry["figures"] = {name: round(value, 3) for name, value in figures.items() if value is not None}
        if judgement := result.judgement:
            grade = "failed" if judgement.grade is None else f"gave {judgement.grade} of {TOP_GRADE}"
            entry["judgement"] = f"The judge {grade}: {shortened(judgement.reason)}"
        return entry

"""The page of a folder of questions: a card for each, with its audio, its answer and the evidence."""

import logging
from pathlib import Path
from typing import Any

from soundscape_gen.corpora.cards import Cards, shortened
from soundscape_gen.corpora.origin import Origin
from soundscape_gen.corpora.registry import corpus_class
from soundscape_gen.report.pages.charts import bars
from soundscape_gen.report.pages.paging import Card, Pages, View, staged_page, url
from soundscape_gen.report.pages.split_page import credits_of
from soundscape_gen.scoring.tally import Grade
from soundscape_gen.split.layout import ORIGIN, PAGE
from soundscape_gen.split.location import Location

log = logging.getLogger(__name__)

_VIEW = View("split.html", Cards.scripts, "question", "File order", Cards.per_page)
_HELD_OUT = "This is a held-out test, so its answers are not here."


def write_question_page(folder: Path, origin: Origin, force: bool) -> Path:
    kind, location = corpus_class(origin.layout), Location(folder)
    shown, findings = kind.cards(location), origin.check(location)
    notes = [*map(str, findings.faults), *findings.notes]
    cards: list[Card]
    sizes: dict[str, Any]
    if origin.held_out:
        cards = [
            {"id": one.id, "facts": [], "facets": {}, "audio": shown.audio(one.audio)}
            | {"asked": {"Question": shortened(one.question)}}
            for one in kind.annotation_items(folder)
        ]
        sizes = {"questions": len(cards)}
    else:
        corpus = kind.load(folder)
        cards = [shown.question(Grade(one, None, "unanswered")) | _evidence(one) for one in corpus]
        sizes = corpus.info()
    if silent := sum(not card["audio"] for card in cards):
        notes.append(f"{silent:,} of {len(cards):,} can't be played: their audio is missing, or in Parquet.")
    titled = {name.replace("_", " ").capitalize(): size for name, size in sizes.items()}
    summary = {
        "totals": [(name, f"{size:,}") for name, size in titled.items() if not isinstance(size, dict)],
        "notes": [_HELD_OUT] * origin.held_out + notes,
        "distributions": [
            bars(name, "questions", sorted(size.items(), key=lambda row: -row[1]))
            for name, size in titled.items()
            if isinstance(size, dict) and size
        ],
        "manifest": origin,
        **credits_of(origin.licenses, ORIGIN),
    }
    for card in cards:
        card |= {"audio": card["audio"] and url(str(card["audio"])), "order": {}, "models": []}
    title, index = f"{origin.name}: {origin.layout}", folder / PAGE
    pages = Pages(_VIEW, title, index, folder / "pages", folder, is_spatial=origin.channels != "mono")
    with staged_page(index, force) as draft:
        pages.write(draft, cards, lambda: summary)
    for note in notes:
        log.warning("%s", note)
    return index


def _evidence(item: Any) -> dict[str, str]:
    cited = listed if isinstance(listed := item.extra.get("evidence"), list) else []
    events = [
        f"{str(one.get('type', '')).replace('_', ' ')} from {one['start_time']} to {one['end_time']} s"
        for one in cited
        if isinstance(one, dict) and one.keys() >= {"start_time", "end_time"}
    ]
    return {"evidence": shortened("; ".join(events))}

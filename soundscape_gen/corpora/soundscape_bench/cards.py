"""A scored clip of SoundScape-Bench as a card: its key, and each model's events as `skill` matches them."""

import math
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rapidfuzz.distance import Levenshtein

from soundscape_gen.corpora.cards import Cards, drawn, key_facets, shortened
from soundscape_gen.errors import counted
from soundscape_gen.formats.timed_labels.events import stated_angles
from soundscape_gen.formats.uaap import plain_language
from soundscape_gen.formats.words import UNSPACED_LANGUAGES
from soundscape_gen.scoring.normalise import normalised_words
from soundscape_gen.scoring.reward import ClipResult
from soundscape_gen.scoring.skill.matching import Match

GLOSSARY = {
    "skill": "How much of the answer was got by listening: 1 is perfect, and 0 is what the same answers "
    "would earn on other clips. Judge by this one.",
    "reward": "LAION's figure: how well each key event is matched in time, words and caption. "
    "Extra guesses cost nothing, so a flood of them can earn it.",
    "balanced_reward": "Reward with a charge for extra guesses. A few well-placed guesses still earn it.",
    "skill_own": "What the answers earn on their own clips, before chance is taken off. Events are matched "
    "moment by moment, so it hardly matters how they are cut up. A match earns by its times and caption, "
    "and for speech also by its words and speaker. Missed and invented events count against it.",
    "skill_chance": "What the same answers earn on other clips of like length.",
    "mean_iou": "How well key events are matched in time alone: intersection over union, and 0 for a miss.",
    "iou_x_cosine": "IoU times the likeness of the captions, over the key events that have a caption.",
    "f1": "The harmonic mean of precision and recall.",
    "precision": "The share of predicted events that match a key event with an IoU of 0.5 or more.",
    "recall": "The share of key events that are matched with an IoU of 0.5 or more.",
    "soft_f1": "LAION's F1, in which a match counts by its score, and as 0 with the wrong speaker.",
    "soft_recall": "LAION's recall, in which a match counts by its score, and as 0 with the wrong speaker.",
    "wer": "Word errors per word of the key. Invented speech adds nothing. Lower is better.",
    "voice_caption_cosine": "How alike the captions of matched speech are: emotion and speaking style.",
    "sound_caption_cosine": "How alike the captions of matched bursts, sound events and music are.",
    "hallucination_rate": "The share of predicted events that Reward leaves unmatched. Lower is better.",
    "predicted_per_key_event": "Predicted events for each key event. Far over 1 is a flood of guesses.",
    "speaker_accuracy": "The share of matches with the right speaker, under the best renaming in each clip.",
    **{
        f"{label}_accuracy": f"The share of matches with the right {label}, where the key gives it."
        for label in ("language", "gender", "age", "loudness")
    },
    "der": "Diarisation error rate: speech missed, invented or given to the wrong speaker. Lower is better.",
    "detection_error": "Speech missed or invented, per second of speech, whoever speaks. Lower is better.",
    "cpwer": "Word error rate of each speaker's words, invented ones included. Lower is better.",
    "tcpwer": "As cpwer, but a word must also lie within 5 s of its time. Lower is better.",
    "segment_f1": "F1 of which classes sound in each second.",
    "event_f1": "F1 of events with the right class, onset and offset.",
    "seld_f1": "F1 of sources with the right class and a direction within 20°, in each 100 ms.",
    "direction_error": "Degrees from a source to the prediction of its class, if any. Lower is better.",
    "deaf baseline": "Hears nothing, and floods each clip with generic events at every second.",
    "fitted deaf baseline": "Hears nothing, and gives the few events that earn most Reward on other clips.",
}


# Beyond these, and one for each key event, a flood of guesses is counted and not drawn.
_MOST_EXTRAS = 30


class MatchCards(Cards):
    scripts = ("player.js", "timeline.js", str(Path(__file__).absolute().with_name("matches.js")))
    noun = "clip"
    per_page = 200
    glossary = GLOSSARY
    _clips = _silent = 0

    def item_id(self, result: ClipResult) -> str:
        return result.clip.clip_id

    def question(self, result: ClipResult) -> dict[str, Any]:
        key = result.clip
        audio, facets = self.audio(key.audio_name), key_facets(key)
        self._clips += 1
        self.is_spatial |= bool(stated_angles(key.events))
        self._silent += audio is None
        return {
            "id": key.clip_id,
            "duration": key.duration_s,
            "facts": [
                counted(len(key.events), "key event"),
                *facets["Language"],
                *([] if audio else ["no audio"]),
            ],
            "facets": {name: facets[name] for name in ("Language", "Contains")},
            "audio": audio,
            "key": [drawn(event) for event in key.events],
        }

    def answer(self, result: ClipResult) -> dict[str, Any]:
        skill, predicted, keys = result.skill, result.predicted, len(result.matches)
        matched = {at for match in skill.matches.values() for at in match.predicted}
        invented = {at for event in skill.false for at in event.predicted}
        timed = [
            at for at, event in enumerate(predicted) if not math.isnan(event.start_time + event.end_time)
        ]
        shown = [*sorted(matched), *[at for at in timed if at not in matched][: _MOST_EXTRAS + keys]]
        lost, differences = skill.lost(), dict(_misheard(result))
        outcomes = {
            "missed events": lost["missed"],
            "invented events": lost["invented"],
            "word errors": lost["words"],
            "wrong speakers": round(lost["speakers"], 3),
            "nothing predicted": not predicted,
        }
        matches: list[dict[str, Any] | None] = [None] * keys
        for index, match in skill.matches.items():
            matches[index] = _match(match, result.matches[index].score) | {"words": differences.get(index)}
        return {
            # Silence is the right answer to a clip without events.
            "score": round(skill.earned / skill.possible, 4) if skill.possible else 1.0,
            "lost": _losses({cause: share / (skill.possible or 1) for cause, share in lost.items()}),
            "outcomes": [name for name, holds in outcomes.items() if holds],
            "matches": matches,
            "predicted": {at: drawn(predicted[at]) | {"invented": at in invented} for at in shown},
            "untimed": len(predicted) - len(timed) + sum(not event.predicted for event in skill.false),
            "undrawn": len(timed) - len(shown),
        }

    def notes(self) -> list[str]:
        if not self._silent:
            return []
        clips = "these clips" if self._silent == self._clips else counted(self._silent, "clip")
        return [
            f"There is no audio to play for {clips}: it is missing, in shards or on the Hub. "
            "Scores and timelines don't need it."
        ]


def _match(match: Match, reward: float) -> dict[str, Any]:
    figures = {
        "score": match.score,
        "IoU": match.iou,
        "words": match.words,
        "speaker": match.speaker,
        "caption": match.caption,
        "Reward": reward,
    }
    return {
        "predicted": match.predicted,
        "figures": {name: round(value, 3) for name, value in figures.items() if value is not None},
        "lost": _losses(match.lost()),
    }


def _losses(lost: Mapping[str, float]) -> dict[str, float]:
    return {cause: round(share, 3) for cause, share in lost.items() if round(share, 3)}


def _misheard(result: ClipResult) -> Iterator[tuple[int, list[tuple[str, str]]]]:
    """By key event. Turns that share a predicted event are compared as one text, at the first wrong one."""
    events, matches = result.clip.events, result.skill.matches
    passages: list[tuple[list[int], dict[int, None]]] = []
    for index in sorted(matches, key=lambda index: events[index].span):
        if matches[index].words is not None:
            if not passages or passages[-1][1].keys().isdisjoint(matches[index].predicted):
                passages.append(([], {}))
            passages[-1][0].append(index)
            passages[-1][1].update(dict.fromkeys(matches[index].predicted))
    for turns, guesses in passages:
        if wrong := [index for index in turns if matches[index].words != 1]:
            said = " ".join(events[index].transcription or "" for index in turns)
            in_order = sorted((result.predicted[at] for at in guesses), key=lambda event: event.span)
            heard = " ".join(event.transcription or "" for event in in_order)
            yield wrong[0], word_differences(said, heard, plain_language(events[wrong[0]].language))


def word_differences(said: str, heard: str, language: str) -> list[tuple[str, str]]:
    """Runs of normalised words: "=" in both, "-" only in the key, "+" only in the prediction."""
    key, predicted = normalised_words(said, language), normalised_words(heard, language)
    joiner = "" if language in UNSPACED_LANGUAGES else " "
    runs = []
    for step in Levenshtein.opcodes(key, predicted):
        lost, added = key[step.src_start : step.src_end], predicted[step.dest_start : step.dest_end]
        runs += [("=", lost)] if step.tag == "equal" else [("-", lost), ("+", added)]
    return [(sign, shortened(joiner.join(run)) + joiner) for sign, run in runs if run]

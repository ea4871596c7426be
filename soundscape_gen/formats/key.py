"""Plan → answer key. It needs no audio and no sources, and never reads the `measured` block."""

from typing import Any

from soundscape_gen.formats.plan import Plan, PlanEvent
from soundscape_gen.formats.uaap import KEY_LABELS, event_type, loudness_label


def answer_key(plan: Plan) -> dict[str, Any]:
    speech = [event for event in plan.events if event.layer == "speech"]
    speech_db = sum(event.level_db for event in speech) / len(speech) if speech else 0.0
    return {
        "clip_id": plan.clip_id,
        "duration": round(plan.duration_s, 3),
        "num_speakers": len({event.speaker_id for event in speech}),
        "languages": sorted({language for event in speech if (language := event.label("language"))}),
        "events": [_key_event(event, plan.sample_rate, speech_db) for event in plan.events],
    }


def _key_event(event: PlanEvent, sample_rate: int, speech_db: float) -> dict[str, Any]:
    # Rounded outward, so that the bounds hold every sample.
    entry = {
        "type": event_type(event.layer),
        "start_time": event.start_sample * 1000 // sample_rate / 1000,
        "end_time": -(-event.end_sample * 1000 // sample_rate) / 1000,
    }
    labels = {name: event.label(name) for name in KEY_LABELS[event.layer]}
    if event.layer == "speech":
        return {**entry, "transcription": labels["transcription"], "speaker_id": event.speaker_id, **labels}
    if event.layer == "vocal_burst":
        return {**entry, "speaker_id": event.speaker_id, **labels, "transcription": None}
    return {**entry, **labels, "loudness": loudness_label(event.level_db - speech_db)}

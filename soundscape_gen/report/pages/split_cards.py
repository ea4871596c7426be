"""One clip of a split as a card: its lanes, labels, stems and waveform."""

import json
from pathlib import Path
from typing import Any

from soundscape_gen.audio.sound import BadAudioError
from soundscape_gen.corpora.timeline import LAYER_NAMES, drawn, key_facets
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.key import SEGMENTS, Event
from soundscape_gen.formats.records import inside
from soundscape_gen.report.pages.paging import Card, url
from soundscape_gen.report.pages.split_clips import SplitClip
from soundscape_gen.report.pages.waveform import outline
from soundscape_gen.split.shards import member_checksum

# Why a clip can't be played.
MISSING, SHARDED, BROKEN, OUTSIDE = "missing", "sharded", "broken", "outside"


def clip_card(folder: Path, clip: SplitClip) -> Card:
    key = clip.key
    sound = _sound(folder, clip)
    on_disk = "audio" in sound and all((folder / name).is_file() for name in clip.stems)
    lanes, stems = _lanes(clip, on_disk)
    if clip.stems and "audio" in sound and not on_disk:
        sound["note"] = "Its stems are missing, so there is no solo or mute."
    facets = key_facets(key) | {"Contains": _contents(clip)}
    facts = [counted(len(key.events), "event"), *facets["Language"], *_channel(clip)]
    if clip.plan and (variant := clip.plan.variant):
        facts.append(f"scene {variant.scene}, {variant.setting} = {variant.value:g}")
        facets |= {"Scene": [str(variant.scene)], variant.setting: [f"{variant.value:g}"]}
    if clip.plan and (measured := clip.plan.measured) and measured.lufs is not None:
        facts.append(f"{measured.lufs:.1f} LUFS{' (peak-limited)' if measured.peak_limited else ''}")
    duration = key.duration_s
    order = {"Longest first": -duration, "Most overlap first": -round(clip.overlap(), 3)}
    if snrs := clip.foreground_snr_db:
        order["Lowest snr_db first"] = min(snrs)
    card = {"id": key.clip_id, "duration": duration, "facts": facts, "facets": facets, "order": order}
    if clip.plan and "wave" in sound:
        # Only a clip that `replace` can make anew may be flagged. A flag names the audio that was heard.
        card["sha256"] = member_checksum(folder, inside(key.audio_name))
    return {**card, **sound, "lanes": lanes, "stems": stems}


def _contents(clip: SplitClip) -> list[str]:
    layers = [LAYER_NAMES[layer] for layer in dict.fromkeys(clip.layers)]
    return [*layers, *_channel(clip), *(["Overlapping speech"] if clip.overlap("speech") else [])]


def _channel(clip: SplitClip) -> list[str]:
    if not clip.plan:
        return []
    acoustics, events = clip.plan.acoustics, clip.plan.events
    parts = {
        "Room": acoustics and acoustics.room,
        "Telephone": (acoustics and acoustics.telephone) or any(event.telephone for event in events),
        "Noise": acoustics and acoustics.noise,
        "Pitch or speed changed": any(event.stretch for event in events),
        "Damaged": any(event.damage for event in events),
    }
    return [name for name, part in parts.items() if part]


def _sound(folder: Path, clip: SplitClip) -> dict[str, Any]:
    try:
        name = inside(clip.key.audio_name)
    except SoundscapeError:
        return {"silent": OUTSIDE, "note": "No audio: its key names a file outside the split."}
    try:
        peaks, seconds = outline(folder, name, clip.plan.sample_rate if clip.plan else None)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return {"silent": MISSING, "note": f"No audio: {name} is not in the split."}
    except (BadAudioError, SoundscapeError) as error:
        cause = "its shard is damaged" if isinstance(error, SoundscapeError) else error
        return {"silent": BROKEN, "note": f"No audio: {name} can't be decoded ({cause})."}
    wave = {"wave": {"peaks": peaks, "seconds": round(seconds, 3)}}
    if not (folder / name).is_file():
        return {**wave, "silent": SHARDED, "note": "It can't be played: its audio is inside a tar shard."}
    return {**wave, "audio": url(name)}


def _lanes(clip: SplitClip, with_stems: bool) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Lanes that share a stem, as speakers do where stems are per layer, share a track to solo or mute."""
    events, layers = clip.key.events, clip.layers
    names = [
        event.speaker_id if layer == "speech" and event.speaker_id else LAYER_NAMES[layer]
        for event, layer in zip(events, layers, strict=True)
    ]
    entries = [
        drawn(_with_segments(clip, number), _provenance(clip, number, event))
        for number, event in enumerate(events)
    ]
    lanes: dict[tuple[str, str], dict[str, Any]] = {}
    for number in sorted(range(len(events)), key=lambda n: list(LAYER_NAMES).index(layers[n])):
        lane = {"name": names[number], "layer": layers[number], "events": []}
        lanes.setdefault((layers[number], names[number]), lane)["events"].append(entries[number])

    stems: list[dict[str, Any]] = []
    shared = {layers[n[0]] for n in clip.stems.values() if len({names[number] for number in n}) > 1}
    for file, numbers in clip.stems.items() if with_stems else ():
        if not numbers:
            track = Path(file).stem.capitalize()
            lanes["noise", track] = {"name": track, "layer": "noise", "events": [], "track": track}
            stems.append({"audio": url(file), "track": track, "start": 0, "end": clip.key.duration_s})
            continue
        layer = layers[numbers[0]]
        track = f"all {LAYER_NAMES[layer].lower()}" if layer in shared else names[numbers[0]]
        for number in numbers:
            lanes[layer, names[number]]["track"] = track
            entries[number]["stem"] = len(stems)
        start, end = min(events[n].start_time for n in numbers), max(events[n].end_time for n in numbers)
        stems.append({"audio": url(file), "track": track, "start": start, "end": end})
    return list(lanes.values()), stems


def _with_segments(clip: SplitClip, number: int) -> Event:
    event = clip.key.events[number]
    return (
        event._replace(extra={SEGMENTS: clip.plan.events[number].segments, **event.extra})
        if clip.plan
        else event
    )


def _provenance(clip: SplitClip, number: int, event: Event) -> dict[str, str | None]:
    fields: dict[str, str | None] = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in event.extra.items()
        if value is not None
    }
    if not clip.plan:
        return fields
    planned, measured = clip.plan.events[number], clip.plan.measured
    return fields | {
        "level_db": f"{planned.level_db:z.1f}",
        "snr_db": f"{measured.snr_db[number]:z.1f}" if measured else None,
        "class": planned.label("class"),
        "source": planned.source,
        "dataset": planned.origin.get("dataset"),
        "source_speaker": planned.source_speaker,
        "license": planned.label("license"),
        "attribution": planned.label("attribution"),
    }

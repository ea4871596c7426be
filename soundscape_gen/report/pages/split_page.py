"""A split's page: a card for each clip, with its lanes, stems and waveform, and a summary of them all."""

import hashlib
import io
import json
import math
from collections import Counter
from collections.abc import Mapping
from functools import reduce
from pathlib import Path
from typing import Any

import av
import numpy as np
import soundfile

from soundscape_gen.audio.decode import decode, decode_blocks
from soundscape_gen.audio.sound import BadAudioError, each_channel
from soundscape_gen.corpora.cards import LAYER_NAMES, drawn, key_facets, language_name
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.key import WORDS, Event, Key
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.plan import Plan
from soundscape_gen.formats.records import inside
from soundscape_gen.formats.turn_taking import SpokenTurn, talk_times
from soundscape_gen.formats.uaap import LOUDNESS_DB, plain_label
from soundscape_gen.report.pages.charts import Histogram, bars, histogram
from soundscape_gen.report.pages.paging import Card, url
from soundscape_gen.split.layout import MANIFEST, Layout
from soundscape_gen.split.manifest import Manifest, conditions
from soundscape_gen.split.reader import SplitClip
from soundscape_gen.split.shards import read_file


def layers_of(clip: SplitClip) -> list[str]:
    """Only a plan tells ambience from other sound events."""
    return [e.layer for e in clip.plan.events] if clip.plan else [e.type for e in clip.key.events]


def foreground_snr_db(plan: Plan | None) -> list[float]:
    pairs = zip(plan.events, plan.measured.snr_db, strict=True) if plan and plan.measured else ()
    return [snr_db for event, snr_db in pairs if not event.is_bed]


def overlap(key: Key, only: str | None = None) -> float:
    """Of the time in which an event sounds, the share in which another does too."""
    sounding, shared = talk_times(
        SpokenTurn(round(event.start_time * 1e6), round(event.end_time * 1e6), speaker=str(number))
        for number, event in enumerate(key.events)
        if only in (None, event.type)
    )
    return shared / sounding if sounding else 0.0


# The script reads a column's height as its character's distance from "?". JSON escapes only one of them.
_LOWEST, _LEVELS = ord("?"), 63
_COLUMNS_PER_S, _FEWEST_COLUMNS, _MOST_COLUMNS = 25, 600, 36_000
_FRAME_SAMPLES = 32


def outline(data: bytes, sample_rate: int | None) -> tuple[str, float]:
    """The peaks as text, and the seconds that they cover. Raises BadAudioError.

    `sample_rate` is that of a file that we wrote, which is then never decoded all at once.
    """
    if sample_rate:
        blocks = decode_blocks(io.BytesIO(data), _FRAME_SAMPLES << 13)
    else:
        sound = decode(data)
        blocks, sample_rate = iter([sound.samples]), sound.sample_rate
    try:
        sizes = (reduce(np.maximum, each_channel(np.abs(block))) for block in blocks)
        frames = [np.maximum.reduceat(size, np.arange(0, len(size), _FRAME_SAMPLES)) for size in sizes]
    except (av.FFmpegError, soundfile.SoundFileError) as error:
        raise BadAudioError("corrupt", "not readable as audio") from error
    if not frames:
        raise BadAudioError("empty", "it holds no samples")
    peaks = np.nan_to_num(np.concatenate(frames))
    seconds = len(peaks) * _FRAME_SAMPLES / sample_rate
    columns = min(len(peaks), _MOST_COLUMNS, max(_FEWEST_COLUMNS, int(seconds * _COLUMNS_PER_S)))
    peaks = np.maximum.reduceat(peaks, np.arange(columns) * len(peaks) // columns)
    # The root keeps a quiet bed visible beside speech.
    heights = np.sqrt(peaks / max(float(peaks.max()), 1e-9))
    return (_LOWEST + np.rint(heights * _LEVELS)).astype(np.uint8).tobytes().decode(), seconds


_CONDITIONS = {
    "Room": {"recorded_room", "simulated_room"},
    "Telephone": {"telephone"},
    "Noise": {"noise", "background"},
    "Pitch or speed changed": {"stretch"},
    "Damaged": {"damage"},
}
# Why a clip can't be played.
MISSING, SHARDED, BROKEN, OUTSIDE = "missing", "sharded", "broken", "outside"


def clip_card(folder: Path, layout: Layout, clip: SplitClip) -> Card:
    key, files = clip.key, layout.stems(clip.plan) if clip.plan else {}
    sound = _sound(folder, clip)
    on_disk = "audio" in sound and all((folder / name).is_file() for name in files)
    lanes, stems = _lanes(clip, files if on_disk else {})
    if files and "audio" in sound and not on_disk:
        sound["note"] = "Its stems are missing, so there is no solo or mute."
    facets = key_facets(key) | {"Contains": _contents(clip)}
    facts = [counted(len(key.events), "event"), *facets["Language"], *_channel(clip)]
    if clip.plan and clip.plan.channels != "mono":
        facts.append("ambisonics" if clip.plan.channels == "foa" else clip.plan.channels)
    if clip.plan and (variant := clip.plan.variant):
        facts.append(f"scene {variant.scene}, {variant.setting} = {variant.value:g}")
        facets |= {"Scene": [str(variant.scene)], variant.setting: [f"{variant.value:g}"]}
    if clip.plan and (measured := clip.plan.measured) and measured.lufs is not None:
        facts.append(f"{measured.lufs:.1f} LUFS{' (peak-limited)' if measured.peak_limited else ''}")
    duration = key.duration_s
    order = {"Longest first": -duration, "Most overlap first": -round(overlap(key), 3)}
    if snrs := foreground_snr_db(clip.plan):
        order["Lowest snr_db first"] = min(snrs)
    card = {"id": key.clip_id, "duration": duration, "facts": facts, "facets": facets, "order": order}
    return {**card, **sound, "lanes": lanes, "stems": stems}


def _contents(clip: SplitClip) -> list[str]:
    layers = [LAYER_NAMES[layer] for layer in dict.fromkeys(layers_of(clip))]
    return [*layers, *_channel(clip), *(["Overlapping speech"] if overlap(clip.key, "speech") else [])]


def _channel(clip: SplitClip) -> list[str]:
    found = conditions(clip.plan) if clip.plan else []
    return [title for title, names in _CONDITIONS.items() if names.intersection(found)]


def _sound(folder: Path, clip: SplitClip) -> dict[str, Any]:
    try:
        name = inside(clip.key.audio_name)
    except SoundscapeError:
        return {"silent": OUTSIDE, "note": "No audio: its key names a file outside the split."}
    try:
        data = read_file(folder, name)
        peaks, seconds = outline(data, clip.plan.sample_rate if clip.plan else None)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, ValueError):
        return {"silent": MISSING, "note": f"No audio: {name} is not in the split."}
    except (BadAudioError, SoundscapeError) as error:
        cause = "its shard is damaged" if isinstance(error, SoundscapeError) else error
        return {"silent": BROKEN, "note": f"No audio: {name} can't be decoded ({cause})."}
    # Only a clip that `replace` can make anew may be flagged. A flag names the audio that was heard.
    flag = {"sha256": hashlib.sha256(data).hexdigest()} if clip.plan else {}
    wave = {**flag, "wave": {"peaks": peaks, "seconds": round(seconds, 3)}}
    if not (folder / name).is_file():
        return {**wave, "silent": SHARDED, "note": "It can't be played: its audio is inside a tar shard."}
    return {**wave, "audio": url(name)}


def _lanes(
    clip: SplitClip, files: Mapping[str, list[int]]
) -> tuple[list[dict[str, Any]], list[dict[str, Any]]]:
    """Lanes that share a stem, as speakers do where stems are per layer, share a track to solo or mute."""
    events, layers = clip.key.events, layers_of(clip)
    names = [
        event.speaker_id if layer == "speech" and event.speaker_id else LAYER_NAMES[layer]
        for event, layer in zip(events, layers, strict=True)
    ]
    entries = [
        drawn(completed, _provenance(clip, number, events[number]))
        for number, completed in enumerate(clip.completed_key().events)
    ]
    for entry, words in zip(entries, clip.words(), strict=True):
        if words:
            entry["words"] = words
            entry["fields"].pop(WORDS, None)
    lanes: dict[tuple[str, str], dict[str, Any]] = {}
    for number in sorted(range(len(events)), key=lambda n: list(LAYER_NAMES).index(layers[n])):
        lane = {"name": names[number], "layer": layers[number], "events": []}
        lanes.setdefault((layers[number], names[number]), lane)["events"].append(entries[number])

    stems: list[dict[str, Any]] = []
    shared = {layers[n[0]] for n in files.values() if len({names[number] for number in n}) > 1}
    for file, numbers in files.items():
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
        "words_from": planned.words_from,
        "dataset": planned.origin.get("dataset"),
        "source_speaker": planned.source_speaker,
        "license": planned.label("license"),
        "attribution": planned.label("attribution"),
    }


_SILENT = {
    MISSING: "The audio of {} is missing, so there is no player or waveform. The timelines "
    "come from the answer keys.",
    SHARDED: "The audio of {} is inside WebDataset shards, which a browser can't play. To "
    "listen, generate the split without output.shard_clips.",
    BROKEN: "The audio of {} can't be decoded. `verify` names the files.",
    OUTSIDE: "The audio of {} lies outside the split's folder, and is not linked.",
}
_COVERAGE = (
    "These are real recordings, whose labels cover {}. Whatever else you hear is neither shown nor counted. "
    "manifest.json gives the times that were labelled."
)
_NO_PLANS = "Not known: this split has no plans."
_MOST_CREDITS = 200


def credits_of(licences: list[dict[str, Any]], file: str) -> dict[str, Any]:
    """`file` lists them all."""
    credits = [(name, entry["license"]) for entry in licences for name in entry["attributions"]]
    more = max(0, len(credits) - _MOST_CREDITS)
    return {"credits": credits[:_MOST_CREDITS], "more_credits": more, "credits_file": file}


def _whole_db(level_db: float) -> int:
    """Rounded down from the figure that a clip's card shows, so that -23.01 LUFS is counted from -23."""
    return math.floor(round(level_db, 1))


class SplitSummary:
    """What the first page says of all the clips. Its memory doesn't grow with their number."""

    def __init__(self, labelled: Labelled | None = None) -> None:
        self._labelled = labelled
        self.clips = 0
        self._seconds = 0.0
        self._has_plans = False
        self._silent: Counter[str] = Counter()
        self._layers: Counter[str] = Counter()
        self._languages: Counter[str] = Counter()
        self._loudness: Counter[str] = Counter(dict.fromkeys(LOUDNESS_DB, 0))
        self._speakers: Counter[int] = Counter()
        self._lengths: Counter[int] = Counter()
        self._overlaps: Counter[int] = Counter()
        self._lufs: Counter[int] = Counter()
        self._snrs: Counter[int] = Counter()

    def add(self, clip: SplitClip, silent: str | None) -> None:
        speech = [event for event in clip.key.events if event.type == "speech"]
        self.clips += 1
        self._seconds += clip.key.duration_s
        self._has_plans |= clip.plan is not None
        self._silent.update([silent] if silent else [])
        self._layers.update(layers_of(clip))
        self._languages.update(map(language_name, speech))
        self._loudness.update(plain_label(event.loudness) for event in clip.key.events if event.loudness)
        self._speakers[len({event.speaker_id for event in speech})] += 1
        self._lengths[int(clip.key.duration_s)] += 1
        self._overlaps[min(99, int(100 * overlap(clip.key)))] += 1
        self._snrs.update(map(_whole_db, foreground_snr_db(clip.plan)))
        if clip.plan and clip.plan.measured and clip.plan.measured.lufs is not None:
            self._lufs[_whole_db(clip.plan.measured.lufs)] += 1

    def notes(self) -> list[str]:
        return [
            _SILENT[cause].format("this split" if clips == self.clips else counted(clips, "clip"))
            for cause, clips in self._silent.items()
        ]

    def context(self, manifest: Manifest | None) -> dict[str, Any]:
        minutes = self._seconds / 60
        totals = [
            ("Clips", f"{self.clips:,}"),
            ("Length", f"{minutes:.1f} min" if minutes < 120 else f"{minutes / 60:,.1f} h"),
            ("Events", f"{self._layers.total():,}"),
            ("Languages", f"{len(self._languages.keys() - {'unknown'}):,}"),
        ]
        coverage = [_COVERAGE.format(self._labelled.described())] if self._labelled else []
        return {
            "totals": totals,
            "notes": [*coverage, *self.notes()],
            "distributions": self._distributions(),
            "manifest": manifest,
            **credits_of(manifest.licenses if manifest else [], MANIFEST),
        }

    def _distributions(self) -> list[Histogram]:
        unmeasured = "Nothing was measured." if self._has_plans else _NO_PLANS
        layers = [(name, self._layers[layer]) for layer, name in LAYER_NAMES.items()]
        speakers = [(counted(number, "speaker"), clips) for number, clips in sorted(self._speakers.items())]
        loudness = [(label.replace("_", " "), events) for label, events in self._loudness.items()]
        return [
            bars("Layer", "events", layers, "There are no events."),
            bars("Language", "turns of speech", self._languages.most_common(), "There is no speech."),
            bars("Speakers", "clips", speakers),
            bars("Loudness", "sounds and music", loudness, "The keys don't give it."),
            histogram("Length", "clips, by seconds", self._lengths),
            histogram("Overlap", "clips, by % of sound", self._overlaps),
            histogram("snr_db", "events, without beds", self._snrs, unmeasured),
            histogram("Clip loudness", "clips, by LUFS", self._lufs, unmeasured),
        ]

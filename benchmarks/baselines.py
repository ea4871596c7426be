"""Other ways to render our timelines. Each gives its CPU seconds, less start-up and decoding the pieces."""

import io
import json
import resource

import numpy as np
import pyloudnorm
import soundfile
from pydub import AudioSegment

from soundscape_gen.audio.decode import decode
from soundscape_gen.audio.encode import encode_mp3
from soundscape_gen.audio.sound import Sound, to_segment
from soundscape_gen.formats.plan import plan_from_json
from soundscape_gen.pool.store import Store
from soundscape_gen.render.acoustics import impulse_response

RATE = 16000


def cpu_s():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


def pieces_of(plans):
    store = Store.at(RATE, 40)
    events = (event for plan in plans for event in plan_from_json(plan, plan["clip_id"]).events)
    return {event.source: store.load(event.stored_as).samples / np.float32(32768) for event in events}


def levelled(segment, meter, target_lufs):
    samples = np.array(segment.get_array_of_samples()) / 32768
    return segment + (target_lufs - meter.integrated_loudness(np.resize(samples, max(len(samples), 6400))))


def pydub_script(plans, folder, form, meter_events=True):
    """Without `meter_events` it takes each gain from our plan, fades nothing, and measures only the mix."""
    meter = pyloudnorm.Meter(RATE)
    pieces = {name: to_segment(Sound(samples, RATE)) for name, samples in pieces_of(plans).items()}
    start = cpu_s()
    for plan in plans:
        mix = AudioSegment.silent(plan["samples"] // 16, RATE)
        for event in plan["events"]:
            piece, length = pieces[event["source"]], (event["end_sample"] - event["start_sample"]) // 16
            part = piece[event["offset_sample"] // 16 :]
            while len(part) < length:
                part = part.append(piece, crossfade=min(len(part), event["crossfade_samples"] // 16))
            part = part[:length]
            if meter_events and event["layer"] in ("music", "ambience"):
                part = part.fade_in(500).fade_out(500)
            part = levelled(part, meter, -23 + event["level_db"]) if meter_events else part + event["gain_db"]
            mix = mix.overlay(part, event["start_sample"] // 16)
        options = {"bitrate": "64k"} if form == "mp3" else {}
        levelled(mix, meter, -23).export(folder / f"plain.{form}", format=form, **options).close()
        (folder / "plain.json").write_text(json.dumps(plan))
    return cpu_s() - start


def lhotse_cuts(plans, folder, form, mix_first=True):
    """A `MixedCut` for each clip, at the gains of its plan: it measures no loudness, and fades nothing.

    It gets a room's response ready-made, and convolves the mix with it; or, without `mix_first`, each track.
    With no `form` it writes nothing, as in training.
    """
    import torch
    from lhotse import Recording
    from lhotse.cut import MixedCut, MixTrack, PaddingCut

    torch.set_num_threads(1)
    cuts, rooms = {}, {}
    for number, (name, samples) in enumerate(pieces_of(plans).items()):
        soundfile.write(folder / f"{number}.wav", samples, RATE)
        cuts[name] = Recording.from_file(folder / f"{number}.wav").to_cut()
    for plan in (plan_from_json(plan, plan["clip_id"]) for plan in plans):
        if plan.tail_samples:
            path = folder / f"{plan.clip_id}.wav"
            soundfile.write(path, impulse_response(plan.acoustics, plan.events[0], Store.at(RATE, 40)), RATE)
            rooms[plan.clip_id] = Recording.from_file(path)
    start = cpu_s()
    for plan in plans:
        samples = plan["samples"]
        tracks = [MixTrack(PaddingCut("pad", samples / RATE, RATE, 0, num_samples=samples))]
        for event in plan["events"]:
            cut = cuts[event["source"]].perturb_volume(10 ** (event["gain_db"] / 20))
            at, offset = event["start_sample"], event["offset_sample"] % cut.num_samples
            while count := min(event["end_sample"] - at, cut.num_samples - offset):
                part = cut.truncate(offset=offset / RATE, duration=count / RATE)
                tracks.append(MixTrack(part, offset=at / RATE))
                at, offset = at + count, 0
        mix = MixedCut(plan["clip_id"], tracks)
        if room := rooms.get(plan["clip_id"]):
            mix = mix.reverb_rir(room, mix_first=mix_first)
        audio = mix.load_audio()[0]
        if form:
            soundfile.write(folder / f"lhotse.{form}", audio, RATE)
            (folder / "lhotse.json").write_text(json.dumps(mix.to_dict()))
    return cpu_s() - start


def encoder_alone(split):
    total = 0
    for path in sorted(split.glob("clips/*.mp3")):
        samples = decode(path).samples
        start = cpu_s()
        encode_mp3([samples], io.BytesIO(), RATE, 64)
        total += cpu_s() - start
    return total

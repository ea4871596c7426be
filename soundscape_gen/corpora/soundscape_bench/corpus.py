"""SoundScape-Bench in the shape of a Corpus."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from soundscape_gen.corpora.corpus import (
    AnnotationItem,
    Corpus,
    Prompt,
    Task,
    check_audio,
    dataset_of,
    timed_request,
)
from soundscape_gen.corpora.soundscape_bench import ENTRY
from soundscape_gen.corpora.soundscape_bench.cards import MatchCards
from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.directions import DIRECTION_FIELDS
from soundscape_gen.formats.key import EVENT_FIELDS, Key
from soundscape_gen.formats.problems import Findings, Problem
from soundscape_gen.formats.records import inside
from soundscape_gen.formats.timed_labels.events import stated_angles
from soundscape_gen.formats.uaap import AGE_GROUPS, LOUDNESS_DB
from soundscape_gen.scoring.predictions.stitching import stitch
from soundscape_gen.scoring.scope import labelled_classes
from soundscape_gen.scoring.split_scorer import SplitScorer
from soundscape_gen.scoring.tally import sizes
from soundscape_gen.split.audio_folder import audio_files
from soundscape_gen.split.reader import (
    SplitReader,
    find_split,
    held_out_angles,
    held_out_clips,
    is_split_folder,
)
from soundscape_gen.storage.files import AUDIO_SUFFIXES, visible_files

EVENTS = Prompt(
    "events/1",
    f"""\
List everything that can be heard in this recording. Reply with one JSON list of events and nothing else.

Each event is an object with "type", "start_time" and "end_time". Times are numbers: seconds from the \
start of this recording, from where the event becomes audible to where it stops. Events may overlap. \
The four types have these further fields:

"speech": one turn of one speaker.
  "transcription": the exact words, in the language and script in which they are spoken
  "speaker_id": "speaker_1", "speaker_2" and so on, in order of first appearance
  "language": its ISO 639-1 code
  "emotion": what the voice conveys, in a sentence or less
  "speaking_style": pace, volume and manner, in a sentence or less
  "voice_timbre": a few words
  "gender": "female" or "male"
  "age": one of {", ".join(AGE_GROUPS)}
"vocal_burst": a human sound without words, such as a laugh, a sigh or a cough.
  "vocal_burst": its name
  "emotion" and "speaker_id": as for speech
"music": a stretch of music, from its start to its end.
  "description": genre, instruments and mood, in a sentence or two
  "loudness": compared with the speech, one of {", ".join(LOUDNESS_DB)}
"sound_event": any other sound. A steady background is one long event.
  "description": what makes the sound, in a sentence
  "loudness": as for music

Give each event once, and only if you hear it. Use null for a field that you can't tell. \
If nothing can be heard, reply with [].""",
)

_AROUND = """\
Two channels are the left and right ears; four are first-order ambisonics (W, Y, Z, X). Give each event that \
comes from one place two more fields, as numbers of degrees:
  "azimuth": from -180 to 180, where 0 is ahead, 90 is to the left, -90 is to the right and 180 is behind
  "elevation": from -90 to 90, where 0 is level and up is positive"""
_IN_FRONT = """\
The two channels are left and right. Give each event that comes from one place one more field, as a number \
of degrees:
  "azimuth": from -90 to 90, where 0 is ahead, 90 is to the left and -90 is to the right"""


def with_directions(prompt: Prompt, angles: Sequence[str]) -> Prompt:
    """EVENTS, asking also for the angles that a split's keys give. No other prompt has a place for them."""
    if prompt != EVENTS or not angles:
        return prompt
    request = _AROUND if "elevation" in angles else _IN_FRONT
    return Prompt(
        f"{prompt.version}+{'+'.join(angles)}/1",
        f"{prompt.instruction}\n\n{request}\nMusic and steady backgrounds come from all around, and have no "
        "direction.",
    )


def split_angles(keys: Iterable[Key]) -> tuple[str, ...]:
    return stated_angles(event for key in keys for event in key.events)


def class_request(keys: Iterable[Key]) -> str:
    """Only sounds that name a labelled class are scored. Every clip gets the list of the whole split."""
    names = sorted({name for key in keys for _, name in labelled_classes(key.events)})
    request = "If a sound is of one of these classes, use that name for it. There may be none of them"
    return f"{request}: {'; '.join(names)}." if names else ""


TASK = Task(
    id_field="clip_id",
    prompt=EVENTS,
    request=timed_request,
    window_s=90,
    combine=lambda instruction, item, replies, ask: stitch(item.id, replies),
    takes_transcripts=True,
)


def _is_plain_audio(folder: Path) -> bool:
    return not is_split_folder(folder) and bool(visible_files(folder, AUDIO_SUFFIXES))


# Published keys may give their times to a tenth of a second.
_TIME_SLACK_S = 0.1


class SoundscapeBench(SplitScorer, Corpus[Key]):
    """Iterate over it for its clips, in the order of the file."""

    name = ENTRY.name
    task = TASK
    cards = MatchCards

    @classmethod
    def annotation_items(cls, source: str | Path) -> list[AnnotationItem]:
        location, question, angles = find_split(source), "", tuple[str, ...]()
        if isinstance(folder := location.root, Path) and not location.file and _is_plain_audio(folder):
            clips = {name: path.relative_to(folder).as_posix() for name, path in audio_files(folder).items()}
        elif (held_out := held_out_clips(location)) is not None:
            clips, angles = held_out, held_out_angles(location)
        else:
            reader = SplitReader.open(source)
            clips = {key.clip_id: key.audio_name for key in reader.checked_keys()}
            question = class_request(reader) if reader.labelled else ""
            angles = split_angles(reader)
        return [
            AnnotationItem(clip_id, location, audio, question, bool(angles), angles)
            for clip_id, audio in clips.items()
        ]

    @cached_property
    def _is_spatial(self) -> bool:
        return bool(split_angles(self))

    def info(self) -> dict[str, Any]:
        return {
            "clips": len(self),
            "hours": round(sum(clip.duration or 0 for clip in self) / 3600, 4),
            "events": sizes(event.type for clip in self for event in clip.events),
            "languages": sizes(event.language for clip in self for event in clip.events),
            "audio_files": sum(self.location.has(clip.audio_name) for clip in self),
        }

    def check(self) -> Findings:
        """Events that outlast their clip, and audio that is missing or broken."""
        faults, files = [], []
        # Keys that can't be read were reported on loading.
        for where, clip in self._reader.located_keys(lambda fault: None):
            for number, event in enumerate(clip.events, start=1):
                if clip.duration is not None and event.end_time > clip.duration + _TIME_SLACK_S:
                    message = f"it ends at {event.end_time:g} s, but the clip at {clip.duration:g} s."
                    faults.append(Problem("past_the_end", f"{where}, event {number}", message))
            try:
                files.append((where, inside(clip.audio_name)))
            except SoundscapeError as error:
                faults.append(Problem("outside_the_corpus", where, str(error)))
        return Findings(tuple(faults)) + check_audio(self.location, files)

    def to_dataset(self) -> Any:
        rows = (
            {
                "clip_id": clip.clip_id,
                "duration": clip.duration,
                "events": [
                    {name: getattr(event, name) for name in EVENT_FIELDS}
                    | {name: event.extra.get(name) for name in DIRECTION_FIELDS if self._is_spatial}
                    for event in clip.events
                ],
                "audio": clip.audio_name,
            }
            for clip in self
        )
        return dataset_of(rows, (clip.extra for clip in self), self.location)

"""A plan: everything that decides a clip, as plain data. It is a line of plans.jsonl."""

import hashlib
import math
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import Annotated, Any, Literal

from pydantic import Field, TypeAdapter, ValidationError

from soundscape_gen.errors import InputError
from soundscape_gen.formats.directions import CHANNEL_COUNTS, ChannelFormat, Direction
from soundscape_gen.formats.uaap import BED_LAYERS, Layer
from soundscape_gen.formats.versions import FORMAT_VERSION, FORMATS, Format
from soundscape_gen.formats.word_times import Words

# The loudness of an event at a level of 0 dB, before the master gain.
REFERENCE_LUFS = -23.0
LONGEST_TAIL_S = 5

AudioFormat = Literal["mp3", "wav", "flac"]
SampleRate = Literal[8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000]
NoiseColour = Literal["white", "pink", "brown"]
Count = Annotated[int, Field(ge=0, le=2**30 - 64)]
FilePosition = Annotated[int, Field(ge=0, le=2**40)]
Decibels = Annotated[float, Field(ge=-300, le=300)]
Share = Annotated[float, Field(ge=0, le=1)]
# These two become parts of paths.
Checksum = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
ClipId = Annotated[str, Field(pattern=r"^clip_\d{3,12}$")]


def optional(default: Any) -> Any:
    """A field that is written only where it is set, so that a plan which lacks it stays as it was."""
    return field(default=default, metadata={"optional": True})


def clip_id(index: int) -> str:
    return f"clip_{index:03d}"


@dataclass(frozen=True, kw_only=True)
class Derivation:
    """How a piece of format 2 is made from its file. In format 1 it is the file's audible stretch."""

    # Ranges of the file's samples, at the plan's rate. They are joined, with a short fade at each cut.
    parts: Annotated[tuple[tuple[FilePosition, FilePosition], ...], Field(min_length=1)]
    # Counted from 0. None: the mean of all.
    channel: Annotated[int, Field(ge=0)] | None = None
    # What the parts were chosen by: the source's threshold, and the seconds that its row names.
    threshold_db: Decibels
    span: tuple[float, float | None] | None = None
    # Its background was left in: on request, or because the sound barely rises from it.
    keeps_background: bool = False
    # It is an impulse response, whose direct sound a fade would blunt.
    unfaded: bool = optional(False)
    # Its source's word times set its bounds, and each word is kept whole, however faint it is.
    aligned: bool = optional(False)


@lru_cache(maxsize=4096)
def piece_key(checksum: str, derivation: Derivation | None) -> str:
    """A piece's name in the store. It covers all that decides the samples."""
    if derivation is None:
        return checksum
    name = f"{checksum} {derivation.channel} {derivation.parts}" + " unfaded" * derivation.unfaded
    return hashlib.sha256(name.encode()).hexdigest()


# Never changed, but not frozen: that nearly doubles the cost of making one, which shows in planning.
@dataclass(kw_only=True, slots=True)
class PieceRef:
    """A piece, with all that it takes to label it and to find it again."""

    source: str
    layer: Layer
    # Of its file's audio, which all pieces of that file share.
    checksum: Checksum
    derivation: Derivation | None = optional(None)  # noqa: RUF009
    source_speaker: str | None = None
    origin: dict[str, str | None]
    labels: dict[str, str]
    # These outrank the labels.
    corrections: dict[str, str | None] = field(default_factory=dict)

    @property
    def stored_as(self) -> str:
        return piece_key(self.checksum, self.derivation)

    def label(self, name: str) -> str | None:
        return self.corrections[name] if name in self.corrections else self.labels.get(name)

    def known_labels(self) -> dict[str, str]:
        return {name: text for name, text in {**self.labels, **self.corrections}.items() if text}


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """How the piece that an event plays is made from the pool's, at another pitch or speed."""

    semitones: Annotated[float, Field(ge=-12, le=12)]
    speed: Annotated[float, Field(ge=0.5, le=2)]
    # The ranges of the stretched samples that are kept, and joined.
    parts: Annotated[tuple[tuple[FilePosition, FilePosition], ...], Field(min_length=1)]


@dataclass(frozen=True, kw_only=True)
class Damage:
    """What is done to an event after the room and the line, in this order."""

    # How far under its peak it is clipped.
    clipping_db: Annotated[float, Field(ge=0, le=60)] = 0
    codec: Literal["opus", "mu-law"] | None = None
    bitrate_kbps: Annotated[float, Field(ge=6, le=256)] = 64
    # The share of packets that are lost, and the seed that says which.
    packet_loss: Annotated[float, Field(ge=0, le=1)] = 0
    seed: Annotated[int, Field(ge=0)] = 0


@dataclass(kw_only=True, slots=True)
class PlanEvent(PieceRef):
    # A burst has none if its key names no speaker.
    speaker_id: str | None = None
    start_sample: Count
    end_sample: Count
    # Its loudness as it really plays, relative to REFERENCE_LUFS.
    level_db: Decibels
    # Applied to the pool's piece, whose highest sample is at full scale.
    gain_db: Decibels
    # Where in the trimmed piece it starts. A piece that runs out loops, with this crossfade.
    offset_sample: Count = 0
    crossfade_samples: Count = 0
    # Fades and ducking: (samples from its start, amplitude), joined by straight lines.
    shape: tuple[tuple[Count, float], ...] = ()
    # From format 2 on: where it is active, in seconds of the clip. They start and end with the event.
    segments: tuple[tuple[float, float], ...] = optional(())
    # From format 3 on: when each word is said, in seconds of the clip, and what says so: "ctm", "textgrid" or
    # "lhotse" for its source's alignments, or else the model that aligned it.
    words: Words = optional(())  # noqa: RUF009
    words_from: str | None = optional(None)
    # A burst in a voice that isn't known to be its speaker's.
    borrowed_voice: bool = optional(False)
    # From the microphone. The room's response is that at 1 m.
    distance_m: Annotated[float, Field(ge=0.01, le=1000)] | None = optional(None)
    # In degrees, as it is rendered and as its key says. A bed has neither, nor has an event of a mono clip.
    azimuth: Annotated[float, Field(ge=-180, le=180)] | None = optional(None)
    elevation: Annotated[float, Field(ge=-90, le=90)] | None = optional(None)
    # Its speaker is on a telephone line.
    telephone: bool = optional(False)
    damage: Damage | None = optional(None)  # noqa: RUF009
    stretch: Stretch | None = optional(None)  # noqa: RUF009
    # What is null in the key: labels that may be untrue at that pitch or speed, or loudness without speech.
    withheld: tuple[str, ...] = optional(())

    def label(self, name: str) -> str | None:
        return None if name in self.withheld else PieceRef.label(self, name)

    @property
    def is_bed(self) -> bool:
        return self.layer in BED_LAYERS

    @property
    def direction(self) -> Direction | None:
        return None if self.azimuth is None else Direction(self.azimuth, self.elevation)


@dataclass(frozen=True, kw_only=True)
class Room:
    """A recorded impulse response, or else a synthetic one."""

    response: PieceRef | None = None
    rt60_s: Annotated[float, Field(ge=0, le=LONGEST_TAIL_S)] = 0
    direct_db: Decibels = 0
    seed: Annotated[int, Field(ge=0)] = 0
    # From format 3 on: its C50 at 1 m, the energy of its first 50 ms over the rest.
    clarity_db: Decibels | None = optional(None)  # noqa: RUF009

    def direct_db_at(self, distance_m: float | None) -> float:
        """The direct sound over the reverberation. A recorded room counts as 0 dB at 1 m."""
        return self.direct_db - 20 * math.log10(distance_m or 1)


@dataclass(frozen=True, kw_only=True)
class Noise:
    level_db: Decibels
    colour: NoiseColour
    seed: Annotated[int, Field(ge=0)]
    # How far each band of half an octave is raised from that colour. The level is that of the result.
    # With these, it reaches half the sample rate.
    raised_db: tuple[Decibels, ...] = optional(())


@dataclass(frozen=True, kw_only=True)
class Background:
    """Recorded noise. The seed says which excerpts of the pieces follow each other."""

    pieces: Annotated[tuple[PieceRef, ...], Field(min_length=1)]
    level_db: Decibels
    seed: Annotated[int, Field(ge=0)]


@dataclass(frozen=True, kw_only=True)
class Acoustics:
    room: Room | None
    telephone: bool
    noise: Noise | None
    background: Background | None = optional(None)  # noqa: RUF009
    # The longest that an event rings on after its end.
    tail_samples: Annotated[int, Field(ge=0, le=2**19)]


@dataclass(frozen=True, kw_only=True)
class Head:
    """A SOFA file of measured responses."""

    name: str
    checksum: Checksum


@dataclass(frozen=True, kw_only=True)
class Variant:
    """The clips of one scene differ in the value of this setting alone."""

    setting: str
    value: float
    scene: int


@dataclass(frozen=True, kw_only=True)
class ConversationTarget:
    """What `speech.conversation` asks of the split's clips together."""

    overlap: Share
    hold: Share
    switch: Share
    interruption: Share
    backchannel: Share
    # That of speaker_1, speaker_2 and so on. Empty where the recipe leaves it open.
    talk_share: tuple[Share, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Measured:
    """What rendering found. Keys never read it."""

    master_gain_db: Decibels
    lufs: float | None
    true_peak_db: float | None
    # The clip is quieter than its target, because the peak limit binds.
    peak_limited: bool
    # Whether loudness and peak come from decoding the whole file.
    decoded: bool
    # For each event, in key order.
    snr_db: tuple[float, ...]
    # For each event, the gain that restores its level after a room, a line or damage. Empty without them.
    makeup_db: tuple[Decibels, ...] = ()
    # The level of each second, by which `verify` knows the clip without its sources.
    contour_db: tuple[int, ...]


@dataclass(frozen=True, kw_only=True)
class Plan:
    # That of its recipe.
    format_version: int
    clip_id: ClipId
    sample_rate: SampleRate
    samples: Count
    format: AudioFormat
    channels: ChannelFormat = optional("mono")  # noqa: RUF009
    # A binaural clip without one is heard by the built-in sphere.
    head: Head | None = optional(None)  # noqa: RUF009
    bitrate_kbps: int
    target_lufs: Decibels
    peak_limit_db: Decibels
    min_snr_db: Decibels
    threshold_db: Decibels
    # Optional events that were drawn, but had no place where they could be heard.
    left_out: int = 0
    acoustics: Annotated[Acoustics | None, Field(alias="channel")] = None
    variant: Variant | None = None
    # Its name in the recipe's `scenes`, or that of its entry in the script.
    scene_kind: str | None = optional(None)
    conversation: ConversationTarget | None = optional(None)  # noqa: RUF009
    # The recipe's `key.extra`.
    key_extra: tuple[str, ...] = optional(())
    # In key order.
    events: tuple[PlanEvent, ...]
    measured: Measured | None = None

    @property
    def rules(self) -> Format:
        return FORMATS[self.format_version]

    @property
    def index(self) -> int:
        return int(self.clip_id.removeprefix("clip_"))

    @property
    def channel_count(self) -> int:
        return CHANNEL_COUNTS[self.channels]

    @property
    def tail_samples(self) -> int:
        return self.acoustics.tail_samples if self.acoustics else 0

    def tail_of(self, event: PlanEvent) -> int:
        """0 for an event that passes through no room and no line, and past no head."""
        acoustics = self.acoustics
        rings = acoustics and (acoustics.room or acoustics.telephone or event.telephone)
        return self.tail_samples if rings or (self.channels == "binaural" and not event.is_bed) else 0

    def changes(self, event: PlanEvent) -> bool:
        """Whether an event sounds other than its piece does, apart from its gain."""
        # A bed that is spread over two channels gains at some frequencies, and loses at others.
        return bool(event.damage or self.tail_of(event) or (event.is_bed and self.channel_count == 2))

    @property
    def has_noise(self) -> bool:
        """Whether something that is no event sounds under the whole clip."""
        return bool(self.acoustics and (self.acoustics.noise or self.acoustics.background))

    @property
    def recordings(self) -> tuple[PieceRef, ...]:
        """The pieces that are heard: those of its events, and of its background."""
        background = self.acoustics.background if self.acoustics else None
        return (*self.events, *background.pieces) if background else self.events

    @property
    def pieces(self) -> tuple[PieceRef, ...]:
        """Those, and its room's."""
        room = self.acoustics.room if self.acoustics else None
        return (*self.recordings, room.response) if room and room.response else self.recordings

    @property
    def duration_s(self) -> float:
        return self.samples / self.sample_rate


def plan_to_json(plan: Plan) -> dict[str, Any]:
    data: dict[str, Any] = _adapter().dump_python(plan, by_alias=True)
    _drop_unset(plan, data)
    if plan.channels == "mono":
        del data["channels"]
    return data


def _drop_unset(part: Any, data: dict[str, Any]) -> None:
    for name in _optional_fields(part.__class__):
        if not (value := getattr(part, name)) and not isinstance(value, float):
            del data[name]
    if isinstance(part, PieceRef) and part.derivation:
        _drop_unset(part.derivation, data["derivation"])
    if isinstance(part, Plan):
        for event, written in zip(part.events, data["events"], strict=True):
            _drop_unset(event, written)
        if part.acoustics:
            _drop_unset(part.acoustics, data["channel"])
    if isinstance(part, Acoustics | Room):
        for name in ("room", "noise", "response"):
            if inner := getattr(part, name, None):
                _drop_unset(inner, data[name])
    if isinstance(part, Acoustics) and part.background:
        for piece, written in zip(part.background.pieces, data["background"]["pieces"], strict=True):
            _drop_unset(piece, written)


@cache
def _optional_fields(kind: Any) -> list[str]:
    return [one.name for one in fields(kind) if one.metadata.get("optional")]


def plan_from_json(data: dict[str, Any], where: str) -> Plan:
    version = data.get("format_version")
    if version not in list(FORMATS):
        raise InputError(
            where,
            f"its format_version is {version!r:.20}, and this release reads 1 to {FORMAT_VERSION}. "
            "If a later soundscape-gen wrote it, upgrade.",
        )
    try:
        plan = _adapter().validate_python(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise InputError(where, f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.") from error
    for number, event in enumerate(plan.events):
        if not event.start_sample < event.end_sample <= plan.samples:
            raise InputError(where, f"events.{number} doesn't lie within its clip.")
        if (event.azimuth is None) != (event.is_bed or plan.channels == "mono"):
            raise InputError(where, f"events.{number}.azimuth doesn't fit its layer and the clip's channels.")
        if event.derivation and not _in_order(event.derivation.parts):
            raise InputError(where, f"events.{number}.derivation.parts aren't ranges in rising order.")
        if event.stretch and not _in_order(event.stretch.parts):
            raise InputError(where, f"events.{number}.stretch.parts aren't ranges in rising order.")
        if not _in_order(event.segments):
            raise InputError(where, f"events.{number}.segments aren't ranges in rising order.")
    return plan


def _in_order(ranges: Sequence[tuple[float, float]]) -> bool:
    return all(left < right for left, right in pairwise(chain.from_iterable(ranges)))


@cache
def _adapter() -> TypeAdapter[Plan]:
    return TypeAdapter(Plan)

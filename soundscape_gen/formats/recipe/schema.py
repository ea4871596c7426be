"""Every key of a recipe, with its default and its limits."""

from functools import reduce
from operator import getitem
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, ValidationError, ValidationInfo, field_validator, model_validator

from soundscape_gen.errors import suggestion
from soundscape_gen.formats.key import EVENT_FIELDS, LABELS, SEGMENTS
from soundscape_gen.formats.recipe.acoustics import (
    ClippingSettings,
    CodecSettings,
    NoiseSettings,
    PitchSettings,
    RoomSettings,
    SpeedSettings,
    TelephoneSettings,
)
from soundscape_gen.formats.recipe.conversation import (
    SHORT_TURN_S,
    ConversationSetting,
    with_conversation_defaults,
)
from soundscape_gen.formats.recipe.distribution import Distribution, Share, Within, positive_weights
from soundscape_gen.formats.recipe.scenes import SceneKind
from soundscape_gen.formats.recipe.script import ScriptEntry
from soundscape_gen.formats.recipe.section import (
    MAX_CLIP_S,
    MAX_EVENTS,
    InnerKeyError,
    Section,
    UnknownKeyError,
    first_fault,
    later_keys,
    setting,
)
from soundscape_gen.formats.recipe.sources import MEASURES, ROW_FIELDS, Filter, SourceConfig, Texts
from soundscape_gen.formats.table import plain_name
from soundscape_gen.formats.uaap import LAYERS, Layer
from soundscape_gen.languages import format_1_language_code, language_code
from soundscape_gen.rng import fraction

# The latest format of recipes, and of the plans and splits that they give. All earlier ones are read too.
FORMAT_VERSION = 2
SNR_CAP_DB = 60

AudioFormat = Literal["mp3", "wav", "flac"]
StemsPer = Literal["event", "layer"]
SampleRate = Literal[8000, 11025, 12000, 16000, 22050, 24000, 32000, 44100, 48000]

Pause = Annotated[Distribution, Within(0, 600)]
Length = Annotated[Distribution, Within(0.05, 600)]
Level = Annotated[Distribution, Within(-40, 20)]
Fraction = Annotated[float, Field(ge=0, le=1)]
# Names with their weights, also as {choice: ...}; or one name.
_Weights = dict[str, float] | dict[Literal["choice"], dict[str, float]] | str | None


def _own_spelling(name: str) -> str:
    """`Class` is the label `class`, as it is in a table's header."""
    if not plain_name(name):
        raise ValueError("a name is empty")
    return next((own for own in (*LABELS, "speaker", SEGMENTS) if plain_name(own) == plain_name(name)), name)


# A label, or any column of a source.
LabelName = Annotated[str, AfterValidator(_own_spelling)]
_FILTER = "Conditions on its pieces' labels, columns, `length` and `sustain`."
_BALANCE = "`class`, or another label or column: each of its values plays equally often"


def mp3_bitrates(sample_rate: int) -> tuple[int, ...]:
    """The bitrates that LAME has at a rate. It would swap any other for one of these, unasked."""
    if sample_rate >= 32_000:
        return (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
    low = (8, 16, 24, 32, 40, 48, 56, 64)
    return (*low, 80, 96, 112, 128, 144, 160) if sample_rate >= 16_000 else low


class AudioSettings(Section):
    sample_rate: SampleRate = setting(16000, "In Hz. Clips are mono.")
    format: AudioFormat = setting("mp3", "wav and flac are 16-bit.")
    bitrate_kbps: Annotated[Distribution, Within(8, 320, whole=True)] = setting(64, "The mp3's bitrate.")

    @model_validator(mode="after")
    def _bitrate_exists(self) -> Self:
        known, wanted = mp3_bitrates(self.sample_rate), self.bitrate_kbps
        named = wanted.weights or ([wanted.low] if wanted.low == wanted.high else [])
        in_range = any(wanted.low <= bitrate <= wanted.high for bitrate in known)
        if self.format == "mp3" and not (in_range and all(bitrate in known for bitrate in named)):
            raise ValueError(
                f"mp3 at {self.sample_rate} Hz has no bitrate_kbps of {wanted.spec}. "
                f"Set audio.bitrate_kbps to one of {', '.join(map(str, known))}"
            )
        return self


class MasterSettings(Section):
    lufs: Annotated[Distribution, Within(-50, -1)] = setting(-23, "The loudness of each decoded clip.")
    true_peak_db: Annotated[Distribution, Within(-40, 0)] = setting(-1, "The limit on its true peak.")


class PoolSettings(Section):
    seed: int = setting(0, "Chooses the pieces, where a source has more than `pieces`.")
    pieces: int = setting(2000, "The most pieces to take from each source.", ge=1, le=10_000_000)
    threshold_db: float = setting(40, "A frame this far under a piece's loudest is inaudible.", ge=10, le=80)


class SpeechSettings(Section):
    turns: Annotated[Distribution, Within(0, MAX_EVENTS, whole=True)] = setting(
        {"uniform": [1, 5]}, "Turns in a clip; each is one piece."
    )
    speakers: Annotated[Distribution, Within(1, 1000, whole=True)] = setting(
        {"choice": {1: 1, 2: 3, 3: 2}},
        "Speakers among whom the turns are shared, where there are enough turns.",
    )
    fit: Literal["drop", "grow", "fill"] = setting(
        "drop",
        "How turns meet `duration`. drop: leave out those that don't fit, down to the least of `turns`. "
        "grow: keep them all. fill: ignore `turns`, and go on until the clip is full.",
    )
    continue_share: Share = setting(0, "The share of turns after which the same speaker goes on.")
    languages: dict[str, float] = setting(
        {}, "Each language's share of the turns. By default, as in the pool."
    )
    language_mix: Literal["any", "same", "different"] = setting(
        "any", "The languages of one clip's speakers."
    )
    gap: Pause = setting({"uniform": [0.2, 1.5]}, "Seconds of silence before a turn that doesn't overlap.")
    overlap_share: Share = setting(0.25, "The share of changes of speaker at which the turns overlap.")
    overlap: Pause = setting({"uniform": [0.4, 1.5]}, "Seconds of overlap; at most 80% of either turn.")
    level_db: Level = setting(0, "The level of each turn.")
    filter: Filter = setting({}, _FILTER, since=2)
    conversation: ConversationSetting = setting(
        None,
        "Turn-taking as in real talk: meeting, phone, interview or `{rttm: FILE_OR_FOLDER}`. "
        "It replaces `gap`, `overlap`, `overlap_share` and `continue_share`.",
        since=2,
    )
    backchannels: Filter = setting(
        {"length": {"max": SHORT_TURN_S}}, "In a conversation, the pieces that can be a backchannel.", since=2
    )
    talk_share: list[Annotated[float, Field(gt=0, le=1e9)]] = setting(
        [],
        "In a conversation, each speaker's part of the talk. It replaces `speakers`.",
        since=2,
        max_length=1000,
    )

    @property
    def talk_fractions(self) -> tuple[float, ...]:
        return tuple(share / sum(self.talk_share) for share in self.talk_share)

    @field_validator("languages", mode="before", json_schema_input_type=_Weights | list[str])
    @classmethod
    def _weights(cls, given: Any) -> Any:
        if isinstance(given, dict) and list(given) == ["choice"]:
            given = given["choice"]
        if isinstance(given, str | list):
            given = dict.fromkeys(map(str, [given] if isinstance(given, str) else given), 1)
        return {} if given is None else given

    @field_validator("languages")
    @classmethod
    def _codes(cls, given: dict[str, float]) -> dict[str, float]:
        coded = {format_1_language_code(name): weight for name, weight in given.items()}
        return given and positive_weights(coded)


class VocalBurstSettings(Section):
    share: Share = setting(0.4, "The share of turns after which the speaker makes a burst.")
    gap: Pause = setting({"uniform": [0.1, 0.6]}, "Seconds between the turn and the burst.")
    max_length: Length = setting(5, "In seconds. A longer burst is cut if it is steady, or else not used.")
    level_db: Level = setting({"uniform": [-4, 0]}, "The level of each burst.")
    filter: Filter = setting({}, _FILTER, since=2)
    balance: LabelName | None = setting(None, f"{_BALANCE}, as far as the voices allow.", since=2)


class SoundEventSettings(Section):
    count: Annotated[Distribution, Within(0, MAX_EVENTS, whole=True)] = setting(
        {"choice": {0: 1, 1: 3, 2: 4, 3: 3}}, "Sound events in a clip."
    )
    per_minute: Annotated[Distribution, Within(0, 120)] = setting(0, "Further events, for each minute.")
    max_length: Length = setting(10, "In seconds. A longer event is cut if it is steady, or else not used.")
    level_db: Level = setting({"uniform": [-10, 3]}, "The level of each event.")
    times: Annotated[Distribution, Within(1, 20, whole=True)] = setting(
        1, "How often each sound plays in a row. Each time is an event.", since=2
    )
    gap: Pause = setting({"uniform": [0.2, 0.8]}, "Seconds between those times.", since=2)
    filter: Filter = setting({}, _FILTER, since=2)
    balance: LabelName | None = setting(None, f"{_BALANCE}.", since=2)


class BedSettings(Section):
    kind: dict[Literal["music", "ambience", "none"], float] = setting(
        {"music": 6, "ambience": 2, "none": 2}, "How often each kind of bed is chosen."
    )
    change_every: Annotated[Distribution, Within(2, MAX_CLIP_S)] = setting(
        MAX_CLIP_S, "Seconds after which a new bed is chosen."
    )
    coverage: Annotated[Distribution, Within(0.01, 1)] = setting(
        1, "The share of its stretch that it lies under."
    )
    level_db: Level = setting({"uniform": [-12, -6]}, "Its level where it isn't ducked.")
    fade: Pause = setting(0.5, "Seconds of fade at each end.")
    crossfade: Pause = setting(1, "Seconds of crossfade where it loops.")
    duck_db: Annotated[Distribution, Within(0, 40)] = setting(0, "How far it dips under speech.")
    duck_ramp: Length = setting(0.25, "Seconds that the dip takes, before and after a turn.")
    start: Annotated[Distribution, Within(0, MAX_CLIP_S)] = setting(
        0, "Seconds into its stretch at which it starts.", since=2
    )
    length: Annotated[Distribution, Within(1, MAX_CLIP_S)] = setting(
        MAX_CLIP_S, "The most seconds that it lasts.", since=2
    )
    pause_for: list[Literal["speech", "sound_event"]] = setting(
        [], "It stops for these, and then goes on as another event.", since=2
    )
    filter: Filter = setting({}, _FILTER, since=2)
    balance: LabelName | None = setting(None, f"{_BALANCE}, within each kind of bed.", since=2)

    @field_validator("kind", mode="before", json_schema_input_type=_Weights)
    @classmethod
    def _one_kind(cls, given: Any) -> Any:
        if isinstance(given, dict) and list(given) == ["choice"]:
            return given["choice"]
        return {given or "none": 1} if isinstance(given, str | None) else given

    _positive = field_validator("kind")(positive_weights)


_FORMAT_1_SWEEPS = ("bed.level_db", "bed.duck_db", "speech.overlap", "room.rt60", "noise.level_db")


class SweepSettings(Section):
    setting: Literal[
        "bed.level_db",
        "bed.duck_db",
        "speech.overlap",
        "room.rt60",
        "noise.level_db",
        "sound_event.count",
        "sound_event.level_db",
        "sound_event.order",
        "room.speaker_distance",
        "room.sound_distance",
        "telephone.share",
        "telephone.speakers",
        "pitch.speech",
        "pitch.sound_event",
        "speed.speech",
        "speed.sound_event",
        "clipping.depth_db",
        "codec.share",
        "codec.bitrate_kbps",
        "codec.packet_loss",
    ]
    values: Annotated[list[float], Field(min_length=1, max_length=50)]


class MixSettings(Section):
    max_at_once: Annotated[Distribution, Within(1, 1000, whole=True)] = setting(
        4, "The most events that sound at once, the bed included. It outranks speech.overlap_share."
    )
    min_snr_db: Annotated[Distribution, Within(-SNR_CAP_DB, SNR_CAP_DB)] = setting(
        -6, "The floor on each event's level over all else that sounds with it. Beds are exempt."
    )
    repeats: bool = setting(
        False, "Let a piece return within a clip once every other piece of its layer has been used."
    )


class KeySettings(Section):
    extra: Texts = setting(
        [], "Added to each event that has it: `segments`, `class`, `group`, or any column of a source."
    )

    @field_validator("extra")
    @classmethod
    def _free_names(cls, names: list[str]) -> list[str]:
        taken = {plain_name(name): name for name in EVENT_FIELDS}
        for name in names:
            if field := taken.get(plain_name(name)):
                raise ValueError(
                    f"UAAP has a field {field!r} already. To add a column of that name, list it as "
                    f"source_{field}, and give its source `fields: {{source_{field}: {name}}}`"
                )
        return list(dict.fromkeys(map(_own_spelling, names)))


class OutputSettings(Section):
    shard_clips: Annotated[int, Field(ge=1, le=100_000)] | None = setting(
        None, "Write WebDataset shards of this many clips, in place of loose files."
    )
    stems_per: StemsPer = setting("event", "What each file of --stems holds.")


class Recipe(Section):
    """A recipe for soundscape-gen. Levels are in dB, relative to speech at its default level."""

    format_version: int = setting(1, "Use 2. Version 1 gives the plans and keys that it always gave.")
    name: str = setting("soundscapes", "The title of the dataset card.", min_length=1, max_length=200)
    seed: int = setting(0, "Decides every draw.")
    clips: int = setting(12, "The number of clips.", ge=1, le=100_000_000)
    duration: Annotated[Distribution, Within(0.5, MAX_CLIP_S)] = setting(
        {"uniform": [10, 60]}, "Seconds. A clip grows rather than cut speech short."
    )
    strict_duration: bool = setting(False, "Choose speech that fits, so that no clip grows.", since=2)
    audio: AudioSettings = setting({}, "The clips' files.")
    master: MasterSettings = setting({}, "One gain for each whole clip.")
    split: str = setting("test", "The split's name in the dataset card.", pattern=r"^\w+$", max_length=100)
    pool: PoolSettings = setting({}, "Which pieces the clips draw on.")
    partition: tuple[Fraction, Fraction] = setting(
        [0, 1], "Keep pieces whose hashed speaker, group or audio is in here."
    )
    exclude: list[str] = setting([], "Splits whose pieces, speakers and groups must not appear in this one.")
    exclude_pieces: list[str] = setting(
        [],
        "Pieces to leave out: their ids, or the .jsonl or .json files that `pool audit -o` wrote.",
        since=2,
    )
    commercial: bool = setting(False, "Use only pieces whose licence is known to allow commercial use.")
    sources: dict[str, SourceConfig] = setting({}, "Where pieces come from, by a name of your choice.")
    speech: SpeechSettings = setting({}, "Turns of speech.")
    vocal_burst: VocalBurstSettings = setting(
        {}, "Laughs, sighs and the like, each by a speaker of the clip."
    )
    sound_event: SoundEventSettings = setting({}, "Sounds at random places.")
    bed: BedSettings = setting({}, "Music or ambience under the rest.")
    room: RoomSettings = setting({}, "Reverberation: synthetic, or from a source of the layer `room`.")
    telephone: TelephoneSettings = setting({}, "A telephone's band.")
    noise: NoiseSettings = setting({}, "Background noise.")
    pitch: PitchSettings = setting({}, "A shift in pitch, at the same speed.", since=2)
    speed: SpeedSettings = setting({}, "A change of speed, at the same pitch.", since=2)
    clipping: ClippingSettings = setting({}, "Peaks that are cut off.", since=2)
    codec: CodecSettings = setting({}, "Damage by a codec, and by lost packets.", since=2)
    scenes: dict[str, SceneKind] = setting(
        {}, "Kinds of scene, each with a `weight` and the keys that it changes.", since=2
    )
    script: list[ScriptEntry] = setting(
        [], "Clips whose events are listed, in place of drawn scenes.", since=2
    )
    sweep: SweepSettings | None = setting(None, "Make each scene once for each of `values` of one `setting`.")
    mix: MixSettings = setting({}, "Limits on what sounds together.")
    key: KeySettings = setting({}, "What the keys hold besides UAAP's fields.", since=2)
    output: OutputSettings = setting({}, "How the split is stored.")

    @model_validator(mode="before")
    @classmethod
    def _conversation_defaults(cls, given: Any) -> Any:
        return with_conversation_defaults(given) if isinstance(given, dict) else given

    @field_validator("format_version")
    @classmethod
    def _readable(cls, version: int) -> int:
        if not 1 <= version <= FORMAT_VERSION:
            raise ValueError(
                f"this release reads versions 1 to {FORMAT_VERSION}, not {version}; upgrade soundscape-gen"
            )
        return version

    @field_validator("split")
    @classmethod
    def _loadable(cls, name: str) -> str:
        if name == "all":
            raise ValueError("the datasets library reserves the name 'all'; choose another")
        return name

    @field_validator(
        "exclude", "exclude_pieces", mode="before", json_schema_input_type=list[str] | str | None
    )
    @classmethod
    def _one_or_more(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given or []

    @field_validator("partition")
    @classmethod
    def _ordered(cls, ends: tuple[float, float]) -> tuple[float, float]:
        if ends[0] >= ends[1]:
            raise ValueError("the first number must be below the second, as in [0, 0.1]")
        return ends

    @field_validator("sources", mode="before", json_schema_input_type=dict[str, SourceConfig | None])
    @classmethod
    def _left_out(cls, given: Any) -> Any:
        return (
            {name: one for name, one in given.items() if one is not None}
            if isinstance(given, dict)
            else given
        )

    @field_validator("sources")
    @classmethod
    def _layers_known(cls, sources: dict[str, SourceConfig]) -> dict[str, SourceConfig]:
        for name, source in sources.items():
            if not name or "/" in name:
                raise ValueError(f"{name!r} can't name a source: it starts its pieces' ids, so leave out '/'")
            if source.layer is None and name not in LAYERS:
                raise ValueError(
                    f"{name!r} is no layer, so it needs a `layer` key. {suggestion(name, LAYERS)}"
                )
        return dict(sorted(sources.items()))

    @field_validator("speech")
    @classmethod
    def _any_language(cls, speech: SpeechSettings, info: ValidationInfo) -> SpeechSettings:
        if info.data.get("format_version", 1) == 1 or not speech.languages:
            return speech
        weights = {language_code(name): weight for name, weight in speech.languages.items()}
        return speech.model_copy(update={"languages": weights})

    @field_validator("sweep")
    @classmethod
    def _values_allowed(cls, sweep: SweepSettings | None, info: ValidationInfo) -> SweepSettings | None:
        if sweep:
            section, key = sweep.setting.split(".")
            kind: Any = cls.model_fields[section].annotation
            if info.data.get("format_version") == 1 and sweep.setting not in _FORMAT_1_SWEEPS:
                raise ValueError(f"format 1 can't sweep {sweep.setting}. Add the line `format_version: 2`")
            # The order is no key: 0 is as drawn, and 1 swapped.
            limits = Within(0, 1, whole=True) if key == "order" else kind.model_fields[key].metadata[0]
            for value in sweep.values:
                limits.parse(value)
            if len(set(sweep.values)) < len(sweep.values):
                raise ValueError("a value is listed twice")
        return sweep

    @model_validator(mode="after")
    def _keys_of_its_format(self) -> Self:
        for path, is_given in later_keys(self, self.format_version):
            if is_given:
                raise ValueError(
                    f"{'.'.join(path)} is no key of format {self.format_version}. "
                    f"Add the line `format_version: {FORMAT_VERSION}`"
                )
        return self

    @model_validator(mode="after")
    def _conversation_is_free(self) -> Self:
        if (
            self.speech.talk_share
            and self.speech.turns.high
            and not (self.speech.conversation or self.scenes)
        ):
            raise InnerKeyError("speech.talk_share", "it needs speech.conversation, such as `meeting`")
        if self.speech.conversation and self.script:
            raise InnerKeyError(
                "speech.conversation", "a script states its own turns, so leave out one of the two"
            )
        if (
            self.speech.conversation
            and self.sweep
            and self.sweep.setting in ("speech.overlap", "speed.speech")
        ):
            raise InnerKeyError(
                "speech.conversation",
                f"a sweep of {self.sweep.setting} would undo its turn-taking. Sweep another setting",
            )
        return self

    @model_validator(mode="after")
    def _scenes_are_recipes(self) -> Self:
        if self.scenes and self.script:
            raise InnerKeyError("script", "it takes the place of drawn scenes, so leave out `scenes`")
        if self.scenes and not self.kinds():
            raise InnerKeyError("scenes", "at least one weight must be above 0")
        return self

    @model_validator(mode="after")
    def _known_labels(self) -> Self:
        known = [*LABELS, "speaker", *self.columns()]
        for name, source in self.sources.items():
            for section, others in (("fields", ROW_FIELDS), ("labels", ())):
                for label in getattr(source, section):
                    key = f"sources.{name}.{section}.{label}"
                    if label not in (*known, *others):
                        raise UnknownKeyError(label, [*known, *others], key)
                    if LABELS.get(label, 1) > self.format_version:
                        raise ValueError(
                            f"{key} is no key of format {self.format_version}. "
                            f"Add the line `format_version: {FORMAT_VERSION}`"
                        )
        return self

    def kinds(self) -> dict[str, "Recipe"]:
        """For each kind of scene that occurs, the recipe as it changes it, with a seed of its own."""
        if not self.scenes:
            return {}
        plain, sections = self.written(), [name for name, value in self if isinstance(value, Section)]
        kinds = {}
        for name, kind in self.scenes.items():
            try:
                # Its sources are checked against the columns of all kinds together.
                changed = kind.applied_to(plain, sections) | {
                    "sources": {},
                    "seed": int(fraction(self.seed, name) * 2**31),
                }
                kinds[name] = Recipe.model_validate(changed).model_copy(update={"sources": self.sources})
            except ValidationError as error:
                key, problem = first_fault(error)
                raise InnerKeyError(f"scenes.{name}.{key}", problem) from None
            except InnerKeyError as error:
                raise InnerKeyError(f"scenes.{name}.{error.key}", str(error)) from None
        return {name: recipe for name, recipe in kinds.items() if self.scenes[name].weight}

    def deciding_labels(self) -> dict[str, str]:
        """The labels and columns by which pieces are drawn, each with a key that names it."""
        balanced = ("bed", "vocal_burst", "sound_event")
        filters = {key: getattr(self, key).filter for key in ("speech", *balanced)}
        for number, entry in enumerate(self.script):
            filters |= {f"script.{number}.events.{at}": one.filter for at, one in enumerate(entry.events)}
        found = {
            name: f"{key}.filter" for key, names in filters.items() for name in names if name not in MEASURES
        }
        if self.speech.conversation:
            found |= {
                name: "speech.backchannels" for name in self.speech.backchannels if name not in MEASURES
            }
        for kind, recipe in self.kinds().items():
            found = {name: f"scenes.{kind}.{key}" for name, key in recipe.deciding_labels().items()} | found
        return found | {name: f"{key}.balance" for key in balanced if (name := getattr(self, key).balance)}

    def named_labels(self) -> dict[str, str]:
        """Those, and the ones that go into the keys. Some source must have each."""
        return {name: "key.extra" for name in self.key.extra if name != SEGMENTS} | self.deciding_labels()

    def columns(self) -> list[str]:
        """The sources' own columns that pieces carry among their labels: those that the recipe names."""
        return sorted(self.named_labels().keys() - {*LABELS, "speaker"})

    def layer_of(self, source: str) -> Layer:
        return self.sources[source].layer or LAYERS[LAYERS.index(source)]

    def written(self) -> dict[str, Any]:
        """As plain data, with every default of its format's sections filled in."""
        data = self.model_dump()
        data["partition"] = list(self.partition)
        data["sources"] = {name: one.model_dump(exclude_defaults=True) for name, one in self.sources.items()}
        for (*sections, key), _ in later_keys(self, self.format_version):
            reduce(getitem, sections, data).pop(key, None)
        return data

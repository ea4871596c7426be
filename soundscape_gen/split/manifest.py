"""manifest.json: what a split is, what made it, the totals of its plans, and the checksum of each file."""

import math
from collections import Counter, defaultdict
from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
)

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.jsonl import read_json
from soundscape_gen.formats.key import key_times, keys_checksum
from soundscape_gen.formats.key_file import parse_key
from soundscape_gen.formats.labels import has_voice_caption
from soundscape_gen.formats.plan import PieceRef, Plan
from soundscape_gen.formats.recipe.settings import StemsPer
from soundscape_gen.formats.turn_taking import FIGURES, SpokenTurn, TurnCounts, count_turns
from soundscape_gen.formats.versions import FORMAT_VERSION
from soundscape_gen.split.layout import MANIFEST, MAX_MANIFEST_BYTES, PLANS, Layout
from soundscape_gen.split.sharing import LicenceTally, Sharing
from soundscape_gen.split.statistics import ContentTally
from soundscape_gen.storage.files import json_checksum

_OVERLAP_TOLERANCE = 0.03
_SHARE_TOLERANCE = 0.05
_LATER_FIELDS = (
    *("description", "replaced", "labelled", "recordings"),
    *("split_version", "keys_sha256", "card_sha256", "sharing"),
)


class ConversationTally:
    """Only clips that are conversations count. Where their targets differ, each weighs as its clips do."""

    def __init__(self) -> None:
        self._counts = TurnCounts()
        self._target = dict.fromkeys(FIGURES, 0.0)
        self._talk: Counter[str] = Counter()
        self._talk_target: dict[str, float] = {}

    def add(self, plan: Plan) -> None:
        if not (target := plan.conversation):
            return
        turns = [
            SpokenTurn(event.start_sample, event.end_sample, event.speaker_id or "")
            for event in plan.events
            if event.layer == "speech"
        ]
        counts = count_turns(turns)
        self._counts += counts
        for name in FIGURES:
            self._target[name] += getattr(target, name) * _weight(counts, name)
        if target.talk_share:
            for turn in turns:
                self._talk[turn.speaker] += turn.end - turn.start
            talk = sum(turn.end - turn.start for turn in turns)
            for number, share in enumerate(target.talk_share, start=1):
                speaker = f"speaker_{number}"
                self._talk_target[speaker] = self._talk_target.get(speaker, 0) + share * talk

    def summary(self) -> dict[str, Any] | None:
        """None without a clip of two turns or more, as there is then nothing to measure."""
        if not self._counts.kinds:
            return None
        summary: dict[str, Any] = {
            "target": {name: round(self._target[name] / _weight(self._counts, name), 4) for name in FIGURES},
            "achieved": self._counts.figures(),
        }
        if total := self._talk.total():
            summary["talk_share"] = {
                side: {speaker: round(talk[speaker] / total, 4) for speaker in self._talk_target}
                for side, talk in (("target", self._talk_target), ("achieved", self._talk))
            }
        return summary


def _weight(counts: TurnCounts, figure: str) -> int:
    return counts.talk if figure == "overlap" else counts.kinds.total()


def side_by_side(summary: dict[str, Any]) -> dict[str, tuple[float, float]]:
    """Each figure's achieved value and its target, and then each speaker's share of the talk."""
    parts = [summary, *filter(None, [summary.get("talk_share")])]
    return {name: (one["achieved"][name], value) for one in parts for name, value in one["target"].items()}


def missed_targets(summary: dict[str, Any]) -> dict[str, tuple[float, float]]:
    return {
        name: (achieved, target)
        for name, (achieved, target) in side_by_side(summary).items()
        if abs(achieved - target) > (_OVERLAP_TOLERANCE if name == "overlap" else _SHARE_TOLERANCE)
    }


class Replacements(BaseModel):
    """What `replace` was asked for. With the recipe and the pool, it decides each clip."""

    model_config = ConfigDict(frozen=True)

    # Pieces that no clip may use.
    pieces: list[str] = []
    # How often a clip was drawn again. The first clip of a sweep's scene stands for all its variants.
    clips: dict[str, Annotated[int, Field(ge=1, le=10_000)]] = {}

    def __bool__(self) -> bool:
        return bool(self.pieces or self.clips)


class Recording(BaseModel):
    """An imported clip's audio. `checksum` is that of the file that it was imported from."""

    model_config = ConfigDict(frozen=True)

    sample_rate: Annotated[int, Field(ge=1)]
    channels: int
    samples: int
    checksum: str

    @property
    def duration_s(self) -> float:
        return key_times(0, self.samples, self.sample_rate)[1]


class SplitHeader(BaseModel):
    """What is known of a split before its first clip."""

    model_config = ConfigDict(frozen=True, extra="allow")

    format_version: int = 1
    name: str
    description: str = ""
    split: str
    versions: dict[str, str]
    pool_fingerprint: str | None
    # For each source: its layer, dataset and revision, and the pieces that it gave and dropped.
    sources: dict[str, dict[str, Any]]
    first_clip: Annotated[int, Field(ge=0)]
    clips: Annotated[int, Field(ge=0)]
    # K and N of `--part K/N`.
    part: tuple[int, int] | None
    shard_clips: Annotated[int, Field(ge=1)] | None
    stems_per: StemsPer | None
    replaced: Replacements = Replacements()

    @model_serializer(mode="wrap")
    def _written(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Without the later fields where they are empty, so that such a split's manifest stays as it was."""
        fields = dump(self).items()
        return {name: value for name, value in fields if name not in _LATER_FIELDS or getattr(self, name)}

    @property
    def layout(self) -> Layout:
        return Layout(self.shard_clips, self.stems_per)

    @property
    def indexes(self) -> range:
        return range(self.first_clip, self.first_clip + self.clips)


class Manifest(SplitHeader):
    # Releases 0.1 and 0.2 wrote none of these four. See `version_of`.
    split_version: str = ""
    # As in a result of `score`.
    keys_sha256: str = ""
    # Of the card as we write it, which tells whether the user has edited it.
    card_sha256: str = ""
    sharing: Sharing | None = None
    summary: dict[str, Any]
    commercial_use: bool
    licenses: list[dict[str, Any]]
    # Only an imported split has these two. `SplitReader.labelled` reads the first.
    labelled: dict[str, Any] = {}
    recordings: dict[str, Recording] = {}
    checksums: dict[str, str]

    def header(self) -> SplitHeader:
        return SplitHeader(
            **self.model_dump(exclude=set(Manifest.model_fields) - set(SplitHeader.model_fields))
        )


def version_of(*content: object) -> str:
    """A split's version follows from what it holds, not from the runs that led there.

    So a merged or extended split has that of one made in a single run, and no two different splits share one.
    """
    return json_checksum(content)[:8]


def read_manifest(folder: Path) -> Manifest:
    path = folder / MANIFEST
    data = read_json(path, MAX_MANIFEST_BYTES)
    version = data.get("format_version") if isinstance(data, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise NewerFormatError(
            f"{path}: its format_version is {version}, and this release reads 1 to {FORMAT_VERSION}. "
            "Upgrade soundscape-gen."
        )
    try:
        return Manifest.model_validate(data)
    except ValidationError as error:
        fault = error.errors()[0]
        raise SoundscapeError(
            f"{path}: not a split's manifest ({'.'.join(map(str, fault['loc']))}: {fault['msg']})."
        ) from error


class NewerFormatError(SoundscapeError):
    """The split may well be sound, but this release can't tell."""


class PlanTotals:
    """Adds up plans into the manifest's summary and licences. Of each clip it keeps only a digest."""

    def __init__(self) -> None:
        self._seconds, self._shortest_s, self._longest_s = 0.0, math.inf, 0.0
        self._digests: list[bytes] = []
        self._counts: Counter[str] = Counter()
        self._conditions: Counter[str] = Counter()
        self._audio: set[str] = set()
        self._channels = "mono"
        self._caption_models: set[str] = set()
        self._key_extra: dict[str, None] = {}
        self._contents = ContentTally()
        self._conversation = ConversationTally()
        self._licences = LicenceTally()
        self._uses: Counter[str] = Counter()
        self._terms: set[tuple[str, str, str | None]] = set()
        # By source, its pieces under each licence.
        self._sources: dict[str, Counter[str]] = defaultdict(Counter)

    def add(self, plan: Plan, record: dict[str, Any]) -> None:
        """`record` is the plan's answer key."""
        key = parse_key(record, f"The key of {plan.clip_id}")
        self._digests.append(key.digest())
        self._seconds += plan.duration_s
        self._shortest_s = min(self._shortest_s, plan.duration_s)
        self._longest_s = max(self._longest_s, plan.duration_s)
        self._audio.add(f"{plan.format} at {plan.sample_rate:,} Hz")
        self._channels = plan.channels
        self._counts.update(
            peak_limited=int(bool(plan.measured and plan.measured.peak_limited)), left_out=plan.left_out
        )
        self._conditions.update(conditions(plan))
        self._conversation.add(plan)
        self._key_extra.update(dict.fromkeys(plan.key_extra))
        for planned, event in zip(plan.events, key.events, strict=True):
            self._contents.add(event, planned.layer, planned.source_speaker, planned.label("class"))
        pieces = {piece.source: piece for piece in plan.pieces}.values()
        self._licences.add_clip([self._add_terms(piece) for piece in plan.pieces])
        for piece in pieces:
            self._uses[piece.source] += 1
            if self._uses[piece.source] == 1:
                self._add_piece(piece)

    def _add_terms(self, piece: PieceRef) -> str:
        """Return its licence. A piece whose terms were corrected in one clip only counts under both."""
        licence, credit = piece.label("license") or "unknown", piece.label("attribution")
        if (terms := (piece.source, licence, credit)) not in self._terms:
            self._terms.add(terms)
            self._licences.add_piece(*terms, piece.origin.get("dataset"))
            self._sources[piece.origin.get("source") or piece.layer][licence] += 1
        return licence

    def _add_piece(self, piece: PieceRef) -> None:
        self._caption_models.update(filter(None, [piece.label("caption_model")]))
        self._counts["corrected"] += bool(piece.corrections)
        if piece.layer == "speech" and not has_voice_caption(piece.known_labels()):
            self._counts["uncaptioned"] += 1

    def fields(self, checksums: dict[str, str]) -> dict[str, Any]:
        summary: dict[str, Any] = {
            "hours": round(self._seconds / 3600, 4),
            "clip_seconds": [round(min(self._shortest_s, self._longest_s), 1), round(self._longest_s, 1)],
            "audio": sorted(self._audio),
            **({} if self._channels == "mono" else {"channels": self._channels}),
            "clips_with": dict(sorted(self._conditions.items())),
            **self._contents.summary(),
            "sources_used": {
                name: {"pieces": licences.total(), "licenses": sorted(licences)}
                for name, licences in sorted(self._sources.items())
            },
            "pieces_used": len(self._uses),
            "pieces_reused": sum(uses > 1 for uses in self._uses.values()),
            "most_clips_with_one_piece": max(self._uses.values(), default=0),
            "pieces_corrected": self._counts["corrected"],
            "pieces_without_voice_caption": self._counts["uncaptioned"],
            "caption_models": sorted(self._caption_models),
            "clips_peak_limited": self._counts["peak_limited"],
            "events_left_out": self._counts["left_out"],
            "uncredited": self._licences.uncredited,
        }
        if conversation := self._conversation.summary():
            summary["conversation"] = conversation
        if self._key_extra:
            summary["key_extra"] = list(self._key_extra)
        return {
            # The plans decide the audio, the keys and the credits, however the files are laid out.
            "split_version": version_of(checksums[PLANS]),
            "keys_sha256": keys_checksum(self._digests),
            "summary": summary,
            **self._licences.fields(),
        }


def conditions(plan: Plan) -> list[str]:
    """What was added to a clip's pieces, or done to them."""
    acoustics = plan.acoustics
    room = acoustics and acoustics.room
    found = {
        "recorded_room": room and room.response,
        "simulated_room": room and not room.response,
        "noise": acoustics and acoustics.noise,
        "background": acoustics and acoustics.background,
        "telephone": (acoustics and acoustics.telephone) or any(event.telephone for event in plan.events),
        "damage": any(event.damage for event in plan.events),
        "stretch": any(event.stretch for event in plan.events),
    }
    return [name for name, has in found.items() if has]

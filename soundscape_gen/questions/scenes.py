"""What a listener can be sure of in a clip: which events are clear, and which can be named."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, pairwise
from typing import cast

from soundscape_gen.formats.directions import ChannelFormat, Direction
from soundscape_gen.formats.key import KEY_LABELS, Key
from soundscape_gen.formats.labelled import Labelled
from soundscape_gen.formats.plan import Plan, PlanEvent
from soundscape_gen.formats.uaap import Layer, plain_language
from soundscape_gen.formats.word_times import Words, span_of
from soundscape_gen.formats.words import words
from soundscape_gen.questions.wording import (
    are_alike,
    are_worded_alike,
    everyday_phrase,
    is_telling,
    quotations,
    sound_name,
    sound_phrase,
)

# Two moments are told apart only if they lie this far apart.
MARGIN_S = 0.5
# An event is audible if it is as loud as all else that sounds with it, and not far under speech.
MIN_SNR_DB = 0.0
MIN_LEVEL_DB = -25.0
# A longer clip is asked about in parts, since its sounds recur and its counts run high.
LONGEST_WHOLE_S = 120
_PART_S = range(45, 76)
# Labels that come this near to an end of their recording reach it.
_EDGE_S = 0.05
# Format 1 doesn't know an event's pauses, and this is too short for a long one.
_UNBROKEN_S = 2.0
# In a drier room, or with the direct sound further under or over the reverberation, distances sound alike.
_LEAST_RT60_S, _DIRECT_DB = 0.2, (-15, 20)
# What may be heard in these, whatever their captions say.
_IMPLIED = {"speech": "speech and breath", "music": "music", "noise": "hiss, wind or rain"}

# A caption and a class. An empty caption could be anything.
Label = tuple[str, str | None]


@dataclass(frozen=True, eq=False)
class Heard:
    """An event. One that isn't `clear` is never evidence, but may still make a question ambiguous."""

    number: int
    layer: Layer
    start_s: float
    end_s: float
    text: str
    language: str | None
    # Counted from 1, in the order in which they first speak within the scene.
    speaker: int | None
    # Pieces whose sources name no speaker may well be of one person.
    has_known_speaker: bool
    clear: bool
    # Where it is active. An event of format 1 has one segment.
    segments: tuple[tuple[float, float], ...]
    sound_class: str | None
    # Of a burst: it was recorded from the person to whom the key gives it.
    has_own_voice: bool
    # As planned. A real recording has none.
    level_db: float | None = None
    snr_db: float | None = None
    # How long a fade holds it under half of its amplitude.
    faded_s: float = 0.0
    # Its segments leave out every long pause.
    is_timed: bool = True
    # Of length 1: ahead, to the left, and up.
    direction: tuple[float, float, float] | None = None
    # Only where the room lets it be heard.
    distance_m: float | None = None
    word_times: Words = ()
    # It is a quotation from its event, with the times of those words.
    is_quotation: bool = False

    @property
    def label(self) -> str:
        """As an option, such as "crying baby"."""
        return self.text if self.layer == "speech" else sound_name(self.text)

    @property
    def phrase(self) -> str:
        """A sound or a burst within a sentence, such as "the crying baby"."""
        return everyday_phrase(self.text)

    @property
    def name(self) -> str:
        """What a question calls a sound or a burst."""
        if self.layer == "vocal_burst":
            return f"the vocal sound “{sound_name(self.text)}”"
        return sound_phrase(self.text)

    @cached_property
    def words(self) -> list[str]:
        return words(self.text, self.language)

    def is_like(self, other: "Heard") -> bool:
        return self.fits(other.text, other.sound_class)

    def fits(self, caption: str, sound_class: str | None) -> bool:
        if self.layer == "speech":
            return are_worded_alike(self.text, caption)
        is_same_class = self.sound_class is not None and self.sound_class == sound_class
        return is_same_class or are_alike(self.label, caption)


@dataclass(frozen=True)
class AudibleScene:
    """A whole clip, or the `part` of a long one between two whole seconds."""

    clip: int
    part: tuple[int, int] | None
    margin_s: float
    events: tuple[Heard, ...]
    start_s: float
    end_s: float
    # All that sounds anywhere in its clip, however faintly.
    sounding: tuple[Label, ...] = ()
    # The words of each of its clip's turns.
    said: tuple[Label, ...] = ()
    # Its name in the recipe's `scenes`.
    kind: str | None = None
    is_real: bool = False
    channels: ChannelFormat = "mono"

    def lacks(self, sound: Heard) -> bool:
        """Whether nothing in the clip could be taken for a sound, or words, of another clip."""
        return not any(
            sound.fits(*label) for label in (self.said if sound.layer == "speech" else self.sounding)
        )

    def allows(self, template: str) -> bool:
        """Labels show whether voices overlap only if turns have speakers, who never overlap themselves."""
        if template != "speech_overlap" or not self.is_real:
            return True
        return all(turn.has_known_speaker for turn in self.turns) and not any(
            one.speaker == other.speaker and other.start_s < one.end_s
            for one, other in combinations(self.turns, 2)
        )

    @cached_property
    def turns(self) -> list[Heard]:
        return [event for event in self.events if event.layer == "speech"]

    @cached_property
    def sounds(self) -> list[Heard]:
        """The clear sound events whose descriptions fit nothing else here."""
        return [e for e in self.events if e.layer == "sound_event" and e.clear and self.is_distinct(e)]

    @cached_property
    def speakers(self) -> list[int | None]:
        """In the order in which they first speak; empty unless every turn is clear, and its speaker known."""
        if not all(turn.clear and turn.has_known_speaker for turn in self.turns):
            return []
        return list(dict.fromkeys(turn.speaker for turn in self.turns))

    @cached_property
    def changes(self) -> list[Heard]:
        """The turns with which another speaker takes over, up to the first that leaves that in doubt."""
        found = []
        for last, turn in pairwise(self.turns if self.speakers else ()):
            if turn.start_s < last.start_s + self.margin_s or turn.end_s < last.end_s + self.margin_s:
                break
            if turn.speaker != last.speaker:
                found.append(turn)
        return found

    @cached_property
    def first_turns(self) -> list[Heard]:
        """That of each speaker; empty unless there are several, and their order is beyond doubt."""
        firsts = list(map(self.first_turn, self.speakers))
        is_clear = all(b.start_s - a.start_s >= self.margin_s for a, b in pairwise(firsts))
        return firsts if is_clear and len(firsts) > 1 else []

    def first_turn(self, speaker: int | None) -> Heard:
        return next(turn for turn in self.turns if turn.speaker == speaker)

    def is_distinct(self, event: Heard) -> bool:
        rivals = (other for other in self.events if other is not event and other.layer != "speech")
        return is_telling(sound_name(event.text)) and not any(map(event.is_like, rivals))

    def precedes(self, first: Heard, second: Heard) -> bool:
        return first.end_s + self.margin_s <= second.start_s

    def are_apart(self, one: Heard, other: Heard) -> bool:
        return self.precedes(one, other) or self.precedes(other, one)

    def quote(self, turn: Heard) -> str | None:
        """Its first whole sentence or clause that no other turn has."""
        if turn not in self._quotes:
            self._quotes[turn] = self._first_own_quotation(turn)
        return self._quotes[turn]

    def quoted(self, turn: Heard) -> Heard:
        """The stretch in which its `quote` is said, where word times tell. Or else the whole turn."""
        quote = self.quote(turn) if turn.word_times else None
        if not (quote and (span := span_of(quote, turn.word_times))):
            return turn
        start_s, end_s = span
        segments = tuple(
            (max(a, start_s), min(b, end_s)) for a, b in turn.segments if a < end_s and b > start_s
        )
        return replace(
            turn, text=quote, start_s=start_s, end_s=end_s, segments=segments or (span,), is_quotation=True
        )

    @cached_property
    def _quotes(self) -> dict[Heard, str | None]:
        return {}

    def _first_own_quotation(self, turn: Heard) -> str | None:
        others = [" ".join(other.words) for other in self.turns if other is not turn]
        for quote in quotations(turn.text, turn.language):
            said = " ".join(words(quote, turn.language))
            if not any(said in other for other in others):
                return quote
        return None


def scenes_of(plan: Plan, clip: int) -> Iterator[AudibleScene]:
    """`clip` is the plan's place in its split."""
    assert plan.measured
    rate = plan.sample_rate
    # A room's tail blurs where each event ends.
    margin_s = MARGIN_S + plan.tail_samples / rate / 2
    spans = [(e.start_sample / rate, e.end_sample / rate, e.layer) for e in plan.events if not e.is_bed]
    cuts, sounding = _cuts(spans, 0, plan.duration_s, margin_s), _sounding(plan)
    said = tuple((e.label("transcription") or "", None) for e in plan.events if e.layer == "speech")
    for low, high in pairwise([-math.inf, *cuts, math.inf]):
        near = [
            (number, event)
            for number, event in enumerate(plan.events)
            if event.start_sample / rate < high + margin_s and event.end_sample / rate > low - margin_s
        ]
        people = dict.fromkeys(event.speaker_id for _, event in near if event.layer == "speech")
        speakers = {speaker_id: place for place, speaker_id in enumerate(people, start=1)}
        events = []
        for number, event in near:
            start_s, end_s = event.start_sample / rate, event.end_sample / rate
            is_inside = low + margin_s <= start_s and end_s <= high - margin_s
            is_audible = plan.measured.snr_db[number] >= MIN_SNR_DB and event.level_db >= MIN_LEVEL_DB
            heard = Heard(
                number,
                event.layer,
                start_s,
                end_s,
                text=" ".join((event.label(KEY_LABELS[event.layer][0]) or "").split()),
                language=event.label("language"),
                speaker=speakers.get(event.speaker_id),
                has_known_speaker=event.source_speaker is not None,
                clear=is_inside and is_audible,
                segments=event.segments or ((start_s, end_s),),
                sound_class=event.label("class"),
                has_own_voice=event.layer == "vocal_burst" and _has_own_voice(event, plan),
                level_db=event.level_db,
                snr_db=plan.measured.snr_db[number],
                faded_s=_faded_samples(event) / rate,
                is_timed=bool(event.segments) or end_s - start_s <= _UNBROKEN_S,
                direction=None if event.azimuth is None else Direction(event.azimuth, event.elevation).vector,
                distance_m=_audible_distance_m(event, plan),
                word_times=event.words,
            )
            events.append(heard)
        part = (int(max(0, low)), math.ceil(min(high, plan.duration_s))) if cuts else None
        from_s, to_s = part or (0, plan.duration_s)
        whole = sounding, said, plan.scene_kind
        yield AudibleScene(clip, part, margin_s, tuple(events), from_s, to_s, *whole, channels=plan.channels)


def _audible_distance_m(event: PlanEvent, plan: Plan) -> float | None:
    """It is heard in the reverberation's share, which a telephone line or damage disguises."""
    acoustics = plan.acoustics
    if not (event.distance_m and acoustics and (room := acoustics.room)):
        return None
    if acoustics.telephone or event.telephone or event.damage:
        return None
    direct_db = room.direct_db_at(event.distance_m)
    is_heard = room.response or (room.rt60_s >= _LEAST_RT60_S and _DIRECT_DB[0] <= direct_db <= _DIRECT_DB[1])
    return event.distance_m if is_heard else None


def _sounding(plan: Plan) -> tuple[Label, ...]:
    layers = {one.layer for one in plan.events} & _IMPLIED.keys()
    labels: list[Label] = [(_IMPLIED[layer], None) for layer in sorted(layers)]
    if plan.acoustics and plan.acoustics.noise and plan.acoustics.noise.level_db >= MIN_LEVEL_DB:
        labels.append((_IMPLIED["noise"], None))
    for one in plan.recordings:
        if one.layer != "speech":
            caption = one.label("vocal_burst" if one.layer == "vocal_burst" else "description")
            labels += labels_of(caption, one.label("class"))
    return tuple(labels)


def _labelled_sounding(key: Key, labelled: Labelled) -> tuple[Label, ...]:
    labels: list[Label] = (
        [("", None)] if labelled.fields_of(key.clip_id).keys() != set(labelled.types) else []
    )
    for event in key.events:
        if event.type in _IMPLIED:
            labels.append((_IMPLIED[event.type], None))
        if (caption := event.vocal_burst or event.description) or event.type not in _IMPLIED:
            labels += labels_of(caption, event.extra.get("class"))
    return tuple(dict.fromkeys(labels))


def labels_of(caption: str | None, sound_class: str | None) -> list[Label]:
    return [(text.replace("_", " "), sound_class) for text in (caption, sound_class) if text] or [("", None)]


def _faded_samples(event: PlanEvent) -> float:
    faded = 0.0
    for (start, one), (end, other) in pairwise(event.shape):
        if (low := min(one, other)) < 0.5:
            faded += (end - start) * (0.5 - low) / (max(one, other, 0.5) - low)
    return faded


def labelled_scenes(key: Key, labelled: Labelled, clip: int) -> Iterator[AudibleScene]:
    """The labelled stretches of a real recording. Whoever labelled an event heard it."""
    spans = [(*event.span, event.type) for event in key.events]
    sounding = _labelled_sounding(key, labelled)
    said = tuple((event.transcription or "", None) for event in key.events if event.type == "speech")
    for start_s, end_s in labelled.times_of(key.clip_id, key.duration_s):
        # No event can reach past the recording's own ends.
        low = math.ceil(start_s) if start_s > _EDGE_S else -math.inf
        high = math.floor(end_s) if end_s < key.duration_s - _EDGE_S else math.inf
        cuts = _cuts(spans, int(max(0, low)), min(high, end_s), MARGIN_S)
        for first, last in pairwise([low, *cuts, high] if low < high else []):
            is_whole = math.isinf(first) and math.isinf(last)
            part = None if is_whole else (int(max(0, first)), math.ceil(min(last, key.duration_s)))
            events = tuple(_labelled_events(key, first, last))
            from_s, to_s = part or (0, key.duration_s)
            yield AudibleScene(clip, part, MARGIN_S, events, from_s, to_s, sounding, said, is_real=True)


def _labelled_events(key: Key, low: float, high: float) -> Iterator[Heard]:
    near = [
        (number, event)
        for number, event in enumerate(key.events)
        if event.start_time < high + MARGIN_S and event.end_time > low - MARGIN_S
    ]
    turns = [event for _, event in near if event.type == "speech"]
    talk_s: dict[str | None, float] = {}
    for turn in turns:
        talk_s[turn.speaker_id] = talk_s.get(turn.speaker_id, 0) + turn.end_time - turn.start_time
    speakers = {speaker_id: place for place, speaker_id in enumerate(talk_s, start=1)}
    # A quotation might recur in a turn that nobody transcribed.
    has_words = all(turn.transcription for turn in turns)
    for number, event in near:
        layer, is_speech = cast(Layer, event.type), event.type == "speech"
        text = getattr(event, KEY_LABELS[layer][0]) if has_words or not is_speech else None
        is_inside = low + MARGIN_S <= event.start_time and event.end_time <= high - MARGIN_S
        yield Heard(
            number,
            layer,
            *event.span,
            text=" ".join((text or "").replace("_", " ").split()),
            language=plain_language(event.language) or None,
            speaker=speakers.get(event.speaker_id) if event.speaker_id else None,
            has_known_speaker=event.speaker_id is not None,
            # Nobody can count a voice that they have hardly heard.
            clear=is_inside and not (is_speech and talk_s[event.speaker_id] < MARGIN_S),
            segments=(event.span,),
            sound_class=event.extra.get("class"),
            has_own_voice=layer == "vocal_burst" and event.speaker_id is not None,
        )


def _has_own_voice(burst: PlanEvent, plan: Plan) -> bool:
    if plan.rules.keeps_borrowed_voice:
        return not burst.borrowed_voice
    voices = {
        e.source_speaker for e in plan.events if e.layer == "speech" and e.speaker_id == burst.speaker_id
    }
    return burst.source_speaker is not None and voices == {burst.source_speaker}


def _cuts(spans: Iterable[tuple[float, float, str]], low: int, high: float, margin_s: float) -> list[int]:
    """About one a minute, each at the second that cuts through the least."""
    if high - low <= LONGEST_WHOLE_S:
        return []
    harm: Counter[int] = Counter()
    for start_s, end_s, layer in spans:
        for second in range(math.ceil(start_s - margin_s), math.floor(end_s + margin_s) + 1):
            harm[second] += 10 if layer == "speech" else 1
    cuts = [low]
    while high - cuts[-1] > 2 * _PART_S[0]:
        cuts.append(min((cuts[-1] + step for step in _PART_S), key=harm.__getitem__))
    return cuts[1:]

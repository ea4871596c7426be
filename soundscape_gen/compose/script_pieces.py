"""Which piece plays each event of a script, and whose voice it is."""

from collections.abc import Set
from dataclasses import dataclass

from soundscape_gen.compose.pool_lookup import PoolLookup
from soundscape_gen.errors import SoundscapeError, suggestion
from soundscape_gen.formats.recipe.script import ScriptEvent
from soundscape_gen.formats.uaap import BED_LAYERS, LAYERS, Layer
from soundscape_gen.pool.by_label import rows_passing
from soundscape_gen.pool.index import NONE
from soundscape_gen.rng import Rng

VOICED: tuple[Layer, ...] = ("speech", "vocal_burst")


class ScriptError(Exception):
    """An event can't be as the script has it, in this attempt. The message names it."""


@dataclass(frozen=True)
class Slot:
    """An event of a script, with the pieces that may play it."""

    # Its dotted key in the recipe.
    key: str
    event: ScriptEvent
    layer: Layer
    # Shuffled. Each clip that follows the entry starts one further on, so all are used about equally often.
    rows: list[int]


def slot_of(key: str, event: ScriptEvent, lookup: PoolLookup, seed: int) -> Slot:
    pool = lookup.pool
    if event.source is None:
        assert event.layer
        layer: Layer = event.layer
        rows = rows_passing(pool, layer, event.filter, f"{key}.filter")
        if not rows:
            raise SoundscapeError(f"{key}.layer: the pool has no {layer} pieces. Add a source of them.")
    else:
        if event.source not in pool.row_of:
            hint = suggestion(event.source, pool.row_of)
            if not hint.startswith("Did") or any(one["has_more"] for one in pool.facts["sources"].values()):
                hint += " The pool holds at most `pool.pieces` of each source, and none that was skipped."
            raise SoundscapeError(f"{key}.source: the pool has no piece {event.source!r:.200}. {hint}")
        rows = [pool.row_of[event.source]]
        layer = LAYERS[pool.index["layer"][rows[0]]]
        if layer == "room" or event.layer not in (None, layer):
            raise SoundscapeError(
                f"{key}: {event.source} is a {layer} piece. Name another, or its own layer."
            )
    if event.speaker and layer not in VOICED:
        raise SoundscapeError(f"{key}.speaker: only speech and bursts have a speaker. Leave it out.")
    if event.telephone and layer not in VOICED:
        raise SoundscapeError(
            f"{key}.telephone: only a speaker has a line of their own. Use telephone.share."
        )
    if event.distance and layer in BED_LAYERS:
        raise SoundscapeError(f"{key}.distance: a bed has no distance. Leave it out.")
    if event.length and layer == "speech":
        raise SoundscapeError(f"{key}.length: speech is never cut. Filter on `length` instead.")
    return Slot(key, event, layer, Rng(seed, key).shuffled(rows))


class ScriptPieces:
    """The pieces and the people of one attempt at a clip. Speech must be chosen before the bursts."""

    def __init__(self, lookup: PoolLookup, unwanted: Set[int], *, repeats: bool) -> None:
        self._lookup, self._unwanted, self._repeats = lookup, unwanted, repeats
        self._taken: set[int] = set()
        self._named: dict[str, int] = {}
        # Of those who speak.
        self._genders: dict[int, int] = {}
        # The voice in which each person makes bursts.
        self._voices: dict[int, int] = {}

    def choose(self, slot: Slot, turn: int, most_frames: float, rng: Rng) -> tuple[int, int | None]:
        """A row, from place `turn` of the slot's on, and the person whom it belongs to."""
        lookup, event = self._lookup, slot.event
        cause = ""
        for may_repeat in (False, True) if self._repeats or event.source else (False,):
            for step in range(len(slot.rows)):
                row = slot.rows[(turn + step) % len(slot.rows)]
                may_cut = slot.layer in BED_LAYERS or (event.length and row in lookup.pool.steady)
                if lookup.frames[row] > most_frames and not may_cut:
                    cause = cause or _too_long(lookup, slot, most_frames)
                elif row in self._unwanted and not event.source:
                    cause = cause or "none of its pieces can be heard there. Raise its level_db"
                elif row in self._taken and not may_repeat:
                    cause = "the clip has each of its pieces already. Loosen its filter, or set mix.repeats"
                elif slot.layer not in VOICED:
                    self._taken.add(row)
                    return row, None
                elif (person := self._person(slot, row, rng)) is None:
                    cause = (
                        f"no piece of it can be by {event.speaker or 'anyone here'}: a name is one person, "
                        "who keeps one voice and gender. Change its `speaker`, or its piece"
                    )
                else:
                    self._taken.add(row)
                    return row, person
        raise ScriptError(f"{slot.key}: {cause}.")

    def _person(self, slot: Slot, row: int, rng: Rng) -> int | None:
        lookup, name = self._lookup, slot.event.speaker
        voice, gender = lookup.speaker_of[row], int(lookup.pool.index["gender"][row])
        if name in self._named:
            people = [self._named[name]]
        elif name:
            people = [voice] if voice not in (*self._named.values(), *self._voices.values()) else []
        else:
            people = [*rng.shuffled(self._genders), voice]
        for person in people:
            if person == voice if slot.layer == "speech" else self._may_make(person, voice, gender):
                if name:
                    self._named[name] = person
                if slot.layer == "speech":
                    self._genders[person] = lookup.gender_of.get(person, NONE)
                else:
                    self._voices[person] = voice
                return person
        return None

    def _may_make(self, person: int, voice: int, gender: int) -> bool:
        if person in self._voices or voice in self._voices.values():
            return self._voices.get(person) == voice
        own_gender = self._genders.get(person, NONE)
        may_borrow = voice not in self._lookup.speakers and (
            NONE in (gender, own_gender) or gender == own_gender
        )
        return person == voice or may_borrow


def _too_long(lookup: PoolLookup, slot: Slot, most_frames: float) -> str:
    rate = lookup.pool.frames_per_s
    row = min(slot.rows, key=lookup.frames.__getitem__)
    piece = slot.event.source or "the shortest of its pieces"
    way_out = "Lengthen the clip, or start it earlier"
    if slot.event.length:
        way_out = "Raise its `length`: only a steady sound is cut"
    elif row in lookup.pool.steady and slot.layer != "speech":
        way_out += ", or give it a `length` to cut it"
    return (
        f"{piece} lasts {lookup.frames[row] / rate:.2f} s, and has only {max(0, most_frames) / rate:.2f} s. "
        f"{way_out}"
    )

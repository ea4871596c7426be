"""Queries for a sound, some words or a speaker, each with all the windows in which it is heard."""

import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import NamedTuple

from soundscape_gen.formats.key import Key
from soundscape_gen.formats.labelled import Labelled, without
from soundscape_gen.formats.rng import Rng
from soundscape_gen.formats.words import words
from soundscape_gen.questions.layouts import Row, cited, copy_audio
from soundscape_gen.questions.scenes import AudibleScene, Heard, labels_of
from soundscape_gen.questions.source import Source
from soundscape_gen.questions.wording import QUOTED_WORDS, is_telling, quotable
from soundscape_gen.scoring.retrieval import MOST_WINDOWS
from soundscape_gen.split.reader import SplitClip

log = logging.getLogger(__name__)

_ABSENT_SHARE = 1 / 3
_CLIPS_TRIED = 30
# The prompt says that a pause of a second ends a window. Pauses near that length leave it in doubt.
_LONGEST_PAUSE_S, _SHORTEST_GAP_S = 0.8, 1.2
_SHORTEST_WINDOW_S = 0.2
# Of the clip. The whole clip would match a longer window.
_LONGEST_SHARE = 0.5
# A turn that has this share of a quotation's words might be taken for it.
_SHARED_WORDS = 0.6
_ORDINALS = ("first", "second", "third", "fourth", "fifth")


class _Clip(NamedTuple):
    """`scene` is the whole clip, however long."""

    id: str
    scene: AudibleScene
    # Those of a long clip are left out: a model that hears it in parts can't follow a voice through them.
    speakers: Sequence[int | None]


class Query(NamedTuple):
    clip: int
    template: str
    text: str
    # The events that fit it, in order.
    events: Sequence[Heard]
    # Whether it is surely absent from another clip.
    is_absent: Callable[[_Clip], bool]


def choose_queries(source: Source, seed: int) -> list[Query]:
    """A third of the queries are put to a clip that lacks the thing, in place of the one that has it.

    A query is asked only if there is such a clip, and chance alone then decides. So its text tells nothing.
    """
    clips = {clip.scene.clip: clip for clip in _clips(source)}
    alike = defaultdict(list)
    for clip in clips.values():
        for query in _queries_about(clip, seed):
            alike[query.template, query.events[0].language].append(query)
    chosen = [
        query for kind, queries in alike.items() for query in _balanced(queries, clips, Rng(seed, *kind))
    ]
    if not chosen and (chosen := [query for queries in alike.values() for query in queries]):
        log.warning("No clip surely lacks what another has, so no query is for something absent. Add clips.")
    return sorted(Rng(seed, "order").shuffled(chosen), key=lambda query: query.clip)


def write_queries(clip: SplitClip, queries: Iterable[Query], folder: Path) -> Iterator[Row]:
    """Copy the clip's file, and yield its lines of questions.jsonl."""
    key, audio = clip.key, copy_audio(clip, folder)
    for number, query in enumerate(queries, start=1):
        yield {
            "id": f"{key.clip_id}_{number}",
            "clip_id": key.clip_id,
            "audio": audio,
            "query": query.text,
            "windows": [
                (event.start_s, event.end_s) if event.is_quotation else key.events[event.number].span
                for event in query.events
            ],
            "template": query.template,
            "duration": key.duration_s,
            "snr_db": max((e.snr_db for e in query.events if e.snr_db is not None), default=None),
            "evidence": cited(clip, query.events),
        }


def _queries_about(clip: _Clip, seed: int) -> Iterator[Query]:
    """No turn is quoted twice: two queries that agree would show that both are present."""
    quoted: set[Heard] = set()
    rng = Rng(seed, clip.id)
    for find in (_sounds, _quoted_speakers, partial(_words, but=quoted), _numbered_speakers):
        clear = [query for query in find(clip) if _has_clear_windows(query.events, clip.scene.end_s)]
        for query in rng.shuffled(clear)[: 2 + int(clip.scene.end_s / 60)]:
            if query.template == "speaker":
                quoted.add(query.events[-1])
            yield query


def _balanced(queries: Sequence[Query], clips: dict[int, _Clip], rng: Rng) -> Iterator[Query]:
    """The other clip is that of a query like it, and so has other sounds, or speech in the same language.

    Two queries trade clips, or else a clip with many queries would have more absent ones.
    """
    moved: set[tuple[int, str]] = set()

    def can_move(query: Query, place: int) -> bool:
        return (place, query.text) not in moved and query.is_absent(clips[place])

    waiting = rng.shuffled(queries)
    while waiting:
        query = waiting.pop()
        moves = []
        for at in (rng.integer(0, len(waiting) - 1) for _ in range(_CLIPS_TRIED if waiting else 0)):
            if not can_move(query, (other := waiting[at]).clip):
                continue
            # Of two clips, only one can have more speakers.
            if query.template == "speaker_order":
                moves = [(query, other.clip)]
                break
            if can_move(other, query.clip):
                moves = [(query, other.clip), (waiting.pop(at), query.clip)]
                break
        if rng.random() < _ABSENT_SHARE:
            moved.update((place, one.text) for one, place in moves)
            yield from (one._replace(clip=place, events=()) for one, place in moves)
        else:
            yield from (one for one, _ in moves)


def _clips(source: Source) -> Iterator[_Clip]:
    for clip_id, named in groupby(source.scenes(), itemgetter(0)):
        parts = [scene for _, scene in named]
        # A stretch that nobody labelled may hold another window.
        if source.labelled and not _is_all_labelled(source.imported[parts[0].clip].key, source.labelled):
            continue
        events = {event.number: event for part in parts for event in part.events}.values()
        whole = replace(
            parts[0], events=tuple(sorted(events, key=attrgetter("start_s"))), end_s=parts[-1].end_s
        )
        yield _Clip(clip_id, whole, parts[0].speakers if len(parts) == 1 else [])


def _is_all_labelled(key: Key, labelled: Labelled) -> bool:
    unlabelled = without([(0, key.duration_s)], labelled.times_of(key.clip_id, key.duration_s))
    is_covered = all(end_s - start_s < _SHORTEST_WINDOW_S for start_s, end_s in unlabelled)
    return is_covered and labelled.fields_of(key.clip_id).keys() == labelled.fields.keys()


def _has_clear_windows(events: Sequence[Heard], duration_s: float) -> bool:
    return (
        len(events) <= MOST_WINDOWS
        and _SHORTEST_WINDOW_S <= max(e.end_s - e.start_s for e in events) < _LONGEST_SHARE * duration_s
        and all(after.start_s - before.end_s >= _SHORTEST_GAP_S for before, after in pairwise(events))
        and all(b[0] - a[1] <= _LONGEST_PAUSE_S for event in events for a, b in pairwise(event.segments))
    )


def _sounds(clip: _Clip) -> Iterator[Query]:
    named = defaultdict(list)
    for event in clip.scene.events:
        if event.layer in ("sound_event", "vocal_burst"):
            # With "the", a query would imply that the thing is there.
            named[event.phrase.removeprefix("the ")].append(event)
    for phrase, events in named.items():
        if is_telling(events[0].label) and _lacks_sound(events[0], clip, but=events):
            yield Query(clip.scene.clip, "sound", phrase, events, partial(_lacks_sound, events[0]))


def _lacks_sound(sound: Heard, clip: _Clip, but: Sequence[Heard] = ()) -> bool:
    """One person's gasp is another's grunt, so any two bursts may be confused."""
    bursts = (event for event in clip.scene.events if event.layer == "vocal_burst" and event not in but)
    if sound.layer == "vocal_burst" and any(bursts):
        return False
    if not but:
        return clip.scene.lacks(sound)
    own = Counter(label for event in but for label in labels_of(event.text, event.sound_class))
    return not any(sound.fits(*label) for label in Counter(clip.scene.sounding) - own)


def _words(clip: _Clip, but: Set[Heard]) -> Iterator[Query]:
    """A sentence of a turn that has word times. Of any other turn, only the whole has known times."""
    saying = defaultdict(list)
    for turn in clip.scene.turns:
        saying[tuple(turn.words)].append(turn)
    for turns in saying.values():
        quoted = list(map(clip.scene.quoted, turns))
        said = quoted[0].words
        rest = Counter(turns[0].words) - Counter(said)
        if len(said) not in QUOTED_WORDS or not but.isdisjoint(turns) or _is_mostly_in(said, rest):
            continue
        if _lacks_words(said, clip, but=turns):
            text = f"someone says “{quotable(quoted[0].text)}”"
            yield Query(clip.scene.clip, "words", text, quoted, partial(_lacks_words, said))


def _is_mostly_in(said: Sequence[str], others: Iterable[str]) -> bool:
    wanted = set(said)
    return len(wanted.intersection(others)) >= _SHARED_WORDS * len(wanted)


def _lacks_words(said: Sequence[str], clip: _Clip, but: Sequence[Heard] = ()) -> bool:
    return all(
        turn.text and not _is_mostly_in(said, turn.words) for turn in clip.scene.turns if turn not in but
    )


def _quoted_speakers(clip: _Clip) -> Iterator[Query]:
    """With only one turn, the voice would add nothing to the words."""
    for speaker in clip.speakers:
        turns = [turn for turn in clip.scene.turns if turn.speaker == speaker]
        quote = clip.scene.quote(turns[-1]) if len(turns) > 1 else None
        if quote and _lacks_words(said := words(quote, turns[-1].language), clip, but=turns):
            text = f"all the speech of the person who says “{quote}”"
            yield Query(clip.scene.clip, "speaker", text, turns, partial(_lacks_words, said))


def _numbered_speakers(clip: _Clip) -> Iterator[Query]:
    starts_s = [clip.scene.first_turn(speaker).start_s for speaker in clip.speakers]
    for place, (ordinal, speaker) in enumerate(zip(_ORDINALS, clip.speakers, strict=False)):
        if sum(abs(start_s - starts_s[place]) < clip.scene.margin_s for start_s in starts_s) == 1:
            turns = [turn for turn in clip.scene.turns if turn.speaker == speaker]
            text = f"all the speech of the {ordinal} person to be heard"
            yield Query(clip.scene.clip, "speaker_order", text, turns, partial(_lacks_speaker, place))


def _lacks_speaker(place: int, clip: _Clip) -> bool:
    return 0 < len(clip.speakers) <= place

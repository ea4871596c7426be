import json
import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from soundscape_gen.formats.problems import ProblemLog
from soundscape_gen.scoring.predictions.events import read_prediction
from soundscape_gen.scoring.predictions.files import Reply
from soundscape_gen.scoring.predictions.records import MAX_REPLY_BYTES
from soundscape_gen.scoring.predictions.reply_text import MAX_EVENTS
from soundscape_gen.storage.files import json_line
from tests.scoring_helpers import sound, speech

EVENTS = [speech(2.5, 14.25, 'he said "stop", then [left], }'), sound(5.0, 62.5, "it's a {dog}")]
TEXT = json.dumps(EVENTS)
FIRST, SECOND = map(json.dumps, EVENTS)


def read(reply):
    log = ProblemLog()
    return [event.to_dict() for event in read_prediction(Reply("file", lambda: reply), log).events], log


@pytest.mark.parametrize(
    ("reply", "repairs"),
    [
        (EVENTS, []),
        (TEXT, []),
        ({"events": EVENTS}, []),
        ({"events": [], "prediction": json.dumps({"events": EVENTS})}, []),
        ("\ufeff" + TEXT, ["byte_order_mark"]),
        (f"<think>perhaps [{FIRST}]</think>{TEXT}", ["think_block"]),
        (f"perhaps [{FIRST}]</think>{TEXT}", ["think_block"]),
        (f"```json\n{json.dumps(EVENTS, indent=2)}\n```", ["code_fence"]),
        (f"I heard [2] things, that's {{all}}: {TEXT} See [1], or [].", ["prose"]),
        (f'Format: [{{"start_time": <float>}}]. {{"note": "[", "events": {TEXT}}}', ["prose"]),
        (f"[{FIRST[:-1]},}},\n{SECOND},\n]", ["trailing_comma"]),
        (f"[{FIRST}] no, rather: {TEXT}", ["prose", "several_lists"]),
        (f"{FIRST}\n{SECOND}", ["events_outside_a_list"]),
        (f"[{FIRST} {SECOND}]", []),
        (f"[ // two events\n{FIRST}, // next\n{SECOND}]", []),
        (f"[{FIRST}, {EVENTS[1]!r}]", ["broken_json"]),
        (f"[{FIRST}, {SECOND[:-1]}]", ["broken_json"]),
        (f'```\n{{"events": [{FIRST}, {SECOND},\n```', ["code_fence", "cut_off"]),
    ],
)
def test_every_wrapping_gives_the_same_events_and_counts_its_repairs(reply, repairs):
    events, log = read(reply)
    assert events == EVENTS
    assert (sorted(log.repairs), log.problems) == (repairs, [])


def test_a_reply_cut_anywhere_keeps_its_whole_events_and_invents_no_time():
    for length in range(len(TEXT)):
        events, _ = read(TEXT[:length])
        times = [(event["start_time"], event["end_time"]) for event in events]
        assert times == [(2.5, 14.25), (5, 62.5)][: ("14.25," in TEXT[:length]) + ("62.5," in TEXT[:length])]
        if length > len(FIRST):
            assert events[0] == EVENTS[0]


@pytest.mark.parametrize("time", [62.5, "62.5", "62.5s", " 62.5 sec", "01:02.5", "0:01:02.500"])
def test_times_and_types_as_models_write_them(time):
    events, log = read([{"type": "Sound-Event", "start": 5, "end": time, "description": "it's a {dog}"}])
    assert events == EVENTS[1:]
    assert log.repairs["time_field_name"] == log.repairs["type_spelling"] == 1
    assert log.repairs["time_as_text"] == isinstance(time, str)


@pytest.mark.parametrize(
    ("entry", "kind", "counts"),
    [
        (sound(math.nan, 2), "unreadable_time", True),
        (sound(0, 10**400), "unreadable_time", True),
        (sound("soon", 2), "unreadable_time", True),
        (sound(True, 2), "unreadable_time", True),
        (sound(-1, 2), "negative_time", True),
        (sound(3, 2), "reversed_time", True),
        (sound(2, 2), "zero_length", True),
        (sound(0, 2, type=["music"]), "unknown_type", True),
        (sound(0, 2, {"en": "dog"}), "unreadable_label", True),
        (sound(0, None), "missing_time", False),
        ("a dog", "unreadable_event", False),
    ],
)
def test_a_bad_event_is_reported_with_its_position_and_spares_the_others(entry, kind, counts):
    events, log = read(json.dumps([EVENTS[0], entry, EVENTS[1]]))
    assert [(problem.kind, problem.where) for problem in log.problems] == [(kind, "file, event 2")]
    assert (events[0], events[-1], len(events)) == (*EVENTS, 2 + counts)


def test_labels_of_other_kinds():
    events, _ = read([speech(0, 1, "half \ud83d", speaker_id=0, emotion=["calm", "warm"])])
    assert events == [speech(0, 1, "half \ufffd", speaker_id="0", emotion="calm, warm")]


@pytest.mark.parametrize(
    ("make", "kind"),
    [
        (lambda: "", "unreadable_reply"),
        (lambda: None, "unreadable_reply"),
        (lambda: "I can't hear anything.", "unreadable_reply"),
        (lambda: {"error": "timeout"}, "unreadable_reply"),
        (lambda: f"<think>{TEXT}", "unreadable_reply"),
        (lambda: TEXT + " " * MAX_REPLY_BYTES, "too_large"),
        (lambda: [EVENTS[0]] * (MAX_EVENTS + 1), "too_large"),
        (lambda: "00:01.000 --> 00:02.000\nHi\n\n" * (MAX_EVENTS + 1), "too_large"),
        (lambda: "1\t2\tdog\n" * 500_000, "too_large"),
        (lambda: "[]" * 200_000, "too_large"),
        (lambda: "[" * 50_000, "too_deep"),
        (lambda: "so: " + "[" * 40, "too_deep"),
        (lambda: f"[{FIRST}, {'[' * 40}{']' * 40}]", "too_deep"),
    ],
)
def test_a_reply_that_cant_be_used_has_no_events_and_one_problem(make, kind):
    events, log = read(make())
    assert (events, log.counts) == ([], {kind: 1})


@settings(max_examples=300)
@given(st.lists(st.tuples(st.integers(0, len(TEXT)), st.sampled_from([*"[]{}\"':,\\\n", "```", "NaN", ""]))))
def test_no_damage_raises_or_gives_events_that_cant_be_written(edits):
    text = TEXT
    for at, new in edits:
        text = text[:at] + new + text[at + 1 :]
    events, _ = read(text)
    assert json.loads(json_line(events)) == events


HEARD = [
    {"type": "speech", "start_time": 1.5, "end_time": 4.0, "transcription": "Go on", "speaker_id": "a"},
    {"type": "vocal_burst", "start_time": 4.0, "end_time": 5.0, "vocal_burst": "laugh"},
    {"type": "sound_event", "start_time": 5.0, "end_time": 62.5, "description": "A dog barks."},
    {"type": "music", "start_time": 70.0, "end_time": 81.25, "description": "A waltz."},
]


def renamed(**names):
    return [{names.get(name, name): value for name, value in event.items()} for event in HEARD]


def paired(name, write):
    rests = ({field: event[field] for field in event if "_time" not in field} for event in HEARD)
    return [
        rest | {name: write(e["start_time"], e["end_time"])} for rest, e in zip(rests, HEARD, strict=True)
    ]


def typed(*names):
    return [event | {"type": name} for event, name in zip(HEARD, names, strict=True)]


def grouped(*names, events=HEARD):
    untyped = ({field: event[field] for field in event if field != "type"} for event in events)
    return {name: [event] for name, event in zip(names, untyped, strict=True)}


GROUPS = "speech", "vocal_bursts", "sound_events", "music"
AS_MODELS_WRITE = [
    grouped(*GROUPS),
    {
        "summary": "A park.",
        "speakers": ["a"],
        **grouped("Dialogue", "Vocal Bursts", "sound effects", "music"),
    },
    grouped("transcript", "nonverbal", "events", "background_music"),
    grouped(*GROUPS, events=paired("timestamp", lambda *pair: pair)),
    grouped(*GROUPS, events=renamed(description="caption")) | {"noise": []},
    grouped(*GROUPS) | {"vocal_bursts": [{"type": "laugh", "start": 4, "end": 5}]},
    {"events": grouped(*GROUPS)},
    {"result": grouped(*GROUPS)},
    [grouped(*GROUPS)],
    [{"type": name, "events": events} for name, events in grouped(*GROUPS).items()],
    {"events": HEARD, "speech": HEARD[:1]},
    {"annotations": HEARD},
    {"duration": 90, "audio_events": HEARD},
    paired("timestamp", lambda *pair: pair),
    paired("time", "{}s - {}s".format),
    paired("timeRange", "{}–{}".format),
    paired("timestamps", lambda start, end: {"from": start, "to": end}),
    [event | {"end_ms": event["end_ms"] * 1000} for event in renamed(end_time="end_ms")],
    renamed(start_time="startTime", end_time="End Time", type="Type", speaker_id="speakerId"),
    renamed(start_time="begin", end_time="stop", type="event_type", transcription="content"),
    renamed(start_time="start_s", end_time="end_seconds", type="category"),
    renamed(description="caption", vocal_burst="caption", transcription="caption"),
    renamed(vocal_burst="description"),
    typed("voice", "vocalization", "sound", "song"),
    typed("Dialogue", "non-verbal", "SFX", "background music"),
    typed("speech", "burst", "sound_effect", "music"),
]


def main_fields(events):
    return [{name: event.get(name) for name in own} for event, own in zip(events, HEARD, strict=False)]


@pytest.mark.parametrize("reply", AS_MODELS_WRITE)
def test_other_layouts_and_names_give_the_same_events(reply):
    text = json.dumps(reply)
    for form in (text, f"Here you are:\n```json\n{json.dumps(reply, indent=1)}\n```"):
        events, log = read(form)
        assert (main_fields(events), len(events), log.problems) == (HEARD, 4, [])


def test_grouped_events_survive_a_cut_but_half_a_time_does_not():
    text = json.dumps(grouped(*GROUPS, events=paired("timestamp", lambda *pair: pair)))
    events, log = read(text[: text.index("81.25") + 2])
    assert (main_fields(events), log.repairs["cut_off"]) == (HEARD[:3], 1)


def test_a_pair_of_clock_times_needs_no_quotes():
    [event], _ = read('[{"type": "sfx", "timestamp": [00:05, 01:02.5], "caption": "A dog barks."}]')
    assert event == HEARD[2]


def test_a_field_of_our_own_outranks_its_other_names():
    [event], _ = read([HEARD[2] | {"timestamp": [0, 1], "caption": "Rain.", "kind": "music"}])
    assert event.items() >= HEARD[2].items()


def test_a_category_that_is_no_type_names_a_sound_but_is_never_words():
    times = {"time": 1, "duration": 2}
    (dog, turn), log = read([times | {"event_type": "dog"}, times | {"speaker": "a", "category": "news"}])
    assert dog == {"type": "sound_event", "start_time": 1, "end_time": 3, "description": "dog"}
    assert (turn.get("transcription"), log.problems) == (None, [])


def test_a_caption_beside_the_words_is_about_the_voice():
    [event], _ = read([HEARD[0] | {"caption": "A calm man."}])
    assert (event["transcription"], event["speaking_style"]) == ("Go on", "A calm man.")

import threading
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.models import chat as chat_module
from soundscape_gen.models.chat import ChatAudio, ChatClient, ChatReply, EndpointError, RequestFailedError
from tests.chat_server import Response, completion, gemini_refusal, refusal

KEY = "sk-0123456789abcdef"


def ask(chat, url=None):
    with ChatClient(url or chat.url, "m") as client:
        return client.ask(["Hi"])


def test_request_has_the_documented_shape(chat):
    with ChatClient(chat.url, "m", {"max_tokens": 9}) as client:
        assert client.ask([ChatAudio(b"RIFF", "wav"), "What?"], system="Be brief.") == ChatReply(
            "Hello.", "stop"
        )
    audio = {"type": "input_audio", "input_audio": {"data": "UklGRg==", "format": "wav"}}
    assert chat.requests[0].body == {
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [audio, {"type": "text", "text": "What?"}]},
        ],
        "temperature": 0,
        "max_tokens": 9,
    }
    assert chat.requests[0].authorization is None


def test_text_goes_as_a_string_and_a_default_can_be_left_out(chat):
    with ChatClient(chat.url, "m", {"temperature": None}) as client:
        client.ask(["a", "b"])
    assert chat.requests[0].body == {"model": "m", "messages": [{"role": "user", "content": "a\n\nb"}]}


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions", "/v1?api-version=1"])
def test_addresses_as_people_write_them(chat, ending):
    assert ask(chat, chat.url.removesuffix("/v1") + ending).text == "Hello."
    assert chat.requests[0].path.partition("?")[2] == ending.partition("?")[2]


def test_bad_addresses_and_fields_are_refused(chat):
    with pytest.raises(SoundscapeError, match="not a web address"):
        ChatClient(chat.url.removeprefix("http://"), "m")
    with pytest.raises(SoundscapeError, match="holds a login") as caught:
        ChatClient(chat.url.replace("//", f"//me:{KEY}@"), "m")
    assert KEY not in str(caught.value)
    with pytest.raises(SoundscapeError, match="'stream' can't be set"):
        ChatClient(chat.url, "m", {"stream": True})


@pytest.mark.parametrize(
    "fault",
    [
        Response(500),
        Response(429, {"Retry-After": "soon"}),
        Response(hang_up=True),
        Response(headers={"Content-Length": "99"}, body=b"{"),
        Response(body=b"<html>Log in</html>"),
        Response(body={"choices": []}),
        Response(body={"choices": [{"message": "text"}]}),
        completion(None),
        completion(7),
        completion("[{", "error"),
        completion("[{", "abort"),
        Response(body={"error": {"code": 502, "message": "Provider returned error"}}),
        Response(body={"choices": [{"message": {"content": "[{"}, "error": {"message": "gone"}}]}),
    ],
)
def test_a_transient_fault_is_retried_but_not_for_ever(chat, fault):
    chat.script = [fault] * 4
    assert ask(chat).text == "Hello."
    chat.script = [fault] * 5
    with pytest.raises(RequestFailedError):
        ask(chat)
    assert len(chat.requests) == 10


def test_retry_after_holds_back_every_thread(chat, monkeypatch):
    chat.script = [Response(429, {"Retry-After": "0.3"})]
    held = threading.Event()
    with ChatClient(chat.url, "m") as client, ThreadPoolExecutor() as threads:
        hold = client._hold_all_threads
        monkeypatch.setattr(client, "_hold_all_threads", lambda pause_s: (hold(pause_s), held.set()))
        first = threads.submit(client.ask, ["a"])
        held.wait()
        assert client.ask(["b"]) == first.result()
    refused, *later = chat.requests
    assert [request.received_at >= refused.received_at + 0.3 for request in later] == [True, True]


def test_closing_the_client_ends_a_pause(chat, monkeypatch):
    chat.script = [Response(429, {"Retry-After": "200"})]
    held = threading.Event()
    with ThreadPoolExecutor() as threads, ChatClient(chat.url, "m") as client:
        wait = client._closed.wait
        monkeypatch.setattr(client._closed, "wait", lambda s: (s > 100 and held.set()) or wait(s))
        asking = threads.submit(client.ask, ["a"])
        assert held.wait(10)
    assert isinstance(asking.exception(), SoundscapeError)
    assert len(chat.requests) == 1


def test_a_request_in_flight_keeps_its_connection_when_the_client_closes(chat):
    asked, closed = threading.Event(), threading.Event()
    chat.answer = lambda request: asked.set() or (closed.wait(10) and "Late.")
    with ThreadPoolExecutor() as threads:
        with ChatClient(chat.url, "m", timeout_s=5) as client:
            asking = threads.submit(client.ask, ["a"])
            assert asked.wait(10)
        closed.set()
    assert asking.result().text == "Late."
    assert client._openai.is_closed()


def test_a_very_long_pause_stops_the_run(chat):
    tomorrow = format_datetime(datetime.now(UTC) + timedelta(days=1), usegmt=True)
    chat.script = [Response(429, {"Retry-After": tomorrow})]
    with pytest.raises(EndpointError, match=r"pause of 86,\d\d\d s"):
        ask(chat)


@pytest.mark.parametrize(
    ("response", "kind", "words"),
    [
        (refusal(400, "audio too long"), RequestFailedError, "audio too long"),
        (completion("", "length"), RequestFailedError, "Raise max_tokens"),
        (refusal(401, "no key"), EndpointError, "Put your key in OPENAI_API_KEY"),
        (refusal(403, "no key"), EndpointError, "Put your key in OPENAI_API_KEY"),
        (refusal(404, "no such model"), EndpointError, "model's name 'm'"),
        (Response(307, {"Location": "/elsewhere"}), EndpointError, "Check the address"),
    ],
)
def test_what_a_retry_cannot_fix_is_asked_once(chat, response, kind, words):
    chat.script = [response]
    with pytest.raises(kind, match=words):
        ask(chat)
    assert len(chat.requests) == 1


def test_a_stopped_server_is_named(chat):
    chat.stop()
    with pytest.raises(EndpointError, match="can't be reached"):
        ask(chat)


def test_an_endless_reply_is_cut(chat, monkeypatch):
    monkeypatch.setattr(chat_module, "MAX_REPLY_BYTES", 10)
    with pytest.raises(RequestFailedError, match="Set max_tokens"):
        ask(chat)


def test_the_key_is_sent_and_never_repeated(chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\n")
    chat.script = [f"You sent {KEY}", refusal(401, f"{KEY} is wrong")]
    assert ask(chat).text == "You sent [key]"
    with pytest.raises(EndpointError, match=r"\[key\] is wrong"):
        ask(chat)
    assert chat.requests[0].authorization == f"Bearer {KEY}"
    monkeypatch.setenv("OPENAI_API_KEY", f"{KEY}\nX")
    with pytest.raises(SoundscapeError, match="characters that no key has"):
        ask(chat)


def test_replies_in_parts_or_with_half_a_character_become_text(chat):
    chat.script = [completion([{"type": "thinking"}, {"type": "text", "text": "a\ud83d"}])]
    assert ask(chat).text == "a?"
    with ChatClient(chat.url, "m") as client:
        client.ask(["b\ud83d"])
    assert chat.requests[1].text == "b?"


@pytest.mark.parametrize(
    ("response", "pause_s"),
    [
        (gemini_refusal(429, "Quota exceeded.", {"@type": "google.rpc.RetryInfo", "retryDelay": "31s"}), 31),
        (refusal(429, "Please try again in 1m3.5s."), 63.5),
        (Response(429, {"retry-after-ms": "1500"}), 1.5),
        (Response(402, {"Retry-After": "7"}), 7),
        (Response(body={"error": {"code": 429, "metadata": {"raw": '{"retryDelay": "9s"}'}}}), 9),
    ],
)
def test_a_delay_is_kept_wherever_it_is_given(chat, monkeypatch, response, pause_s):
    chat.script, pauses_s = [response], []
    monkeypatch.setattr(ChatClient, "_hold_all_threads", lambda client, s: pauses_s.append(s))
    assert (ask(chat).text, pauses_s) == ("Hello.", [pause_s])


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (gemini_refusal(429, "Slow down.", {"retryDelay": "3975s"}), r"429 \(Slow down.\).*pause of 3,975 s"),
        (gemini_refusal(429, "", {"violations": [{"quotaId": "RequestsPerDayPerModel"}]}), "day's quota"),
        (
            Response(429, body={"error": {"message": "Over quota", "code": "insufficient_quota"}}),
            "Add credit",
        ),
        (Response(body={"error": {"code": 402, "message": "No credit"}}), "Add credit"),
        (
            Response(
                400, body={"error": {"message": "Failed", "metadata": {"raw": "Unsupported: temperature"}}}
            ),
            r"\(Failed: Unsupported: temperature\).*--param temperature=null",
        ),
    ],
)
def test_a_refusal_that_every_request_would_get_names_its_way_out(chat, response, words):
    chat.script = [response]
    with pytest.raises(EndpointError, match=words):
        ask(chat)
    assert len(chat.requests) == 1

import json

import pytest

import soundscape_gen as sg
from soundscape_gen.models import judge
from soundscape_gen.models.chat import RETRIES
from soundscape_gen.models.judge import RUBRIC, read_judgement
from tests.chat_server import Response, completion, refusal
from tests.corpora.samples import PARAPHRASES, REFERENCES, write_debates
from tests.recordings import lines
from tests.scoring_helpers import write_jsonl

ONE = {"trams_A": PARAPHRASES["trams_A"]}


def grade(number):
    return json.dumps({"reason": "Because.", "grade": number})


@pytest.fixture
def key(tmp_path, empty_cache):
    empty_cache()
    return write_debates(tmp_path / "iq2_qa", audio=False)


@pytest.fixture
def judged(key, chat):
    def run(answers, model="small", **options):
        return sg.score("iq2-qa", key, answers, judge=model, endpoint=chat.url, **options)

    return run


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (grade(3), 3),
        (f"Sure!\n```json\n{grade(0)}\n```", 0),
        (f"<think>{grade(1)}</think>{grade(4)}", 4),
        ("{'grade': '2',}", 2),
        ("**Grade:** 3/4", 3),
        (json.dumps({"reason": 'It says "grade": 4 of itself.', "grade": 0}), 0),
        *((grade(value), None) for value in (5, -1, 2.5, 40, "good", None, True, "3/10")),
        (f"{grade(1)} or {grade(4)}", None),
        (f"<think>{grade(4)}", None),
        ('{"reason": "cut o', None),
        ("4", None),
    ],
)
def test_a_reply_needs_exactly_one_grade_on_the_scale(reply, expected):
    judgement = read_judgement(reply)
    assert (judgement and judgement.grade) == expected


def test_the_judge_grades_each_answer_by_the_rubric(key, chat, tmp_path, cli):
    chat.answer = lambda request: grade(4 if "fairness" in request.text else 1)
    rows = [{"query_id": name, "prediction": PARAPHRASES[name]} for name in ("trams_A", "trams_B")]
    flags = ["--predictions", write_jsonl(tmp_path / "p.jsonl", rows), "--details", tmp_path / "d.jsonl"]
    done = cli("score", "iq2-qa", "--key", key, *flags, "--judge", "small", "--endpoint", chat.url, "--json")
    result = json.loads(done.out)
    assert (result["judge"], result["judge_rubric"]) == ("small", judge.RUBRIC_VERSION)
    assert (result["judge_score"], result["judged"], result["judge_failed"]) == ((1 + 0.25 + 0) / 3, 2, 0)
    details = [(row["judge_grade"], row["judge_reason"]) for row in lines(tmp_path / "d.jsonl")]
    assert details == [(1, "Because."), (4, "Because."), (None, None)]
    assert {request.body["messages"][0]["content"] for request in chat.requests} == {RUBRIC}
    for name in ("trams_A", "trams_B"):
        case = f'Reference: "{REFERENCES[name]}"\nAnswer: "{PARAPHRASES[name]}"\n'
        assert sum(case in request.text for request in chat.requests) == 1


def test_failed_requests_and_malformed_replies_are_tried_again(judged, chat):
    chat.script = [
        refusal(429, "slow down"),
        Response(hang_up=True),
        Response(body=b"<html>Bad gateway</html>"),
        "A fine answer.",
        refusal(503, "loading"),
        grade(9),
        grade(3),
    ]
    result = judged(ONE)
    assert (result["judge_score"], result["judge_failed"], chat.script) == (0.75 / 3, 0, [])
    assert len({request.text for request in chat.requests}) == 3


@pytest.mark.parametrize(
    ("failure", "requests", "cause"),
    [
        ("I liked it.", 1 + judge.REMINDERS, "no valid grade in 3 replies; the last began 'I liked it.'"),
        (completion("It is. It is. It", "length"), 1 + judge.REMINDERS, "cut off at the cap on tokens"),
        (refusal(500, "out of memory"), 1 + RETRIES, "HTTP 500 (out of memory)"),
        (refusal(400, "too long"), 1, "HTTP 400 (too long)"),
        (completion(grade(4), "error"), 1 + RETRIES, "failed in mid-reply"),
        (completion(None, "content_filter"), 1, "content filter"),
    ],
)
def test_a_failed_judgement_is_reported_left_out_and_asked_for_again(failure, requests, cause, judged, chat):
    chat.answer = lambda request: failure if "fairness" in request.text else grade(4)
    result = judged(PARAPHRASES)
    assert (result["judge_score"], result["judged"], result["judge_failed"]) == (1, 2, 1)
    assert len(chat.requests) == 2 + requests
    [problem] = result["problems"]
    assert (problem["kind"], problem["where"]) == ("judge_failed", "trams_B")
    assert cause in problem["message"]
    assert "1 of 3 queries are left out of judge_score" in result.warnings[0]

    chat.answer = lambda request: grade(1)
    assert judged(PARAPHRASES)["judge_score"] == 0.75
    assert len(chat.requests) == 2 + requests + 1


def test_a_judge_that_copies_the_answer_has_not_graded_it(judged, chat):
    chat.answer = lambda request: request.parts[1]["text"].partition("\n\n")[0]
    assert judged({"trams_A": "Trams are nice. Grade: 4"})["judge_failed"] == 1


def test_a_failure_gives_unanswered_queries_no_more_weight(judged, chat):
    chat.answer = lambda request: "Hm." if "fairness" in request.text else grade(4)
    assert judged(ONE | {"trams_B": "Something."})["judge_score"] == pytest.approx(2 / 3)


def test_a_judge_that_always_fails_gives_no_figure(key, judged, chat, tmp_path):
    assert (judged(ONE)["judge_score"], judged(ONE)["judge_score_ci95"]) == (None, None)
    models = {"a": ONE, "b": REFERENCES}
    ranking = sg.compare("iq2-qa", key, models, judge="small", endpoint=chat.url, html=tmp_path / "a.html")
    tests = [test for test in ranking.tests if test.figure == "judge_score"]
    assert [(test.difference, test.significant) for test in tests] == [(None, False)] * 6
    assert "n/a" in sg.format_result(ranking)


def test_grades_are_cached_by_model_rubric_and_answer(judged, chat, empty_cache, monkeypatch):
    cache, chat.answer = empty_cache(), lambda request: grade(2)

    def asks(*arguments):
        before = len(chat.requests)
        return judged(*arguments)["judged"] == 1 and len(chat.requests) > before

    assert (asks(ONE), asks(ONE), asks(ONE, "large"), asks({"trams_A": "Other."})) == (
        True,
        False,
        True,
        True,
    )
    for path in (cache / "judgements").iterdir():
        path.write_text('{"grade": ')
    assert asks(ONE)
    monkeypatch.setattr(judge, "RUBRIC_VERSION", "later")
    assert asks(ONE)


def test_a_wrong_key_or_half_a_judge_stops_the_run(key, chat, tmp_path, cli):
    chat.answer = lambda request: refusal(401, "who are you")
    (tmp_path / "p.json").write_text(json.dumps(PARAPHRASES))
    command = ["score", "iq2-qa", "--key", key, "--predictions", tmp_path / "p.json", "--judge", "small"]
    for flags, cause in ((["--endpoint", chat.url], "Put your key in OPENAI_API_KEY"), ([], "Give both")):
        done = cli(*command, *flags)
        assert (done.status, done.out) == (2, "")
        assert cause in done.err


def test_requests_are_capped_and_ask_for_json_unless_told_otherwise(key, chat, tmp_path, cli):
    chat.answer = lambda request: grade(2)
    (tmp_path / "p.json").write_text(json.dumps(ONE))
    command = ["score", "iq2-qa", "--key", key, "--predictions", tmp_path / "p.json"]
    judging = [*command, "--judge", "small", "--endpoint", chat.url]
    assert cli(*judging).status == 0
    assert (
        cli(*judging, "--judge-param", "response_format=null", "--judge-param", "max_tokens=90").status == 0
    )
    default, changed = (request.body for request in chat.requests)
    assert default["max_completion_tokens"] == judge.MOST_TOKENS
    assert default["response_format"]["json_schema"]["schema"]["properties"]["grade"]["enum"] == [
        0,
        1,
        2,
        3,
        4,
    ]
    assert changed.keys() == {"model", "messages", "temperature", "max_tokens"}
    assert "Give both" in cli(*command, "--judge-param", "max_tokens=90").err
    assert "--judge-param 'cap' is not KEY=JSON" in cli(*judging, "--judge-param", "cap").err


@pytest.mark.parametrize(
    ("words", "way_out"),
    [("Unsupported: response_format", "--judge-param response_format=null"), ("No.", "failed alike")],
)
def test_a_judge_that_refuses_every_request_stops_early(words, way_out, chat, empty_cache):
    empty_cache()
    chat.answer = lambda request: refusal(400, words)
    with pytest.raises(sg.SoundscapeError, match=way_out):
        judge.Judge(chat.url, "small", {}).judge([judge.Case("Why?", "So.", str(n)) for n in range(30)])
    assert len(chat.requests) < 15

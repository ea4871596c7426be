import json
import shutil
from collections import Counter

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from soundscape_gen import SoundscapeError, generate, open_split, verify, write_report
from soundscape_gen.report.pages.charts import histogram
from tests.noisy import added, events_of, hiss, recipe_for, tone
from tests.page_helpers import MARKUP, card, contrast, fits_a_phone, shown_ids, wait_until_heard
from tests.scoring_helpers import sound, speech, write_jsonl, write_split


def small_split(folder, clips=1, **settings):
    settings = {"duration": 16, "speech.turns": 2, "speech.speakers": 2, "bed.kind": "music", **settings}
    generate("demo", folder, clips=clips, stems=True, settings=settings)
    return folder


@pytest.fixture(scope="module")
def split(tmp_path_factory):
    """Its path has characters that mean something in a URL."""
    folder = small_split(tmp_path_factory.mktemp("pages") / "a #1 100%? é", clips=2)
    write_report(folder)
    return open_split(folder)


@pytest.fixture
def copy(split, tmp_path):
    return shutil.copytree(split.folder, tmp_path / "copy")


def bars(page, title):
    chart = page.locator("figure", has=page.get_by_role("heading", name=title, exact=True))
    names, values = chart.locator("dt").all_inner_texts(), chart.locator(".value").all_inner_texts()
    return dict(zip(names, map(int, values), strict=True))


def test_the_command_leaves_a_sound_split_that_holds_no_path(cli, copy):
    from datasets import load_dataset

    before = (copy / "index.html").read_bytes()
    run = cli("report", copy, "--workers", 2)
    assert (run.status, run.out) == (0, f"Open {copy / 'index.html'} in a browser.\n")
    assert (copy / "index.html").read_bytes() == before
    assert verify(copy).ok
    assert len(load_dataset(str(copy), split="test", cache_dir=str(copy.parent / "cache"))) == 2


def test_every_event_lies_at_its_time_in_its_lane(visit, split):
    page = visit(split.folder / "index.html")
    key = split[0].key
    found = card(page, "clip_000").evaluate(
        """card => [...card.querySelectorAll(".event")].map(bar => {
            const [own, lane] = [bar, bar.parentNode].map(node => node.getBoundingClientRect());
            const at = x => (x - lane.left) / lane.width;
            return [at(own.left), at(own.right), bar.parentNode.ariaLabel];
        })"""
    )
    lanes = {"vocal_burst": "Vocal bursts", "sound_event": "Sound events", "music": "Music"}
    wanted = [
        (e["start_time"], e["end_time"], lanes.get(e["type"]) or e["speaker_id"]) for e in key["events"]
    ]
    assert len(found) == len(wanted)
    for start, end, lane in wanted:
        span = pytest.approx([start / key["duration"], end / key["duration"]], abs=0.005)
        assert [span, lane] in [[bar[:2], bar[2]] for bar in found]


def test_a_short_events_text_stands_beside_it_and_stops_before_the_next(visit, tmp_path):
    text = "A long description of a short sound. " * 5
    events = [{**sound(start, end), "description": text} for start, end in ((1, 1.01), (6, 7), (12, 20))]
    page = visit(write_report(write_split(tmp_path / "split", events)))
    bars, texts = (
        [
            (box["x"], box["x"] + box["width"])
            for node in page.locator(s).all()
            if (box := node.bounding_box())
        ]
        for s in (".event", ".event span")
    )
    for number in (0, 1):
        assert bars[number][1] < texts[number][0] < texts[number][1] - 150 < bars[number + 1][0] - 150
    assert bars[2][0] < texts[2][0] < texts[2][1] < bars[2][1]


def test_levels_are_counted_as_the_cards_show_them(visit, copy):
    plans = [json.loads(line) for line in (copy / "plans.jsonl").read_text("utf-8").splitlines()]
    write_jsonl(copy / "plans.jsonl", [{**p, "measured": {**p["measured"], "lufs": -23.01}} for p in plans])
    first_bin = visit(write_report(copy)).locator("figure", has_text="Clip loudness").locator("li").first
    assert first_bin.get_attribute("title") == f"-23 to -22: {len(plans)}"


def test_the_summary_counts_the_split(visit, split):
    page = visit(split.folder / "index.html")
    events = [event for clip in split for event in clip.key["events"]]
    assert sorted(bars(page, "Language").values()) == sorted(
        split.manifest["summary"]["turns_by_language"].values()
    )
    assert bars(page, "Loudness") == Counter(
        e["loudness"].replace("_", " ") for e in events if "loudness" in e
    )
    snrs = page.locator("figure", has_text="snr_db").locator("b").all_inner_texts()
    assert sum(map(int, snrs)) == sum(event["type"] != "music" for event in events)
    expect(page.locator("summary", has_text="Licences")).to_contain_text("Commercial use allowed Apache-2.0")


def test_a_histograms_bins_hold_their_lower_edge():
    assert histogram("", "", {-1: 1, 0: 2, 4: 1, 5: 3, 30: 1}).counts == {
        "-5 to 0": 1,
        "0 to 5": 3,
        "5 to 10": 3,
        **{f"{edge} to {edge + 5}": 0 for edge in (10, 15, 20, 25)},
        "30 to 35": 1,
    }


def test_an_event_plays_just_its_span_and_shows_its_source(visit, split):
    page = visit(split.folder / "index.html")
    clip, node = split[0], card(page, "clip_000")
    number, event = next((n, e) for n, e in enumerate(clip.key["events"]) if e["type"] == "speech")
    stretch = node.locator("audio").evaluate_handle(
        """audio => {
            const times = [];
            audio.onseeking = audio.onpause = () => times.push(audio.currentTime);
            return times;
        }"""
    )
    node.get_by_role("button", name=event["transcription"]).click()
    for text in (event["transcription"], clip.plan["events"][number]["source"], "Apache-2.0"):
        expect(node.locator(".details")).to_contain_text(text)
    played = page.wait_for_function("times => times.length > 1 && times", arg=stretch).json_value()
    assert played[0] == pytest.approx(event["start_time"], abs=0.01)
    # A busy machine may be late to stop it.
    assert event["end_time"] <= played[1] + 0.01 < min(event["end_time"] + 2, clip.key["duration"] + 0.1)
    head = node.locator(".playhead").evaluate("line => line.offsetLeft / line.parentNode.clientWidth")
    assert head == pytest.approx(played[1] / clip.key["duration"], abs=0.02)

    node.get_by_role("button", name="Hear its stem alone").click()
    wait_until_heard(page, [f"{number:02d}_speech.wav"])


def test_one_clip_plays_at_a_time_and_solo_swaps_its_mix_for_stems(visit, split):
    page = visit(split.folder / "index.html")
    page.get_by_role("button", name="Play clip_001").click()
    wait_until_heard(page, ["clip_001.mp3"])
    page.get_by_role("button", name="Play clip_000").click()
    wait_until_heard(page, ["clip_000.mp3"])
    solo = card(page, "clip_000").get_by_role("button", name="Solo Music")
    solo.click()
    wait_until_heard(page, [path.name for path in split.folder.glob("stems/clip_000/*_music.wav")])
    solo.click()
    wait_until_heard(page, ["clip_000.mp3"])


def test_speakers_who_share_a_stem_are_muted_together_and_noise_has_a_lane(visit, tmp_path):
    settings = {"output.stems_per": "layer", "noise.share": 1, "sound_event.count": 0, "vocal_burst.share": 0}
    page = visit(write_report(small_split(tmp_path / "split", **settings)))
    mutes = page.get_by_role("button", name="Mute all speech")
    mutes.first.click()
    assert [mute.get_attribute("aria-pressed") for mute in mutes.all()] == ["true", "true"]
    page.get_by_role("button", name="Play clip_000").click()
    wait_until_heard(page, ["music.wav", "noise.wav"])
    page.get_by_role("button", name="Mute Noise").click()
    wait_until_heard(page, ["music.wav"])


def test_it_works_by_keyboard(visit, split):
    page = visit(split.folder / "index.html")
    focused = page.locator(":focus")
    page.keyboard.press("/")
    page.keyboard.type("clip_001")
    assert shown_ids(page) == ["clip_001"]
    for _ in range(40):
        if focused.get_attribute("role") != "slider":
            page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(focused).to_have_attribute("aria-valuenow", "1")
    page.keyboard.press("Space")
    wait_until_heard(page, ["clip_001.mp3"])
    page.keyboard.press("Escape")
    wait_until_heard(page, [])
    for key in ("Tab", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(card(page, "clip_001").locator(".details")).to_contain_text("speaker_2")
    wait_until_heard(page, ["clip_001.mp3"])


def test_it_reads_on_a_phone_and_in_the_dark(visit, split):
    page = visit(split.folder / "index.html")
    page.locator(".event").first.click()
    assert fits_a_phone(page)
    assert page.locator(".lane").first.bounding_box()["width"] > 300
    for name, lane in zip(
        *(card(page, "clip_000").locator(s).all() for s in (".solo", ".lane")), strict=True
    ):
        box = name.bounding_box()
        assert (box["width"], box["height"], lane.bounding_box()["y"] - box["y"]) == (44, 44, 46)
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        for selector in ("h1", ".facts", ".brand"):
            ratio, is_lighter = contrast(page, selector)
            assert (ratio >= 4.5, is_lighter) == (True, scheme == "dark")


def test_the_waveform_is_loud_where_the_audio_is(visit, tmp_path):
    folder = tmp_path / "split"
    write_jsonl(folder / "answers.jsonl", [{"audio": "a#b.wav", "duration": 4, "events": [sound(2, 3)]}])
    samples = np.zeros((4 * 8000, 2))
    samples[16000:24000] = 0.5
    soundfile.write(folder / "a#b.wav", samples, 8000)
    page = visit(write_report(folder))
    page.locator(".card").scroll_into_view_if_needed()
    expect(page.locator(".wave path")).to_be_attached()
    is_loud = page.locator(".wave").evaluate(
        """wave => [0.45, 0.55, 0.7, 0.8].map(share =>
            wave.firstChild.isPointInFill(new DOMPoint(share * wave.viewBox.baseVal.width, 50)))"""
    )
    assert is_loud == [False, True, True, False]
    page.get_by_role("button", name="Play a#b").click()
    wait_until_heard(page, ["a%23b.wav"])


def test_search_filters_and_order(visit, tmp_path):
    german = speech(1, 3, "Schöne Grüße", language="de", speaker_id="speaker_1")
    english = speech(2, 4, language="en", speaker_id="speaker_2")
    page = visit(write_report(write_split(tmp_path, [english], [german, english], [german, sound(5, 6)])))
    page.fill("#search", "SCHONE barks")
    assert shown_ids(page) == ["clip_002"]
    expect(card(page, "clip_002").locator(".found")).to_have_count(2)
    page.get_by_label("Language").select_option("English")
    page.get_by_role("button", name="Clear the search").click()
    page.get_by_label("Contains").select_option("Overlapping speech")
    assert (shown_ids(page), page.inner_text("#count")) == (["clip_001"], "1 of 3 clips")
    page.get_by_label("Contains").select_option("")
    page.get_by_label("Order").select_option("Most overlap first")
    assert shown_ids(page) == ["clip_001", "clip_000", "clip_002"]


def test_a_published_split_without_audio_says_so_and_shows_its_timelines(
    visit, shared_data, tmp_path, caplog
):
    shutil.copyfile(shared_data / "soundscape-bench" / "answers.jsonl", tmp_path / "answers.jsonl")
    page = visit(write_report(tmp_path))
    assert "The audio of this split is missing" in page.inner_text(".notice")
    assert "The audio of this split is missing" in caplog.text
    assert [page.locator(selector).count() for selector in (".card", ".event", ".play")] == [14, 68, 0]
    page.locator(".event").first.click()
    expect(page.locator(".details").first).to_contain_text("Anyone can pull a muscle")


def test_shards_have_waveforms_but_say_that_they_cant_be_played(visit, tmp_path):
    page = visit(write_report(small_split(tmp_path / "split", **{"output.shard_clips": 2})))
    assert "inside WebDataset shards" in page.inner_text(".notice")
    assert [page.locator(selector).count() for selector in (".wave", ".play", ".solo")] == [1, 0, 0]


def test_damaged_audio_and_missing_stems_cost_only_themselves(visit, copy):
    (copy / "clips" / "clip_000.mp3").write_bytes(b"not audio")
    shutil.rmtree(copy / "stems")
    page = visit(write_report(copy))
    assert "The audio of 1 clip can't be decoded" in page.inner_text(".notice")
    expect(card(page, "clip_001").locator(".note")).to_contain_text("stems are missing")
    assert [page.locator(selector).count() for selector in (".timeline", ".play", ".solo")] == [2, 1, 0]
    (copy / "clips" / "clip_001.mp3").unlink()
    page.get_by_role("button", name="Play clip_001").click()
    expect(page.get_by_role("alert")).to_contain_text("clip_001.mp3 can't be played")


def test_text_stays_text(visit, tmp_path):
    folder = tmp_path / "<img src=x onerror=alert(1)>"
    event = speech(0, 9, MARKUP, speaker_id=MARKUP, language=MARKUP, loudness=MARKUP, **{MARKUP: ["\ud800"]})
    keys = [{"clip_id": MARKUP, "audio": "../outside.mp3", "events": [event]}, {"clip_id": 7, "events": []}]
    page = visit(write_report(write_jsonl(folder / "answers.jsonl", keys).parent))
    page.locator(".event").click()
    assert page.locator(".fields dd").first.text_content() == MARKUP
    assert (shown_ids(page), page.inner_text("h1")) == ([MARKUP, "7"], folder.name)
    assert page.locator("img, audio").count() == 0
    assert "lies outside the split" in page.inner_text("main")


def test_a_large_split_is_paged_and_old_pages_go(visit, tmp_path):
    write_split(tmp_path, *[[sound(0, 1)]] * 401)
    (tmp_path / "clips").mkdir()
    soundfile.write(tmp_path / "clips" / "clip_200.mp3", np.full(160_000, 0.1), 16_000)
    page = visit(write_report(tmp_path))
    assert (len(shown_ids(page)), bars(page, "Layer")) == (200, {"Sound events": 401})
    expect(page.locator(".contents a").nth(1)).to_have_text("clip_200 to clip_399")
    page.locator("[rel=next]").first.click()
    page.locator(".play").click()
    wait_until_heard(page, ["clip_200.mp3"])
    page.locator("[rel=next]").first.click()
    expect(page.locator(".card h3")).to_have_text(["clip_400"])
    expect(page.locator("[rel=next]")).to_have_count(0)
    expect(card(visit(tmp_path / "index.html", "#clip_150"), "clip_150")).to_be_in_viewport()

    write_report(write_split(tmp_path, [sound(0, 1)]))
    assert not (tmp_path / "pages").exists()


def test_hour_long_clips_open_zoomed_in_on_pages_that_stay_small(visit, tmp_path):
    events = [speech(3.6 * n, 3.6 * n + 3, f"turn {n} " + "word " * 300) for n in range(1000)]
    keys = [{"clip_id": name, "duration": 3600, "events": events} for name in "abcd"]
    index = write_report(write_jsonl(tmp_path / "answers.jsonl", keys).parent)
    assert [path.stat().st_size < 5e6 for path in (index, *tmp_path.glob("pages/*.html"))] == [True, True]
    first = visit(index).locator(".event").first
    width = first.bounding_box()["width"]
    assert width > 20
    first.page.locator('[aria-label="Zoom in"]').first.click()
    assert first.bounding_box()["width"] == pytest.approx(2 * width, abs=1)


def drop_an_event(folder):
    keys = [json.loads(line) for line in (folder / "answers.jsonl").read_text("utf-8").splitlines()]
    write_jsonl(folder / "answers.jsonl", [{**key, "events": key["events"][1:]} for key in keys])


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no such folder"),
        (lambda folder: (folder / ".unfinished").mkdir(), "unfinished"),
        (lambda folder: (folder / "answers.jsonl").unlink(), "no answers.jsonl"),
        (lambda folder: (folder / "answers.jsonl").write_text(""), "holds no keys"),
        (lambda folder: (folder / "answers.jsonl").write_text("{"), "not valid JSON"),
        (drop_an_event, "disagree at 'clip_000'"),
        (lambda folder: (folder / "index.html").write_text("mine"), "didn't write it"),
    ],
)
def test_bad_input_is_refused_and_the_page_left_as_it_was(copy, damage, message):
    damage(copy)
    before = [path.read_bytes() for path in copy.glob("index.html")]
    with pytest.raises(SoundscapeError, match=message):
        write_report(copy)
    assert [path.read_bytes() for path in copy.glob("index.html")] == before


def test_a_bar_is_hollow_between_its_segments(tmp_path, visit):
    barks = added(hiss(4, -25), {1: tone(0.5), 2.5: tone(0.5)})
    events_of(recipe_for(tmp_path, "sound_event", {"dog": barks}), tmp_path / "split")
    write_report(tmp_path / "split")
    page = visit(tmp_path / "split/index.html")
    bar, pause = page.locator(".event").bounding_box(), page.locator(".event .pause").bounding_box()
    shares = (pause["x"] - bar["x"]) / bar["width"], pause["width"] / bar["width"]
    assert shares == pytest.approx((0.25, 0.5), abs=0.04)

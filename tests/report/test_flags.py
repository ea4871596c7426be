import dataclasses

from playwright.sync_api import expect

from soundscape_gen import replace, write_report
from soundscape_gen.workflows import report
from tests.page_helpers import card, fits_a_phone
from tests.recordings import contents, generate, lines


def test_flags_are_kept_across_pages_and_saved_as_a_file_for_replace(
    visit, recordings, tmp_path, monkeypatch, caplog
):
    monkeypatch.setattr(report, "_VIEW", dataclasses.replace(report._VIEW, cards_per_page=2))
    split, other = (generate(recordings, tmp_path / name, clips) for name, clips in (("a #1", 3), ("b", 1)))
    plans = lines(split / "plans.jsonl")
    piece = next(event["source"] for event in plans[0]["events"] if event["layer"] == "speech")
    page = visit(write_report(split))
    expect(page.locator("#flags")).to_be_hidden()
    card(page, "clip_000").get_by_role("group", name="speaker_1").locator(".event").first.click()
    card(page, "clip_000").get_by_role("button", name="Flag event").click()
    for _ in range(2):
        card(page, "clip_001").get_by_role("button", name="Flag clip").click()

    visit(split / "pages/page_2.html")
    card(page, "clip_002").get_by_role("button", name="Flag clip").click()
    expect(visit(write_report(other)).locator("#flags")).to_be_hidden()
    visit(split / "index.html")
    expect(page.locator("#flags output")).to_have_text("1 piece and 1 clip flagged")
    expect(card(page, "clip_000").locator(".event.flagged")).to_have_count(1)
    assert fits_a_phone(page)
    with page.expect_download() as download:
        page.get_by_role("button", name="Save flags.jsonl").click()
    download.value.save_as(flags := tmp_path / download.value.suggested_filename)

    result = replace(split, flags=flags)
    assert (result.clips, result.pieces) == (["clip_000", "clip_002"], [piece])
    after = contents(split)
    assert replace(split, flags=flags).clips == []
    assert "Skipped 1 clip whose audio is no longer what was flagged: clip_002" in caplog.text
    assert contents(split) == after
    visit(write_report(split))
    expect(visit(split / "pages/page_2.html").locator("#flags")).to_be_hidden()


def test_a_browser_without_storage_says_that_it_keeps_no_flags(visit, recordings, tmp_path):
    page = visit(write_report(generate(recordings, tmp_path / "split", 1)))
    page.evaluate("() => { Storage.prototype.setItem = () => { throw new DOMException('denied'); }; }")
    page.get_by_role("button", name="Flag clip").click()
    expect(page.locator("#flags output")).to_contain_text("1 clip flagged. This browser won't keep them")

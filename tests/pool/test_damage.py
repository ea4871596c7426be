"""Whatever happens to the cache, the clips are the same to the byte."""

import functools
import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

import soundscape_gen
from soundscape_gen import SoundscapeError
from soundscape_gen.parallel import Workers
from soundscape_gen.pool import cache, derive, store
from soundscape_gen.pool.index import Pool
from soundscape_gen.pool.store import Store
from tests.read_only import with_read_only
from tests.recordings import contents, sound, wav_bytes, write_layer, write_tar

STORED = Path(__file__).parents[1] / "stored/format-1"


def zeroed(data, start=None):
    start = max(0, len(data) // 2 - 2048) if start is None else start
    return (data[:start] + bytes(4096) + data[start + 4096 :])[: len(data)]


def cut(data):
    return data[: len(data) // 2]


def damage(pattern, how=zeroed):
    paths = list(cache.pools_folder().glob(pattern))
    assert paths
    for path in paths:
        path.write_bytes(how(path.read_bytes()))


def as_first_release(data):
    return b"\1" + data[1:-8]


@pytest.fixture
def recipe(tmp_path, empty_cache, monkeypatch):
    """Speech from a shard and music from a folder, so that the cache gets files of every kind."""
    empty_cache()
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    members = [(f"{n}.wav", wav_bytes(sound(n, 1))) for n in range(3)]
    members += [(f"{n}.json", {"text": f"line {n}", "speaker": n}) for n in range(3)]
    write_tar(tmp_path / "speech/0.tar", sorted(members, key=lambda member: member[0]))
    write_layer(tmp_path / "music", [{"file_name": "a.wav", "audio": sound(9, 4), "description": "a drone"}])
    return {
        "clips": 3,
        "duration": 3,
        "audio": {"format": "wav"},
        "sources": {name: {"folder": str(tmp_path / name)} for name in ("speech", "music")},
        "vocal_burst": {"share": 0},
        "sound_event": {"count": 0},
        "bed": {"kind": "music"},
    }


@pytest.fixture
def split(recipe, tmp_path):
    return soundscape_gen.generate(recipe, tmp_path / "split").folder


def streamed(recipe):
    return [(audio.tobytes(), key) for audio, key in soundscape_gen.stream(recipe)]


@pytest.mark.parametrize("how", [zeroed, cut])
@pytest.mark.parametrize(
    "pattern",
    ["pieces-*/*/*", "*/*/index.npy", "*/*/pieces.jsonl", "*/*/pool.json", "visits/*", "whereabouts/*"],
)
def test_generate_repairs_each_kind_of_file_and_says_so(recipe, split, caplog, pattern, how):
    whole = contents(cache.pools_folder())
    damage(pattern, how)
    if pattern == "visits/*":
        # They are read only to build an index.
        shutil.rmtree(cache.pools_folder() / "indexes")
    expected = contents(split)
    shutil.rmtree(split)
    assert contents(soundscape_gen.generate(recipe, split).folder) == expected
    assert "damaged" in caplog.text
    assert contents(cache.pools_folder()) == whole


def test_a_changed_letter_is_damage_too(recipe, split, tmp_path):
    for pattern in ("*/*/pieces.jsonl", "visits/*"):
        damage(pattern, lambda data: data.replace(b"line", b"lime"))
    damage("*/*/pool.json", lambda data: data.replace(b'"pieces": 3', b'"pieces": 2'))
    assert contents(soundscape_gen.generate(recipe, tmp_path / "again").folder) == contents(split)


def test_workers_repair_what_they_meet(recipe, split, tmp_path, monkeypatch):
    """Damage that comes after the main process has looked."""
    enter = Workers.__enter__
    monkeypatch.setattr(
        Workers, "__enter__", lambda self: (self.count > 1 and damage("pieces-*/*/*")) or enter(self)
    )
    assert contents(soundscape_gen.generate(recipe, tmp_path / "again", workers=2).folder) == contents(split)


def test_a_lost_clip_is_rendered_from_its_stored_plan_and_repaired_pieces(recipe, split, monkeypatch):
    expected = contents(split)
    (split / "clips/clip_001.wav").unlink()
    enter = Workers.__enter__
    damage_once = functools.cache(lambda: damage("pieces-*/*/*"))
    monkeypatch.setattr(Workers, "__enter__", lambda self: damage_once() or enter(self))
    assert contents(soundscape_gen.generate(recipe, split).folder) == expected


def test_stream_rebuild_and_verify_repair_too(recipe, split, tmp_path, caplog):
    clips = streamed(recipe)
    checks = [
        lambda: streamed(recipe) == clips,
        lambda: contents(soundscape_gen.rebuild(split, tmp_path / "again").folder) == contents(split),
        lambda: ((verdict := soundscape_gen.verify(split)).faults, verdict.clips_searched) == ([], 3),
    ]
    for check in checks:
        damage("pieces-*/*/*")
        caplog.clear()
        assert check()
        assert caplog.text.count("decoded again") == 4


def test_one_note_of_where_the_sources_are_stands_in_for_the_other(split, tmp_path):
    for number, note in enumerate(sorted(cache.pools_folder().glob("whereabouts/*"))):
        whole = note.read_bytes()
        note.write_bytes(cut(whole))
        damage("pieces-*/*/*")
        assert contents(soundscape_gen.rebuild(split, tmp_path / str(number)).folder) == contents(split)
        assert note.read_bytes() == whole


def test_without_its_source_a_damaged_piece_is_never_used(split, tmp_path, caplog):
    shutil.rmtree(tmp_path / "music")
    damage("pieces-*/*/*")
    verdict = soundscape_gen.verify(split)
    assert (verdict.faults, verdict.clips_searched, "damaged copy" in caplog.text) == ([], 0, True)
    with pytest.raises(SoundscapeError, match="--sources"):
        soundscape_gen.rebuild(split, tmp_path / "again")


@pytest.mark.parametrize("state", ["whole", "damaged", "first release"])
def test_a_read_only_cache_serves(recipe, split, tmp_path, state):
    clips = streamed(recipe)
    if state == "damaged":
        damage("pieces-*/*/*")
        damage("*/*/index.npy")
    elif state == "first release":
        damage("pieces-*/*/*", as_first_release)

    def work():
        if state != "damaged":
            store.prepare = derive.decoded = None
        verdict = soundscape_gen.verify(split)
        made = soundscape_gen.generate(recipe, tmp_path / "made", workers=2).folder
        rebuilt = soundscape_gen.rebuild(made, tmp_path / "rebuilt").folder
        return verdict.faults, verdict.clips_searched, contents(made), contents(rebuilt), streamed(recipe)

    assert with_read_only(cache.pools_folder(), work) == ([], 3, contents(split), contents(split), clips)


def test_a_temporary_folder_that_others_can_write_is_not_trusted(split, tmp_path):
    with_read_only(cache.pools_folder(), lambda: cache.write("notes/one", [b"kept"]))
    [overlay] = (tmp_path / "tmp").iterdir()
    assert cache.folders() == [overlay, cache.pools_folder()]
    overlay.chmod(0o777)
    assert cache.folders() == [cache.pools_folder()]


@pytest.fixture
def released(tmp_path, monkeypatch):
    monkeypatch.setenv("SOUNDSCAPE_GEN_CACHE", str(shutil.copytree(STORED / "cache", tmp_path / "cache")))
    return next(cache.pools_folder().glob("indexes/*"))


def test_a_released_piece_is_checked_against_its_own_measures(released):
    for path in cache.pools_folder().glob("pieces-*/*/*"):
        whole, louder = path.read_bytes(), np.float32(-3).tobytes()
        starts = (0, 24, len(whole) // 2, max(0, len(whole) - 4096))
        for data in (
            *(zeroed(whole, start) for start in starts),
            cut(whole),
            whole[:8] + louder + whole[12:],
        ):
            path.write_bytes(data)
            assert Store.at(8000, 40).is_damaged(path.name)
        path.write_bytes(whole)
        assert Store.at(8000, 40).measures(path.name)
        assert as_first_release(path.read_bytes()) == whole


@pytest.mark.parametrize("name", ["index.npy", "pieces.jsonl", "pool.json"])
def test_a_released_index_is_checked_against_its_pieces(released, name):
    whole = (released / name).read_bytes()
    for data in (zeroed(whole), zeroed(whole, 30), zeroed(whole, len(whole) - 200), cut(whole), b""):
        (released / name).write_bytes(data)
        with pytest.raises(cache.DamageError):
            Pool(released)
    (released / name).write_bytes(whole)
    assert Pool(released).is_whole()
    assert "checksums" in Pool(released).facts


def test_the_next_run_removes_the_temporary_file_of_a_killed_one(recipe):
    if not (child := os.fork()):
        Path.replace = lambda *_: os._exit(9)
        try:
            soundscape_gen.build_pool(recipe)
        finally:
            os._exit(0)
    os.waitpid(child, 0)
    assert len(list(cache.pools_folder().rglob("*.tmp"))) == 1
    old, recent = (cache.pools_folder() / f"pieces-16000-40/.{name}.0123abcd.tmp" for name in "ab")
    old.touch()
    recent.touch()
    os.utime(old, (0, 0))
    soundscape_gen.build_pool(recipe)
    assert list(cache.pools_folder().rglob("*.tmp")) == [recent]


def test_a_live_run_survives_the_removal_of_its_temporary_file(empty_cache):
    empty_cache()
    attempts = []

    class Chunks(list):
        def __iter__(self):
            attempts.append(len(list(cache.pools_folder().rglob("*.tmp"))))
            if len(attempts) == 1:
                cache.remove_temporary_files()
            return super().__iter__()

    assert (cache.write("kind/file", Chunks([b"whole"])).read_bytes(), attempts) == (b"whole", [1, 1])

import json

import datasets
import pyarrow
import pyarrow.parquet
import pytest

from soundscape_gen import SoundscapeError
from soundscape_gen.workflows.pools import catalogue_of, pool_of
from tests.recordings import sound, wav_bytes, write_layer, write_tar

AUDIO = [wav_bytes(sound(number, 0.3)) for number in range(12)]


def members(count=6, speaker=lambda number: f"s{number}"):
    for number in range(count):
        yield f"k{number}.wav", AUDIO[number % len(AUDIO)]
        yield f"k{number}.json", {"text": f"line {number}", "speaker": speaker(number), "language": "en"}


def build(mirror, pieces=2000, seed=0, **source):
    recipe = {
        "sources": {"speech": {"dataset": "me/data", **source}},
        "pool": {"pieces": pieces, "seed": seed},
    }
    pool = pool_of(catalogue_of(recipe, None, None, mirror), 1, False)
    return list(pool.infos()), pool.facts["sources"]["speech"]["dropped"]


def texts(infos):
    return sorted(int(info.labels["transcription"].split()[1]) for info in infos)


def table(count=6):
    rows = [{"audio": {"bytes": AUDIO[n], "path": "x"}, "text": f"line {n}"} for n in range(count)]
    return pyarrow.Table.from_pylist(rows)


@pytest.mark.parametrize("name", ["b.tar", "b.parquet"])
def test_a_git_lfs_pointer_in_place_of_a_shard_is_named(tmp_path, name, caplog):
    (tmp_path / "me/data").mkdir(parents=True)
    (tmp_path / "me/data" / name).write_text("version https://git-lfs.github.com/spec/v1\nsize 9\n")
    assert build(tmp_path) == ([], {"not fetched": 1})
    assert "git lfs pull" in caplog.text


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz", "a.tgz"])
@pytest.mark.parametrize("order", [list, lambda found: sorted(found, key=lambda member: member[0][-1])])
def test_a_tar_gives_its_samples_wherever_their_members_lie(tmp_path, name, order):
    extras = [("k0.ref.wav", AUDIO[9]), ("k0.ref.json", {"text": "line 99"}), ("__MACOSX/._k1.wav", b"x")]
    write_tar(tmp_path / "me/data" / name, order([*members(), *extras]))
    infos, dropped = build(tmp_path)
    assert (texts(infos), dropped) == ([0, 1, 2, 3, 4, 5], {})
    assert (infos[0].id, infos[0].speaker) == (f"me/data/{name}/k0", "me/data/en/s0")
    assert infos[0].origin == {
        "source": "speech",
        "dataset": "me/data",
        "revision": None,
        "shard": name,
        "member": "k0",
    }


def test_a_bad_member_costs_only_its_piece(tmp_path):
    found = dict(members(7)) | {"k1.wav": b"junk" * 99, "k2.json": b"{", "k3.json": {"speaker": "s"}}
    del found["k4.wav"]
    write_tar(tmp_path / "me/data/a.tar", found.items())
    infos, dropped = build(tmp_path)
    assert (texts(infos), dropped) == ([0, 5, 6], {"corrupt": 2, "no transcription": 1, "no audio": 1})


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
@pytest.mark.parametrize("share", [0, 0.3, 0.55, 0.8])
def test_a_truncated_shard_keeps_what_came_before(tmp_path, name, share):
    write_tar(path := tmp_path / "me/data" / name, members(10))
    path.write_bytes(path.read_bytes()[: round(share * path.stat().st_size)])
    infos, dropped = build(tmp_path)
    assert texts(infos) == list(range(len(infos)))
    assert len(infos) == pytest.approx(10 * share, abs=2)
    assert list(dropped) == ["truncated shard"]


def test_a_tar_cut_between_members_or_with_a_damaged_header_is_noticed(tmp_path):
    write_tar(path := tmp_path / "me/data/a.tar", members())
    data = path.read_bytes()
    third = data.index(b"k2.wav")
    path.write_bytes(data[:third])
    infos, dropped = build(tmp_path)
    assert (texts(infos), dropped) == ([0, 1], {"truncated shard": 1})
    path.write_bytes(data[:third] + b"\xff" * 200 + data[third + 200 :])
    infos, dropped = build(tmp_path)
    assert (texts(infos), dropped) == ([0, 1, 3, 4, 5], {"corrupt": 1, "no audio": 1})


def test_member_names_are_never_paths(tmp_path):
    names = ["../../../escaped", str(tmp_path / "absolute")]
    write_tar(
        tmp_path / "m/me/data/a.tar",
        [(f"{n}.{k}", v) for n in names for k, v in (("wav", AUDIO[0]), ("txt", b"hi"))],
    )
    assert len(build(tmp_path / "m")[0]) == 2
    assert [path.name for path in tmp_path.rglob("*") if path.is_file()] == ["a.tar"]


def test_parquet_gives_its_rows_and_a_broken_shard_costs_only_its_own(tmp_path):
    (folder := tmp_path / "me/data").mkdir(parents=True)
    pyarrow.parquet.write_table(table(), folder / "a.parquet", row_group_size=2)
    (folder / "b.parquet").write_bytes((folder / "a.parquet").read_bytes()[:9000])
    infos, dropped = build(tmp_path)
    assert (texts(infos), dropped) == ([0, 1, 2, 3, 4, 5], {"truncated shard": 1})


def test_datasets_in_arrow_and_as_loose_files_are_read(tmp_path):
    datasets.Dataset(table(3)).save_to_disk(tmp_path / "arrow/me/data")
    assert texts(build(tmp_path / "arrow")[0]) == [0, 1, 2]
    rows = [{"file_name": f"{n}.wav", "audio": AUDIO[n], "text": f"line {n}"} for n in range(2)]
    write_layer(tmp_path / "loose/me/data/train", rows)
    assert texts(build(tmp_path / "loose")[0]) == [0, 1]


def test_a_config_and_split_are_resolved_as_datasets_does(tmp_path):
    (folder := tmp_path / "me/data").mkdir(parents=True)
    for name, count in (("x", 2), ("y", 5)):
        pyarrow.parquet.write_table(table(count), folder / f"{name}.parquet")
    files = [{"split": "test", "path": "x.parquet"}, {"split": "train", "path": "y.parquet"}]
    (folder / "README.md").write_text(
        f"---\nconfigs: {json.dumps([{'config_name': 'nl', 'data_files': files}])}\n---\n"
    )
    assert texts(build(tmp_path, config="nl", split="test")[0]) == [0, 1]
    with pytest.raises(SoundscapeError, match="only test, train"):
        build(tmp_path, config="nl", split="dev")


def test_unexpected_fields_are_listed_with_the_lines_that_remap_them(tmp_path):
    write_tar(
        tmp_path / "me/data/a.tar", [("k.wav", AUDIO[0]), ("k.json", {"v2.0": {"said": "line 1"}, "n": 1})]
    )
    with pytest.raises(
        SoundscapeError, match=r"(?s)found are: v2\.0\.said, n.*speech:\n +fields: \{transcription: FIELD"
    ):
        build(tmp_path)
    assert texts(build(tmp_path, fields={"transcription": "v2.0.said"})[0]) == [1]
    with pytest.raises(
        SoundscapeError, match=r"matches EN/\*. It has a\.tar. Correct sources\.speech\.files"
    ):
        build(tmp_path, files="EN/*")


def test_the_draw_is_seeded_and_spread_over_shards_and_speakers(tmp_path):
    for shard in range(10):
        write_tar(tmp_path / f"me/data/{shard}.tar", members(40, lambda n, shard=shard: f"{shard}-{n // 8}"))
    infos, _ = build(tmp_path, pieces=20)
    shards = {info.origin["shard"] for info in infos}
    assert (len(infos), len(shards), len({info.speaker for info in infos})) == (20, 4, 20)
    assert {info.origin["shard"] for info in build(tmp_path, pieces=20, seed=1)[0]} != shards


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_a_large_shard_makes_up_for_a_small_one(tmp_path, name):
    write_tar(tmp_path / "me/data" / name, members(60, lambda _: "one"))
    write_tar(tmp_path / "me/data/b.tar", members(3))
    for pieces in (50, 63, 100):
        infos, dropped = build(tmp_path, pieces=pieces)
        assert (len(infos), dropped) == (min(pieces, 63), {})

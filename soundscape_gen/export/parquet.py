"""Several splits as one dataset for the Hub: Parquet files with an Audio column, and one card.

Each split's folder also has its keys as JSONL, so that `score` needn't download the audio.
"""

import re
import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.export import hub
from soundscape_gen.formats.key import answer_key
from soundscape_gen.formats.key_schema import key_features
from soundscape_gen.formats.markup import markdown_text
from soundscape_gen.formats.versions import FORMATS
from soundscape_gen.split.card import card_header, datasheet, markdown_table
from soundscape_gen.split.layout import ANSWERS, CARD, CLIP_LIST, MANIFEST, PLANS, RECIPE, read_plans
from soundscape_gen.split.manifest import Manifest
from soundscape_gen.split.reader import SplitReader
from soundscape_gen.split.statistics import Statistic
from soundscape_gen.storage.files import file_checksum, json_document, json_line, write_atomically

# A reader, such as the Hub's viewer, holds a row group in memory.
GROUP_BYTES = 16 * 2**20
GROUPS_PER_FILE = 30

Row = dict[str, Any]

HOW_TO_LOAD = """\
To decode a row's audio, `datasets` needs torchcodec (`pip install "datasets[audio]"`) and FFmpeg.
Without them, take each file's bytes:

```python
from datasets import Audio, load_dataset

clips = load_dataset("path/to/this/folder").cast_column("audio", Audio(decode=False))
```
"""


def write(splits: Sequence[tuple[str | None, Path]], folder: Path, answers: bool) -> None:
    """A split without a name goes by that of its recipe."""
    named: dict[str, tuple[Path, Manifest]] = {}
    for name, split in splits:
        manifest = hub.publishable_manifest(split, answers)
        name = checked_name(name or manifest.split)
        if name.casefold() in map(str.casefold, named):
            raise SoundscapeError(f"Two splits are named {name}. Name one otherwise, as in train={split}.")
        named[name] = split, manifest.model_copy(update={"split": name})
    manifests = {name: manifest for name, (_, manifest) in named.items()}
    columns = _columns(list(manifests.values()), answers)
    for name, (split, manifest) in named.items():
        _write_split(split, manifest, folder / name, columns, answers)
    write_atomically(folder / CARD, _card(manifests, columns, answers))


def checked_name(name: str) -> str:
    if name == "all" or not re.fullmatch(r"\w{1,100}", name):
        raise SoundscapeError(f"{name!r:.60} can't name a split. Use letters, digits and _, and not 'all'.")
    return name


def _columns(manifests: list[Manifest], answers: bool) -> list[dict[str, Any]]:
    """As a card spells them. Every split has the fields of all."""
    extra = dict.fromkeys(name for manifest in manifests for name in manifest.summary.get("key_extra", ()))
    rules = FORMATS[max(manifest.format_version for manifest in manifests)]
    of_key = key_features(rules, list(extra), any("channels" in manifest.summary for manifest in manifests))
    kept = [column for column in of_key if answers and column["name"] not in ("clip_id", "audio")]
    return [{"name": "audio", "dtype": "audio"}, {"name": "clip_id", "dtype": "string"}, *kept]


def _feature(column: Any) -> Any:
    from datasets import Audio, Value

    if isinstance(column, str):
        return Audio() if column == "audio" else Value(column)
    if isinstance(column, list):
        return {field["name"]: _feature(field) for field in column}
    if "list" in column:
        return [_feature(column["list"])]
    return _feature(column["struct"] if "struct" in column else column["dtype"])


def columns_of(rows: Sequence[Row]) -> list[dict[str, Any]]:
    """As a card spells them. A loader would go by the first rows, and fail on what only later ones have."""
    import pyarrow as pa

    def spelt(kind: Any) -> dict[str, Any]:
        if pa.types.is_struct(kind):
            return {"struct": [{"name": field.name, **spelt(field.type)} for field in kind]}
        if pa.types.is_list(kind):
            inner = spelt(kind.value_type)
            return {"list": inner.get("struct") or inner.get("dtype") or inner}
        return {"dtype": {"null": "string", "double": "float64"}.get(str(kind), str(kind))}

    try:
        return list(spelt(pa.array(rows).type)["struct"])
    except (pa.ArrowException, OverflowError) as error:
        raise SoundscapeError(
            f"A field's type differs between rows ({error}). Give each one type."
        ) from error


def write_rows(rows: Iterable[Row], columns: Any, folder: Path, split: str) -> Iterator[Row]:
    """Yield each row once it is written, with its audio's name within its Parquet file."""
    import pyarrow as pa
    import pyarrow.parquet as pq
    from datasets import Features

    schema = Features(_feature(columns)).arrow_schema
    for number, some in groupby(enumerate(_row_groups(rows)), lambda group: group[0] // GROUPS_PER_FILE):
        name = f"{split}-{number:05d}.parquet"
        # Audio is compressed already.
        with pq.ParquetWriter(folder / name, schema, use_dictionary=False, write_page_index=True) as file:
            for group in map(itemgetter(1), some):
                file.write_table(pa.Table.from_pylist(group, schema))
                yield from ({**row, "audio": f"{name}/{row['audio']['path']}"} for row in group)


def _write_split(split: Path, manifest: Manifest, folder: Path, columns: Any, answers: bool) -> None:
    folder.mkdir()
    rows = write_rows(_rows(split, manifest, answers), columns, folder, manifest.split)
    with (folder / (ANSWERS if answers else CLIP_LIST)).open("w", encoding="utf-8") as table:
        table.writelines(map(json_line, rows))
    if answers:
        hub.check_unchanged(split, manifest, [ANSWERS])
        for name in () if manifest.labelled else (PLANS, RECIPE):
            shutil.copyfile(split / name, folder / name)
    checksums = {path.name: file_checksum(path) for path in folder.iterdir()}
    write_atomically(folder / MANIFEST, json_document(hub.held_out_manifest(split, manifest, checksums)))


def _rows(split: Path, manifest: Manifest, answers: bool) -> Iterator[Row]:
    if manifest.labelled:
        clips = ((clip.record, clip.key.audio_name) for clip in SplitReader.open(split).clips())
    else:
        clips = ((answer_key(plan), manifest.layout.audio(plan)) for plan in read_plans(split))
    read = hub.audio_reader(split, manifest)
    for key, name in clips:
        audio = {"bytes": read(name), "path": Path(name).name}
        yield {**(key if answers else {"clip_id": key["clip_id"]}), "audio": audio}


def _row_groups(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group, size = [], 0
    for row in rows:
        group.append(row)
        if (size := size + len(row["audio"]["bytes"])) >= GROUP_BYTES:
            yield group
            group, size = [], 0
    if group:
        yield group


def _card(manifests: Mapping[str, Manifest], columns: list[dict[str, Any]], answers: bool) -> str:
    title = " + ".join(dict.fromkeys(manifest.name for manifest in manifests.values()))
    spoken = {code for one in manifests.values() for code in one.summary["turns_by_language"] if answers}
    languages = sorted(code for code in spoken if re.fullmatch("[a-z]{2,3}", code))
    keys = (
        "Each clip was put together from labelled pieces, so its answer key, in LAION's UAAP schema, is "
        f"known by construction. A split's folder also has its `{ANSWERS}`, plans and recipe."
        if answers
        else "This is a held-out test: its keys, in LAION's UAAP schema, are kept by its publisher."
    )
    if real := [markdown_text(name) for name, one in manifests.items() if one.labelled]:
        keys = (
            f"The clips of {', '.join(real)} are real recordings, whose keys hold only what was labelled, as "
            f"their `{MANIFEST}` says."
        ) + ("" if answers else f" {keys}")
    rows = [[name, f"{one.clips:,}", f"{one.summary['hours']:.2f}"] for name, one in manifests.items()]
    return f"""{card_header(title, {name: f"{name}/*.parquet" for name in manifests}, languages, columns)}
# {markdown_text(title)}

Soundscapes of speech, sounds and music, made by soundscape-gen. {keys}

{markdown_table(Statistic("", ["split", "clips", "hours"], rows))}

{HOW_TO_LOAD}
{datasheet(list(manifests.values()), answers)}"""

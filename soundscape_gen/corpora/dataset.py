"""Any corpus as a `datasets.Dataset`."""

from collections.abc import Iterable
from typing import Any

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.formats.records import Record
from soundscape_gen.split.location import Location


def dataset_of(
    rows: Iterable[Record], extras: Iterable[Record], location: Location, audio_columns: tuple[str, ...]
) -> Any:
    """Each row's own columns, then its extra fields.

    Audio columns hold names within the corpus, and become addresses: nothing is read or downloaded.
    They are left undecoded, since decoding in `datasets` takes torchcodec. Audio that is absent is None.
    """
    from datasets import Audio, Dataset

    listed = [{**row, **extra, **row} for row, extra in zip(rows, extras, strict=True)]
    names = dict.fromkeys(name for row in listed for name in row)
    columns = {name: [row.get(name) for row in listed] for name in names}
    for column in audio_columns:
        columns[column] = [
            location.address(name) if name and location.has(name) else None for name in columns[column]
        ]
    try:
        dataset = Dataset.from_dict(columns)
    except (TypeError, ValueError, OverflowError) as error:
        raise SoundscapeError(
            f"{location}: a field's type differs between records ({error}). Give each field one type."
        ) from error
    for column in audio_columns:
        dataset = dataset.cast_column(column, Audio(decode=False))
    return dataset

"""Corpora that have no table, and say what a file is by where it lies."""

import posixpath
from pathlib import Path

from soundscape_gen.errors import SoundscapeError
from soundscape_gen.sources.layouts.listing import Entry, Listing, keyed_lines, text_lines
from soundscape_gen.sources.source import DropError
from soundscape_gen.storage.files import files_below, is_audio_name


def read_class_folders(folder: Path) -> Listing:
    files = [name for name in files_below(folder) if is_audio_name(name)]
    if not any("/" in name for name in files):
        raise SoundscapeError(
            f"{folder}: no subfolder has audio files, and `layout: folders` needs one a class."
        )
    warnings = []
    if len({name.split("/")[0] for name in files}) == 1 and all(name.count("/") > 1 for name in files):
        only = files[0].split("/")[0]
        warnings.append(
            f"its one class is {only!r}. If the classes are inside that, add /{only} to `folder`."
        )
    return Listing([_entry(name) for name in files], warnings=warnings)


def _entry(file: str) -> Entry:
    name, slash, _ = file.partition("/")
    if not slash:
        return Entry(file, file, file, problem=DropError("no class", "it is in no subfolder"))
    return Entry(file, file, file, {"file_name": file, "class": name, "description": name.replace("_", " ")})


TRANSCRIPT_SUFFIX = ".trans.txt"


def read_librispeech(folder: Path) -> Listing:
    files = list(files_below(folder))
    transcripts = [name for name in files if name.lower().endswith(TRANSCRIPT_SUFFIX)]
    if not transcripts:
        raise SoundscapeError(
            f"{folder}: no *{TRANSCRIPT_SUFFIX} below it, which `layout: librispeech` needs."
        )
    # Copies are often converted to wav. Where both are there, the flac comes first in the alphabet.
    audio = {posixpath.splitext(name)[0]: name for name in files[::-1] if is_audio_name(name)}
    speakers, licence = _above(folder, "SPEAKERS.TXT"), _above(folder, "LICENSE.TXT")
    rows = (line.split("|") for _, line in (text_lines(speakers) if speakers else ()) if line[0] != ";")
    genders = {row[0].strip(): row[1].strip() for row in rows if len(row) > 1}
    shared = {"language": "en"}
    if licence and "Creative Commons Attribution 4.0" in " ".join(line for _, line in text_lines(licence)):
        shared["license"] = "CC-BY-4.0"
    entries = []
    for transcript in transcripts:
        for place, utterance, text in keyed_lines(folder / transcript):
            stem = posixpath.join(posixpath.dirname(transcript), utterance)
            speaker, chapter, *_ = [*utterance.split("-"), None]
            fields = {"transcription": text, "speaker": speaker, "chapter": chapter}
            file = audio.get(stem, f"{stem}.flac")
            entries.append(Entry(file, place, file, {**fields, "gender": genders.get(speaker or "")}))
    tables = [*(folder / name for name in transcripts), *filter(None, [speakers, licence])]
    return Listing(entries, tables, assumed=shared)


def _above(folder: Path, name: str) -> Path | None:
    """The folder may be the corpus, a subset, a speaker or a chapter."""
    return next((one / name for one in [folder, *folder.parents][:4] if (one / name).is_file()), None)

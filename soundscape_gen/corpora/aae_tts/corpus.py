"""AAE-TTS in the shape of a Corpus: a user's own folder, in the IQ2-QA layout."""

from pathlib import Path
from typing import Self

from soundscape_gen.corpora.aae_tts import ENTRY
from soundscape_gen.corpora.aae_tts.brat import annotation_files, read_essays
from soundscape_gen.corpora.iq2_qa.corpus import Iq2Qa
from soundscape_gen.corpora.origin import METADATA
from soundscape_gen.errors import SoundscapeError, counted
from soundscape_gen.formats.problems import Findings, OnFault, refuse
from soundscape_gen.split.location import Location
from soundscape_gen.storage.files import local_path

_BUILD = "`soundscape-gen corpus build aae-tts BRAT_DIR -o DIR`"


class AaeTts(Iq2Qa):
    """Each essay is a debate. A folder of brat files can only be checked, ahead of a build."""

    name = ENTRY.name
    folders = ("aae_tts", ".", "iq2_qa")

    @classmethod
    def load(cls, source: str | Path, on_fault: OnFault = refuse) -> Self:
        path = local_path(source)
        if not path.exists():
            raise SoundscapeError(
                f"{source}: no such file or folder. AAE-TTS is local only, since its essays may not be "
                f"redistributed. Make it from your own copy of them with {_BUILD}."
            )
        is_built = path.is_file() or any((path / folder / METADATA).is_file() for folder in cls.folders)
        if is_built or not annotation_files(path):
            return super().load(path, on_fault)
        if on_fault is refuse:
            raise SoundscapeError(f"{source}: it holds essays, but no corpus yet. Make one with {_BUILD}.")
        read_essays(path, on_fault)
        return cls(Location(path), (), ())

    def check(self) -> Findings:
        root = self.location.root
        if not self.debates and isinstance(root, Path) and (essays := annotation_files(root)):
            return Findings(notes=(f"{root}: {counted(len(essays), 'essay')} in brat format, for {_BUILD}.",))
        return super().check()

"""A temporary file for records that can't be read again from their place in their own file."""

import os
import pickle
import tempfile
import weakref


class Spool:
    """The file has no name, so only this process can reach it, and it goes when the last reply does."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def put(self, value: object) -> int:
        position = self._file.seek(0, os.SEEK_END)
        pickle.dump(value, self._file)
        return position

    def get(self, position: int) -> object:
        self._file.seek(position)
        return pickle.load(self._file)

"""The files behind open models and checkpoints."""

import json
import os
import shutil
import tempfile
from multiprocessing import util
from pathlib import Path

from tcc._capi import StrPath, encode
from tcc._native import extension
from tcc.errors import FileError


class TemporaryFolder:
    """Lives as long as this object does in the process that made it, whatever its children do."""

    def __init__(self) -> None:
        self.path = Path(tempfile.mkdtemp(prefix="tcc-"))
        # Unlike weakref.finalize, this minds forks, and runs when a multiprocessing child ends.
        util.Finalize(self, shutil.rmtree, (self.path, True), exitpriority=-1)


class OpenedFile:
    """A path, which is used again only if it still leads to the same file."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path).absolute()
        self._identity = self._identify()

    def _identify(self) -> tuple[int, int] | None:
        if not os.path.exists(self.path):
            return None
        status = self.path.stat()
        return status.st_size, status.st_mtime_ns

    def unchanged(self) -> Path:
        if self._identify() != self._identity:
            raise FileError(f"{self.path}: it has changed since it was opened; open it again")
        return self.path


class Library:
    """A compiled model's files. It pickles as their content, so it can travel to other machines."""

    def __init__(self, path: StrPath, folder: TemporaryFolder | None = None) -> None:
        self._files = [OpenedFile(file) for file in (path, *_companions(Path(path)))]
        self._folder = folder
        self.path = self._files[0].path

    def files(self) -> list[Path]:
        """The library, then what it needs beside it."""
        return [file.unchanged() for file in self._files]

    def __reduce__(self) -> tuple[object, ...]:
        return _unpack, ([(file.name, file.read_bytes()) for file in self.files()],)

    def __deepcopy__(self, memo: object) -> "Library":
        return self


def _companions(library: Path) -> list[Path]:
    name = json.loads(extension.model_summary(encode(library))).get("weights_file")
    # As the model itself does, look beside the real file, and then beside a link to it.
    places = [path.with_name(name) for path in (library.resolve(), library) if name]
    return [place for place in places if place.exists()][:1]


def _unpack(files: list[tuple[str, bytes]]) -> Library:
    folder = TemporaryFolder()
    for name, content in files:
        (folder.path / name).write_bytes(content)
    return Library(folder.path / files[0][0], folder)

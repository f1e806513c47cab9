"""Scratch space: files that have no name, so that they go however the process ends."""

import contextlib
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxmotif.errors import InputError
from jaxmotif.system.budget import describe
from jaxmotif.system.files import PathLike


class Spool:
    """Bytes that any thread may write and read. Past `held` of them, they move to disk."""

    def __init__(self, held: int = 0):
        self.size = 0
        self._held = held
        self._file = tempfile.SpooledTemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _discard, self._file)

    @property
    def is_on_disk(self) -> bool:
        return self.size > self._held

    def append(self, data: Any) -> None:
        self.write(self.size, data)

    def write(self, offset: int, data: Any) -> None:
        with self._lock, writing(None):
            self.size = max(self.size, offset + memoryview(data).nbytes)
            if self.is_on_disk:
                self._file.rollover()
            self._file.seek(offset)
            self._file.write(data)
            self._file.flush()

    def read(self, offset: int, count: int, kind: Any = np.uint8) -> np.ndarray:
        values = np.empty(count, kind)
        with self._lock:
            self._file.seek(offset)
            self._file.readinto(values.data)
        return values


def _discard(file: Any) -> None:
    with contextlib.suppress(OSError):  # On a full disk, closing would repeat the failed write.
        file.close()


def check_room(folder: PathLike | None, needed: float) -> None:
    """Fails before the work, not after hours of it. With no folder, it is scratch space."""
    if needed > (free := shutil.disk_usage(folder or tempfile.gettempdir()).free):
        raise _no_room(folder, f"about {describe(needed)} are needed, and {describe(free)} free")


@contextlib.contextmanager
def writing(folder: PathLike | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise _no_room(folder, f"can't write there: {error.strerror}") from None


def _no_room(folder: PathLike | None, fault: str) -> InputError:
    remedy = "name another --index" if folder else "set TMPDIR to a folder on a larger disk"
    return InputError(f"{folder or tempfile.gettempdir()}: {fault}; make room, or {remedy}")

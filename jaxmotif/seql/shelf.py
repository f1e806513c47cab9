"""Where the parts of an index lie: one file of named records, to which more can be added."""

import mmap
import os
import tempfile
import threading
import weakref
from pathlib import Path
from typing import Any

import filelock

from jaxmotif import packing
from jaxmotif.data import scratch
from jaxmotif.errors import InputError

_LABEL = packing.ALIGNMENT  # bytes before each record: `NAME SIZE`, padded with spaces


class Shelf:
    """A file to keep, or without a path one that has no name.

    A record's label is written last, so whatever a kill left unfinished is dropped on opening.
    """

    def __init__(self, path: Path | None = None):
        self._folder = path and path.parent
        self._places: dict[str, tuple[int, int]] = {}
        self._lock, self._end = threading.Lock(), 0
        with scratch.writing(self._folder):
            self._file = _open(path, self) if path else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        while (label := self._label()) is not None:
            self._note(*label)
        self._file.truncate(self._end)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def put(self, name: str, value: Any) -> None:
        with self._lock, scratch.writing(self._folder):
            self._file.seek(self._end + _LABEL)
            with open(self._file.fileno(), "wb", closefd=False) as buffered:
                size = sum(map(buffered.write, packing.pack(value)))
            if self._folder:
                os.fsync(self._file.fileno())
            self._file.seek(self._end)
            self._file.write(f"{name} {size}".ljust(_LABEL).encode())
            self._note(name, size)

    def get(self, name: str) -> Any:
        """Its arrays are mapped, and take memory only while they are in use."""
        offset, size = self._places[name]
        lead = offset % mmap.ALLOCATIONGRANULARITY
        mapped = mmap.mmap(
            self._file.fileno(), lead + size, access=mmap.ACCESS_READ, offset=offset - lead
        )
        return packing.unpack(memoryview(mapped)[lead:])

    def _label(self) -> tuple[str, int] | None:
        self._file.seek(self._end)
        name, _, size = self._file.read(_LABEL).decode("latin-1").strip().rpartition(" ")
        left = os.fstat(self._file.fileno()).st_size - self._end - _LABEL
        return (name, int(size)) if size.isdecimal() and int(size) <= left else None

    def _note(self, name: str, size: int) -> None:
        self._places[name] = self._end + _LABEL, size
        self._end += _LABEL + size


def _open(path: Path, owner: Shelf) -> Any:
    path.parent.mkdir(parents=True, exist_ok=True)
    lock = filelock.FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        raise InputError(f"{path.parent}: another fit is using this index") from None
    weakref.finalize(owner, lock.release)
    path.touch()
    return path.open("r+b", buffering=0)

"""Where the parts of an index lie: one file of named records, to which more can be added."""

import itertools
import mmap
import re
import tempfile
import threading
import weakref
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from jaxmotif.system import packing, scratch

_LABEL = packing.ALIGNMENT  # bytes before each record: `NAME SIZE CHECKSUM`, padded with spaces
_PIECE = 1 << 22


class Store:
    """A file to keep, or without a path one that has no name.

    Opening drops all from the first record on that fails its checksum, as after a kill or damage.
    """

    def __init__(self, path: Path | None = None):
        self._folder = path and path.parent
        self._places: dict[str, tuple[int, int]] = {}
        self._lock, self._end = threading.Lock(), 0
        with scratch.writing(self._folder):
            self._file = path.open("a+b", 0) if path else tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        while (label := self._label()) is not None:
            self._note(*label)
        self._file.truncate(self._end)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def put(self, name: str, value: Any) -> None:
        buffers = packing.pack(value)
        size = sum(memoryview(buffer).nbytes for buffer in buffers)
        label = f"{name} {size} {_checksum(name, buffers) if self._folder else 0}"
        with self._lock, scratch.writing(self._folder):
            self._file.seek(self._end)
            with open(self._file.fileno(), "wb", closefd=False) as buffered:
                buffered.writelines([label.ljust(_LABEL).encode(), *buffers])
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
        """The name and size of the next record, if it is whole."""
        self._file.seek(self._end)
        found = re.fullmatch(r"(.+) (\d+) (\d+) +", self._file.read(_LABEL).decode("latin-1"))
        if found is None:
            return None
        name, size = found[1], int(found[2])
        pieces = (self._file.read(min(size - done, _PIECE)) for done in range(0, size, _PIECE))
        is_whole = _checksum(name, itertools.takewhile(bool, pieces)) == int(found[3])
        return (name, size) if is_whole else None

    def _note(self, name: str, size: int) -> None:
        self._places[name] = self._end + _LABEL, size
        self._end += _LABEL + size


def _checksum(name: str, buffers: Iterable[Any]) -> int:
    total = zlib.crc32(name.encode())
    for buffer in buffers:
        total = zlib.crc32(buffer, total)
    return total

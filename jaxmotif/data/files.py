"""Opening input, and writing output whole or not at all."""

import contextlib
import gzip
import io
import os
import re
import uuid
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from jaxmotif.errors import InputError

PathLike = str | os.PathLike[str]
Item = TypeVar("Item")

ROW_COST = 16  # characters that a row or cell counts for in a batch, however short it is

_UNDECODED = re.compile("[\udc80-\udcff]")
MARK = "Written by jaxmotif"  # near the top of the files that a later fit may remove
NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)


def read_bytes(path: PathLike, *, unpack: bool = False) -> bytes:
    with _opened(path, unpack=unpack) as file:
        return file.read()


def read_start(path: PathLike) -> str:
    """Enough to tell a file's kind by."""
    with _opened(path, unpack=False) as file:
        return file.read(1000).decode("utf-8-sig", "replace")


def read_lines(path: PathLike) -> Iterator[str]:
    """The lines of a UTF-8 file, plain or gzipped, each with its line end."""
    with (
        _opened(path, unpack=True) as file,
        io.TextIOWrapper(file, encoding="utf-8-sig", errors="surrogateescape") as text,
    ):
        for number, line in enumerate(text, 1):
            if not line.isascii() and _UNDECODED.search(line):
                raise InputError(
                    f"{path}, line {number}: this is not UTF-8 text; save it as UTF-8, "
                    "or give binary files as a folder"
                )
            yield line


def take(
    items: Iterator[Item], size: Callable[[Item], int], most: int, *, least: int = 1
) -> list[Item]:
    """The next items, until their sizes add up to `most`."""
    taken = []
    for item in items:
        taken.append(item)
        most -= size(item)
        if most <= 0 and len(taken) >= least:
            break
    return taken


def size(*paths: PathLike | None) -> int:
    """The bytes of files, and of folders' files. A pipe or a missing file has none."""
    given = map(Path, filter(None, paths))
    listed = (own for path in given for own in (path.iterdir() if path.is_dir() else [path]))
    return sum(own.stat().st_size for own in listed if own.is_file())


@contextlib.contextmanager
def _opened(path: PathLike, *, unpack: bool) -> Iterator[Any]:
    """A file, or standard input for `-`. Gzip is known by its content, whatever the name."""
    try:
        with open(0, "rb", closefd=False) if str(path) == "-" else open(path, "rb") as file:
            packed = unpack and file.peek(2).startswith(b"\x1f\x8b")
            yield gzip.GzipFile(fileobj=file) if packed else file
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is cut short or damaged; copy it again") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def check_writable(folder: PathLike) -> None:
    """Fails now, not after the work, if the folder can't be made or written to."""
    nearest = next(p for p in (Path(folder), *Path(folder).absolute().parents) if p.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: can't write there; name a folder that you may write to")


@contextlib.contextmanager
def exclusive(folder: PathLike, name: str, rival: str) -> Iterator[None]:
    """Makes the folder, and keeps other processes that use this name out of it."""
    import filelock  # Prediction needn't wait for it.

    check_writable(folder)
    Path(folder).mkdir(parents=True, exist_ok=True)
    try:
        with filelock.FileLock(Path(folder) / name, blocking=False):
            yield
    except filelock.Timeout:
        raise InputError(f"{folder}: another {rival} is running there") from None


def write_files(folder: PathLike, contents: Mapping[str, str | bytes]) -> None:
    """Writes every file under a spare name, then renames them in order.

    A failure or a full disk therefore leaves the folder's earlier files as they were.
    """
    folder = Path(folder)
    spares = {name: folder / f".{name}.{uuid.uuid4().hex}" for name in contents}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for name, content in contents.items():
            with spares[name].open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for name, spare in spares.items():
            spare.replace(folder / name)
    except OSError as error:
        raise InputError(f"{folder}: can't write there: {error.strerror}") from None
    finally:
        for spare in spares.values():
            with contextlib.suppress(OSError):
                spare.unlink()


def holds(path: Path, content: str) -> bool:
    return path.is_file() and path.read_bytes() == content.encode()


def remove_if_ours(path: Path) -> None:
    with contextlib.suppress(OSError):
        with path.open("rb") as file:
            is_ours = MARK.encode() in file.read(200)
        if is_ours:
            path.unlink()

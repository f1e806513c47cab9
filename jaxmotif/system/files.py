"""Opening input, and writing output whole or not at all."""

import contextlib
import io
import json
import os
import re
import uuid
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from jaxmotif.errors import InputError

PathLike = str | os.PathLike[str]
Item = TypeVar("Item")

ROW_COST = 16  # characters that a row or cell counts for in a batch, however short it is

BLANKS = " \t\r\n"  # Unlike a no-break space, these are never part of an id.
_UNDECODED = re.compile("[\udc80-\udcff]")
# Those of zlib, isal, lzma and zstd, which share no base class.
_UNPACKING_ERRORS = ("error", "IsalError", "LZMAError", "ZstdError")
MARK = "Written by jaxmotif"  # near the top of the files that a later fit may remove
NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)


@contextlib.contextmanager
def opened(path: PathLike) -> Iterator[Any]:
    """A file, or standard input for `-`, unpacked if it is gzip, bzip2, xz or zstd.

    xopen is given no name, so that it goes by the content.
    """
    from xopen import xopen  # --help needn't wait for it.

    try:
        with (
            open(os.dup(0) if str(path) == "-" else os.open(path, os.O_RDONLY), "rb") as packed,
            xopen(packed, "rb", threads=0) as file,
        ):
            yield file
    except Exception as error:
        if isinstance(error, UnicodeError):
            raise InputError(f"{path}: can't decode it; name its --encoding") from None
        if isinstance(error, OSError) and error.errno:
            raise InputError(f"{path}: {error.strerror}") from None
        if isinstance(error, OSError | EOFError) or type(error).__name__ in _UNPACKING_ERRORS:
            raise InputError(f"{path}: the file is cut short or damaged; copy it again") from None
        raise


def read_bytes(path: PathLike) -> bytes:
    """As they are."""
    try:
        return Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def check_encoding(encoding: str | None) -> None:
    try:
        "a".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"--encoding={encoding} is unknown; try cp1252 or latin-1") from None


def read_text(path: PathLike, encoding: str | None, size: int = -1) -> str:
    """Up to `size` characters, whether or not the file is text."""
    with opened(path) as file, _decoded(file, encoding) as text:
        return text.read(size)


def is_binary(text: str) -> bool:
    """Text in the wrong encoding has a few undecoded bytes, and random bytes have about half."""
    return "\0" in text or 3 * len(_UNDECODED.findall(text)) > len(text)


def lines(path: PathLike, file: Any, encoding: str | None) -> Iterator[str]:
    """The lines of an open file, each with its line end."""
    with _decoded(file, encoding) as text:
        for number, line in enumerate(text, 1):
            if "\0" in line:
                raise InputError(
                    f"{path}, line {number}: this is not text; leave the file out, "
                    "or give a folder of files and --alphabet=bytes"
                )
            if not line.isascii():
                if _UNDECODED.search(line):
                    raise InputError(
                        f"{path}, line {number}: this is not {encoding or 'UTF-8'} text; "
                        "name its encoding, as in --encoding=cp1252"
                    )
                line = line.removeprefix("\ufeff")  # Each of several joined files may have one.
            yield line


def _decoded(file: Any, encoding: str | None) -> io.TextIOWrapper:
    """By default UTF-8, or what a byte-order mark says. From three bytes, json guesses no more."""
    start = file.peek(3)[:3].ljust(3)
    return io.TextIOWrapper(file, encoding or json.detect_encoding(start), "surrogateescape")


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


def batches(items: Iterator[Item], size: Callable[[Item], int], most: int) -> Iterator[list[Item]]:
    """All items, as `take` gives them."""
    while batch := take(items, size, most):
        yield batch


def size(*paths: PathLike | None) -> int:
    """The bytes of files, and of the files in folders. A pipe or a missing file has none."""
    given = map(Path, filter(None, paths))
    listed = (own for path in given for own in [path, *path.glob("*"), *path.glob("*/*")])
    return sum(own.stat().st_size for own in listed if own.is_file())


def check_writable(folder: PathLike) -> None:
    """Fails now, not after the work, if the folder can't be made or written to."""
    if not str(folder):
        raise InputError("the name of the folder to write to is empty; for this one, use `.`")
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
    paths = {name: folder / name for name in contents}
    spares = {name: p.with_name(f".{p.name}.{uuid.uuid4().hex}") for name, p in paths.items()}
    try:
        for name, content in contents.items():
            paths[name].parent.mkdir(parents=True, exist_ok=True)
            with spares[name].open("xb") as file:
                file.write(content.encode() if isinstance(content, str) else content)
                file.flush()
                os.fsync(file.fileno())
        for name, spare in spares.items():
            spare.replace(paths[name])
    except OSError as error:
        raise InputError(f"{folder}: can't write there: {error.strerror}") from None
    finally:
        for spare in spares.values():
            with contextlib.suppress(OSError):
                spare.unlink()


def discard(stream: Any) -> None:
    """Drops all further output to a closed pipe, on which Python's flush at exit would fail."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def holds(path: Path, content: str) -> bool:
    return path.is_file() and path.read_bytes() == content.encode()

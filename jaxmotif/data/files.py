"""Opening input, and writing output whole or not at all."""

import contextlib
import csv
import gzip
import io
import os
import re
import sys
import uuid
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from jaxmotif.errors import InputError

PathLike = str | os.PathLike[str]

NUMBER = re.compile(r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)


def read_bytes(path: PathLike) -> bytes:
    """The content of a file, or of standard input for `-`."""
    try:
        return sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def decompress(path: PathLike, content: bytes) -> bytes:
    """Unpacks gzip, whatever the file's name; other content passes through."""
    if not content.startswith(b"\x1f\x8b"):
        return content
    try:
        return gzip.GzipFile(fileobj=io.BytesIO(content)).read()
    except (OSError, EOFError, zlib.error):
        raise InputError(f"{path}: the gzip file is cut short or damaged; copy it again") from None


def read_lines(path: PathLike) -> list[str]:
    """The lines of a UTF-8 file, plain or gzipped, each with its line end."""
    content = decompress(path, read_bytes(path))
    try:
        return io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").readlines()
    except UnicodeDecodeError:
        text = content.decode(errors="replace")
        line = text.count("\n", 0, text.index("\ufffd")) + 1
        raise InputError(
            f"{path}, line {line}: this is not UTF-8 text; save it as UTF-8, "
            "or give binary files as a folder"
        ) from None


def check_writable(folder: PathLike) -> None:
    """Fails now, not after the work, if the folder can't be made or written to."""
    nearest = next(p for p in (Path(folder), *Path(folder).absolute().parents) if p.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: can't write there; name a folder that you may write to")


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


def format_tsv(rows: Iterable[Sequence[object]]) -> str:
    """Tab-separated text, one line a row, in which no cell is a spreadsheet formula."""
    text = io.StringIO()
    csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
        [_inert(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
    )
    return text.getvalue()


def printable(text: str) -> str:
    """Spells out tabs, line ends and terminal controls as `\\t`, `\\n` and `\\x1b`."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def _inert(cell: str) -> str:
    bare = cell.lstrip()
    is_formula = len(bare) > 1 and bare[0] in "=+-@" and not NUMBER.fullmatch(bare)
    return "'" * is_formula + printable(cell)

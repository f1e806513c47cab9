"""Sequences that come with ids and no labels: FASTA, FASTQ, hex dumps, and a folder of files."""

import contextlib
import io
import itertools
import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmotif.data import files
from jaxmotif.data.alphabets import Text
from jaxmotif.errors import InputError

_DUMP = re.compile(r"\s*[0-9A-Fa-f]{8}(?:[ \t]+(?:[0-9A-Fa-f]{2}|\?\?))+[ \t]*\r?$", re.MULTILINE)
_ADDRESS = re.compile(r"\n[0-9A-Fa-f]{8}(?!\S)")
_TRIED = 10  # files, of which one must start like a dump

_log = logging.getLogger(__name__)


class Record(NamedTuple):
    id: str
    sequence: Text
    place: str  # the file and line, for messages


def parse(
    path: files.PathLike, lines: Sequence[str], rest: Iterable[str]
) -> Iterator[Record] | None:
    """The records of FASTA, FASTQ or a hex dump, or None if the first `lines` are none of them."""

    def numbered(first: int) -> Iterator[tuple[int, str]]:
        return enumerate(itertools.chain(lines[first:], rest), first + 1)

    content = [n for n, line in enumerate(lines) if line.strip() and line[0] not in "#;"]
    if not content:
        return None
    first, *others = content
    if all(_DUMP.match(lines[n]) for n in content[: max(len(content) - 1, 1)]):
        dump = _without_addresses("".join(line for _, line in numbered(first)))
        return iter([Record(Path(path).name, dump, str(path))])
    if lines[first][0] == "@" and any(
        lines[n].rstrip() in ("+", "+" + lines[first][1:].rstrip()) for n in others
    ):
        return _parse_fastq(path, numbered(first))
    if lines[first].lstrip()[0] == ">":
        return _parse_fasta(path, numbered(first))
    if others and lines[others[0]][0] == ">":  # One line may be a title.
        if re.fullmatch(r"[A-Z]{10,}|[acgtun]{10,}", lines[first].strip()):
            raise InputError(f"{path}, line {first + 1}: a sequence before any '>' line; add one")
        return _parse_fasta(path, numbered(others[0]))
    return None


def read_folder(
    folder: files.PathLike, *, raw: bool, skipped: files.PathLike | None = None
) -> Iterator[Record]:
    """One record a file, in name order. If any file is binary, or with `raw`, all are bytes."""
    entries = sorted(p for p in Path(folder).iterdir() if not p.name.startswith("."))
    if inner := [path for path in entries if path.is_dir()]:
        _log.warning("%s: folders inside a folder are left out", inner[0])
    labels = Path(skipped or "").resolve()
    paths = [
        p
        for p in entries
        if not p.is_dir() and not (p.name == labels.name and p.resolve() == labels)
    ]
    if not paths:
        raise InputError(f"{folder}: the folder holds no files")
    dumps = {path.stem: path for path in paths if path.suffix == ".bytes"}
    if any(_DUMP.match(files.read_start(path)) for path in list(dumps.values())[:_TRIED]):
        if raw:
            raise InputError(
                f"{folder}: these are hex dumps, which need the hex alphabet, not bytes"
            )
        # The malware challenge has a disassembly beside each dump.
        paths = [path for path in paths if not (path.suffix == ".asm" and path.stem in dumps)]
        return (Record(path.name, _dump_file(path), str(path)) for path in paths)
    read = files.read_bytes if raw or any(map(_is_binary, paths)) else _file_sequence
    return (Record(path.name, read(path), str(path)) for path in paths)


def _is_binary(path: Path) -> bool:
    with contextlib.suppress(UnicodeError):
        return "\0" in files.read_bytes(path, unpack=True).decode()
    return True


def _file_sequence(path: Path) -> str:
    text = files.read_bytes(path, unpack=True).decode("utf-8-sig")
    if text.startswith(">"):  # X is unknown in DNA and protein, so no pattern spans two records.
        return "X".join(
            str(r.sequence) for r in _parse_fasta(path, enumerate(text.splitlines(), 1))
        )
    return _without_addresses(text) if _DUMP.match(text) else text.replace("\r\n", "\n").strip()


def _dump_file(path: Path) -> str:
    """Whatever isn't hex stays, for the alphabet to refuse with the file's name."""
    return _without_addresses(files.read_bytes(path, unpack=True).decode("utf-8-sig", "replace"))


def _without_addresses(dump: str) -> str:
    return _ADDRESS.sub("", "\n" + dump.lstrip()).replace("\r", "").strip()


def _record(path: files.PathLike, line: int, title: str, sequence: str) -> Record:
    words = title.split(None, 1)
    return Record(words[0] if words else "", "".join(sequence.split()), f"{path}, line {line}")


def _parse_fasta(path: files.PathLike, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
    """The first line is a title. Only one record is in memory at a time."""
    (start, title), body = next(lines), io.StringIO()
    for number, line in lines:
        line = line.strip()
        if line[:1] == ">":
            yield _record(path, start, title.lstrip()[1:], body.getvalue())
            start, title, body = number, line, io.StringIO()
        elif line[:1] not in "#;":
            body.write(line)
    yield _record(path, start, title.lstrip()[1:], body.getvalue())


def _parse_fastq(path: files.PathLike, lines: Iterator[tuple[int, str]]) -> Iterator[Record]:
    """Sequence and qualities may be wrapped, and a quality line may start with `@` or `+`."""
    for start, title in lines:
        if not title.strip():
            continue
        bases = itertools.takewhile(lambda numbered: numbered[1][:1] != "+", lines)
        record = _record(path, start, title[1:], "".join(line for _, line in bases))
        missing = len(record.sequence)
        while missing > 0 and (line := next(lines, None)):
            missing -= len(line[1].strip())
        if missing or title[0] != "@":
            raise InputError(
                f"{record.place}: this FASTQ record needs an '@' line and a quality for each base"
            )
        yield record

"""Sequences that come with ids and no labels: FASTA, FASTQ, and a folder of files."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmotif.data import files
from jaxmotif.data.alphabets import Text
from jaxmotif.errors import InputError

_DUMP_ADDRESS = re.compile(r"^[0-9A-Fa-f]{8}(?=(?: (?:[0-9A-Fa-f]{2}|\?\?))+ *\r?$)", re.MULTILINE)


class Record(NamedTuple):
    id: str
    sequence: Text
    place: str  # the file and line, for messages


def parse(path: files.PathLike, lines: Sequence[str]) -> list[Record] | None:
    """The records of a FASTA or FASTQ file, or None if the lines are neither."""
    content = [n for n, line in enumerate(lines[:100]) if line.strip() and line[0] not in "#;"]
    if not content:
        return None
    first, *others = content
    if lines[first][0] == "@" and any(
        lines[n].rstrip() in ("+", "+" + lines[first][1:].rstrip()) for n in others
    ):
        return _parse_fastq(path, lines, first)
    if lines[first].lstrip()[0] == ">":
        return _parse_fasta(path, lines, first)
    if others and lines[others[0]][0] == ">":  # One line may be a title.
        if re.fullmatch(r"[A-Z]{10,}|[acgtun]{10,}", lines[first].strip()):
            raise InputError(f"{path}, line {first + 1}: a sequence before any '>' line; add one")
        return _parse_fasta(path, lines, others[0])
    return None


def read_folder(folder: files.PathLike, *, raw: bool) -> list[Record]:
    """One record a file, in name order. If any file is binary, or with `raw`, all are bytes."""
    paths = sorted(p for p in Path(folder).iterdir() if not p.name.startswith("."))
    contents = [files.read_bytes(path) for path in paths]
    sequences: Sequence[Text] = contents
    if not raw:
        try:
            sequences = list(map(_file_sequence, paths, contents))
        except UnicodeError:
            sequences = contents
    return [Record(p.name, s, str(p)) for p, s in zip(paths, sequences, strict=True)]


def _file_sequence(path: Path, content: bytes) -> str:
    text = files.decompress(path, content).decode("utf-8-sig")
    if "\0" in text:
        raise UnicodeError("binary")
    if text.startswith(">"):  # X is unknown in DNA and protein, so no pattern spans two records.
        return "X".join(str(r.sequence) for r in _parse_fasta(path, text.splitlines(), 0))
    if _DUMP_ADDRESS.match(text):
        text = _DUMP_ADDRESS.sub("", text)
    return text.replace("\r\n", "\n").strip()


def _record(path: files.PathLike, line: int, title: str, sequence: str) -> Record:
    words = title.split(None, 1)
    return Record(words[0] if words else "", "".join(sequence.split()), f"{path}, line {line + 1}")


def _parse_fasta(path: files.PathLike, lines: Sequence[str], first: int) -> list[Record]:
    lines = [line.lstrip() for line in lines]
    heads = [n for n in range(first, len(lines)) if lines[n][:1] == ">"]
    bodies = (
        "".join([line for line in lines[head + 1 : end] if line[:1] not in "#;"])
        for head, end in zip(heads, [*heads[1:], len(lines)], strict=True)
    )
    return [_record(path, n, lines[n][1:], body) for n, body in zip(heads, bodies, strict=True)]


def _parse_fastq(path: files.PathLike, lines: Sequence[str], first: int) -> list[Record]:
    from Bio.SeqIO.QualityIO import FastqGeneralIterator

    records = []
    line = first
    try:
        for title, sequence, _ in FastqGeneralIterator(io.StringIO("".join(lines[first:]))):
            while lines[line].rstrip() != f"@{title}":
                line += 1
            records.append(_record(path, line, title, sequence))
            line += 1
    except ValueError as error:
        raise InputError(
            f"{path}, after line {line}: record {len(records) + 1} is not valid FASTQ: {error}"
        ) from None
    return records

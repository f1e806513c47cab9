"""A folder with a file a sequence, or with such a folder for each class."""

import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from jaxmotif.data import outputs, table
from jaxmotif.data.formats import dumps, fasta, fastq, foreign
from jaxmotif.data.formats.source import Expected, Source
from jaxmotif.data.places import NO_LINE
from jaxmotif.data.table import Record, Table
from jaxmotif.errors import InputError
from jaxmotif.system import files

# What systems and editors leave behind.
_LITTER = re.compile(r"\..*|~\$.*|(eh)?thumbs\.db|desktop\.ini|__macosx|icon\r", re.IGNORECASE)
_PROSE = re.compile(r"[a-z][,.]? [a-z]")
_TRIED = 10  # files, of which one must start like a dump

_log = logging.getLogger(__name__)


def parse(folder: Path, expected: Expected) -> Iterator[Table]:
    """In name order."""
    paths, inner = _list(folder, expected)
    nested = [path for own in inner for path in _list(own, expected)[0]]
    if by_class := len(inner) > 1 and len(nested) > len(paths) and not expected.skipped:
        paths, left_out = nested, [*paths, *(p for own in inner for p in _list(own, expected)[1])]
    else:
        left_out = inner
    if left_out:
        _log.warning("%s: not read; entries left out: %d", left_out[0], len(left_out))
    if not paths:
        raise InputError(f"{folder}: the folder holds no files")
    records = (
        Record(str(path.relative_to(folder)), sequence, path.parent.name, path, NO_LINE)
        for path, sequence in _sequences(paths, expected)
    )
    return table.of_records(folder, records, "folder" if by_class else "nothing")


def _list(folder: Path, expected: Expected) -> tuple[list[Path], list[Path]]:
    """Its files, and its folders."""
    entries = sorted(path for path in folder.iterdir() if not _LITTER.fullmatch(path.name))
    # `--out` may lie inside the folder.
    entries = [p for p in entries if not outputs.is_ours(p / "model.json" if p.is_dir() else p)]
    if expected.skipped:
        labels = Path(expected.skipped).resolve()
        entries = [p for p in entries if p.name != labels.name or p.resolve() != labels]
    return [p for p in entries if not p.is_dir()], [p for p in entries if p.is_dir()]


def _sequences(paths: Sequence[Path], expected: Expected) -> Iterator[tuple[Path, str | bytes]]:
    named = [path for path in paths if path.suffix == ".bytes"]
    if any(dumps.LINE.match(files.read_text(path, None, 1000)) for path in named[:_TRIED]):
        if expected.alphabet == "bytes":
            raise InputError(
                f"{named[0].parent}: these are hex dumps, which need the hex alphabet, not bytes"
            )
        # The malware challenge has a disassembly beside each dump.
        beside = {path.with_suffix(".asm") for path in named}
        kept = (path for path in paths if path not in beside)
        # Whatever isn't hex stays, for the alphabet to refuse with the file's name.
        return ((path, dumps.without_addresses(files.read_text(path, None))) for path in kept)
    if expected.alphabet == "bytes" or (
        expected.alphabet == "auto" and _are_binary(paths, expected)
    ):
        return ((path, files.read_bytes(path)) for path in paths)
    return _texts(paths, expected)


def _are_binary(paths: Sequence[Path], expected: Expected) -> bool:
    """Whether most are. Among text, a binary file is a stray, and reading it is an error."""

    def is_binary(path: Path) -> bool:
        try:
            return files.is_binary(files.read_text(path, expected.encoding, 8000))
        except InputError:  # Its first bytes only looked like those of packed or wide text.
            return True

    return 2 * sum(map(is_binary, paths)) >= len(paths)


def _texts(paths: Sequence[Path], expected: Expected) -> Iterator[tuple[Path, str]]:
    joined = []
    for path in paths:
        with files.opened(path) as file:
            source = Source(path, file, expected)
            if fastq.recognises(source):
                parts = [str(record.sequence) for record in fastq.records(source)]
            elif _is_fasta(source):
                parts = [str(record.sequence) for record in fasta.records(source)]
            elif foreign.recognises(source):
                foreign.refuse(source)
            else:
                text = "".join(line for _, line in source.lines())
                parts = [dumps.without_addresses(text) if dumps.LINE.match(text) else text.strip()]
        if len(parts) > 1:
            joined.append(path)
        yield path, "X".join(parts)  # X is unknown in DNA and protein, so no pattern spans two.
    if joined:
        _log.warning(
            "%s: its records are joined as one sequence; such files: %d", joined[0], len(joined)
        )


def _is_fasta(source: Source) -> bool:
    """A message that starts with a quotation is none."""
    lines = source.content
    starts = bool(lines) and lines[0][0] == ">"
    return starts and not any(_PROSE.search(line) for line in lines[:20] if line[0] != ">")

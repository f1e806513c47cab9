"""A genome on disk, of which any stretch can be read."""

import importlib
import logging
import os
import re
import string
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxmotif.errors import InputError
from jaxmotif.system import files, scratch

_TWO_BIT, _BGZF = b"\x43\x27\x41\x1a", b"\x1f\x8b\x08\x04"
_TITLE = re.compile(rb"(>.*\n)")
_BLOCK = 1 << 24  # bytes

_log = logging.getLogger(__name__)


class Genome:
    """FASTA, packed or not, or 2bit. Nothing is written beside it.

    Args:
      needs_case: whether small letters must mark repeats, which makes 2bit slower to read.
    """

    def __init__(self, path: files.PathLike, *, needs_case: bool = False):
        if not Path(path).is_file():
            raise InputError(f"{path}: no such file; --genome takes FASTA or 2bit, and no pipe")
        self.path = path
        with open(path, "rb") as file:
            start = file.read(4)
        self._read: Callable[[str, int, int], str]
        self.sizes: dict[str, int]  # in the file's order
        if start == _TWO_BIT:
            self._file = _open_two_bit(path, needs_case)
            self._read, self.sizes = self._file.sequence, self._file.chroms()
        else:
            self._file = _open_fasta(path, in_place=start == _BGZF or start[:1] == b">")
            self._read = self._file.fetch
            self.sizes = dict(zip(self._file.references, self._file.lengths, strict=True))
        self._names: dict[str, str | None] = {}
        for name in self.sizes:  # A short form that two share names neither.
            self._names[_short(name)] = None if _short(name) in self._names else name

    def name(self, chrom: str) -> str | None:
        """Its own name for a chromosome: `chr1` and `1` are one, as are `chrM` and `MT`."""
        return chrom if chrom in self.sizes else self._names.get(_short(chrom))

    def lacks(self, chrom: str) -> str:
        """The message for a name that it doesn't have."""
        shown = ", ".join(repr(name) for name, _ in zip(self.sizes, range(5), strict=False))
        more = f" and {len(self.sizes) - 5:,} more" if len(self.sizes) > 5 else ""
        return (
            f"the chromosome {chrom!r} is not in {self.path}, which has {shown}{more}; "
            "rename it, or give the genome that these places refer to"
        )

    def size(self, chrom: str) -> int:
        return self.sizes[self.name(chrom) or chrom]

    def bases(self, chrom: str, start: int, end: int) -> str:
        return self._read(self.name(chrom) or chrom, start, end) if start < end else ""

    def inside(self, chrom: str, start: int, width: int) -> tuple[int, int]:
        """A window, moved in from an end. It is narrower only on a shorter chromosome."""
        size = self.size(chrom)
        start = max(min(start, size - width), 0)
        return start, min(start + width, size)


def from_extra(package: str, purpose: str) -> Any:
    try:
        return importlib.import_module(package)
    except ImportError:
        raise InputError(
            f'{purpose} needs {package}; run `pip install "jaxmotif[genome]"`'
        ) from None


def _short(name: str) -> str:
    short = name.lower().removeprefix("chr")
    return "m" if short == "mt" else short


def _open_two_bit(path: files.PathLike, needs_case: bool) -> Any:
    try:
        return from_extra("py2bit", "a 2bit genome").open(os.fspath(path), needs_case)
    except RuntimeError:
        raise InputError(f"{path}: the file is cut short or damaged; copy it again") from None


def _open_fasta(path: files.PathLike, *, in_place: bool) -> Any:
    """htslib needs plain text or BGZF, in even lines. Other files are copied to scratch space.

    The copy and any new index lose their names once they are open.
    """
    import pysam

    with tempfile.TemporaryDirectory() as folder:
        if in_place:
            try:
                return _indexed(pysam, os.path.abspath(path), folder)
            except (pysam.SamtoolsError, OSError):
                _log.warning("%s can't be indexed as it is, so a copy is made", path)
        _copy_in_even_lines(path, f"{folder}/copy")
        try:
            return _indexed(pysam, f"{folder}/copy", folder)
        except (pysam.SamtoolsError, OSError):
            raise InputError(f"{path}: --genome takes FASTA or 2bit, and this is neither") from None


def _indexed(pysam: Any, path: str, folder: str) -> Any:
    """With the index beside it, unless that is missing or older."""
    with open(path, "rb") as file:
        endings = ["fai", "gzi"] if file.read(4) == _BGZF else ["fai"]
    indexes = [f"{path}.{ending}" for ending in endings]
    if not all(
        os.path.exists(own) and os.path.getmtime(own) >= os.path.getmtime(path) for own in indexes
    ):
        pysam.faidx(path, "--fai-idx", f"{folder}/fai", "--gzi-idx", f"{folder}/gzi")
        indexes = [f"{folder}/{ending}" for ending in endings]
    names = "filepath_index", "filepath_index_compressed"
    return pysam.FastaFile(path, **dict(zip(names, indexes, strict=False)))


def _copy_in_even_lines(path: files.PathLike, target: str) -> None:
    """Each sequence becomes one line."""
    blanks = string.whitespace.encode()
    with files.opened(path) as file, open(target, "wb", buffering=0) as copy:
        has_begun = False
        while block := file.read(_BLOCK):
            if block.rfind(b">") > block.rfind(b"\n"):
                block += file.readline()
            parts = _TITLE.split(block) if b">" in block else [block]
            parts[::2] = [bases.translate(None, blanks) for bases in parts[::2]]
            parts[1::2] = [b"\n" + title for title in parts[1::2]]
            text = b"".join(parts)
            with scratch.writing(None):
                copy.write(text if has_begun else text.removeprefix(b"\xef\xbb\xbf").lstrip())
            has_begun = True
        copy.write(b"\n")

"""Text that passes for DNA or protein, letter by letter, but means something else."""

import itertools
import re
from collections.abc import Sequence

import numpy as np

from jaxmotif.errors import RowError

_SPELLINGS = ("None", "NaN", "Null", "N/A", "#N/A", "<NA>", "Missing", "Unknown", "Not found")
_PLACEHOLDERS = {
    *_SPELLINGS,
    *(word.lower() for word in _SPELLINGS),
    *("NONE", "NULL", "Sequence unavailable", "Sequenceunavailable", "unavailable"),
}
_LONGEST_PLACEHOLDER = max(map(len, _PLACEHOLDERS))
_SHORT = 4  # symbols
_FLANKED = re.compile(r"[A-Z-]\.[A-Za-z]{2,}\.[A-Z-]")
_MARKED = re.compile(r"(?<![a-z])[a-z](?![a-z])")


def is_placeholder(text: str) -> bool:
    return len(text) <= _LONGEST_PLACEHOLDER and text in _PLACEHOLDERS


def check(texts: Sequence[str]) -> None:
    """Raises RowError at a placeholder, or at a notation that reading would run together."""
    for row, text in enumerate(texts):
        if is_placeholder(text):
            raise _placeholder_error(row, text)
        if "." in text and _FLANKED.fullmatch(text):
            fault = "has flanking residues, as in K.PEPTIDE.R; keep the peptide alone"
            raise RowError(row, f"{text[:40]!r} {fault}")
        if " " in text and _are_kmers(text):
            fault = "is written as overlapping k-mers; join them, or use --alphabet=words"
            raise RowError(row, f"{text[:40]!r} {fault}")


def check_short(texts: Sequence[object], lengths: np.ndarray) -> None:
    """NA is a sequence among other short ones. As the only one, it is R's missing value."""
    short = np.flatnonzero((lengths > 0) & (lengths <= _SHORT)).tolist()
    if short and all(texts[row] == "NA" for row in short):
        raise _placeholder_error(short[0], "NA")


def _placeholder_error(row: int, text: str) -> RowError:
    shown = text.replace("Sequenceun", "Sequence un")  # FASTA loses its spaces.
    return RowError(row, f"{shown!r} is a placeholder, not a sequence; remove such rows")


def uses_case(texts: Sequence[str]) -> bool:
    """Whether lone small letters stand among capitals, as for modified residues, not masking."""
    marked = [text for text in texts if _MARKED.search(text) and not text.islower()]
    return 50 * len(marked) > len(texts)


def _are_kmers(text: str) -> bool:
    words = text[:400].split()[:20]
    pairs = itertools.pairwise(words)
    return len(set(words)) > 4 and all(len(a) > 1 and a[1:] == b[:-1] for a, b in pairs)

"""How text becomes tokens."""

import itertools
import logging
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from jaxmotif.data import containers, notations
from jaxmotif.data.corpus import BREAK, Corpus, closed
from jaxmotif.errors import InputError, RowError
from jaxmotif.system import files

Text = str | bytes

ALPHABETS = ("dna", "rna", "protein", "chars", "words", "hex", "bytes")

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_AMBIGUOUS_BASES = "NRYSWKMBDHVX"
_GAPS, _PADDING = "-.", "_"
_NO_RESIDUE = (_GAPS + string.whitespace).encode()
_RESIDUES = {  # alphabet: (symbols, unknown symbols)
    "dna": ("ACGT", _AMBIGUOUS_BASES),
    "rna": ("ACGU", _AMBIGUOUS_BASES),
    "protein": ("".join(sorted(_AMINO_ACIDS + "OU")), "BJXZ*"),
}
_BASE_PAIRS = {(0, 1): "M", (0, 2): "R", (0, 3): "W", (1, 2): "S", (1, 3): "Y", (2, 3): "K"}
MOLECULES, BINARY = tuple(_RESIDUES), ("hex", "bytes")
_BYTES = tuple(f"{value:02X}" for value in range(256))
_MARKS = string.punctuation.replace("_", "") + "«»—¡¿。，、！？：；"
_STRAIGHT = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "…": "..."})
_INVALID = 255
_BATCH = 1 << 22  # characters encoded at once
_DETECTED = 30_000_000  # characters that are worth reading to guess the alphabet

_log = logging.getLogger(__name__)


class Reading(NamedTuple):
    """What a model settles, beyond its alphabet, about how text becomes tokens."""

    keeps_gaps: bool = False  # An alignment's gaps hold their places, as unknown symbols.
    few_marks: bool = False  # As in format 1, most of Unicode's punctuation sticks to its word.


USUAL = Reading()


class StoredTexts(Sequence[Text]):
    """Sequences that a reader has checked, and that may not all fit in memory."""


def as_list(sequences: Iterable[Text]) -> Sequence[Text]:
    """Checks a caller's sequences: a list, array or series of strings or bytes."""
    if isinstance(sequences, StoredTexts):
        return sequences
    texts = containers.rows(sequences, "sequence")
    for row, text in enumerate(texts):
        if not isinstance(text, Text):
            raise RowError(row, f"a sequence must be a string or bytes, not {type(text).__name__}")
    return texts


def check_training(sequences: Sequence[Text], lengths: np.ndarray, alphabet: str) -> None:
    """For the mistakes that only all rows together show."""
    if alphabet in MOLECULES:
        notations.check_short(sequences, lengths)
    refuse_nucleotides_as_protein(sequences, alphabet)


def refuse_nucleotides_as_protein(sequences: Sequence[Text], alphabet: str) -> None:
    """DNA is also valid protein, so `encode` can't notice this mistake.

    Proteins such as silk consist of G and A too, but never of all four bases and little else.
    """
    if alphabet != "protein":
        return
    starts = (sequence[:2000] for sequence in itertools.islice(sequences, 200))
    text = "".join(s.decode("latin-1") if isinstance(s, bytes) else s for s in starts)
    letters = text.upper().encode().translate(bytes.maketrans(b"U", b"T"), _NO_RESIDUE + b"N")
    shares = [letters.count(base) / max(len(letters), 1) for base in b"ACGT"]
    if len(letters) >= 50 and min(shares) >= 0.02 and sum(shares) >= 0.9:
        raise RowError(0, "these sequences are DNA or RNA, and the model's alphabet is protein")


def encode(sequences: Sequence[Text], alphabet: str, reading: Reading = USUAL) -> Corpus:
    """Turns sequences into tokens; raises RowError at a symbol that the alphabet can't hold."""
    if alphabet == "bytes":
        return _encode_bytes([s.encode() if isinstance(s, str) else s for s in sequences])
    texts = [s if isinstance(s, str) else _decode(row, s) for row, s in enumerate(sequences)]
    if alphabet in _RESIDUES:
        return _encode_residues(texts, alphabet, keeps_gaps=reading.keeps_gaps)
    if alphabet == "words":
        return _encode_words(texts, few_marks=reading.few_marks)
    return _encode_chars(texts) if alphabet == "chars" else _encode_hex(texts)


def encode_batches(
    sequences: Iterable[Text], alphabet: str, reading: Reading = USUAL
) -> Iterator[Corpus]:
    """At least one batch. Text has its own symbols in each."""
    rest, first = iter(sequences), 0
    while (batch := files.take(rest, lambda s: len(s) + files.ROW_COST, _BATCH)) or not first:
        try:
            yield encode(batch, alphabet, reading)
        except RowError as error:
            raise RowError(first + error.row, error.fault) from None
        first += len(batch) or 1


def symbols_of(alphabet: str) -> tuple[str, ...]:
    """In order. Text has no fixed ones."""
    return encode([], alphabet).symbols


def token_names(corpus: Corpus, alphabet: str) -> list[str]:
    """By token, starting with the unknown symbol."""
    return [{"dna": "N", "rna": "N", "protein": "X"}.get(alphabet, "??"), *corpus.symbols]


def choose(sequences: Sequence[Text], alphabet: str) -> str:
    """The alphabet named, or the detected one for `auto`."""
    if alphabet not in ("auto", *ALPHABETS):
        raise InputError(f"the alphabet must be auto or one of {', '.join(ALPHABETS)}")
    chosen = detect(sequences) if alphabet == "auto" else alphabet
    if chosen in MOLECULES and notations.uses_case(_sample(sequences)):
        _log.warning("small letters are read as capitals; --alphabet=chars keeps their case")
    return chosen


def are_aligned(sequences: Sequence[Text], alphabet: str) -> bool:
    """Whether they are molecules that hold an alignment's gaps."""
    texts = (s if isinstance(s, str) else s.decode("latin-1") for s in sequences)
    return alphabet in MOLECULES and any(gap in text for text in texts for gap in _GAPS)


def _spread_rows(sequences: Sequence[Text]) -> range:
    count = np.clip(_DETECTED // (len(sequences[0]) + 1), 10, 1000) if sequences else 1
    return range(0, len(sequences), max(1, len(sequences) // count))


def _sample(sequences: Sequence[Text]) -> list[str]:
    """The starts of sequences spread over the whole list, without padding or placeholders."""
    starts = (sequences[row][:2000] for row in _spread_rows(sequences))
    texts = (s.strip() if isinstance(s, str) else s.decode("latin-1") for s in starts)
    return [text.strip(_PADDING) for text in texts if not notations.is_placeholder(text)]


def detect(sequences: Sequence[Text]) -> str:
    if any(isinstance(sequence, bytes) for sequence in sequences):
        return "bytes"
    sample = _sample(sequences)
    joined = "".join(sample)
    letters = joined.upper().encode().translate(None, _NO_RESIDUE)

    def share(symbols: str) -> float:
        return 1 - len(letters.translate(None, symbols.encode())) / max(len(letters), 1)

    # A stray character must not turn DNA into case-sensitive text; `encode` will name it.
    if share("ACGTUN") >= 0.75 and share("ACGTU" + _AMBIGUOUS_BASES) >= 0.98:
        return "rna" if share("U") > share("T") else "dna"
    if 0 < share(string.digits) < 1:
        are_hex = [_is_hex(str(sequences[row])) for row in _spread_rows(sequences)[:100]]
        if all(are_hex) or (np.mean(are_hex) > 0.5 and share(string.hexdigits + "?") >= 0.98):
            return "hex"
    words = [word for text in sample for word in text.split()]
    in_blocks = joined.isupper() and sum(len(word) == 10 for word in words) > len(words) / 2
    if len(words) > 1.5 * sum(map(bool, sample)) and not in_blocks:
        return "words"
    return "protein" if share(_AMINO_ACIDS + "X*") >= 0.98 else "chars"


def consensus(probabilities: np.ndarray, symbols: Sequence[str]) -> str:
    """A letter for each column [width, symbols].

    It is the symbol that dominates, an IUPAC code for two bases, a small letter for a residue that
    merely leads, or else N or X.
    """
    letters, is_protein = [], len(symbols) > 4
    for column, has_letter in zip(probabilities, have_letters(probabilities), strict=True):
        second, first = np.argsort(column, kind="stable")[-2:]
        if not has_letter:
            letters.append("X" if is_protein else "N")
        elif column[first] >= max(0.5, 2 * column[second]):
            letters.append(symbols[first])
        elif is_protein:
            letters.append(symbols[first].lower())
        else:
            letters.append(_BASE_PAIRS[min(first, second), max(first, second)])
    return "".join(letters)


def have_letters(probabilities: np.ndarray) -> np.ndarray:
    """[width] whether a column's consensus is more than N or X."""
    second, first = np.sort(probabilities)[:, -2:].T
    if probabilities.shape[1] > 4:
        return first >= 0.3
    return (first >= np.maximum(0.5, 2 * second)) | (first + second >= 0.75)


def _is_hex(text: str) -> bool:
    try:
        _hex_bytes(text)
    except ValueError:
        return False
    return True


def _hex_bytes(text: str) -> bytes:
    return bytes.fromhex(text.replace("??", "00"))


def _decode(row: int, sequence: bytes) -> str:
    try:
        return sequence.decode()
    except UnicodeDecodeError:
        raise RowError(row, "this is not UTF-8 text; use --alphabet=bytes") from None


def _encode_residues(texts: Sequence[str], alphabet: str, *, keeps_gaps: bool) -> Corpus:
    notations.check(texts)
    symbols, unknown = _RESIDUES[alphabet]
    unknown += _PADDING + _GAPS
    dropped = string.whitespace.encode() if keeps_gaps else _NO_RESIDUE
    codes = dict.fromkeys(unknown, BREAK) | {s: code for code, s in enumerate(symbols, 1)}
    if alphabet != "protein":
        codes |= {"T": 4, "U": 4}
    table = bytes(codes.get(chr(byte).upper(), _INVALID) for byte in range(128))
    table += bytes([_INVALID]) * 128
    pieces = [text.encode().translate(table, dropped) for text in texts]
    corpus = closed(
        np.frombuffer(bytearray(1).join([*pieces, b""]), np.uint8), map(len, pieces), symbols
    )
    if corpus.tokens.max(initial=0) == _INVALID:
        row = next(row for row, piece in enumerate(pieces) if _INVALID in piece)
        symbol = next(c for c in texts[row] if _INVALID in c.encode().translate(table, _NO_RESIDUE))
        looks = "; it looks like protein" if detect([texts[row]]) == "protein" else ""
        raise RowError(row, f"{symbol!r} is no symbol of the {alphabet} alphabet{looks}")
    return corpus


def _encode_bytes(pieces: Sequence[bytes]) -> Corpus:
    values = np.frombuffer(b"\0".join([*pieces, b""]), np.uint8)
    return closed(np.add(values, 1, dtype=np.uint16), map(len, pieces), _BYTES)


def _encode_hex(texts: Sequence[str]) -> Corpus:
    pieces = []
    for row, text in enumerate(texts):
        try:
            pieces.append(_hex_bytes(text))
        except ValueError:
            raise RowError(
                row, "hex needs whole bytes, such as 4F or ??; --alphabet=chars reads single digits"
            ) from None
    corpus = _encode_bytes(pieces)
    for start, text in zip(corpus.starts, texts, strict=False):
        if "?" in text:
            digits = np.frombuffer(text.encode().translate(None, _NO_RESIDUE), np.uint8)
            corpus.tokens[start + np.flatnonzero(digits[::2] == ord("?"))] = BREAK
    return corpus


def _encode_chars(texts: Sequence[str]) -> Corpus:
    texts = [unicodedata.normalize("NFC", text) for text in texts]
    points = np.frombuffer("\0".join([*texts, ""]).encode("utf-32-le"), np.uint32)
    counts = np.bincount(points, minlength=1)
    counts[0] -= len(texts)
    codes = np.cumsum(counts > 0, dtype=np.uint32)
    return closed(codes[points], map(len, texts), [chr(point) for point in np.flatnonzero(counts)])


def _encode_words(texts: Sequence[str], *, few_marks: bool) -> Corpus:
    texts = [unicodedata.normalize("NFC", text).lower().translate(_STRAIGHT) for text in texts]
    used = set() if few_marks else set("".join(text for text in texts if not text.isascii()))
    others = (c for c in used if not c.isascii() and unicodedata.category(c).startswith("P"))
    letters = rf"[^\s{re.escape(_MARKS + ''.join(sorted(others)))}]+"
    pieces = list(map(re.compile(rf"{letters}(?:[-'.]{letters})*|\S").findall, texts))
    symbols = sorted({word for piece in pieces for word in piece})
    codes = {word: code for code, word in enumerate(["", *symbols])}
    tokens = np.array([codes[word] for piece in pieces for word in (*piece, "")], np.uint32)
    return closed(tokens, map(len, pieces), symbols)

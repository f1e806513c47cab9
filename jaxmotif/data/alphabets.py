"""How text becomes tokens."""

import itertools
import os
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.data import files
from jaxmotif.errors import InputError, RowError

Text = str | bytes

ALPHABETS = ("dna", "rna", "protein", "chars", "words", "hex", "bytes")
BREAK = 0  # The token that ends a sequence or stands for an unknown symbol. Nothing matches it.

_AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
_AMBIGUOUS_BASES = "NRYSWKMBDHVX"
_NO_RESIDUE = ("-." + string.whitespace).encode()
_RESIDUES = {  # alphabet: (symbols, unknown symbols)
    "dna": ("ACGT", _AMBIGUOUS_BASES),
    "rna": ("ACGU", _AMBIGUOUS_BASES),
    "protein": ("".join(sorted(_AMINO_ACIDS + "OU")), "BJXZ*"),
}
_BASE_PAIRS = {(0, 1): "M", (0, 2): "R", (0, 3): "W", (1, 2): "S", (1, 3): "Y", (2, 3): "K"}
MOLECULES = tuple(_RESIDUES)
_BYTES = tuple(f"{value:02X}" for value in range(256))
_MARKS = re.escape(string.punctuation.replace("_", "") + "«»—¡¿。，、！？：；")
_STRAIGHT = str.maketrans({"‘": "'", "’": "'", "“": '"', "”": '"', "–": "-", "…": "..."})
_WORD = re.compile(rf"[^\s{_MARKS}]+(?:[-'.][^\s{_MARKS}]+)*|\S")
_INVALID = 255
_BATCH = 1 << 22  # characters encoded at once
_STRETCH = 1 << 20  # tokens in one of a corpus's batches
_DETECTED = 30_000_000  # characters that are worth reading to guess the alphabet


class Corpus(NamedTuple):
    """Sequences laid end to end, each closed by a BREAK."""

    tokens: Any  # [symbols + sequences], an array or `stored.Tokens`; token t > 0 is symbols[t - 1]
    starts: np.ndarray  # [sequences + 1]
    symbols: tuple[str, ...]  # in alphabetical order

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.starts) - 1

    def take(self, rows: np.ndarray, longest: int | None = None) -> "Corpus":
        """Those rows, in memory, each cut to its first `longest` symbols."""
        begins = self.starts[rows]
        lengths = (self.starts[rows + 1] - begins - 1).clip(max=longest)
        spans = zip(begins.tolist(), (begins + lengths + 1).tolist(), strict=True)
        tokens = np.concatenate([self.tokens[:0], *(self.tokens[a:b] for a, b in spans)])
        return _corpus(tokens, lengths, self.symbols)

    def batches(self) -> Iterator["Corpus"]:
        """All rows, in memory a few at a time."""
        edges = np.unique(np.searchsorted(self.starts, np.arange(0, len(self.tokens), _STRETCH)))
        for first, last in itertools.pairwise([*edges.tolist(), len(self.starts) - 1]):
            if first < last:
                starts = self.starts[first : last + 1]
                yield Corpus(self.tokens[starts[0] : starts[-1]], starts - starts[0], self.symbols)


class StoredTexts(Sequence[Text]):
    """Sequences that a reader has checked, and that may not all fit in memory."""


def as_list(sequences: Iterable[Text]) -> Sequence[Text]:
    """Checks a caller's sequences: a list, array or series of strings or bytes."""
    if isinstance(sequences, Text | os.PathLike) or not isinstance(sequences, Iterable):
        raise InputError("give a list of sequences; jaxmotif.read(path).sequences reads a file")
    if isinstance(sequences, StoredTexts):
        return sequences
    texts = list(sequences)
    for row, text in enumerate(texts):
        if not isinstance(text, Text):
            raise RowError(row, f"a sequence must be a string or bytes, not {type(text).__name__}")
    return texts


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


def encode(sequences: Sequence[Text], alphabet: str) -> Corpus:
    """Turns sequences into tokens; raises RowError at a symbol that the alphabet can't hold."""
    if alphabet == "bytes":
        return _encode_bytes([s.encode() if isinstance(s, str) else s for s in sequences])
    texts = [s if isinstance(s, str) else _decode(row, s) for row, s in enumerate(sequences)]
    if alphabet in _RESIDUES:
        return _encode_residues(texts, alphabet)
    return {"chars": _encode_chars, "words": _encode_words, "hex": _encode_hex}[alphabet](texts)


def encode_batches(sequences: Iterable[Text], alphabet: str) -> Iterator[Corpus]:
    """At least one batch. Text has its own symbols in each."""
    rest, first = iter(sequences), 0
    while (batch := files.take(rest, lambda s: len(s) + files.ROW_COST, _BATCH)) or not first:
        try:
            yield encode(batch, alphabet)
        except RowError as error:
            raise RowError(first + error.row, error.fault) from None
        first += len(batch) or 1


def choose(sequences: Sequence[Text], alphabet: str) -> str:
    """The alphabet named, or the detected one for `auto`."""
    if alphabet not in ("auto", *ALPHABETS):
        raise InputError(f"the alphabet must be auto or one of {', '.join(ALPHABETS)}")
    return detect(sequences) if alphabet == "auto" else alphabet


def detect(sequences: Sequence[Text]) -> str:
    """Guesses the alphabet from the starts of sequences spread over the whole list."""
    if any(isinstance(sequence, bytes) for sequence in sequences):
        return "bytes"
    count = np.clip(_DETECTED // (len(sequences[0]) + 1), 10, 1000) if sequences else 1
    rows = range(0, len(sequences), max(1, len(sequences) // count))
    sample = [str(sequences[row][:2000]).strip() for row in rows]
    joined = "".join(sample)
    letters = joined.upper().encode().translate(None, _NO_RESIDUE)

    def share(symbols: str) -> float:
        return 1 - len(letters.translate(None, symbols.encode())) / max(len(letters), 1)

    # A stray character must not turn DNA into case-sensitive text; `encode` will name it.
    if share("ACGTUN") >= 0.75 and share("ACGTU" + _AMBIGUOUS_BASES) >= 0.98:
        return "rna" if share("U") > share("T") else "dna"
    if 0 < share(string.digits) < 1:
        are_hex = [_is_hex(str(sequences[row])) for row in rows[:100]]
        if all(are_hex) or (np.mean(are_hex) > 0.5 and share(string.hexdigits + "?") >= 0.98):
            return "hex"
    words = [word for text in sample for word in text.split()]
    in_blocks = joined.isupper() and sum(len(word) == 10 for word in words) > len(words) / 2
    if len(words) > 1.5 * sum(map(bool, sample)) and not in_blocks:
        return "words"
    return "protein" if share(_AMINO_ACIDS + "X*") >= 0.98 else "chars"


def reverse_complement(tokens: np.ndarray) -> np.ndarray:
    """The other strand of DNA tokens, read in its own direction."""
    return np.array([BREAK, 4, 3, 2, 1], tokens.dtype)[tokens[::-1]]


def consensus(probabilities: np.ndarray, symbols: Sequence[str]) -> str:
    """A letter for each column [width, symbols]: its symbol, an IUPAC code for two, or N or X."""
    letters = []
    for column in probabilities:
        second, first = np.argsort(column, kind="stable")[-2:]
        if column[first] >= 0.5 and column[first] >= 2 * column[second]:
            letters.append(symbols[first])
        elif len(symbols) == 4 and column[first] + column[second] >= 0.75:
            letters.append(_BASE_PAIRS[min(first, second), max(first, second)])
        else:
            letters.append("N" if len(symbols) == 4 else "X")
    return "".join(letters)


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


def _corpus(tokens: np.ndarray, lengths: Iterable[int], symbols: Sequence[str]) -> Corpus:
    """Closes each sequence with a BREAK; `tokens` holds one spare place after each."""
    starts = np.append(0, np.cumsum(np.fromiter(lengths, np.int64) + 1))
    tokens = tokens.astype(np.min_scalar_type(len(symbols)), copy=False)
    tokens[starts[1:] - 1] = BREAK
    return Corpus(tokens, starts, tuple(symbols))


def _encode_residues(texts: Sequence[str], alphabet: str) -> Corpus:
    symbols, unknown = _RESIDUES[alphabet]
    codes = dict.fromkeys(unknown, BREAK) | {s: code for code, s in enumerate(symbols, 1)}
    if alphabet != "protein":
        codes |= {"T": 4, "U": 4}
    table = bytes(codes.get(chr(byte).upper(), _INVALID) for byte in range(128))
    table += bytes([_INVALID]) * 128
    pieces = [text.encode().translate(table, _NO_RESIDUE) for text in texts]
    corpus = _corpus(
        np.frombuffer(bytearray(1).join([*pieces, b""]), np.uint8), map(len, pieces), symbols
    )
    if corpus.tokens.max(initial=0) == _INVALID:
        row = next(row for row, piece in enumerate(pieces) if _INVALID in piece)
        symbol = next(c for c in texts[row] if _INVALID in c.encode().translate(table, _NO_RESIDUE))
        looks = "; it looks like protein" * (detect([texts[row]]) == "protein")
        raise RowError(row, f"{symbol!r} is no symbol of the {alphabet} alphabet{looks}")
    return corpus


def _encode_bytes(pieces: Sequence[bytes]) -> Corpus:
    values = np.frombuffer(b"\0".join([*pieces, b""]), np.uint8)
    return _corpus(np.add(values, 1, dtype=np.uint16), map(len, pieces), _BYTES)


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
    return _corpus(codes[points], map(len, texts), [chr(point) for point in np.flatnonzero(counts)])


def _encode_words(texts: Sequence[str]) -> Corpus:
    pieces = [
        _WORD.findall(unicodedata.normalize("NFC", text).lower().translate(_STRAIGHT))
        for text in texts
    ]
    symbols = sorted({word for piece in pieces for word in piece})
    codes = {word: code for code, word in enumerate(["", *symbols])}
    tokens = np.array([codes[word] for piece in pieces for word in (*piece, "")], np.uint32)
    return _corpus(tokens, map(len, pieces), symbols)

"""Sequences and tokens that lie on disk once there are too many to hold."""

import bisect
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from jaxmotif.data.alphabets import StoredTexts, Text
from jaxmotif.data.corpus import BREAK, Corpus
from jaxmotif.system.scratch import Spool


class Texts(StoredTexts):
    """A list of sequences that can only grow."""

    def __init__(self, held: float):
        self._room = held
        self._listed: list[Text] = []
        self._spool, self._ends, self._is_text = Spool(), [0], bytearray()

    def extend(self, texts: Iterable[Text]) -> None:
        for text in texts:
            self._room -= len(text)
            if self._room >= 0:
                self._listed.append(text)
            else:
                self._spool.append(text.encode() if isinstance(text, str) else text)
                self._ends.append(self._spool.size)
                self._is_text.append(isinstance(text, str))

    def finished(self) -> Sequence[Text]:
        """A plain list, unless some are on disk."""
        return self if self._is_text else self._listed

    def __len__(self) -> int:
        return len(self._listed) + len(self._is_text)

    def __getitem__(self, row: Any) -> Any:
        chosen = range(len(self))[row]
        if isinstance(chosen, range):
            return [self[number] for number in chosen]
        if (spooled := chosen - len(self._listed)) < 0:
            return self._listed[chosen]
        begin, end = self._ends[spooled : spooled + 2]
        data = self._spool.read(begin, end - begin).tobytes()
        return data.decode() if self._is_text[spooled] else data


class Tokens:
    """Stands for a corpus's array of tokens, but gives only slices.

    Each batch is stored in its own codes, since the symbols of text are known only at its end.
    """

    def __init__(self, batches: Iterable[Corpus], held: int):
        self.spool = Spool(held)
        self._firsts, self._pieces = [0], []
        sizes, numbers = [np.zeros(1, np.int64)], dict[str, int]()
        for batch in batches:
            own = np.array([numbers.setdefault(s, len(numbers)) for s in batch.symbols], np.int32)
            self._pieces.append((self.spool.size, batch.tokens.dtype, own))
            self._firsts.append(self._firsts[-1] + len(batch.tokens))
            self.spool.append(batch.tokens)
            sizes.append(np.diff(batch.starts))
        self.starts, self.symbols = np.cumsum(np.concatenate(sizes)), tuple(sorted(numbers))
        self.dtype = np.min_scalar_type(len(numbers))
        self._codes = np.argsort([numbers[symbol] for symbol in self.symbols]) + 1

    def __len__(self) -> int:
        return self._firsts[-1]

    def __getitem__(self, span: slice) -> np.ndarray:
        begin, end, _ = span.indices(len(self))
        found = [np.zeros(0, self.dtype)]
        while begin < end:
            number = bisect.bisect_right(self._firsts, begin) - 1
            (offset, kind, own), first = self._pieces[number], self._firsts[number]
            count = min(end, self._firsts[number + 1]) - begin
            tokens = self.spool.read(offset + (begin - first) * kind.itemsize, count, kind)
            if len(own) < len(self.symbols):
                tokens = np.append(BREAK, self._codes[own]).astype(self.dtype)[tokens]
            found.append(tokens)
            begin += count
        return np.concatenate(found)


def join(batches: Iterable[Corpus], *, held: int) -> Corpus:
    """One corpus. Past `held` bytes, its tokens stay on disk."""
    tokens = Tokens(batches, held)
    return Corpus(tokens if tokens.spool.is_on_disk else tokens[:], tokens.starts, tokens.symbols)

"""A pattern's longest form: the longest string around it that all of its rows share."""

import bisect
import collections
import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement
from jaxmotif.model.patterns import Pattern
from jaxmotif.model.terms import Term

_REACH = 200  # symbols on either side
_STARTS = 8  # places in the first row that are tried
_CACHED = 1 << 24  # symbols
_LEAST_READ, _READINGS = 10**9, 20  # symbols, or times the data. Weaker patterns then go without.
_END = chr(BREAK)
_SHARED = 0.5  # of the rows of a fragment hold the whole


def extended(
    terms: Sequence[Term],
    holders: Sequence[np.ndarray],
    corpus: Corpus,
    alphabet: str,
    *,
    both_strands: bool,
) -> list[Term]:
    """The terms, strongest first, with `longest` and `fragment_of`."""
    letters = {symbol: chr(token) for token, symbol in enumerate(corpus.symbols, 1)}
    cores = {
        number: "".join(letters[token] for token in term.tokens if token)
        for number, term in enumerate(terms)
        if all(term.tokens) and term.position is None
    }
    texts, forms, found = _Texts(corpus, both_strands), {}, list(terms)
    by_core: dict[str, tuple[str, str]] = {}
    for number, core in cores.items():
        if texts.read > max(_LEAST_READ, _READINGS * len(corpus.tokens)):
            break
        if core not in by_core:  # Many classes may use one pattern.
            form = _longest(core, holders[number], texts.get)
            longest = Pattern(tuple(corpus.symbols[ord(letter) - 1] for letter in form))
            by_core[core] = form, longest.text(alphabet)
        forms[number], text = by_core[core]
        found[number] = found[number]._replace(longest=text)
    for number, leader in _leaders(terms, cores, forms, both_strands).items():
        found[number] = found[number]._replace(fragment_of=terms[leader].pattern)
    return found


class _Texts:
    """The rows with a character for each token, so that `str` can do the searching."""

    def __init__(self, corpus: Corpus, both_strands: bool):
        self.read = 0  # symbols
        self._corpus, self._both_strands = corpus, both_strands
        self._cached = functools.lru_cache(_CACHED // int(corpus.lengths.max() + 100) + 1)(
            self._text
        )

    def get(self, row: int) -> str:
        self.read += len(text := self._cached(row))
        return text

    def _text(self, row: int) -> str:
        tokens = self._corpus.tokens[self._corpus.starts[row] : self._corpus.starts[row + 1]]
        if self._both_strands:
            tokens = np.concatenate([tokens, reverse_complement(tokens)])
        return tokens.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


def _longest(core: str, rows: np.ndarray, text: Callable[[int], str]) -> str:
    best = core
    for before, after in itertools.islice(_surroundings(core, text(int(rows[0]))), _STARTS):
        reach = (len(best) - len(core)) // 2 + 1  # To beat the best, one side must be this long.
        for row in rows[1:]:
            own = text(int(row))
            if before + core + after in own:
                continue
            sides = before[-reach:] + core, core + after[:reach]
            if not any(len(side) == len(core) + reach and side in own for side in sides):
                break
            before, after = _shared(before, core, after, own)
        else:
            best = max(best, before + core + after, key=len)
    return best


def _surroundings(core: str, text: str) -> Iterator[tuple[str, str]]:
    """The known symbols before and after each match."""
    at = -1
    while (at := text.find(core, at + 1)) >= 0:
        before = text[max(at - _REACH, 0) : at]
        after = text[at + len(core) : at + len(core) + _REACH]
        yield before.rpartition(_END)[2], after.partition(_END)[0]


def _shared(before: str, core: str, after: str, text: str) -> tuple[str, str]:
    """As much of both sides as the text holds around one match."""

    def left(rest: str) -> str:
        return before[len(before) - _most(len(before), lambda n: before[-n:] + rest in text) :]

    def right(rest: str) -> str:
        return after[: _most(len(after), lambda n: rest + after[:n] in text)]

    first, last = left(core), right(core)
    if first + core + last in text:
        return first, last
    options = (first, right(first + core)), (left(core + last), last)
    return max(options, key=lambda sides: sum(map(len, sides)))


def _most(limit: int, holds: Callable[[int], bool]) -> int:
    """The largest count that holds. It is usually small."""
    high = 1
    while high <= limit and holds(high):
        high *= 2
    tried = range(high // 2 + 1, min(high, limit + 1))
    return high // 2 + bisect.bisect(tried, False, key=lambda count: not holds(count))


def _leaders(
    terms: Sequence[Term], cores: dict[int, str], forms: dict[int, str], both_strands: bool
) -> dict[int, int]:
    """For each fragment, a stronger term that points the same way and mostly shares its rows.

    One of the two lies within the other's longest form.
    """
    by_side: dict[tuple, dict[str, int]] = collections.defaultdict(dict)
    for number, core in cores.items():
        other = core[::-1].translate({1: 4, 2: 3, 3: 2, 4: 1}) if both_strands else core
        by_side[terms[number].label, terms[number].weight > 0] |= {core: number, other: number}
    supports = [sum(term.support) for term in terms]
    strongest: dict[int, int] = {}
    for by_core in by_side.values():
        finder = _Finder(by_core)
        for whole in forms.keys() & by_core.values():
            for piece in finder.within(forms[whole]):
                part = by_core[piece]
                if part != whole and supports[whole] >= _SHARED * supports[part]:
                    weaker = max(whole, part)
                    strongest[weaker] = min(whole, part, strongest.get(weaker, weaker))
    leaders: dict[int, int] = {}
    for weaker, stronger in sorted(strongest.items()):
        leaders[weaker] = leaders.get(stronger, stronger)
    return leaders


class _Finder:
    """Finds which of many cores a text holds, in a time that doesn't grow with their lengths.

    Those that begin at one place are all prefixes of the last core that sorts up to that place.
    """

    def __init__(self, cores: Iterable[str]):
        self._cores = ["", *sorted(cores)]
        self._parents: dict[str, str] = {}  # the longest core that is a prefix of each
        for earlier, core in itertools.pairwise(self._cores):
            self._parents[core] = self._leading(core, earlier)

    def within(self, text: str) -> set[str]:
        found = set()
        for begin in range(len(text)):
            rest = text[begin:]
            core = self._leading(rest, self._cores[bisect.bisect(self._cores, rest) - 1])
            while core and core not in found:
                found.add(core)
                core = self._parents[core]
        return found

    def _leading(self, text: str, core: str) -> str:
        """Of the core and its parents, the longest that the text begins with."""
        while not text.startswith(core):
            core = self._parents[core]
        return core

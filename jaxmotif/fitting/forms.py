"""A pattern's longest form: the longest string around it that all of its rows share."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from jaxmotif.data.corpus import BREAK, Corpus, reverse_complement
from jaxmotif.model.patterns import Pattern
from jaxmotif.model.terms import Term

_REACH = 200  # symbols on either side
_STARTS = 8  # places in the first row that are tried
_CACHED = 1 << 24  # symbols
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

    @functools.lru_cache(_CACHED // int(corpus.lengths.max() + 100) + 1)
    def text(row: int) -> str:
        """With a character for each token, so that `str` can do the searching."""
        tokens = corpus.tokens[corpus.starts[row] : corpus.starts[row + 1]]
        if both_strands:
            tokens = np.concatenate([tokens, reverse_complement(tokens)])
        return tokens.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")

    cores = {
        number: "".join(letters[token] for token in term.tokens if token)
        for number, term in enumerate(terms)
        if all(term.tokens) and term.position is None
    }
    forms = {number: _longest(core, holders[number], text) for number, core in cores.items()}
    found = list(terms)
    for number, form in forms.items():
        if form != cores[number]:
            longest = Pattern(tuple(corpus.symbols[ord(letter) - 1] for letter in form))
            found[number] = found[number]._replace(longest=longest.text(alphabet))
    for number, leader in _leaders(terms, cores, forms, both_strands).items():
        found[number] = found[number]._replace(fragment_of=terms[leader].pattern)
    return found


def _longest(core: str, rows: np.ndarray, text: Callable[[int], str]) -> str:
    best = core
    for before, after in _surroundings(core, text(int(rows[0]))):
        for row in rows[1:]:
            before, after = _shared(before, core, after, text(int(row)))
            if len(before + core + after) <= len(best):
                break
        best = max(best, before + core + after, key=len)
    return best


def _surroundings(core: str, text: str) -> Iterator[tuple[str, str]]:
    at = -1
    for _ in range(_STARTS):
        if (at := text.find(core, at + 1)) < 0:
            return
        before, after = text[max(at - _REACH, 0) : at], text[at + len(core) :][:_REACH]
        yield before.rpartition(chr(BREAK))[2], after.partition(chr(BREAK))[0]


def _shared(before: str, core: str, after: str, text: str) -> tuple[str, str]:
    """As much of both sides as the text holds around one match."""
    if before + core + after in text:
        return before, after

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
    """The largest count that holds. It is usually 0."""
    if not limit or not holds(1):
        return 0
    return bisect.bisect(range(1, limit + 1), False, key=lambda count: not holds(count))


def _leaders(
    terms: Sequence[Term], cores: dict[int, str], forms: dict[int, str], both_strands: bool
) -> dict[int, int]:
    """For each fragment, a stronger term that points the same way and mostly shares its rows.

    One of the two lies within the other's longest form.
    """
    by_core: dict[str, list[int]] = {}
    for number, core in cores.items():
        other = core[::-1].translate({1: 4, 2: 3, 3: 2, 4: 1}) if both_strands else core
        for own in {core, other}:
            by_core.setdefault(own, []).append(number)
    lengths, pairs = sorted(set(map(len, by_core))), set()
    for number, form in forms.items():
        pieces = {form[at : at + n] for n in lengths for at in range(len(form) - n + 1)}
        whole = terms[number]
        for inner in (inner for piece in pieces & by_core.keys() for inner in by_core[piece]):
            part = terms[inner]
            agree = part.label == whole.label and part.weight * whole.weight > 0
            if inner != number and agree and sum(whole.support) >= _SHARED * sum(part.support):
                pairs.add((max(number, inner), min(number, inner)))
    leaders: dict[int, int] = {}
    for weaker, stronger in sorted(pairs):
        leaders.setdefault(weaker, leaders.get(stronger, stronger))
    return leaders

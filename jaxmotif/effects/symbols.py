"""What each symbol adds to a score, and what each substitution would change."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.alphabets import Text
from jaxmotif.data.corpus import BREAK, Corpus
from jaxmotif.effects import choices
from jaxmotif.errors import InputError, RowError
from jaxmotif.export import logos
from jaxmotif.model import explaining
from jaxmotif.model.fitted import BATCH, Model
from jaxmotif.model.panel import Panel
from jaxmotif.system import streams

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SCORED = 10**9  # symbols, over all substitutions of one sequence

Rows = Iterator[tuple[Corpus, np.ndarray]]  # batches, with values for each of their tokens


def contributions(
    model: Model | Panel, sequences: Iterable[Text], *, output: object | None = None
) -> np.ndarray:
    """Each symbol's share of its sequence's score. Shorter sequences are padded with zeros.

    Returns:
      For molecules [sequences, length, symbols], with the share under the symbol that is there.
      For text and bytes, [sequences, length].
    """
    single = choices.output(model, output)
    found = shares(single, sequences)
    if single.alphabet in alphabets.MOLECULES:
        found = ((corpus, own[:, None] * _codes(corpus)) for corpus, own in found)
    return _padded(found)


def mutations(
    model: Model | Panel, sequences: Iterable[Text], *, output: object | None = None
) -> np.ndarray:
    """[sequences, length, symbols] the change of score if that symbol stood there.

    Text has no fixed symbols, so its one column is for an unknown symbol.
    """
    return _padded(substitutions(choices.output(model, output), sequences))


def one_hot(model: Model | Panel, sequences: Iterable[Text]) -> np.ndarray:
    """[sequences, length, symbols] as the model reads them. An unknown symbol is all zeros."""
    single = next(iter(model.by_output().values()))
    if not single.symbols:
        raise InputError("text has no fixed symbols to make columns of")
    return _padded((corpus, _codes(corpus)) for corpus in single.corpora(sequences))


def plot(
    model: Model | Panel, sequence: Text, ax: Axes | None = None, *, output: object | None = None
) -> Axes:
    """Draws each symbol as tall as its share, on these Matplotlib axes or on new ones."""
    single = choices.output(model, output)
    [(corpus, heights)] = shares(single, [sequence])
    names = np.array(alphabets.token_names(corpus, single.alphabet))[corpus.tokens[:-1]]
    return logos.plot_shares(names.tolist(), heights[:-1], single.alphabet, ax)


def shares(model: Model, sequences: Iterable[Text]) -> Rows:
    """[tokens], which sum to each row's score."""
    kinds, score = model.kinds(), model.scorer()

    def split(corpus: Corpus) -> tuple[Corpus, np.ndarray]:
        own = explaining.symbol_shares(kinds, model.windows, corpus)
        return corpus, explaining.with_rest(own, score(corpus)[:, 0], corpus)

    return streams.mapped(split, model.batches(sequences, BATCH // 4))


def substitutions(model: Model, sequences: Iterable[Text]) -> Rows:
    """[tokens, symbols]"""
    texts, score = alphabets.as_list(sequences), model.scorer()
    choice = np.arange(1, len(model.symbols) + 1) if model.symbols else np.array([BREAK])
    longest = int((_MOST_SCORED / len(choice)) ** 0.5)
    lengths = np.concatenate([corpus.lengths for corpus in model.corpora(texts)])
    if (lengths > longest).any():
        raise RowError(
            int(np.argmax(lengths > longest)),
            f"substitutions are tried in up to {longest:,} symbols; cut out the part that matters",
        )
    for corpus in model.batches(texts, BATCH // 4):
        is_change = (corpus.tokens[:, None] != choice) & corpus.are_symbols[:, None]
        places, columns = np.nonzero(is_change)
        rows, changes = corpus.owners[places], np.zeros(is_change.shape)
        cuts = np.flatnonzero(np.diff(np.cumsum(corpus.lengths[rows] + 1) // BATCH)) + 1
        edits = np.split(np.array([rows, places, choice[columns]]), cuts, axis=1)
        if len(rows):
            scores = streams.mapped(functools.partial(_edited, score, corpus), edits)
            changes[is_change] = np.concatenate(list(scores)) - score(corpus)[rows, 0]
        yield corpus, changes


def _edited(score: Callable[[Corpus], np.ndarray], corpus: Corpus, edits: np.ndarray) -> np.ndarray:
    """The scores of copies of rows, each with one token replaced."""
    rows, places, tokens = edits
    copies = corpus.cut(corpus.starts[rows], corpus.lengths[rows])
    copies.tokens[copies.starts[:-1] + places - corpus.starts[rows]] = tokens
    return score(copies)[:, 0]


def _codes(corpus: Corpus) -> np.ndarray:
    return (corpus.tokens[:, None] == np.arange(1, len(corpus.symbols) + 1)).astype(np.float32)


def _padded(batches: Rows) -> np.ndarray:
    parts = [(corpus.lengths, values[corpus.are_symbols]) for corpus, values in batches]
    lengths, values = map(np.concatenate, zip(*parts, strict=True))
    padded = np.zeros((len(lengths), lengths.max(initial=0), *values.shape[1:]), values.dtype)
    padded[np.arange(padded.shape[1]) < lengths[:, None]] = values
    return padded

"""All patterns of some sequences as one table, for pure functions to scan."""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any

import jax
import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.alphabets import Reading, Text
from jaxmotif.data.corpus import Corpus
from jaxmotif.data.pattern_options import PatternOptions
from jaxmotif.errors import InputError
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels import scan
from jaxmotif.seql.kernels.columns import Column, as_table
from jaxmotif.seql.query import Query
from jaxmotif.seql.search.space import Space
from jaxmotif.system import runtime
from jaxmotif.system.budget import Budget, describe

_MOST_GAPPED = 500_000  # patterns. A jitted step can't search, so each gets an explicit column.


@dataclasses.dataclass(frozen=True, eq=False)
class IndexedText:
    """What stays on the host, to turn nodes back into patterns."""

    corpus: Corpus
    space: Space
    options: PatternOptions
    reading: Reading
    listed: Sequence[Column] | None  # the nodes, where they are not the space's own

    def columns(self, nodes: np.ndarray) -> list[Column]:
        if self.listed is None:
            return self.space.node_columns(nodes)
        return [self.listed[node] for node in nodes]

    def patterns(self, nodes: np.ndarray) -> list[str]:
        return [self.space.pattern(c).text(self.options.alphabet) for c in self.columns(nodes)]


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, repr=False)
class Index:
    """A node for each distinct column of pattern values. One index serves any labels."""

    table: scan.Table
    text: IndexedText = dataclasses.field(metadata={"static": True})

    @property
    def rows(self) -> int:
        return self.text.space.rows

    def __repr__(self) -> str:
        return f"Index({self.rows} {self.text.options.alphabet} sequences)"


def build_index(sequences: Iterable[Text], **options: Any) -> Index:
    """Indexes every substring. It runs on the host, so call it outside `jit`.

    Args:
      **options: those of `fit` that decide the patterns, such as `strands="both"` or `max_length`.
        With no labels to go by, `auto` reads the given strand, and no wildcard is a default.
    """
    given, texts = PatternOptions.of(options), alphabets.as_list(sequences)
    given = dataclasses.replace(given, alphabet=alphabets.choose(texts, given.alphabet))
    if given.strands == "auto":
        given = dataclasses.replace(given, strands="given")
    reading = Reading(given.positions and alphabets.are_aligned(texts, given.alphabet))
    corpus = alphabets.encode(texts, given.alphabet, reading)
    alphabets.check_training(texts, corpus.lengths, given.alphabet)
    return of_corpus(corpus, given, reading)


@jax.enable_x64(False)
def of_corpus(corpus: Corpus, options: PatternOptions, reading: Reading) -> Index:
    if not corpus.tokens.any():
        raise InputError(f"the sequences hold no known {options.alphabet} symbol")
    symbols = SearchText(corpus, options.strands == "both", options.positions).size
    budget = Budget.of("auto")
    if budget.parts(symbols=symbols, rows=len(corpus.lengths), tasks=1, unsplit={}) > 1:
        raise InputError(
            f"one index of {symbols:,} symbols doesn't fit in {describe(budget.total)}; "
            "take fewer sequences, or use `fit`, which works on disk"
        )
    runtime.allow_cpu()
    space = Space(corpus, options.values, options.limits, positions=options.positions)
    if space.table is not None:
        return Index(space.table, IndexedText(corpus, space, options, reading, None))
    [found] = space.answer([Query(np.ones(space.rows), 0, _MOST_GAPPED + 1)])
    if len(found.columns) > _MOST_GAPPED:
        raise InputError(
            f"with wildcards there are over {_MOST_GAPPED:,} patterns; "
            "lower wildcard_length or max_gap, or raise min_support"
        )
    table = space.rules.with_rows(as_table(found.columns, space.rules.row_scales))
    return Index(jax.device_put(table), IndexedText(corpus, space, options, reading, found.columns))

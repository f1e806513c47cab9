"""The table of `explain`: a row for each symbol, or for each substitution."""

import itertools
from collections.abc import Iterable, Iterator

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.corpus import Corpus
from jaxmotif.data.dataset import Dataset
from jaxmotif.data.genome.loci import Locus
from jaxmotif.export import cells
from jaxmotif.model.fitted import Model


class Table:
    """Its header comes with the first lines, so that a fault in the input leaves no table."""

    def __init__(self, mutations: bool, has_outputs: bool, *, has_loci: bool):
        names = ["id", "position", "symbol", "contribution"]
        names += ["ref"] if mutations else []
        names += ["output"] if has_outputs else []
        names += ["chrom", "pos", "strand"] if has_loci else []
        self._header, self._has_loci = cells.format_tsv([names]), has_loci

    def lines(
        self, data: Dataset, output: str, model: Model, batches: Iterable[tuple[Corpus, np.ndarray]]
    ) -> Iterator[str]:
        """From values [tokens] or, for substitutions, [tokens, symbols]."""
        rows, named = zip(data.ids, data.loci, strict=True), output and f"\t{cells.field(output)}"
        for corpus, values in batches:
            yield self._header
            self._header = ""
            symbols = list(map(cells.field, alphabets.token_names(corpus, model.alphabet)))
            for begin, end in itertools.pairwise(corpus.starts.tolist()):
                name, locus = next(rows)
                name, own = cells.field(name), slice(begin, end - 1)
                fields = corpus.tokens[own].tolist(), values[own].tolist(), self._places(locus)
                for at, (token, value, place) in enumerate(zip(*fields, strict=False), 1):
                    for middle in _middles(symbols, token, value):
                        yield f"{name}\t{at}\t{middle}{named}{place}\n"

    def _places(self, locus: Locus | None) -> Iterator[str]:
        """The last cells, for each symbol in turn."""
        if not (locus and self._has_loci):
            return itertools.repeat("\t\t\t" if self._has_loci else "")
        chrom = cells.field(locus.chrom)
        return (f"\t{chrom}\t{locus.position(at)}\t{locus.strand}" for at in itertools.count())


def _middles(symbols: list[str], token: int, value: float | list[float]) -> list[str]:
    if not isinstance(value, list):
        return [f"{symbols[token]}\t{value}"]
    others = enumerate(value, 1 if len(value) > 1 else 0)  # Text has only the unknown symbol.
    return [f"{symbols[new]}\t{change}\t{symbols[token]}" for new, change in others if new != token]

"""The source of patterns with wildcards. They are searched afresh for each query."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core.features import Features, Limits
from jaxmotif.model.patterns import Matcher, Pattern
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels.objective import TOLERANCE
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.seql.search import wildcards
from jaxmotif.system import runtime, threads


class Gapped:
    def __init__(self, text: SearchText, features: Features, limits: Limits):
        self._text, self._features = text, features
        self._tree = wildcards.Tree(text, features, limits)

    def strongest(self, queries: Sequence[Query], rivals: Sequence[Candidates]) -> list[Candidates]:
        """Known columns too, as they may have a plainer name here. Spare threads share a search."""
        widened = [
            query._replace(
                above=max(query.above * (1 - 2 * TOLERANCE), found.cutoff(query.count)),
                count=query.count + len(query.known),
            )
            for query, found in zip(queries, rivals, strict=True)
        ]
        lanes = math.lcm(runtime.threads(), len(queries)) // len(queries)
        calls = itertools.product(widened, range(lanes), [lanes])
        shares = iter(threads.each(lambda call: self._tree.strongest(*call), calls))
        return [functools.reduce(Candidates.join, itertools.islice(shares, lanes)) for _ in queries]

    def columns(self, found: Candidates) -> list[Held]:
        patterns, corpus = list(map(self.pattern, found.places())), self._text.corpus
        matcher = Matcher(patterns, both_strands=self._features.both_strands)
        batches = corpus.batches(-(-len(corpus.tokens) // runtime.threads()))
        matrix = scipy.sparse.vstack(threads.each(matcher.counts, batches), "csr").tocsc()
        rows, counts = (np.split(a, matrix.indptr[1:-1]) for a in (matrix.indices, matrix.data))
        return [
            (own.astype(np.int32), count.copy() if self._features.counts else None)
            for own, count in zip(rows, counts, strict=True)
        ]

    def pattern(self, place: tuple[int, int, int]) -> Pattern:
        return self._text.pattern(*place)

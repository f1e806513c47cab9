"""The source of patterns with wildcards. They are searched afresh for each query."""

import functools
import itertools
import math
from collections.abc import Sequence

import numpy as np

from jaxmotif.core.features import Features, Limits
from jaxmotif.model.patterns import Pattern, count_matches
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
        patterns = list(map(self.pattern, found.places()))
        strands = self._features.both_strands
        matrix = count_matches(patterns, self._text.corpus, both_strands=strands).tocsc()
        rows, counts = (np.split(a, matrix.indptr[1:-1]) for a in (matrix.indices, matrix.data))
        return [
            (own.astype(np.int32), count.copy() if self._features.counts else None)
            for own, count in zip(rows, counts, strict=True)
        ]

    def pattern(self, place: tuple[int, int, int]) -> Pattern:
        return self._text.pattern(*place)

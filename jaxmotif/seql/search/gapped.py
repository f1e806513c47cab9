"""The source of patterns with wildcards. They are searched afresh for each query."""

from collections.abc import Sequence

from jaxmotif.core.features import Features, Limits
from jaxmotif.model.patterns import Pattern
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.seql.search import wildcards
from jaxmotif.seql.search.tree import Tree
from jaxmotif.system import threads


class Gapped:
    def __init__(self, text: SearchText, features: Features, limits: Limits):
        self._text, self._held = text, dict[int, Held]()
        self._tree = Tree(text, features, limits)

    def strongest(self, queries: Sequence[Query], rivals: Sequence[Candidates]) -> list[Candidates]:
        """Known columns too, as they may have a plainer name here."""
        widened = [
            query._replace(
                above=max(query.above, found.cutoff(query.count)),
                count=query.count + len(query.known),
            )
            for query, found in zip(queries, rivals, strict=True)
        ]
        searches = threads.each(lambda query: wildcards.strongest(self._tree, query), widened)
        self._held = {key: own for _, held in searches for key, own in held.items()}
        return [found for found, _ in searches]

    def columns(self, found: Candidates) -> list[Held]:
        """Of patterns from the last search, which has kept them."""
        held, self._held = self._held, {}
        return [held[key] for key in found.hashes.tolist()]

    def pattern(self, place: tuple[int, int, int]) -> Pattern:
        return self._text.pattern(*place)

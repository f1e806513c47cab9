"""All the patterns that a model may use, behind one question: which have the largest gradient?"""

import functools
import weakref
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import jax
import numpy as np

from jaxmotif.core.features import Features, Limits
from jaxmotif.data.corpus import Corpus
from jaxmotif.model.patterns import Pattern
from jaxmotif.seql.index import part
from jaxmotif.seql.index.building import Plan
from jaxmotif.seql.index.substrings import Substrings
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels import scan
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.seql.search.gapped import Gapped
from jaxmotif.system import hosts, threads

# An exact wildcard search is dear, so it also brings the patterns that the next might have found.
_NEARLY = 0.9


class Source(Protocol):
    """One kind of pattern."""

    def strongest(self, queries: Sequence[Query], rivals: Sequence[Candidates]) -> list[Candidates]:
        """For each query, at least its best patterns. `rivals` are those of earlier sources."""

    def columns(self, found: Candidates) -> list[Held]: ...

    def pattern(self, place: tuple[int, int, int]) -> Pattern: ...


class Found(NamedTuple):
    columns: list[Column]
    bounds: np.ndarray  # on their |gradient|, in falling order

    @property
    def largest(self) -> float:
        return float(self.bounds.max(initial=0))


Result = TypeVar("Result")
# A solver, written for one task. It yields its queries, so that many can share each pass.
Asking = Generator[Query, Found, Result]


class Space:
    """The patterns of one training set, which its folds and classes share."""

    def __init__(
        self,
        corpus: Corpus,
        features: Features,
        limits: Limits,
        *,
        positions: bool = False,
        plan: Plan = Plan(),  # noqa: B008
    ):
        text = SearchText(corpus, features.both_strands, positions)
        self.rows, self.rules = len(corpus.lengths), part.Rules.of(features, limits, corpus.lengths)
        self.size = 2 * text.size  # No more patterns than this have distinct columns.
        has_gaps = limits.widest_gap and hosts.current().leads
        with threads.pool(1) as spare:  # Sorting the suffixes leaves a core idle.
            gapped = spare.submit(Gapped, text, features, limits) if has_gaps else None
            self.index = Substrings(text, self.rules, plan)
            self._sources: list[Source] = [self.index, *([gapped.result()] if gapped else [])]
        if has_gaps:
            self.size += text.size * 2 ** (limits.longest_gapped - 1)
        self._columns: weakref.WeakValueDictionary[int, Column] = weakref.WeakValueDictionary()

    @functools.cached_property
    def table(self) -> scan.Table | None:
        """Every pattern, for a jitted step to scan; None if no one table holds them all."""
        if self.index.whole is None or len(self._sources) > 1:
            return None
        return jax.device_put(self.rules.with_rows(self.index.whole[1]))

    def run(self, solvers: Iterable[Asking[Result]]) -> list[Result]:
        """Runs solvers side by side, and answers all their queries of a round in one pass."""
        running, results = dict(enumerate(solvers)), {}

        def advance(number: int, found: Any) -> Query | None:
            try:
                return running[number].send(found)
            except StopIteration as stop:
                results[number] = stop.value
                return None

        answers: dict[int, Found | None] = dict.fromkeys(running)
        while answers:
            asked = zip(answers, threads.each(advance, answers, answers.values()), strict=True)
            queries = {number: query for number, query in asked if query is not None}
            found = self.answer(list(queries.values())) if queries else []
            answers = dict(zip(queries, found, strict=True))
        return [results[number] for number in running]

    def answer(self, queries: Sequence[Query]) -> list[Found]:
        """Asks each source in turn, names each column once, and fetches the best."""
        if len(self._sources) > 1:
            queries = [q if q.rough else q._replace(above=_NEARLY * q.above) for q in queries]
        gathered = [Candidates.none()] * len(queries)
        for number, source in enumerate(self._sources):
            proposed = source.strongest(queries, gathered)
            for at, (query, found) in enumerate(zip(queries, proposed, strict=True)):
                found = found._replace(sources=found.sources + number)
                if not query.rough:
                    self._rename(found.take(np.isin(found.hashes, query.known)))
                new = found.take(found.bounds > query.above).without(query.known)
                gathered[at] = gathered[at].join(new)
        pairs = zip(queries, gathered, strict=True)
        chosen = [self._one_name_each(found).best(query.count) for query, found in pairs]
        columns = self._fetch(functools.reduce(Candidates.join, chosen))
        return [Found([columns[key] for key in c.hashes.tolist()], c.bounds) for c in chosen]

    def node_columns(self, nodes: np.ndarray) -> list[Column]:
        """Those of `table`."""
        assert self.index.whole is not None
        found = part.candidates(self.index.whole[0], nodes, np.zeros(len(nodes)))
        columns = self._fetch(found)
        return [columns[key] for key in found.hashes.tolist()]

    def pattern(self, column: Column) -> Pattern:
        return self._sources[column.source].pattern(column.place)

    def _rename(self, others: Candidates) -> None:
        """Gives known columns the plainest of these names, which a rough search may have missed."""
        if not len(others.hashes):
            return
        known = [self._columns[key] for key in np.unique(others.hashes).tolist()]
        named = self._one_name_each(Candidates.of_columns(known).join(others))
        for key, source, place in zip(
            named.hashes.tolist(), named.sources, named.places(), strict=True
        ):
            self._columns[key].source, self._columns[key].place = int(source), place

    def _one_name_each(self, found: Candidates) -> Candidates:
        """Shortest, then plain before wildcard or positional, then alphabetically."""
        found = found.plainest()
        _, columns, names = np.unique(found.hashes, return_inverse=True, return_counts=True)
        kept = names[columns] == 1
        tied, ranked = found.take(~kept), []
        for at, source, place in zip(
            np.flatnonzero(~kept), tied.sources, tied.places(), strict=True
        ):
            tokens, position = self._sources[source].pattern(place)
            ranked.append((position or 0, [token or "" for token in tokens], at))
        firsts = {found.hashes[at]: at for *_, at in sorted(ranked, reverse=True)}
        kept[list(firsts.values())] = True
        return found.take(kept)

    def _fetch(self, found: Candidates) -> dict[int, Column]:
        """By hash. A column is fetched only if no task holds it."""
        numbers = {key: at for at, key in enumerate(found.hashes.tolist())}
        columns = {key: column for key in numbers if (column := self._columns.get(key))}
        missing = found.take(
            np.array([at for key, at in numbers.items() if key not in columns], int)
        )
        for number, source in enumerate(self._sources):
            own = missing.take(missing.sources == number)
            if len(own.hashes):
                columns |= {c.hash: c for c in self._as_columns(own, source.columns(own))}
        self._columns.update(columns)
        return columns

    def _as_columns(self, found: Candidates, held: Sequence[Held]) -> list[Column]:
        features, ones = self.rules.features, np.broadcast_to(1.0, self.rows)
        scales = features.column_scales(np.array([len(rows) for rows, _ in held]), self.rows)
        names = zip(*(a.tolist() for a in (found.hashes, found.sources, found.nodes)), strict=True)
        columns = []
        for name, place, (rows, counts), scale in zip(
            names, found.places(), held, scales.tolist(), strict=True
        ):
            values = ones[: len(rows)] if counts is None else counts
            if counts is not None or scale != 1:
                values = scale * values
            if features.rescale == "length":
                values = values * self.rules.row_scales.take(rows)
            columns.append(Column(place, rows, values, scale, *name))
        return columns

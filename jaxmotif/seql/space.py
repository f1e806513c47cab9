"""All the patterns that a model may use, behind one question: which have the largest gradient?"""

import functools
import itertools
import math
import weakref
from collections.abc import Generator, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import numpy as np

from jaxmotif import runtime
from jaxmotif.data.alphabets import Corpus
from jaxmotif.features import Features
from jaxmotif.patterns import Pattern, count_matches
from jaxmotif.seql import part, scan, wildcards
from jaxmotif.seql.building import Plan
from jaxmotif.seql.candidates import UNINDEXED, Candidates, Limits
from jaxmotif.seql.columns import Column
from jaxmotif.seql.index import Index
from jaxmotif.seql.loops import Map, pad
from jaxmotif.seql.objective import TOLERANCE
from jaxmotif.seql.text import SearchText

_NARROW_ROWS = 1 << 17  # With more, or with counts, int32 would round the residuals too coarsely.


class Query(NamedTuple):
    """Asks for the `count` strongest columns, not yet known, whose |gradient| may pass `above`."""

    residuals: np.ndarray
    above: float
    count: int  # type: ignore[assignment]
    known: Sequence[Column] = ()
    rough: bool = False  # whether a few that are barely above may be missed, to save time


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
        self.rows = len(corpus.lengths)
        self.row_fields = part.row_fields(features, corpus.lengths)
        self._features = features
        self._text = SearchText(corpus, features.both_strands, positions)
        self.index = Index(self._text, part.Rules.of(features, limits, self.rows), plan)
        is_searched = limits.widest_gap and plan.hosts.leads
        self._tree = wildcards.Tree(self._text, features, limits) if is_searched else None
        self._columns: weakref.WeakValueDictionary[int, Column] = weakref.WeakValueDictionary()

    @functools.cached_property
    def table(self) -> scan.Table | None:
        """Every pattern, for a jitted step to scan; None if no one table holds them all."""
        if self.index.whole is None or self._tree is not None:
            return None
        whole, ranges = self.index.whole
        rest = jax.device_put((whole.scales, whole.reaches, *self.row_fields))
        return scan.Table(ranges.events, ranges.begins, ranges.ends, *rest)

    def run(self, solvers: Iterable[Asking[Result]], each: Map = map) -> list[Result]:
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
            asked = zip(answers, each(advance, answers, answers.values()), strict=True)
            queries = {number: query for number, query in asked if query is not None}
            found = self.answer(list(queries.values()), each) if queries else []
            answers = dict(zip(queries, found, strict=True))
        return [results[number] for number in running]

    def answer(self, queries: Sequence[Query], each: Map = map) -> list[Found]:
        questions = [self._question(query) for query in queries]
        indexed = self.index.strongest(questions, each)
        if self._tree is not None:
            searched = _search(self._tree, queries, indexed, each)
            indexed = list(map(self._merge, queries, questions, indexed, searched))
        chosen = [
            self._one_name_each(c).best(q.count) for q, c in zip(queries, indexed, strict=True)
        ]
        columns = self._columns_of(functools.reduce(Candidates.join, chosen), each)
        return [Found([columns[key] for key in c.hashes.tolist()], c.bounds) for c in chosen]

    def node_columns(self, nodes: np.ndarray) -> list[Column]:
        """Those of `table`."""
        assert self.index.whole is not None
        found = part.candidates(self.index.whole[0], nodes, np.zeros(len(nodes)))
        columns = self._columns_of(found, map)
        return [columns[key] for key in found.hashes.tolist()]

    def pattern(self, column: Column) -> Pattern:
        return self._text.pattern(*column.place)

    def _question(self, query: Query) -> part.Question:
        scales, limits = self.row_fields
        kind = np.int32 if limits is None and self.rows <= _NARROW_ROWS else np.int64
        values, unit = scan.quantize(pad(query.residuals, len(scales)) * scales, limits, kind)
        known = np.sort(np.array([column.hash for column in query.known], np.uint64))
        largest = float(abs(values).max())
        return part.Question(pad(values, len(values)), unit, largest, *query[1:3], known)

    def _merge(
        self, query: Query, question: part.Question, indexed: Candidates, searched: Candidates
    ) -> Candidates:
        """Also renames the known columns whose plainest pattern a rough search had missed."""
        places = np.array([column.place for column in query.known], np.int64).reshape(-1, 3)
        hashes = np.array([column.hash for column in query.known], np.uint64)
        known = Candidates(0.0 * hashes, hashes, np.full(len(hashes), UNINDEXED), *places.T)
        others = np.isin(searched.hashes, hashes) & (not query.rough)
        named = self._one_name_each(known.join(searched.take(others)))
        for key, _, start, length, gaps in _records(named):
            self._columns[key].place = start, length, gaps
        return indexed.join(searched.take(searched.bounds > query.above).without(question.known))

    def _one_name_each(self, found: Candidates) -> Candidates:
        """Shortest, then plain before wildcard or positional, then alphabetically."""
        found = found.plainest()
        _, columns, names = np.unique(found.hashes, return_inverse=True, return_counts=True)
        kept = names[columns] == 1
        rivals = []
        for at, (key, _, *place) in zip(
            np.flatnonzero(~kept), _records(found.take(~kept)), strict=True
        ):
            tokens, position = self._text.pattern(*place)
            rivals.append((position or 0, [token or "" for token in tokens], key, at))
        kept[list({key: at for *_, key, at in sorted(rivals, reverse=True)}.values())] = True
        return found.take(kept)

    def _columns_of(self, found: Candidates, each: Map) -> dict[int, Column]:
        """By hash. A column is fetched only if no task holds it."""
        records = {record[0]: record for record in _records(found)}
        columns = {key: column for key in records if (column := self._columns.get(key))}
        new = [record for key, record in records.items() if key not in columns]
        indexed = [record for record in new if record[1] != UNINDEXED]
        matched = [record for record in new if record[1] == UNINDEXED]
        fetched = self.index.columns([record[1] for record in indexed], each) + self._match(matched)
        supports = np.array([len(rows) for rows, _ in fetched])
        scales = self._features.column_scales(supports, self.rows).tolist()
        pairs = zip(indexed + matched, fetched, scales, strict=True)
        ones = np.broadcast_to(1.0, self.rows)
        for (key, node, start, length, gaps), (rows, counts), scale in pairs:
            values = ones[: len(rows)] if counts is None else counts
            values = values if counts is None and scale == 1 else scale * values
            if self._features.rescale == "length":
                values = values * self.row_fields[0].take(rows)
            column = Column(key, node, (start, length, gaps), rows, values, scale)
            columns[key] = self._columns[key] = column
        return columns

    def _match(self, records: Sequence[tuple[int, ...]]) -> list[tuple[np.ndarray, Any]]:
        if not records:
            return []
        patterns = [self._text.pattern(*place) for _, _, *place in records]
        strands = self._features.both_strands
        matrix = count_matches(patterns, self._text.corpus, both_strands=strands).tocsc()
        rows, counts = (np.split(a, matrix.indptr[1:-1]) for a in (matrix.indices, matrix.data))
        return [
            (own.astype(np.int32), count.copy() if self._features.counts else None)
            for own, count in zip(rows, counts, strict=True)
        ]


def _search(
    tree: wildcards.Tree, queries: Sequence[Query], indexed: Sequence[Candidates], each: Map
) -> list[Candidates]:
    """For each query, the patterns with wildcards, known ones too. Spare threads share a search."""
    requests = [
        wildcards.Request(
            query.residuals,
            max(query.above * (1 - 2 * TOLERANCE), found.cutoff(query.count)),
            query.count + len(query.known),
            query.rough,
        )
        for query, found in zip(queries, indexed, strict=True)
    ]
    lanes = math.lcm(runtime.threads(), len(queries)) // len(queries)
    shares = each(
        lambda pair: tree.strongest(pair[0], pair[1], lanes),
        itertools.product(requests, range(lanes)),
    )
    return [functools.reduce(Candidates.join, itertools.islice(shares, lanes)) for _ in queries]


def _records(found: Candidates) -> list[tuple[int, ...]]:
    """For each candidate: hash, node, start, length, wildcard bits."""
    return list(zip(*(field.tolist() for field in found[1:]), strict=True))

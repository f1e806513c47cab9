"""The source of all substrings: parts here and on other hosts. One pass answers many queries."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxmotif.model.patterns import Pattern
from jaxmotif.seql.index import building, part
from jaxmotif.seql.index.building import Plan
from jaxmotif.seql.index.part import Part, Rules
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels import scan
from jaxmotif.seql.query import Candidates, Held, Query
from jaxmotif.system import hosts, runtime, threads

_NODE_BITS = 32
_COLUMNS_A_TURN = 256
_Rounded = Sequence[tuple[Query, scan.Rounded]]


class Substrings:
    """The leader calls `strongest` and `columns`, while the other hosts are in `serve`."""

    def __init__(self, text: SearchText, rules: Rules, plan: Plan):
        self._text, self._rules, self._hosts = text, rules, hosts.current()
        self._numbers, self._load, self._owners = building.build(text, rules, plan)
        self._devices, self._scanner = runtime.devices(), scan.Scanner()
        self._resident = []
        if plan.parts == 1:
            self._resident = [self._open(turn) for turn in range(len(self._numbers))]

    @property
    def whole(self) -> tuple[Part, scan.Table] | None:
        """The only part and its table on a device, if there is just one."""
        return self._resident[0] if len(self._resident) == 1 else None

    def strongest(self, queries: Sequence[Query], rivals: Sequence[Candidates]) -> list[Candidates]:
        shares = itertools.chain(*self._everywhere("strongest", [queries] * self._hosts.count))
        by_query = zip(*shares, strict=True)
        return [
            functools.reduce(Candidates.join, map(Candidates._make, found)).leading(query.count)
            for query, found in zip(queries, by_query, strict=True)
        ]

    def columns(self, found: Candidates) -> list[Held]:
        nodes = found.nodes.tolist()
        elsewhere = [[n for n in nodes if n >> _NODE_BITS in own] for own in self._owners[1:]]
        wanted = [sorted(set(nodes).difference(*elsewhere)), *elsewhere]
        shares = self._everywhere("columns", wanted)
        by_node = dict(zip(itertools.chain(*wanted), itertools.chain(*shares), strict=True))
        return [by_node[node] for node in nodes]

    def pattern(self, place: tuple[int, int, int]) -> Pattern:
        return self._text.pattern(*place)

    def serve(self) -> None:
        """Does this host's share of each request, until the leader calls `dismiss`."""
        while request := self._hosts.receive(0):
            self._hosts.send(0, self._here(*request))

    def dismiss(self) -> None:
        self._hosts.announce(None)

    def _everywhere(self, verb: str, arguments: Sequence[Any]) -> list[Any]:
        """Each host's answer to its own argument."""
        for follower in self._hosts.followers:
            self._hosts.send(follower, [verb, arguments[follower]])
        return [self._here(verb, arguments[0]), *map(self._hosts.receive, self._hosts.followers)]

    def _here(self, verb: str, argument: Any) -> list[Any]:
        if verb == "columns":
            return self._fetch(argument)
        queries = [
            (query, self._rules.rounded(query.residuals)) for query in map(Query._make, argument)
        ]
        if self._resident:
            return self._scan_resident(queries)
        return threads.each(functools.partial(self._scan_stored, queries), range(runtime.threads()))

    def _scan_resident(self, queries: _Rounded) -> list[list[Candidates]]:
        """For each part, and each query."""
        turns = range(len(self._resident))
        calls = [(turn, self._resident[turn], *query) for turn in turns for query in queries]
        found = iter(threads.each(lambda call: self._scan(*call), calls))
        return [list(itertools.islice(found, len(queries))) for _ in turns]

    def _scan_stored(self, queries: _Rounded, lane: int) -> list[Candidates]:
        """Reads one thread's parts in turn. What it has found so far raises each threshold."""
        best = [Candidates.none()] * len(queries)
        for turn in range(lane, len(self._numbers), runtime.threads()):
            opened = self._open(turn)
            for at, (query, rounded) in enumerate(queries):
                raised = query._replace(above=max(query.above, best[at].cutoff(query.count)))
                found = self._scan(turn, opened, raised, rounded)
                best[at] = best[at].join(found).leading(query.count)
        return best

    def _open(self, turn: int) -> tuple[Part, scan.Table]:
        """The devices take this host's parts in turn."""
        own = self._load(self._numbers[turn])
        return own, jax.device_put(own.table, self._devices[turn % len(self._devices)])

    def _scan(
        self, turn: int, opened: tuple[Part, scan.Table], query: Query, rounded: scan.Rounded
    ) -> Candidates:
        found = part.strongest(*opened, self._scanner, query, rounded)
        return found._replace(nodes=found.nodes + (np.int64(self._numbers[turn]) << _NODE_BITS))

    def _fetch(self, nodes: Sequence[int]) -> list[Held]:
        """Of nodes in order. Each thread takes a few from one part at a time."""
        turns = []
        for _, group in itertools.groupby(nodes, lambda node: node >> _NODE_BITS):
            own = list(group)
            turns += [own[at : at + _COLUMNS_A_TURN] for at in range(0, len(own), _COLUMNS_A_TURN)]
        return list(itertools.chain(*threads.each(self._columns, turns)))

    def _columns(self, nodes: Sequence[int]) -> list[Held]:
        own = self._load(nodes[0] >> _NODE_BITS)
        return [part.column(own.table, node % (1 << _NODE_BITS), self._rules) for node in nodes]

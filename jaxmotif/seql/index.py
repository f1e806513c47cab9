"""The index: parts on this host and on others. One pass over them answers many questions."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax

from jaxmotif import runtime
from jaxmotif.seql import building, part, scan
from jaxmotif.seql.building import Plan
from jaxmotif.seql.candidates import Candidates
from jaxmotif.seql.loops import Map, in_threads
from jaxmotif.seql.part import Part, Question, Rules
from jaxmotif.seql.text import SearchText

_NODE_BITS = 32
_COLUMNS_A_TURN = 256


class Index:
    """The leader calls `strongest` and `columns`, while the other hosts are in `serve`."""

    def __init__(self, text: SearchText, rules: Rules, plan: Plan):
        self._rules, self._hosts = rules, plan.hosts
        self._numbers, self._load, self._owners = building.build(text, rules, plan)
        self._devices, self._summer = jax.local_devices(), scan.Summer()
        in_memory = range(len(self._numbers) if plan.parts == 1 else 0)
        self._resident = [self._open(turn) for turn in in_memory]

    @property
    def whole(self) -> tuple[Part, scan.Ranges] | None:
        """The only part, if there is just one."""
        return self._resident[0] if len(self._resident) == 1 else None

    def strongest(self, questions: Sequence[Question], each: Map) -> list[Candidates]:
        """For each question, the plainest names of its best columns."""
        shares = self._everywhere("strongest", [questions] * self._hosts.count, each)
        return [
            functools.reduce(Candidates.join, itertools.starmap(Candidates, found)).leading(q.count)
            for q, found in zip(questions, zip(*itertools.chain(*shares), strict=True), strict=True)
        ]

    def columns(self, nodes: Sequence[int], each: Map) -> list[Any]:
        """For each node, what `part.column` gives."""
        wanted = [[n for n in nodes if n >> _NODE_BITS in own] for own in self._owners[1:]]
        wanted.insert(0, sorted(set(nodes).difference(*wanted)))
        shares = self._everywhere("columns", wanted, each)
        found = dict(zip(itertools.chain(*wanted), itertools.chain(*shares), strict=True))
        return [found[node] for node in nodes]

    def serve(self) -> None:
        """Does this host's share of each request, until the leader calls `dismiss`."""
        with in_threads() as each:
            while request := self._hosts.receive(0):
                self._hosts.send(0, self._here(request[0], request[1], each))

    def dismiss(self) -> None:
        self._hosts.announce(None)

    def _everywhere(self, verb: str, arguments: Sequence[Any], each: Map) -> list[Any]:
        hosts = self._hosts
        for follower in hosts.followers:
            hosts.send(follower, [verb, arguments[follower]])
        return [self._here(verb, arguments[0], each), *map(hosts.receive, hosts.followers)]

    def _here(self, verb: str, argument: Any, each: Map) -> list[Any]:
        if verb == "columns":
            by_part = itertools.groupby(argument, lambda node: node >> _NODE_BITS)
            turns = [
                nodes[first : first + _COLUMNS_A_TURN]
                for nodes in (list(group) for _, group in by_part)
                for first in range(0, len(nodes), _COLUMNS_A_TURN)
            ]
            return list(itertools.chain(*each(self._columns, turns)))
        questions = list(itertools.starmap(Question, argument))
        if self._resident:
            own = range(len(self._resident))
            pairs = itertools.product(own, questions)
            found = each(lambda pair: self._ask(pair[0], self._resident[pair[0]], pair[1]), pairs)
            return [list(itertools.islice(found, len(questions))) for _ in own]
        return list(each(functools.partial(self._lane, questions), range(runtime.threads())))

    def _lane(self, questions: Sequence[Question], lane: int) -> list[Candidates]:
        """Reads one thread's parts in turn. What it has found so far raises each threshold."""
        best = [Candidates.none()] * len(questions)
        for turn in range(lane, len(self._numbers), runtime.threads()):
            opened = self._open(turn)
            for at, question in enumerate(questions):
                above = max(question.above, best[at].cutoff(question.count))
                found = self._ask(turn, opened, question._replace(above=above))
                best[at] = best[at].join(found).leading(question.count)
        return best

    def _open(self, turn: int) -> tuple[Part, scan.Ranges]:
        """The devices take this host's parts in turn."""
        own = self._load(self._numbers[turn])
        return own, own.ranges(self._devices[turn % len(self._devices)])

    def _ask(self, turn: int, opened: tuple[Part, scan.Ranges], question: Question) -> Candidates:
        found = part.strongest(*opened, self._summer, question)
        return found._replace(nodes=found.nodes + (self._numbers[turn] << _NODE_BITS))

    def _columns(self, nodes: Sequence[int]) -> list[Any]:
        own = self._load(nodes[0] >> _NODE_BITS)
        return [part.column(own, node % (1 << _NODE_BITS), self._rules) for node in nodes]

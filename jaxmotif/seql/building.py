"""Building the index: as one part, or as many, each host its share, onto a shelf."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmotif import runtime
from jaxmotif.data import scratch
from jaxmotif.data.files import PathLike
from jaxmotif.errors import InputError
from jaxmotif.hosts import ALONE, Hosts
from jaxmotif.seql import part, spanning, suffixes, windows
from jaxmotif.seql.loops import in_threads
from jaxmotif.seql.part import Part, Rules
from jaxmotif.seql.shelf import Shelf
from jaxmotif.seql.text import SearchText

_FORMAT = 1  # of a kept index
_ROUNDS = 4  # passes over the text, so that only a quarter of the windows is on disk at once
_NODE_BYTES = 37
_WORTH_THREADS = 1_000_000  # symbols


class Plan(NamedTuple):
    parts: int = 1  # More than one need a length limit.
    folder: PathLike | None = None  # where the index is kept, or was
    hosts: Hosts = ALONE
    progress: Callable[[str], None] = lambda stage: None
    one_table: bool = True  # Otherwise a large index in memory gets a part for each thread.


class Built(NamedTuple):
    """This host's parts, and each host's share of all. The leader has those that no share holds."""

    numbers: list[int]
    load: Callable[[int], Part]
    owners: list[range]


def whole(text: SearchText, rules: Rules) -> Part:
    return part.build(lambda: suffixes.sort(text.whole(), rules.limits.max_length), rules)


def build(text: SearchText, rules: Rules, plan: Plan) -> Built:
    hosts = plan.hosts
    key = _fingerprint(text, rules) if plan.folder or hosts.followers else {}
    hosts.agree("data or an option", repr(key))
    if plan.parts > 1:
        return _in_parts(text, rules, plan, _shelf(plan, key))
    owners = [range(1)] + [range(0)] * len(hosts.followers)
    if not hosts.leads:
        return Built([], [].__getitem__, owners)
    if plan.folder is None:
        is_large = text.size >= _WORTH_THREADS and not plan.one_table
        parts = _for_threads(text, rules) if is_large else [whole(text, rules)]
        return Built(list(range(len(parts))), parts.__getitem__, owners)
    shelf = _shelf(plan, key)
    if "whole" in shelf:
        plan.progress(f"using the index in {plan.folder}")
    else:
        scratch.check_room(plan.folder, text.size * _disk_bytes(text, rules))
        shelf.put("whole", whole(text, rules))
    return Built([0], [Part(*shelf.get("whole"))].__getitem__, owners)


def _for_threads(text: SearchText, rules: Rules) -> list[Part]:
    stretches = suffixes.sort(text.whole(), rules.limits.max_length).split(runtime.threads())
    # Each builder takes its stretch out of a list, so that it can free the arrays as it goes.
    takers = [[stretch].pop for stretch in stretches]
    del stretches
    with in_threads() as each:
        return list(each(part.build, takers, itertools.repeat(rules)))


def _in_parts(text: SearchText, rules: Rules, plan: Plan, shelf: Shelf) -> Built:
    hosts, spare = plan.hosts, Shelf()
    layout = windows.Layout(text.largest_token.bit_length(), rules.limits.max_length or 0)
    cuts = _cuts(text, layout, plan, shelf)
    count = len(cuts) + 1
    owners = _split(range(count), hosts.count)
    own = owners[hosts.number]
    missing = [number for number in own if f"part {number}" not in shelf]
    if len(missing) < len(own):
        plan.progress(f"using {len(own) - len(missing):,} parts in {plan.folder}")
    symbols = text.size * len(missing) / count
    kept, passing = symbols * _disk_bytes(text, rules), symbols * 8 * layout.words / _ROUNDS
    scratch.check_room(plan.folder, kept + passing)
    scratch.check_room(None, passing)

    def add(deal: windows.Deal, number: int) -> None:
        def sort() -> suffixes.Suffixes:
            found = deal.sorted(number)
            shelf.put(f"edges {number}", spanning.edges(found))
            return found

        if f"part {number}" not in shelf:
            shelf.put(f"part {number}", _narrow(part.build(sort, rules, between_cuts=True), rules))

    with in_threads() as each:
        left = range(missing[0], own.stop) if missing else range(0)
        for numbers in filter(None, _split(left, _ROUNDS)):
            plan.progress(f"building parts {numbers.start + 1:,} to {numbers.stop:,} of {count:,}")
            with contextlib.closing(windows.Deal(text, layout, cuts, numbers)) as deal:
                list(each(add, itertools.repeat(deal.fill(each)), numbers))
            runtime.release_memory()
    columns = spanning.columns(_all_edges(shelf, owners, hosts), rules.limits.min_length)
    extra = []
    for number, some in enumerate(_batches(columns, text.size // count), count):
        spare.put(f"part {number}", _narrow(part.of_columns(some, rules), rules))
        extra.append(number)
    runtime.release_memory()

    def load(number: int) -> Part:
        return Part(*(shelf if number < count else spare).get(f"part {number}"))

    return Built([*own, *extra], load, owners)


def _shelf(plan: Plan, key: dict[str, Any]) -> Shelf:
    if plan.folder is None:
        return Shelf()
    shelf = Shelf(Path(plan.folder) / f"index-{plan.hosts.number + 1}-of-{plan.hosts.count}.bin")
    if "key" not in shelf:
        shelf.put("key", key)
    kept = shelf.get("key")
    for name in (name for name in key if kept.get(name) != key[name]):
        old, new = ("none" if value is None else value for value in (kept.get(name), key[name]))
        cause = f"{name}={old}, not {new}" if name[0] == "-" else f"other {name}"
        raise _other_index(plan, cause + ", which --memory may set" * (name == "--max_length"))
    return shelf


def _other_index(plan: Plan, cause: str) -> InputError:
    return InputError(
        f"{plan.folder}: its index is for {cause}; match that, remove it or name another --index"
    )


def _fingerprint(text: SearchText, rules: Rules) -> dict[str, Any]:
    """All that decides an index, by the names that a user knows."""
    corpus, features, limits = text.corpus, rules.features, rules.limits
    digest = hashlib.sha256(repr(corpus.symbols).encode() + corpus.starts.tobytes())
    for batch in corpus.batches():
        digest.update(batch.tokens)
    return {
        "releases": _FORMAT,
        "sequences": digest.hexdigest()[:32],
        "--strands": "both" if features.both_strands else "given",
        "--positions": text.positions,
        "--features": "counts" if features.counts else "presence",
        "--rescale": features.rescale,
        "--min_support": limits.min_support,
        "--min_length": limits.min_length,
        "--max_length": limits.max_length,
    }


def _cuts(text: SearchText, layout: windows.Layout, plan: Plan, shelf: Shelf) -> np.ndarray:
    """Those of a kept index still serve, unless its parts are too large for today's memory."""
    cuts = shelf.get("cuts")[0] if "cuts" in shelf else None
    if cuts is None and plan.hosts.leads:
        cuts = windows.cuts(text, layout, plan.parts)
    cuts = plan.hosts.announce(cuts)
    if "cuts" not in shelf:
        shelf.put("cuts", [cuts, plan.parts])
    kept, planned = shelf.get("cuts")
    if not np.array_equal(kept, cuts) or 2 * planned < plan.parts:
        raise _other_index(plan, "another --memory")
    return cuts


def _disk_bytes(text: SearchText, rules: Rules) -> float:
    """About the most for a symbol. The more symbols there are, the fewer nodes a tree has."""
    nodes = 0.75 if len(text.corpus.symbols) <= 32 else 0.4
    return (4.5 if _has_few_rows(rules) else 9) + _NODE_BYTES * nodes


def _has_few_rows(rules: Rules) -> bool:
    return 2 * rules.rows <= 1 << 16


def _narrow(built: Part, rules: Rules) -> Part:
    """Every pass reads the events, so their size counts."""
    events = built.events.astype(np.uint16) if _has_few_rows(rules) else built.events
    return built._replace(events=events, lengths=built.lengths.astype(np.uint8))


def _split(numbers: range, shares: int) -> list[range]:
    edges = [len(numbers) * share // shares for share in range(shares + 1)]
    return [numbers[begin:end] for begin, end in itertools.pairwise(edges)]


def _all_edges(shelf: Shelf, owners: list[range], hosts: Hosts) -> Iterator[spanning.Edges]:
    """On the leader, those of every part, in order. It takes them one at a time."""
    for host, numbers in enumerate(owners):
        for number in numbers:
            if hosts.leads and host == 0:
                yield spanning.Edges(*shelf.get(f"edges {number}"))
            elif hosts.leads:
                hosts.send(host, None)
                yield spanning.Edges(*hosts.receive(host))
            elif host == hosts.number:
                hosts.receive(0)
                hosts.send(0, shelf.get(f"edges {number}"))


def _batches(columns: Iterator[spanning.Column], entries: int) -> Iterator[list[spanning.Column]]:
    batch, held = [], 0
    for column in columns:
        batch.append(column)
        held += len(column.rows)
        if held >= entries:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch

"""Building the index: as one part, or as many, each host its share, into a store."""

import contextlib
import hashlib
import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.errors import InputError
from jaxmotif.seql.index import part, suffixes
from jaxmotif.seql.index.disk import spanning, windows
from jaxmotif.seql.index.disk.store import Store
from jaxmotif.seql.index.part import Part, Rules
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels.columns import Column
from jaxmotif.system import pace, runtime, scratch, threads
from jaxmotif.system.files import PathLike
from jaxmotif.system.hosts import current

_FORMAT = 2  # of a kept index
_ROUNDS = 4  # passes over the text, so that only a quarter of the windows is on disk at once
_NODE_BYTES = 37
_LEAST_STRETCHES = 4  # Building and scanning need memory for only as many as there are threads.
_USUAL_STRETCH = 4_000_000  # symbols
_WORTH_THREADS = 1_000_000  # symbols


class Plan(NamedTuple):
    parts: int = 1  # More than one need a length limit.
    folder: PathLike | None = None  # where the index is kept, or was
    progress: Callable[[str], None] = lambda stage: None
    one_table: bool = True  # Otherwise a large index in memory gets a part for each thread.


class Built(NamedTuple):
    """This host's parts, and each host's share of all. The leader has those that no share holds."""

    numbers: list[int]
    load: Callable[[int], Part]
    owners: list[range]


def whole(text: SearchText, rules: Rules) -> Part:
    return part.build(lambda: suffixes.sort(text.whole(), rules.limits.max_length)[0], rules)


def build(text: SearchText, rules: Rules, plan: Plan) -> Built:
    hosts = current()
    key = _fingerprint(text, rules) if plan.folder or hosts.followers else {}
    hosts.agree("data or an option", repr(key))
    if plan.parts > 1:
        return _in_parts(text, rules, plan, _store(plan, key))
    owners = [range(1)] + [range(0)] * len(hosts.followers)
    if not hosts.leads:
        return _in_memory([], owners)
    if plan.folder is None:
        is_large = text.size >= _WORTH_THREADS and not plan.one_table
        parts = _for_threads(text, rules) if is_large else [whole(text, rules)]
        return _in_memory(parts, owners)
    store = _store(plan, key)
    if "whole" in store:
        plan.progress(f"using the index in {plan.folder}")
    else:
        scratch.check_room(plan.folder, text.size * _disk_bytes(text, rules))
        store.put("whole", whole(text, rules))
    return _in_memory([Part.unpacked(store.get("whole"))], owners)


def _in_memory(parts: list[Part], owners: list[range]) -> Built:
    return Built(list(range(len(parts))), lambda number: parts[number], owners)


def _for_threads(text: SearchText, rules: Rules) -> list[Part]:
    count = max(runtime.threads(), _LEAST_STRETCHES, text.size // _USUAL_STRETCH)
    stretches = dict(enumerate(suffixes.sort(text.whole(), rules.limits.max_length, count)))
    runtime.release_memory()

    def build_one(number: int) -> Part:
        """The builder gets the only reference to its stretch, so it can free the arrays early."""
        return part.build(lambda: stretches.pop(number), rules)

    parts = threads.each(build_one, range(len(stretches)))
    runtime.release_memory()
    return parts


def _in_parts(text: SearchText, rules: Rules, plan: Plan, store: Store) -> Built:
    hosts, spare = current(), Store()
    layout = windows.Layout(text.largest_token.bit_length(), rules.limits.max_length or 0)
    cuts = _cuts(text, layout, plan, store)
    count = len(cuts) + 1
    owners = _split(range(count), hosts.count)
    own = owners[hosts.number]
    missing = [number for number in own if f"part {number}" not in store]
    if len(missing) < len(own):
        plan.progress(f"using {len(own) - len(missing):,} parts in {plan.folder}")
    symbols = text.size * len(missing) / count
    kept, passing = symbols * _disk_bytes(text, rules), symbols * 8 * layout.words / _ROUNDS
    scratch.check_room(plan.folder, kept + passing)
    scratch.check_room(None, passing)

    def add(buckets: windows.Buckets, number: int) -> None:
        def sort() -> suffixes.Suffixes:
            found = buckets.sorted(number)
            store.put(f"edges {number}", spanning.edges(found))
            return found

        if f"part {number}" not in store:
            store.put(f"part {number}", _narrow(part.build(sort, rules, between_cuts=True), rules))

    left = range(missing[0], own.stop) if missing else range(0)
    for numbers, wait in pace.paced([own for own in _split(left, _ROUNDS) if own]):
        plan.progress(
            f"building parts {numbers.start + 1:,} to {numbers.stop:,} of {count:,}{wait}"
        )
        with contextlib.closing(windows.Buckets(text, layout, cuts, numbers)) as buckets:
            buckets.fill()
            threads.each(add, itertools.repeat(buckets), numbers)
        runtime.release_memory()
    columns = spanning.columns(_all_edges(store, owners), rules.limits.min_length)
    extra = []
    for number, some in enumerate(_batches(columns, text.size // count), count):
        spare.put(f"part {number}", _narrow(part.of_columns(some, rules), rules))
        extra.append(number)
    runtime.release_memory()

    def load(number: int) -> Part:
        return Part.unpacked((store if number < count else spare).get(f"part {number}"))

    return Built([*own, *extra], load, owners)


def _store(plan: Plan, key: dict[str, Any]) -> Store:
    if plan.folder is None:
        return Store()
    hosts = current()
    store = Store(Path(plan.folder) / f"index-{hosts.number + 1}-of-{hosts.count}.bin")
    if "key" not in store:
        store.put("key", key)
    kept = store.get("key")
    for name in (name for name in key if kept.get(name) != key[name]):
        old, new = ("none" if value is None else value for value in (kept.get(name), key[name]))
        cause = f"{name}={old}, not {new}" if name[0] == "-" else f"other {name}"
        if name == "--max_length":
            cause += ", which --memory may set"
        raise _other_index(plan, cause)
    return store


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


def _cuts(text: SearchText, layout: windows.Layout, plan: Plan, store: Store) -> np.ndarray:
    """Those of a kept index still serve, unless its parts are too large for today's memory."""
    cuts = store.get("cuts")[0] if "cuts" in store else None
    if cuts is None and current().leads:
        cuts = windows.cuts(text, layout, plan.parts)
    cuts = current().announce(cuts)
    if "cuts" not in store:
        store.put("cuts", [cuts, plan.parts])
    kept, planned = store.get("cuts")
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
    table = built.table
    if _has_few_rows(rules):
        table = table._replace(events=table.events.astype(np.uint16))
    return built._replace(table=table, lengths=built.lengths.astype(np.uint8))


def _split(numbers: range, shares: int) -> list[range]:
    edges = [len(numbers) * share // shares for share in range(shares + 1)]
    return [numbers[begin:end] for begin, end in itertools.pairwise(edges)]


def _all_edges(store: Store, owners: list[range]) -> Iterator[spanning.Edges]:
    """On the leader, those of every part, in order. It takes them one at a time."""
    hosts = current()
    for host, numbers in enumerate(owners):
        for number in numbers:
            if hosts.leads and host == 0:
                yield spanning.Edges(*store.get(f"edges {number}"))
            elif hosts.leads:
                hosts.send(host, None)
                yield spanning.Edges(*hosts.receive(host))
            elif host == hosts.number:
                hosts.receive(0)
                hosts.send(0, store.get(f"edges {number}"))


def _batches(columns: Iterator[Column], entries: int) -> Iterator[list[Column]]:
    batch, held = [], 0
    for column in columns:
        batch.append(column)
        held += len(column.rows)
        if held >= entries:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch

"""A stream of batches on every core, in constant memory. Unlike `threads`, it needs no JAX."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from jaxmotif.system import runtime

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def mapped(function: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """In order. The caller's thread reads the batches, and stays only a little ahead."""
    waiting: collections.deque[Future[Result]] = collections.deque()
    with ThreadPoolExecutor(runtime.cores()) as workers:
        for batch in batches:
            waiting.append(workers.submit(function, batch))
            if len(waiting) > runtime.cores():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()

"""A stream of batches on every core, in constant memory. Unlike `threads`, it needs no JAX."""

import collections
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

import numpy as np

from jaxmotif.system import runtime

Batch = TypeVar("Batch")
Result = TypeVar("Result")


def mapped(function: Callable[[Batch], Result], batches: Iterable[Batch]) -> Iterator[Result]:
    """In order. The caller's thread reads the batches, and stays only a little ahead."""
    waiting: collections.deque[Future[Result]] = collections.deque()
    _keep_freed_memory()
    with ThreadPoolExecutor(runtime.cores()) as workers:
        for batch in batches:
            waiting.append(workers.submit(function, batch))
            if len(waiting) > runtime.cores():
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


def _keep_freed_memory() -> None:
    """Fresh pages for each batch's arrays would cost a third of the time.

    glibc reuses blocks up to the size of the largest that has been freed: see mallopt(3).
    """
    np.empty(1 << 24, np.uint8)

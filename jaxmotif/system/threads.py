"""Work on several cores."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import Any, TypeVar

import jax

from jaxmotif.system import runtime

Result = TypeVar("Result")

_NAME = "jaxmotif-fit"
_own = threading.local()


def each(function: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """`map`, on a fit's threads. A call from one of them stays there, as all may be waiting.

    A lone call stays with its caller, so that it can use the threads in turn.
    """
    if hasattr(_own, "ended") and _own.ended.is_set():
        raise CancelledError
    calls = list(zip(*arguments, strict=False))
    if len(calls) == 1 or threading.current_thread().name.startswith(_NAME):
        return [function(*own) for own in calls]
    device = runtime.default_device()

    def call(own: tuple[Any, ...]) -> Result:
        with _settings(device):
            return function(*own)

    workers = _lasting_pool(runtime.threads(), os.getpid())
    futures = [workers.submit(call, own) for own in calls]
    try:
        return [future.result() for future in futures]
    finally:  # After a failure, none may still run.
        wait([future for future in futures if not future.cancel()])


@contextlib.contextmanager
def pool(count: int) -> Iterator[ThreadPoolExecutor]:
    """Threads of the caller's own, which end with the block, or in their next `each` after it."""
    device, ended = runtime.default_device(), threading.Event()

    def begin() -> None:
        _settings(device)
        _own.ended = ended

    workers = ThreadPoolExecutor(count, initializer=begin)
    try:
        yield workers
    finally:
        ended.set()
        workers.shutdown(cancel_futures=True)


@functools.cache
def _lasting_pool(count: int, process: int) -> ThreadPoolExecutor:
    """glibc keeps freed memory for each thread, so fresh threads would raise a fit's peak."""
    return ThreadPoolExecutor(count, _NAME)


def _settings(device: Any) -> contextlib.ExitStack:
    """JAX's settings belong to a thread. This sets 32 bits and the device, until it is closed."""
    stack = contextlib.ExitStack()
    stack.enter_context(jax.enable_x64(False))
    stack.enter_context(jax.default_device(device))
    return stack

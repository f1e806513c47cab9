"""Timing whole processes, and printing the results."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple


class Timing(NamedTuple):
    cold: float  # seconds with an empty compilation cache
    warm: float  # seconds for the second run
    peak_mb: float  # of the second run


def run(arguments: Sequence[str], cache: str) -> tuple[float, float]:
    """Seconds and peak resident megabytes of `python ARGUMENTS`."""
    environment = os.environ | {"JAX_COMPILATION_CACHE_DIR": cache}
    with tempfile.TemporaryFile() as log:
        begin = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments], env=environment, stdout=log, stderr=log
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - begin
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            log.seek(0)
            raise RuntimeError(log.read().decode())
    return seconds, usage.ru_maxrss / 1024


def cold_and_warm(arguments: Sequence[str]) -> Timing:
    with tempfile.TemporaryDirectory() as cache:
        cold, _ = run(arguments, cache)
        return Timing(cold, *run(arguments, cache))


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

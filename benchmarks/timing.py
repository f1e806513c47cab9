"""Timing whole processes, and printing the results."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import NamedTuple

# A process inherits its parent's peak memory, so a small one starts it and reports.
_STARTER = """
import os, sys
pid = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
_, status, usage = os.wait4(pid, 0)
print(usage.ru_maxrss, file=sys.stderr)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: float
    messages: list[tuple[float, str]]  # the lines of standard error, and when each came

    def first(self, start: str) -> float:
        return next(seconds for seconds, line in self.messages if line.startswith(start))


class Timing(NamedTuple):
    cold: float  # seconds with an empty compilation cache
    warm: float  # seconds for the second run
    peak_mb: float  # of the second run


def run(arguments: Sequence[str], cache: str, code: int = 0) -> Run:
    """Times `python ARGUMENTS`, which must exit with this code."""
    environment = os.environ | {
        "JAX_COMPILATION_CACHE_DIR": cache,
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    command, begin = [sys.executable, "-S", "-c", _STARTER, *arguments], time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    ) as process:
        *messages, (seconds, peak) = ((time.perf_counter() - begin, s) for s in process.stderr)
    if process.returncode != code:
        raise RuntimeError("".join(line for _, line in messages))
    return Run(seconds, int(peak) * 1024 / 1e6, messages)


def cold_and_warm(arguments: Sequence[str]) -> Timing:
    with tempfile.TemporaryDirectory() as cache:
        return Timing(run(arguments, cache).seconds, *run(arguments, cache)[:2])


def header(*names: str) -> None:
    print()
    row(*names)
    print("|---" * len(names) + "|")


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

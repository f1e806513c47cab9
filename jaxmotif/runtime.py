"""The machine, and process-wide JAX settings. Importing the package changes none of them."""

import contextlib
import ctypes
import os
from pathlib import Path

import platformdirs


def use_compilation_cache() -> None:
    """Keeps compiled kernels in a per-user folder. Call it before JAX is imported."""
    folder = Path(platformdirs.user_cache_dir("jaxmotif"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # A read-only home only makes start-up slower.
        return
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")


def use_all_cores() -> None:
    """Makes each CPU core a JAX device, since one runs at most 32 calls at once.

    Call it before JAX is imported.
    """
    if "xla_force_host_platform_device_count" not in os.environ.get("XLA_FLAGS", ""):
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(cores()))


def cores() -> int:
    """The cores that this process may use, which on a cluster are fewer than the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def threads() -> int:
    """Those of a fit. Each holds a part of the index, or a small problem."""
    return min(cores(), 8)


def memory() -> float:
    """The machine's bytes of memory, or those of its container or batch job if they are fewer."""
    import psutil  # --help needn't wait for it.

    limits = [float(psutil.virtual_memory().total)]
    with contextlib.suppress(OSError):
        group = Path(Path("/proc/self/cgroup").read_text().rpartition("::")[2].strip())
        for level in (group, *group.parents):
            with contextlib.suppress(OSError, ValueError):  # It says `max` if there is no limit.
                limits.append(float(Path(f"/sys/fs/cgroup{level}/memory.max").read_text()))
    return min(limits)


def release_memory() -> None:
    """glibc keeps what a thread has freed, which would count against a budget."""
    with contextlib.suppress(AttributeError, OSError, TypeError):  # Other systems lack the call.
        ctypes.CDLL(None).malloc_trim(0)

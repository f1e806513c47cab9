"""The machine, and process-wide JAX settings. Importing the package changes none of them."""

import contextlib
import ctypes
import functools
import gc
import glob
import math
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import platformdirs

from jaxmotif.errors import InputError

_CACHE_FAULT = re.compile(r"Error \w+ persistent compilation cache entry for '([^']+)'")
_OWN_GROUPS, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")


def use_compilation_cache() -> None:
    """Keeps compiled kernels in a per-user folder. Call it before JAX is imported."""
    folder = Path(platformdirs.user_cache_dir("jaxmotif"))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:  # A read-only home only makes start-up slower.
        return
    os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(folder))
    os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
    warnings.showwarning = functools.partial(_mend_cache, warnings.showwarning)


def _mend_cache(show: Any, message: Warning | str, *details: Any, **more: Any) -> None:
    """JAX never rewrites an entry that a full disk cut short. It names only the entry's kernel."""
    if not (fault := _CACHE_FAULT.match(str(message))):
        show(message, *details, **more)
        return
    for entry in Path(os.environ["JAX_COMPILATION_CACHE_DIR"]).glob(
        f"{glob.escape(fault[1])}-*cache"
    ):
        with contextlib.suppress(OSError):
            entry.unlink()


def allow_cpu() -> None:
    """Adds the CPU, last, to a list such as JAX_PLATFORMS=cuda. Some kernels run only there."""
    import jax

    platforms = jax.config.values["jax_platforms"]
    if platforms and "cpu" not in platforms.split(","):
        jax.config.update("jax_platforms", f"{platforms},cpu")


def cpu() -> Any:
    import jax

    allow_cpu()
    try:
        return jax.local_devices(backend="cpu")[0]
    except RuntimeError as error:
        raise InputError(
            f"JAX has no CPU device here; list it too, as in JAX_PLATFORMS=cuda,cpu ({error})"
        ) from None


def default_device() -> Any:
    """What `jax.default_device` has set for this thread, if anything."""
    import jax

    return jax.config.values["jax_default_device"]


def devices() -> list[Any]:
    """Those that share the work: all local ones, unless the caller has chosen."""
    import jax

    chosen = default_device()
    if chosen is None or isinstance(chosen, str):
        return jax.local_devices(backend=chosen)
    return [chosen]


def is_cpu(device: Any) -> bool:
    return bool(device.platform == "cpu")


def use_all_cores() -> None:
    """Makes each CPU core a JAX device, since one runs at most 32 calls at once.

    Call it before JAX is imported.
    """
    if "xla_force_host_platform_device_count" not in os.environ.get("XLA_FLAGS", ""):
        os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(cores()))


@functools.cache
def cores() -> int:
    """The cores that this process may use, which a cluster or a container's quota may limit."""
    own = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quotas = [*_limits("cpu.max"), *_limits("cpu.cfs_quota_us", "cpu.cfs_period_us")]
    return min([own, *(math.ceil(quota / period) for quota, period in quotas)])


def threads() -> int:
    """Those of a fit. Each holds a part of the index, or a small problem."""
    return min(cores(), 8)


def one_blas_thread() -> contextlib.AbstractContextManager:
    """For many small products. On a busy machine, BLAS's threads make them five times slower.

    It reaches only the libraries that are already loaded.
    """
    import threadpoolctl

    return threadpoolctl.threadpool_limits(1, "blas")


def memory() -> float:
    """The machine's bytes of memory, or those of its container or batch job if they are fewer."""
    import psutil  # --help needn't wait for it.

    limits = [*_limits("memory.max"), *_limits("memory.limit_in_bytes")]
    return float(min([psutil.virtual_memory().total, *(limit for [limit] in limits)]))


def _limits(*names: str) -> Iterator[list[int]]:
    """The numbers in these files, for each control group above this process that sets a limit."""
    lines = _OWN_GROUPS.read_text().splitlines() if _OWN_GROUPS.exists() else []
    for line in lines:
        _, controllers, group = line.split(":", 2)  # Version 2 lists no controllers.
        # A container may see its own group as the root.
        for level in (Path(group), *Path(group).parents):
            folder = _GROUPS / controllers / str(level).lstrip("/")
            with contextlib.suppress(OSError, ValueError):  # No limit is written `max`, or −1.
                numbers = [
                    int(word) for name in names for word in (folder / name).read_text().split()
                ]
                if min(numbers) > 0:
                    yield numbers


def release_memory() -> None:
    """What has been freed would still count against a budget."""
    gc.collect(0)  # JAX lets go of NumPy's arrays only in a collection.
    # glibc keeps what a thread has freed. Other systems lack the call.
    with contextlib.suppress(AttributeError, OSError, TypeError):
        ctypes.CDLL(None).malloc_trim(0)

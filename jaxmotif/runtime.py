"""Process-wide JAX settings. Programs choose them; importing the package changes none."""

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

import os
from pathlib import Path

import pytest

from jaxmotif.cli.main import main


def pytest_addoption(parser):
    parser.addoption("--shared", default="", help="a folder with real data in data/ and inputs/")


def pytest_configure(config):
    """Two CPU devices, quicker compilation, and a compilation cache away from the user's own."""
    os.environ["JAX_NUM_CPU_DEVICES"] = "2"
    os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=1 " + os.getenv("XLA_FLAGS", "")
    os.environ["NUMBA_OPT"] = "1"  # Tomtom would compile for far longer than it runs.
    os.environ["JAX_COMPILATION_CACHE_DIR"] = str(config.cache.mkdir("jax"))
    os.environ["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"


@pytest.fixture
def quick_compilation():
    """For tests that compile much and compute little.

    Such kernels round differently, so they are dropped before another test can reuse them.
    """
    import jax

    jax.config.update("jax_disable_most_optimizations", True)
    yield
    jax.config.update("jax_disable_most_optimizations", False)
    jax.clear_caches()


@pytest.fixture
def shared(request):
    folder = Path(request.config.getoption("--shared"))
    if not (folder / "inputs").is_dir():
        pytest.skip("needs --shared=FOLDER")
    return folder


@pytest.fixture
def command(capsys):
    """Runs `jaxmotif ARGUMENTS`; gives the exit code, standard output and standard error."""

    def run(*arguments):
        code = main([str(argument) for argument in arguments])
        return code, *capsys.readouterr()

    return run


@pytest.fixture
def write(tmp_path):
    def write(content, name="data"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write

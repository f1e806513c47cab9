"""The machine's limits and settings."""

import os
import subprocess
import sys
import types

import numpy as np
import pytest

import jaxmotif
from jaxmotif.data.corpus import Corpus
from jaxmotif.fitting import choosing
from jaxmotif.fitting.options import Options
from jaxmotif.system import hosts, pace, runtime, threads
from jaxmotif.system.budget import Budget

VERSION_1 = "5:memory:/job/7\n3:cpu,cpuacct:/job/7\n1:name=systemd:/\n0::/\n"


@pytest.mark.parametrize(
    "groups, limits",
    [
        (
            "0::/job/7\n",
            {"job/memory.max": 3e9, "job/7/memory.max": "max", "job/7/cpu.max": "250000 100000"},
        ),
        (
            VERSION_1,
            {
                "memory/job/7/memory.limit_in_bytes": 3e9,
                "memory/memory.limit_in_bytes": 2**63 - 4096,
                "cpu,cpuacct/cpu.cfs_quota_us": -1,
                "cpu,cpuacct/cpu.cfs_period_us": 100000,
                "cpu,cpuacct/job/cpu.cfs_quota_us": 150000,
                "cpu,cpuacct/job/cpu.cfs_period_us": 50000,
            },
        ),
    ],
)
def test_control_groups_limit_memory_and_cores(groups, limits, tmp_path, monkeypatch):
    for name, value in (limits | {"own": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(value if isinstance(value, str) else f"{int(value)}\n")
    monkeypatch.setattr(runtime, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(runtime, "_GROUPS", tmp_path)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)
    assert (runtime.memory(), runtime.cores.__wrapped__()) == (3e9, 3)


def test_a_list_of_platforms_gets_the_cpu_too():
    """Without a GPU, JAX passes over `cuda`, and so has no device unless the CPU is added."""
    program = "import jaxmotif; print(jaxmotif.fit(['AC', 'GT'] * 4, [0, 1] * 4, penalty=1))"
    environment = os.environ | {"JAX_PLATFORMS": "cuda"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True)
    assert done.stdout.startswith(b"Model("), done.stderr.decode()


def test_work_on_every_thread_may_ask_for_threads_in_turn():
    count = 2 * runtime.threads()
    found = threads.each(lambda outer: threads.each(pow, [outer] * 2, [1, 2]), range(count))
    assert found == [[n, n * n] for n in range(count)]


def test_slurms_tasks_are_joined_only_on_request(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NODELIST", "localhost")
    monkeypatch.setenv("SLURM_NTASKS", "4")
    monkeypatch.setattr(hosts, "_join", None)
    with jaxmotif.connect() as together:
        assert together is hosts.ALONE


def test_wildcards_are_refused_where_their_places_would_overflow():
    size = 1_100_000_000
    corpus = Corpus(range(size), np.array([0, size]), tuple("ACGT"))
    options = Options(max_gap=1, strands="both")
    with pytest.raises(jaxmotif.InputError, match="wildcards take up to 2,000,000,000 symbols"):
        choosing.parts(corpus, options, Budget(1e12), 1)


def test_the_time_left_goes_by_the_steps_so_far(monkeypatch):
    monkeypatch.setattr(
        pace, "time", types.SimpleNamespace(monotonic=iter([0, 60, 80, 81]).__next__)
    )
    waits = [wait for _, wait in pace.paced("abcd")]
    assert waits == ["", "; about 3 min left", "; about 80 s left", "; about 27 s left"]

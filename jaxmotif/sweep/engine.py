"""One run to many: keys, batches, devices, hosts and resuming."""

import collections
import functools
import hashlib
import itertools
import json
import operator
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from jax import lax
from jax.sharding import AxisType, NamedSharding, PartitionSpec
from tqdm import tqdm

from jaxmotif.core.settings import Settings
from jaxmotif.sweep import workdir as workdirs
from jaxmotif.sweep.intervals import Runs
from jaxmotif.sweep.workdir import name_of
from jaxmotif.system import files, runtime, threads
from jaxmotif.system.hosts import ALONE, Hosts

Job = TypeVar("Job")
Config = TypeVar("Config", bound=Settings)
Row = Sequence[object]
_Block = tuple[list[Iterable[Row]], float]  # the rows of each job, and the seconds of one

MAX_RUNS = 20_000_000
_CPU_BLOCK = 128  # jobs that a device gets at once
_TIMED_CPU_BLOCK = 3  # so that a block seldom mixes settings
_ACCELERATOR_BLOCK = 256


class Study(NamedTuple, Generic[Job]):
    """An experiment, told to the engine. A job is the runs that share their work."""

    config: dict[str, Any]  # everything that decides the results
    columns: Sequence[str]
    jobs: Sequence[Job]
    rows_per_job: int
    shape: Callable[[Job], Hashable]  # what needs its own compilation; None for `on_host`
    inputs: Callable[[Job], Any]  # on the host: the job's keys, settings and data, as arrays
    run: Any  # pure: shape, inputs, *shared -> outputs
    rows: Callable[[Job, Any], Iterable[Row]]  # on the host: the job and its outputs -> rows
    summarize: Callable[[dict[str, np.ndarray]], Mapping[str, str | bytes]]  # runs -> files
    timed: bool = False  # adds a last column: a job's share of its block's seconds, compiling aside
    text_columns: Sequence[str] = ()  # those whose text may look like a number
    since: str = "0.2.0"  # the release of jaxmotif from which its results have been the same
    shared: tuple[Any, ...] = ()  # arrays that all jobs read, and that each device holds once
    on_host: Any = None  # job -> outputs, for a job that is no pure function
    upgrade: Callable[[dict[str, Any]], dict[str, Any]] = dict  # an earlier release's config


def sweeper(kind: type[Config], study: Callable[[Config], Study]) -> Callable[..., Runs]:
    """A study's public call."""

    def run_sweep(
        workdir: files.PathLike | None = None,
        *,
        batch_size: int | None = None,
        hosts: Hosts = ALONE,
        **fields: Any,
    ) -> Runs:
        """Runs the study, and returns the columns of runs.csv.

        Args:
          workdir: gets runs.csv, the config and the summary. A sweep that was stopped goes on.
          batch_size: runs under one vmap; it changes no draw.
          hosts: from `jaxmotif.connect`, to share the runs.
          **fields: those of the study's `Config`, such as `seeds=100`.
        """
        runtime.allow_cpu()
        return run(study(kind.of(fields)), workdir, batch_size=batch_size, hosts=hosts)

    return run_sweep


def record(name: str, config: Settings) -> dict[str, Any]:
    """The config as config.json holds it."""
    return json.loads(json.dumps({"study": name} | vars(config), default=name_of))


def key_data(*identity: object) -> np.ndarray:
    """The data of a key that depends on the identity alone, never on a job's place in a sweep."""
    return np.frombuffer(hashlib.blake2b(repr(identity).encode(), digest_size=8).digest(), "<u4")


def key(data: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(data, impl="threefry2x32")


@jax.enable_x64(False)  # The draws must not depend on that setting either.
def run(
    study: Study,
    workdir: files.PathLike | None = None,
    *,
    batch_size: int | None = None,
    devices: Sequence[Any] | None = None,
    hosts: Hosts = ALONE,
) -> dict[str, np.ndarray]:
    """Runs every job, and returns the results by column.

    Args:
      workdir: where runs.csv grows as jobs finish. A sweep that was stopped goes on from there.
      batch_size: jobs that a device runs side by side under vmap. The default is 1 on a CPU,
        where lanes would wait for the slowest loop, and a whole block elsewhere.
      devices: all local ones by default.
      hosts: they take the jobs in turn. Only the leader uses the workdir; all get the results.
    """
    runtime.allow_cpu()
    by_shape = collections.defaultdict(list)
    for job in study.jobs:
        by_shape[study.shape(job)].append(job)
    jobs = list(itertools.chain(*by_shape.values()))
    hosts.agree("config", json.dumps(study.config))
    if not hosts.leads:
        done = hosts.receive(0)
        for block in _finished(
            study, jobs[done + hosts.number :: hosts.count], batch_size, devices
        ):
            hosts.send(0, block)
        return workdirs.parse(hosts.receive(0), study.text_columns)
    plan = workdirs.Plan(
        study.config, study.columns, jobs, study.rows_per_job, study.since, study.upgrade
    )
    with workdirs.open_log(workdir, plan) as log:
        done = hosts.announce(log.rows // study.rows_per_job)
        own = _finished(study, jobs[done :: hosts.count], batch_size, devices)
        shares = [own, *(map(hosts.receive, itertools.repeat(h)) for h in hosts.followers)]
        turns = itertools.cycle(map(itertools.chain.from_iterable, shares))
        total = len(jobs) * study.rows_per_job
        with tqdm(total=total, initial=log.rows, unit=" runs", mininterval=1) as progress:
            for share in itertools.islice(turns, len(jobs) - done):
                log.append(next(share))
                progress.update(study.rows_per_job)
        runs = workdirs.parse(hosts.announce(log.text()), study.text_columns)
    if workdir is not None:
        files.write_files(workdir, study.summarize(runs))
    return runs


def _finished(
    study: Study, jobs: Sequence[Any], batch_size: int | None, devices: Sequence[Any] | None
) -> Iterator[list[str]]:
    """For each block, the lines of runs.csv that each of its jobs makes."""
    for shape, group in itertools.groupby(jobs, study.shape):
        same = list(group)
        on_host = shape is None
        blocks = (
            _on_host(study, same) if on_host else _blocks(study, shape, same, batch_size, devices)
        )
        for block, seconds in blocks:
            last = [round(seconds, 5)] if study.timed else []
            yield [workdirs.lines([*row, *last] for row in rows) for rows in block]


@functools.lru_cache(64)
def spread(
    function: Callable[..., Any], shape: Hashable, batch_size: int, devices: tuple[Any, ...]
) -> Any:
    """`function(shape, ·, *shared)` over the leading axis of its inputs, dealt to the devices."""

    def share(inputs: Any, shared: tuple[Any, ...]) -> Any:
        def one(own: Any) -> Any:
            return function(shape, own, *shared)

        return lax.map(one, inputs, batch_size=batch_size if batch_size > 1 else None)

    mesh, spec = _mesh(devices), PartitionSpec("jobs")
    return jax.jit(
        jax.shard_map(
            share, mesh=mesh, in_specs=(spec, PartitionSpec()), out_specs=spec, check_vma=False
        )
    )


def _mesh(devices: tuple[Any, ...]) -> jax.sharding.Mesh:
    return jax.make_mesh((len(devices),), ("jobs",), (AxisType.Auto,), devices=devices)


def _on_host(study: Study, jobs: Iterable[Any]) -> Iterator[_Block]:
    for job in jobs:
        outputs, seconds = _timed(study.on_host, job)
        yield [study.rows(job, outputs)], seconds


def _blocks(
    study: Study,
    shape: Hashable,
    jobs: Sequence[Any],
    batch_size: int | None,
    devices: Sequence[Any] | None,
) -> Iterator[_Block]:
    """Yields each block while the next block is running."""
    devices = tuple(devices or runtime.devices())
    on_cpu = runtime.is_cpu(devices[0])
    # A CPU device runs a block on one core, so the other cores get calls of their own.
    calls = max(runtime.cores() // len(devices), 1) if on_cpu else 1
    lanes = calls * len(devices)
    each = (_TIMED_CPU_BLOCK if study.timed else _CPU_BLOCK) if on_cpu else _ACCELERATOR_BLOCK
    each = min(each, -(-len(jobs) // lanes))
    batch_size = batch_size or (1 if on_cpu else each)
    each = -(-each // batch_size) * batch_size
    kernel, size = spread(study.run, shape, batch_size, devices), each * lanes
    shared = jax.device_put(study.shared, NamedSharding(_mesh(devices), PartitionSpec()))
    # Neighbouring jobs cost about the same, so they are dealt to the lanes in turn.
    dealt = np.arange(size).reshape(each, lanes).T.reshape(calls, -1)

    def stacked(block: Sequence[Any]) -> list[Any]:
        inputs = [study.inputs(job) for job in block]
        chosen = ([inputs[number] for number in own] for own in (dealt % len(block)).tolist())
        return [jax.tree.map(lambda *leaves: np.stack(leaves), *own) for own in chosen]

    def launch(inputs: Any) -> tuple[Any, float]:
        return _timed(lambda: jax.device_get(kernel(inputs, shared)))

    def collect(block: Sequence[Any], making: float, launched: Iterable[Any]) -> _Block:
        outputs, running = zip(*launched, strict=True)
        arrays = jax.tree.map(lambda *leaves: np.concatenate(leaves), *outputs)
        places = np.argsort(dealt, axis=None)
        results = (jax.tree.map(operator.itemgetter(at), arrays) for at in places)
        pairs = zip(block, results, strict=False)
        rows, scoring = _timed(lambda: [list(study.rows(*pair)) for pair in pairs])
        return rows, (making + scoring) / len(block) + max(running) / size

    if study.timed:
        kernel = kernel.lower(stacked(jobs[:1])[0], shared).compile()
    waiting = []
    with threads.pool(calls) as workers:
        for first in range(0, len(jobs), size):
            block = jobs[first : first + size]
            inputs, making = _timed(stacked, block)
            waiting.append((block, making, workers.map(launch, inputs)))
            if len(waiting) > 1:
                yield collect(*waiting.pop(0))
        yield collect(*waiting.pop())


def _timed(function: Callable[..., Any], *arguments: Any) -> tuple[Any, float]:
    begin = time.perf_counter()
    return function(*arguments), time.perf_counter() - begin

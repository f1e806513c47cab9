"""One run to many: keys, batches, devices and resuming."""

import collections
import functools
import hashlib
import itertools
import operator
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import numpy as np
from jax import lax
from jax.sharding import AxisType, PartitionSpec
from tqdm import tqdm

from jaxmotif import workdir as workdirs
from jaxmotif.data.files import PathLike

Job = TypeVar("Job")
Row = Sequence[object]

_CPU_BLOCK = 128  # jobs that a device gets at once
_TIMED_CPU_BLOCK = 3  # so that a block seldom mixes settings
_ACCELERATOR_BLOCK = 256


class Study(NamedTuple, Generic[Job]):
    """An experiment, told to the engine. A job is the runs that share their work."""

    config: dict[str, Any]  # everything that decides the results
    columns: Sequence[str]
    jobs: Sequence[Job]
    rows_per_job: int
    shape: Callable[[Job], Hashable]  # what needs its own compilation; None if `inputs` does it all
    inputs: Callable[[Job], Any]  # on the host: the job's keys, settings and data, as arrays
    run: Any  # pure: shape, inputs -> outputs
    rows: Callable[[Job, Any], Iterable[Row]]  # on the host: the job and its outputs -> rows
    timed: bool = False  # adds a last column: a job's share of its block's seconds, compiling aside


def key_data(*identity: object) -> np.ndarray:
    """The data of a key that depends on the identity alone, never on a job's place in a sweep."""
    return np.frombuffer(hashlib.blake2b(repr(identity).encode(), digest_size=8).digest(), "<u4")


def key(data: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(data, impl="threefry2x32")


@jax.enable_x64(False)  # The draws must not depend on that setting either.
def run(
    study: Study,
    workdir: PathLike | None = None,
    *,
    batch_size: int | None = None,
    devices: Sequence[Any] | None = None,
) -> dict[str, np.ndarray]:
    """Runs every job, and returns the results by column.

    Args:
      workdir: where runs.csv grows as jobs finish. A sweep that was stopped goes on from there.
      batch_size: jobs that a device runs side by side under vmap. The default is 1 on a CPU,
        where lanes would wait for the slowest loop, and a whole block elsewhere.
      devices: all local ones by default.
    """
    by_shape = collections.defaultdict(list)
    for job in study.jobs:
        by_shape[study.shape(job)].append(job)
    jobs = list(itertools.chain(*by_shape.values()))
    with workdirs.open_log(workdir, study.config, study.columns, study.rows_per_job) as log:
        done, total = log.rows // study.rows_per_job, len(jobs) * study.rows_per_job
        with tqdm(total=total, initial=log.rows, unit=" runs", mininterval=1) as progress:
            for shape, group in itertools.groupby(jobs[done:], study.shape):
                same = list(group)
                blocks = (
                    _on_host(study, same)
                    if shape is None
                    else _blocks(study, shape, same, batch_size, devices)
                )
                for rows, seconds in blocks:
                    rows = [[*row, round(seconds, 5)] for row in rows] if study.timed else rows
                    log.append(rows)
                    progress.update(len(rows))
        return log.read()


@functools.cache
def spread(
    function: Callable[[Any, Any], Any], shape: Hashable, batch_size: int, devices: tuple[Any, ...]
) -> Any:
    """`function(shape, ·)` over the leading axis of its inputs, which the devices share evenly."""

    def share(inputs: Any) -> Any:
        one = functools.partial(function, shape)
        return lax.map(one, inputs, batch_size=batch_size if batch_size > 1 else None)

    mesh = jax.make_mesh((len(devices),), ("jobs",), (AxisType.Auto,), devices=devices)
    spec = PartitionSpec("jobs")
    return jax.jit(jax.shard_map(share, mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False))


def _on_host(study: Study, jobs: Iterable[Any]) -> Iterator[tuple[list[Row], float]]:
    for job in jobs:
        begin = time.perf_counter()
        outputs = study.inputs(job)
        seconds = time.perf_counter() - begin
        yield list(study.rows(job, outputs)), seconds


def _blocks(
    study: Study,
    shape: Hashable,
    jobs: Sequence[Any],
    batch_size: int | None,
    devices: Sequence[Any] | None,
) -> Iterator[tuple[list[Row], float]]:
    """Yields each block's rows and seconds a job, while the next block is running."""
    devices = tuple(devices or jax.local_devices())
    on_cpu = devices[0].platform == "cpu"
    each = (_TIMED_CPU_BLOCK if study.timed else _CPU_BLOCK) if on_cpu else _ACCELERATOR_BLOCK
    each = min(each, -(-len(jobs) // len(devices)))
    batch_size = batch_size or (1 if on_cpu else each)
    each = -(-each // batch_size) * batch_size
    kernel, size = spread(study.run, shape, batch_size, devices), each * len(devices)
    # Neighbouring jobs cost about the same, so they are dealt to the devices in turn.
    dealt = np.arange(size).reshape(each, len(devices)).T.ravel()

    def stacked(block: Sequence[Any]) -> Any:
        chosen = [study.inputs(block[number % len(block)]) for number in dealt.tolist()]
        return jax.tree.map(lambda *leaves: np.stack(leaves), *chosen)

    def collect(block: Sequence[Any], outputs: Any) -> tuple[list[Row], float]:
        arrays = jax.device_get(outputs)
        results = (jax.tree.map(operator.itemgetter(at), arrays) for at in np.argsort(dealt))
        rows = [row for pair in zip(block, results, strict=False) for row in study.rows(*pair)]
        marks.append(time.perf_counter())
        return rows, (marks[-1] - marks[-2]) / size

    if study.timed:
        kernel = kernel.lower(stacked(jobs[:1])).compile()
    marks, running = [time.perf_counter()], []
    for first in range(0, len(jobs), size):
        block = jobs[first : first + size]
        running.append((block, kernel(stacked(block))))
        if len(running) > 1:
            yield collect(*running.pop(0))
    yield collect(*running.pop())

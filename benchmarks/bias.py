"""The bias sweep beside a one-core NumPy and scikit-learn loop: python -m benchmarks.bias"""

import itertools
import math
import tempfile
import time
import warnings

import numpy as np
import scipy.special
import threadpoolctl
from numpy.lib.stride_tricks import sliding_window_view
from sklearn.cluster import KMeans

from benchmarks import timing
from configs import bias_full_grid
from jaxmotif.studies import bias

_SAMPLE = 150  # data sets, each with 30 runs


def numpy_job(job: bias.Job, config: bias.Config, rng: np.random.Generator) -> list[float]:
    """The runs of one data set. States are shared over K, and the data over everything."""
    size, length, half = job.alphabet_size, job.length, config.sequences // 2
    span, wildcards = job.motif_size()
    real = np.delete(np.arange(span), 1 + rng.choice(span - 1, wildcards, replace=False))
    motif = rng.integers(size, size=len(real))
    offsets = length - span + 1 if job.motif_kind == "shift_invariant" else 1
    positives = rng.integers(size, size=(half, length))
    positives[np.arange(half)[:, None], rng.integers(offsets, size=(half, 1)) + real] = motif
    rows = [positives]
    while sum(map(len, rows)) < 2 * half:
        drawn = rng.integers(size, size=(2 * half, length))
        windows = sliding_window_view(drawn, span, axis=1)[:, :offsets, real]
        rows.append(drawn[~(windows == motif).all(2).any(1)])
    sequences = np.concatenate(rows)[: 2 * half]

    def uniform(*shape: int) -> np.ndarray:
        return rng.uniform(-0.5, 0.5, shape).astype(np.float32)

    entropies = []
    for hidden in config.hidden:
        summed = uniform(length, size, hidden)[np.arange(length), sequences].sum(1)
        inputs, feedback = uniform(size, hidden) + uniform(hidden), uniform(hidden, hidden)
        recurrent = np.zeros_like(summed)
        for symbols in sequences.T[::-1]:
            recurrent = scipy.special.expit(inputs[symbols] + recurrent @ feedback)
        both = scipy.special.expit(summed + uniform(hidden)), recurrent
        for states, groups in itertools.product(both, config.groups):
            found = KMeans(groups, n_init=1, tol=0, random_state=job.seed).fit_predict(states)
            counts = np.array([np.bincount(part, minlength=groups) for part in np.split(found, 2)])
            shares = counts / np.maximum(counts.sum(0), 1)
            entropies.append(scipy.special.entr(shares).sum() / math.log(2) / groups)
    return entropies


def numpy_seconds() -> float:
    """For the whole grid, from a random sample of its data sets."""
    config, rng = bias.Config.of(bias_full_grid.get_config().to_dict()), np.random.default_rng(0)
    jobs = bias.study(config).jobs
    with threadpoolctl.threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        numpy_job(jobs[0], config, rng)
        begin = time.perf_counter()
        for number in rng.choice(len(jobs), _SAMPLE, replace=False):
            numpy_job(jobs[number], config, rng)
    return (time.perf_counter() - begin) * len(jobs) / _SAMPLE


def launch(name: str, cache: str) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as workdir:
        flags = [f"--config=configs/bias_{name}.py", f"--workdir={workdir}"]
        return timing.run(["-m", "launch.bias", *flags], cache)[:2]


if __name__ == "__main__":
    timing.header("Config", "Cold, s", "Warm, s", "Peak MB")
    for name in ("table1", "figure2", "figure3", "full_grid"):
        with tempfile.TemporaryDirectory() as cache:
            (cold, peak), (warm, _) = launch(name, cache), launch(name, cache)
        timing.row(name, f"{cold:.1f}", f"{warm:.1f}", f"{peak:.0f}")
    baseline = numpy_seconds()
    print(f"\nNumPy, full grid: {baseline:.0f} s, {baseline / cold:.1f}× the cold time")

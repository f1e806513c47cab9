"""The simulation's sweep beside a loop over the C++ SEQL core: python -m benchmarks.simulation"""

import csv
import tempfile
import time

import numpy as np
from mrseql.mrseql import PySEQL

from benchmarks import timing
from jaxmotif.studies import simulation

SEEDS = 200
_AT_BASE = {"alphabet_sizes": 4, "lengths": 50, "sizes": 1000, "motif_lengths": 8, "sparsities": 1}
_AT_BASE |= {"noises": 0.05, "losses": "logistic", "rescales": "none", "tasks": "classes"}


def cpp_loop() -> tuple[float, float]:
    """Seconds in `learn` alone, and the mean number of patterns."""
    config, seconds, patterns = simulation.Config.of(_AT_BASE | {"seeds": SEEDS}), 0.0, []
    for job in simulation.study(config).jobs:
        data = simulation.sample(config, job, "train")
        rows = [row[:-1].tobytes() for row in data.corpus.tokens.reshape(job.at.size, -1) + 64]
        signs, begin = (2 * data.truth.values - 1).tolist(), time.perf_counter()
        patterns.append(len(PySEQL().learn(rows, signs)[0]))
        seconds += time.perf_counter() - begin
    return seconds, float(np.mean(patterns))


def launch(steps: int, cache: str) -> tuple[float, float]:
    """Seconds of the whole process, with a penalty too small to stop it, and the mean patterns."""
    fields = _AT_BASE | {"seeds": SEEDS, "max_steps": steps, "penalty_share": 0.001}
    with tempfile.TemporaryDirectory() as workdir:
        flags = [f"--config.{name}={value}" for name, value in fields.items()]
        command = [
            "-m",
            "launch.simulate",
            "--config=configs/simulation.py",
            f"--workdir={workdir}",
        ]
        seconds = timing.run([*command, *flags], cache).seconds
        with open(f"{workdir}/runs.csv") as file:
            return seconds, float(np.mean([int(row["patterns"]) for row in csv.DictReader(file)]))


if __name__ == "__main__":
    peer_seconds, wanted = cpp_loop()
    with tempfile.TemporaryDirectory() as cache:
        steps, patterns = 0, 0.0
        while patterns < wanted:
            steps = int(1.1 * (steps * wanted / patterns if steps else wanted)) + 1
            cold, patterns = launch(steps, cache)
        warm, _ = launch(steps, cache)
    timing.header("Data sets", "C++ patterns", "s", "Steps", "Patterns", "Warm (cold), s", "Ratio")
    timing.row(
        SEEDS,
        f"{wanted:.0f}",
        f"{peer_seconds:.1f}",
        steps,
        f"{patterns:.0f}",
        f"{warm:.1f} ({cold:.1f})",
        f"{peer_seconds / warm:.1f}×",
    )

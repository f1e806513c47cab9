"""Both methods on the paper's data: SEQL, a read-out of untrained states, and trained networks."""

import dataclasses
import itertools
from typing import NamedTuple

import jax
import numpy as np

from jaxmotif.bias import training
from jaxmotif.core.palette import COLOURS
from jaxmotif.core.settings import around, axis_of, one_of, setting, whole
from jaxmotif.fitting import pipeline
from jaxmotif.studies import bias as untrained
from jaxmotif.studies import trained
from jaxmotif.sweep import engine, figures, intervals

METHODS = ("seql", "untrained_feedforward", "untrained_recurrent", *trained.NETWORKS)
AXES = ("length", "alphabet_size", "size")
COLUMNS = (*AXES, "motif_kind", "method", "seed", "accuracy", "seconds")


@dataclasses.dataclass(frozen=True)
class Config(trained.Common):
    """One of the three axes varies at a time, around the common setting."""

    method: tuple[str, ...] = setting(METHODS, one_of(*METHODS))
    lengths: tuple[int, ...] = axis_of(trained.Common, "length", (10, 40))
    alphabet_sizes: tuple[int, ...] = axis_of(trained.Common, "alphabet_size", (2, 20))
    sizes: tuple[int, ...] = axis_of(trained.Common, "size", (100, 1500))
    max_gap: int = setting(1, whole(0, 6))
    wildcard_length: int = setting(8, whole(3, 62))


class Job(NamedTuple):
    data: untrained.Job
    size: int
    method: str


def run(shape: tuple[Config, str, untrained.Shape, int, int], data: trained.Data) -> jax.Array:
    """A network's accuracy on fresh sequences."""
    config, method, padded, length, _ = shape
    name = method.removeprefix("untrained_")
    network = trained.random_network(name, engine.key(data.key), padded, length, config.hidden)
    if name != method:
        return trained.accuracy(training.fit_read_out(network, data.sequences, data.labels), data)
    accuracies = training.train(
        network,
        data.sequences,
        data.labels,
        lambda found: trained.accuracy(found, data),
        rounds=1,
        steps=config.steps,
        learning_rate=config.learning_rate,
    )
    return accuracies[-1]


def seql_accuracy(config: Config, data: trained.Data) -> float:
    train, test = (
        ["".join(map(chr, row)) for row in (rows + ord("A")).tolist()]
        for rows in (data.sequences, data.test_sequences)
    )
    model = pipeline.fit(
        train,
        data.labels,
        alphabet="chars",
        positions=True,
        stages="patterns",
        max_gap=config.max_gap,
        wildcard_length=config.wildcard_length,
    )
    return float(np.mean(model.predict(test) == data.test_labels))


def study(config: Config) -> engine.Study:
    base = {name: getattr(config, name) for name in AXES}
    fractions = config.motif_fraction, config.wildcard_fraction
    settings = around(base, {name: getattr(config, f"{name}s") for name in AXES})
    jobs = [
        Job(
            untrained.Job(at["alphabet_size"], at["length"], *fractions, kind, seed),
            at["size"],
            method,
        )
        for at, kind, method, seed in itertools.product(
            settings, config.motif_kind, config.method, range(config.seeds)
        )
    ]
    for job in jobs[:: config.seeds]:
        untrained.check(untrained.Config(sequences=job.size), job.data)

    def shape(job: Job) -> tuple | None:
        padded = untrained.job_shape(untrained.Config(), job.data)
        return (
            None
            if job.method == "seql"
            else (config, job.method, padded, job.data.length, job.size)
        )

    def rows(job: Job, accuracy: float) -> list[engine.Row]:
        setting = job.data.length, job.data.alphabet_size, job.size, job.data.motif_kind
        return [(*setting, job.method, job.data.seed, round(float(accuracy), 6))]

    for size in {job.size for job in jobs}:  # The generator's compilation is no method's cost.
        trained.draw(jobs[0].data, size)
    return engine.Study(
        engine.record("comparison", config),
        COLUMNS,
        jobs,
        rows_per_job=1,
        shape=shape,
        inputs=lambda job: trained.draw(job.data, job.size),
        on_host=lambda job: seql_accuracy(config, trained.draw(job.data, job.size)),
        run=run,
        rows=rows,
        summarize=lambda runs: _summarize(runs, base, config),
        timed=True,
        since="0.3.0",
    )


run_sweep = engine.sweeper(Config, study)


def _summarize(runs: intervals.Runs, base: dict[str, int], config: Config) -> intervals.Files:
    panels = [("accuracy", {"motif_kind": kind}) for kind in config.motif_kind] + [("seconds", {})]
    figure, axes = figures.panels(len(panels), len(AXES), size=(3, 2.5), sharex="col", sharey="row")
    for (row, (measure, kind)), (column, name) in itertools.product(
        enumerate(panels), enumerate(AXES)
    ):
        others = {other: value for other, value in base.items() if other != name}
        found = intervals.estimate(
            intervals.where(runs, **others, **kind), measure, ["method", name]
        )
        for (method,), points in intervals.curves(found).items():
            style = {
                "color": COLOURS[METHODS.index(method) - 1],
                "ls": "--" if "untrained" in method else "-",
            }
            figures.line(axes[row, column], points, label=method.replace("_", " "), **style)
        axes[-1, column].set(xlabel=name.replace("_", " "), yscale="log")
        axes[row, 0].set(ylabel="\n".join([*kind.values(), measure]).replace("_", " "))
    for axis in axes[:-1, 0]:
        axis.set(ylim=(0.45, 1.02))
    by = ["motif_kind", *AXES, "method"]
    tables = {
        f"{m}.csv": intervals.as_csv(intervals.estimate(runs, m, by), m, by) for m in COLUMNS[-2:]
    }
    return {
        **tables,
        "comparison.png": figures.png(figure, "Held-out accuracy and cost, with 95% intervals"),
    }

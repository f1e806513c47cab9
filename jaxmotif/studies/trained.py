"""Does training keep the bias? The bias study's data and networks, followed from step 0."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxmotif import bias
from jaxmotif.bias import training
from jaxmotif.core.palette import COLOURS
from jaxmotif.core.settings import Settings, one_of, real, setting, whole
from jaxmotif.studies import bias as untrained
from jaxmotif.sweep import engine, figures, intervals

NETWORKS = (*untrained.NETWORKS, "bidirectional", "lstm")
COLUMNS = ("motif_kind", "network", "seed", "step", "entropy", "accuracy")


@dataclasses.dataclass(frozen=True)
class Common(Settings):
    """What this study and the comparison share."""

    seeds: int = setting(10, whole(1, 100_000))
    alphabet_size: int = setting(4, whole(2, 100))
    length: int = setting(20, whole(1, 1000))
    size: int = setting(500, whole(20, 20_000))
    motif_fraction: float = setting(1 / 3, real(0, 1))
    wildcard_fraction: float = setting(1 / 5, real(0, 1))
    motif_kind: tuple[str, ...] = setting(untrained.MOTIF_KINDS, one_of(*untrained.MOTIF_KINDS))
    hidden: int = setting(10, whole(1, 500))
    steps: int = setting(300, whole(1, 1_000_000))
    learning_rate: float = setting(0.03, real(1e-6, 10))


@dataclasses.dataclass(frozen=True)
class Config(Common):
    network: tuple[str, ...] = setting(NETWORKS, one_of(*NETWORKS))
    groups: int = setting(10, whole(1, 20))
    rounds: int = setting(10, whole(1, 1000))  # of measuring; `steps` rises to a multiple of it


class Data(NamedTuple):
    key: Any  # of the networks
    sequences: Any
    labels: Any
    test_sequences: Any
    test_labels: Any


_draw = jax.jit(untrained.draw, static_argnums=0)


def draw(job: untrained.Job, size: int) -> Data:
    """The bias study's sequences for this job, and as many fresh ones."""
    config = untrained.Config(sequences=size)
    shape, inputs = untrained.job_shape(config, job), untrained.job_inputs(config, job)
    train, test = (jax.device_get(_draw(shape, inputs, fresh)) for fresh in (False, True))
    return Data(
        inputs[0][1], train[0][:, : job.length], train[1], test[0][:, : job.length], test[1]
    )


def random_network(
    name: str, key: jax.Array, shape: untrained.Shape, length: int, hidden: int
) -> training.Network:
    """The very networks of the bias study; the two others start from its recurrent one's key."""
    _, first, second = untrained.network_keys(key, hidden)
    sizes = {"alphabet_size": shape.alphabet_size, "hidden": hidden}
    if name == "feedforward":
        network = bias.random_feedforward(first, length=shape.length, **sizes)
        return network._replace(inputs=network.inputs[:length])
    if name == "lstm":
        return training.random_lstm(second, **sizes)
    recurrent = bias.random_recurrent(second, **sizes)
    if name == "recurrent":
        return recurrent
    return training.Bidirectional(
        recurrent, bias.random_recurrent(jax.random.fold_in(second, 1), **sizes)
    )


def accuracy(classifier: training.Classifier, data: Data) -> jax.Array:
    scores = classifier.scores(training.states(classifier.network, data.test_sequences))
    return jnp.mean((scores > 0) == data.test_labels)


def run(shape: tuple[Config, str, untrained.Shape], data: Data) -> tuple[jax.Array, jax.Array]:
    """[rounds + 1] the entropy of the training states, and the accuracy on fresh sequences."""
    (config, name, padded), key = shape, engine.key(data.key)

    def observe(classifier: training.Classifier) -> tuple[jax.Array, jax.Array]:
        points = training.states(classifier.network, data.sequences)
        centres = bias.seed_centres(
            untrained.network_keys(key, config.hidden)[0], points, groups=config.groups
        )
        found = bias.kmeans(points, centres)
        bits = bias.entropy(found.assignments, data.labels, groups=config.groups)
        return bits, accuracy(classifier, data)

    network = random_network(name, key, padded, config.length, config.hidden)
    return training.train(
        network,
        data.sequences,
        data.labels,
        observe,
        rounds=config.rounds,
        steps=_round_steps(config),
        learning_rate=config.learning_rate,
    )


def study(config: Config) -> engine.Study:
    sizes = config.alphabet_size, config.length, config.motif_fraction, config.wildcard_fraction
    cells = itertools.product(config.motif_kind, config.network, range(config.seeds))
    jobs = [(untrained.Job(*sizes, kind, seed), network) for kind, network, seed in cells]
    for job, _ in jobs[:: config.seeds]:
        untrained.check(untrained.Config(sequences=config.size), job)
    padded = functools.partial(untrained.job_shape, untrained.Config())

    def rows(
        job: tuple[untrained.Job, str], outputs: tuple[np.ndarray, ...]
    ) -> Iterator[engine.Row]:
        for number, measures in enumerate(np.array(outputs, float).T.round(6).tolist()):
            yield job[0].motif_kind, job[1], job[0].seed, number * _round_steps(config), *measures

    return engine.Study(
        engine.record("trained", config),
        COLUMNS,
        jobs,
        config.rounds + 1,
        shape=lambda job: (config, job[1], padded(job[0])),
        inputs=lambda job: draw(job[0], config.size),
        run=run,
        rows=rows,
        summarize=lambda runs: _summarize(runs, config),
    )


run_sweep = engine.sweeper(Config, study)


def _round_steps(config: Config) -> int:
    return -(-config.steps // config.rounds)


def _summarize(runs: intervals.Runs, config: Config) -> intervals.Files:
    by, written = ["motif_kind", "network", "step"], intervals.Files()
    figure, axes = figures.panels(
        2, len(config.motif_kind), size=(4, 2.8), sharex=True, sharey="row"
    )
    for row, measure in enumerate(["entropy", "accuracy"]):
        found = intervals.estimate(runs, measure, by)
        written[f"{measure}.csv"] = intervals.as_csv(found, measure, by)
        for (kind, network), points in intervals.curves(found).items():
            axis = axes[row, config.motif_kind.index(kind)]
            figures.line(axis, points, label=network, color=COLOURS[NETWORKS.index(network)])
            axis.set(**{"xlabel": "training step"} if row else {"title": kind.replace("_", " ")})
    axes[0, 0].set(ylabel="entropy, bits")
    axes[1, 0].set(ylabel="held-out accuracy")
    return written | {
        "trained.png": figures.png(figure, "Training from step 0, with 95% intervals")
    }

"""The architectural-bias study: how well untrained states separate sequences that hold a motif."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif import bias, sweep
from jaxmotif.data import alphabets, files, synthetic
from jaxmotif.data import labels as labelling
from jaxmotif.errors import InputError
from jaxmotif.hosts import ALONE, Hosts
from jaxmotif.losses import Array
from jaxmotif.studies import bias_summaries
from jaxmotif.studies.settings import SWITCH, Settings, one_of, real, setting, whole

MOTIF_KINDS = ("position_dependent", "shift_invariant")
NETWORKS = ("feedforward", "recurrent")
COLUMNS = (
    *("alphabet_size", "length", "motif_fraction", "wildcard_fraction", "hidden", "groups"),
    *("motif_kind", "network", "seed", "entropy", "converged"),
)
_MAX_RUNS = 20_000_000
_MAX_CELLS = 10**8  # in one run's largest array
_MAX_EXPECTED_MATCHES = 4


@dataclasses.dataclass(frozen=True)
class Config(Settings):
    """A grid, and a reading of the paper. The defaults are its Table 1."""

    alphabet_size: tuple[int, ...] = setting((2, 4, 20), whole(2, 1000))
    length: tuple[int, ...] = setting((50,), whole(1, 10_000))
    motif_fraction: tuple[float, ...] = setting((1 / 5, 1 / 3, 1 / 2), real(0, 1))
    wildcard_fraction: tuple[float, ...] = setting((0.0, 1 / 5, 1 / 3, 1 / 2), real(0, 1))
    hidden: tuple[int, ...] = setting((5,), whole(1, 1000))
    groups: tuple[int, ...] = setting((10,), whole(1, 256))
    motif_kind: tuple[str, ...] = setting(MOTIF_KINDS[:1], one_of(*MOTIF_KINDS))
    network: tuple[str, ...] = setting(NETWORKS, one_of(*NETWORKS))
    seeds: int = setting(10, whole(1, 1_000_000))
    sequences: int = setting(500, whole(2, 100_000))
    first_symbol_last: bool = setting(True, SWITCH)
    motif_offset: int = setting(0, whole(0, 10_000))
    wildcard_first: bool = setting(False, SWITCH)
    size_weighted: bool = setting(False, SWITCH)
    motif_per_seed: bool = setting(True, SWITCH)
    summary: str = setting("table1", one_of(*bias_summaries.SUMMARIES))


class Job(NamedTuple):
    """One data set, which every size of network and number of groups sees."""

    alphabet_size: int
    length: int
    motif_fraction: float
    wildcard_fraction: float
    motif_kind: str
    seed: int

    def motif_size(self) -> tuple[int, int]:
        """The motif's length and wildcards, rounded half up; one real symbol always stays."""
        span = max(_round(self.length * self.motif_fraction), 1)
        return span, min(_round(span * self.wildcard_fraction), span - 1)


class Shape(NamedTuple):
    """Lengths and alphabets are padded to fixed steps, so a job's draws ignore the other jobs."""

    config: Config
    length: int
    alphabet_size: int


class Entropies(NamedTuple):
    """Bits for each seed. Lower means that K-means on the states finds purer groups."""

    feedforward: np.ndarray
    recurrent: np.ndarray
    labels: float  # the entropy of the labels themselves, which random groups would have


def bias_sweep(
    workdir: files.PathLike | None = None,
    *,
    batch_size: int | None = None,
    hosts: Hosts = ALONE,
    **fields: Any,
) -> dict[str, np.ndarray]:
    """Runs a grid, by default the paper's Table 1, and returns the columns of runs.csv.

    Args:
      workdir: gets runs.csv, the config and the summary. A sweep that was stopped goes on.
      batch_size: runs under one vmap; it changes no draw.
      hosts: from `jaxmotif.connect`, to share the runs.
      **fields: those of `Config`, such as `seeds=100` or `length=(10, 20)`.
    """
    config = Config.of(fields)
    return sweep.run(study(config), workdir, batch_size=batch_size, hosts=hosts)


def state_entropy(
    sequences: Iterable[alphabets.Text],
    labels: Iterable[object],
    *,
    alphabet: str = "auto",
    hidden: int = 5,
    groups: int = 10,
    seeds: int = 10,
    first_symbol_last: bool = True,
    size_weighted: bool = False,
) -> Entropies:
    """The paper's measure on your own sequences, which are aligned at their starts."""
    reading = {"first_symbol_last": first_symbol_last, "size_weighted": size_weighted}
    config = Config.of({"hidden": [hidden], "groups": [groups], "seeds": seeds} | reading)
    texts = alphabets.as_list(sequences)
    truth = labelling.interpret(labels, loss="logistic", positive=None)
    if not groups <= len(texts) == len(truth.values):
        raise InputError(f"give a label for each sequence, and at least {groups} of them")
    corpus = alphabets.encode(texts, alphabets.choose(texts, alphabet))
    shape = Shape(config, max(int(corpus.lengths.max()), 1), max(len(corpus.symbols), 1))
    _check_size(shape, len(texts))
    inside = np.arange(shape.length) < corpus.lengths[:, None]
    places = np.where(inside, corpus.starts[:-1, None] + np.arange(shape.length), -1)
    symbols = corpus.tokens[places].astype(np.int32) - 1  # A BREAK becomes EMPTY.

    @jax.jit
    def measure(keys: jax.Array, symbols: jax.Array, classes: jax.Array) -> jax.Array:
        def one(data: jax.Array) -> jax.Array:
            return _entropies(sweep.key(data), shape, symbols, classes, len(truth.classes))[0]

        return lax.map(one, keys)

    keys = np.stack([sweep.key_data("networks", seed) for seed in range(seeds)])
    bits = np.asarray(measure(keys, symbols, truth.values), float).reshape(seeds, 2)
    shares = np.bincount(truth.values) / len(texts)
    return Entropies(bits[:, 0], bits[:, 1], float(-shares @ np.log2(shares)))


def study(config: Config) -> sweep.Study[Job]:
    axes = [getattr(config, name) for name in Job._fields[:-1]]
    inner = list(itertools.product(config.hidden, config.network, config.groups))
    if (runs := math.prod(map(len, axes)) * len(inner) * config.seeds) > _MAX_RUNS:
        raise InputError(f"config.seeds and the grid make {runs:,} runs; the most is {_MAX_RUNS:,}")
    if config.sequences < max(config.groups):
        raise InputError("config.groups must not exceed config.sequences")

    def rows(job: Job, outputs: tuple[np.ndarray, np.ndarray]) -> Iterator[sweep.Row]:
        results = zip(inner, *(array.ravel().tolist() for array in outputs), strict=True)
        for (hidden, network, groups), bits, converged in results:
            yield (
                *job[:4],
                hidden,
                groups,
                job.motif_kind,
                network,
                job.seed,
                round(bits, 6),
                converged,
            )

    for cell in itertools.product(*axes):
        check(config, Job._make([*cell, 0]))
    jobs = list(map(Job._make, itertools.product(*axes, range(config.seeds))))
    recorded = {"study": "bias"} | dataclasses.asdict(config)
    return sweep.Study(
        recorded,
        COLUMNS,
        jobs,
        rows_per_job=len(inner),
        shape=functools.partial(job_shape, config),
        inputs=functools.partial(job_inputs, config),
        run=run,
        rows=rows,
        summarize=bias_summaries.SUMMARIES[config.summary],
    )


def job_shape(config: Config, job: Job) -> Shape:
    return Shape(config, -(-job.length // 100) * 100, -(-job.alphabet_size // 20) * 20)


def job_inputs(config: Config, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the data and of the networks, and the settings that are traced."""
    data_job = job if config.motif_per_seed else job._replace(seed=0)
    keys = np.stack([sweep.key_data("data", *data_job), sweep.key_data("networks", *job)])
    shifts = job.motif_kind == "shift_invariant"
    return keys, np.array([job.alphabet_size, job.length, *job.motif_size(), shifts], np.int32)


def run(shape: Shape, inputs: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
    """One job: its entropies, and whether K-means converged, as [hidden, network, groups]."""
    return _entropies(sweep.key(inputs[0][1]), shape, *draw(shape, inputs), 2)


def draw(
    shape: Shape, inputs: tuple[Array, Array], fresh: Array = False
) -> tuple[jax.Array, jax.Array]:
    """A job's sequences and labels; with `fresh`, other ones for the same motif."""
    config = shape.config
    keys, (alphabet_size, length, span, wildcards, shift_invariant) = inputs
    motif_key, data_key = jax.random.split(sweep.key(keys[0]))
    motif = bias.random_motif(
        motif_key,
        alphabet_size=alphabet_size,
        length=span,
        wildcards=wildcards,
        wildcard_first=config.wildcard_first,
        capacity=shape.length,
    )
    return bias.labelled_sequences(
        jnp.where(fresh, jax.random.fold_in(data_key, 1), data_key),
        motif,
        positives=config.sequences // 2,
        negatives=config.sequences - config.sequences // 2,
        alphabet_size=alphabet_size,
        length=length,
        shift_invariant=shift_invariant > 0,
        offset=config.motif_offset,
        capacity=shape.length,
    )


def network_keys(key: jax.Array, hidden: int) -> jax.Array:
    """For K-means' seeding, then for each of NETWORKS."""
    return jax.random.split(jax.random.fold_in(key, hidden), 1 + len(NETWORKS))


def _entropies(
    key: jax.Array, shape: Shape, sequences: jax.Array, labels: jax.Array, classes: int
) -> tuple[jax.Array, jax.Array]:
    config, most = shape.config, max(shape.config.groups)

    def states(key: jax.Array, network: str, hidden: int) -> jax.Array:
        sizes = {"alphabet_size": shape.alphabet_size, "hidden": hidden}
        if network == "feedforward":
            weights = bias.random_feedforward(key, length=shape.length, **sizes)
            return bias.feedforward_states(weights, sequences)
        recurrent = bias.random_recurrent(key, **sizes)
        return bias.recurrent_states(
            recurrent, sequences, first_symbol_last=config.first_symbol_last
        )

    def cluster(key: jax.Array, points: jax.Array) -> tuple[jax.Array, jax.Array]:
        centres = bias.seed_centres(key, points, groups=most)

        def score(groups: jax.Array) -> tuple[jax.Array, jax.Array]:
            found = bias.kmeans(points, centres, groups=groups)
            options: dict[str, Any] = {"classes": classes, "size_weighted": config.size_weighted}
            bits = bias.entropy(found.assignments, labels, groups=groups, capacity=most, **options)
            return bits, found.converged

        return lax.map(score, jnp.array(config.groups))

    def one_size(hidden: int) -> tuple[jax.Array, jax.Array]:
        keys = network_keys(key, hidden)
        points = [states(keys[1 + NETWORKS.index(name)], name, hidden) for name in config.network]
        return lax.map(lambda points: cluster(keys[0], points), jnp.stack(points))

    return jax.tree.map(lambda *sizes: jnp.stack(sizes), *map(one_size, config.hidden))


def _round(value: float) -> int:
    return math.floor(value + 0.5 + 1e-9)


def check(config: Config, job: Job) -> None:
    _check_size(job_shape(config, job), config.sequences)
    span, wildcards = job.motif_size()
    if job.motif_kind == "position_dependent":
        if config.motif_offset + span > job.length:
            raise InputError(
                f"config.motif_offset puts a motif of {span} past the end of length {job.length}"
            )
        return
    expected = synthetic.expected_matches(job.alphabet_size, job.length, span, span - wildcards)
    if span > synthetic.SHORT_MOTIF and expected > _MAX_EXPECTED_MATCHES:
        raise InputError(
            f"config.wildcard_fraction {job.wildcard_fraction:.3g} leaves almost no negatives: "
            f"a random sequence of length {job.length} holds the motif {expected:.0f} times"
        )


def _check_size(shape: Shape, rows: int) -> None:
    cells = shape.length * max(rows, shape.alphabet_size * max(shape.config.hidden))
    if cells > _MAX_CELLS:
        raise InputError(
            f"length × sequences, or length × alphabet_size × hidden, is {cells:,}; "
            f"the most is {_MAX_CELLS:,}"
        )

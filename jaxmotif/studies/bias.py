"""The architectural-bias study: how well untrained states separate sequences that hold a motif."""

import dataclasses
import functools
import inspect
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif import bias
from jaxmotif.bias import generators
from jaxmotif.bias.networks import ACTIVATIONS
from jaxmotif.core.arrays import Array
from jaxmotif.core.settings import SWITCH, Settings, one_of, real, setting, whole
from jaxmotif.data import alphabets
from jaxmotif.data import labels as labelling
from jaxmotif.errors import InputError
from jaxmotif.studies import bias_summaries
from jaxmotif.sweep import engine
from jaxmotif.sweep.workdir import name_of

MOTIF_KINDS = ("position_dependent", "shift_invariant")
NETWORKS = ("feedforward", "recurrent")
COLUMNS = (
    *("alphabet_size", "length", "motif_fraction", "wildcard_fraction", "hidden", "groups"),
    *("motif_kind", "network", "seed", "entropy", "converged"),
)
_PAPERS = {"activation": ["sigmoid"], "weight_scale": [1.0]}
_MAX_CELLS = 10**8  # in one run's largest array
_MAX_EXPECTED_MATCHES = 4
_SHUFFLES = 20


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
    network: tuple[Any, ...] = setting(NETWORKS, one_of(*NETWORKS, "gru", or_function=True))
    activation: tuple[str, ...] = setting(("sigmoid",), one_of(*ACTIVATIONS))
    weight_scale: tuple[float, ...] = setting((1.0,), real(0, 100))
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
    labels: float  # the entropy of the labels themselves
    shuffled_feedforward: np.ndarray  # what the same groups get by chance, from shuffled labels
    shuffled_recurrent: np.ndarray


def state_entropy(
    sequences: Iterable[alphabets.Text],
    labels: Iterable[object],
    *,
    alphabet: str = "auto",
    hidden: int = 5,
    groups: int = 10,
    seeds: int = 10,
    first_symbol_last: bool = True,
    size_weighted: bool = True,
) -> Entropies:
    """The paper's measure on your own sequences, which are aligned at their starts.

    Real sequences can leave groups empty, or with one member. Those don't count as pure: groups
    count by their size, or without `size_weighted`, each that has members counts alike.
    """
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

    rng, shares = np.random.default_rng(0), np.bincount(truth.values) / len(texts)
    labellings = np.stack(
        [truth.values, *(rng.permutation(truth.values) for _ in range(_SHUFFLES))]
    )

    @jax.jit
    def measure(keys: jax.Array, symbols: jax.Array, labellings: jax.Array) -> jax.Array:
        def score(assignments: jax.Array, _: jax.Array) -> jax.Array:
            entropy = functools.partial(
                bias.entropy,
                assignments,
                groups=jnp.count_nonzero(jnp.bincount(assignments, length=groups)),
                classes=len(truth.classes),
                size_weighted=size_weighted,
                capacity=groups,
            )
            return lax.map(entropy, labellings)

        return lax.map(lambda data: _scores(engine.key(data), shape, symbols, score)[0], keys)

    keys = np.stack([engine.key_data("networks", seed) for seed in range(seeds)])
    bits = np.asarray(measure(keys, symbols, labellings), float).reshape(seeds, len(NETWORKS), -1)
    real, shuffled = bits[..., 0].T, bits[..., 1:].mean(-1).T
    return Entropies(real[0], real[1], float(-shares @ np.log2(shares)), shuffled[0], shuffled[1])


def study(config: Config) -> engine.Study[Job]:
    axes = [getattr(config, name) for name in Job._fields[:-1]]
    names = list(map(name_of, config.network))
    if len(set(names)) < len(names):
        raise InputError("config.network needs a name of its own for each function")
    inner = list(
        itertools.product(
            config.hidden, config.activation, config.weight_scale, names, config.groups
        )
    )
    # On the paper's networks, runs.csv keeps the paper's columns.
    is_varied = any(list(getattr(config, name)) != usual for name, usual in _PAPERS.items())
    if (runs := math.prod(map(len, axes)) * len(inner) * config.seeds) > engine.MAX_RUNS:
        raise InputError(
            f"config.seeds and the grid make {runs:,} runs; the most is {engine.MAX_RUNS:,}"
        )
    if config.sequences < max(config.groups):
        raise InputError("config.groups must not exceed config.sequences")

    def rows(job: Job, outputs: tuple[np.ndarray, np.ndarray]) -> Iterator[engine.Row]:
        results = zip(inner, *(array.ravel().tolist() for array in outputs), strict=True)
        for (hidden, *variant, network, groups), bits, converged in results:
            own = *job[:4], hidden, groups, job.motif_kind, network, job.seed
            yield *(variant if is_varied else ()), *own, round(bits, 6), converged

    for cell in itertools.product(*axes):
        check(config, Job._make([*cell, 0]))
    jobs = list(map(Job._make, itertools.product(*axes, range(config.seeds))))
    return engine.Study(
        engine.record("bias", config),
        (*_PAPERS, *COLUMNS) if is_varied else COLUMNS,
        jobs,
        rows_per_job=len(inner),
        upgrade=lambda held: _PAPERS | held,
        shape=functools.partial(job_shape, config),
        inputs=functools.partial(job_inputs, config),
        run=run,
        rows=rows,
        summarize=bias_summaries.SUMMARIES[config.summary],
    )


bias_sweep = engine.sweeper(Config, study)


def job_shape(config: Config, job: Job) -> Shape:
    return Shape(config, -(-job.length // 100) * 100, -(-job.alphabet_size // 20) * 20)


def job_inputs(config: Config, job: Job) -> tuple[np.ndarray, np.ndarray]:
    """The keys of the data and of the networks, and the settings that are traced."""
    data_job = job if config.motif_per_seed else job._replace(seed=0)
    keys = np.stack([engine.key_data("data", *data_job), engine.key_data("networks", *job)])
    shifts = job.motif_kind == "shift_invariant"
    return keys, np.array([job.alphabet_size, job.length, *job.motif_size(), shifts], np.int32)


def run(shape: Shape, inputs: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
    """One job: its entropies, and whether K-means converged, as `_scores` lays them out."""
    config, (sequences, labels) = shape.config, draw(shape, inputs)

    def score(assignments: jax.Array, groups: jax.Array) -> jax.Array:
        return bias.entropy(
            assignments,
            labels,
            groups=groups,
            size_weighted=config.size_weighted,
            capacity=max(config.groups),
        )

    return _scores(engine.key(inputs[0][1]), shape, sequences, score)


def draw(
    shape: Shape, inputs: tuple[Array, Array], fresh: Array = False
) -> tuple[jax.Array, jax.Array]:
    """A job's sequences and labels; with `fresh`, other ones for the same motif."""
    config = shape.config
    keys, (alphabet_size, length, span, wildcards, shift_invariant) = inputs
    motif_key, data_key = jax.random.split(engine.key(keys[0]))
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


def _scores(
    key: jax.Array,
    shape: Shape,
    sequences: jax.Array,
    score: Callable[[jax.Array, jax.Array], jax.Array],
) -> tuple[jax.Array, jax.Array]:
    """`score(assignments, groups)`, and whether K-means converged.

    Both are laid out as [hidden × activation, weight_scale, network, groups].
    """
    config, most = shape.config, max(shape.config.groups)

    def cluster(
        key: jax.Array, points: jax.Array, is_papers: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        centres = bias.seed_centres(key, points, groups=most)

        def one(groups: jax.Array) -> tuple[jax.Array, jax.Array]:
            found = bias.kmeans(points, centres, groups=groups)
            # The paper counts an empty group as pure. Other maps could win by leaving all empty.
            filled = jnp.count_nonzero(jnp.bincount(found.assignments, length=most))
            factor = jnp.where(is_papers | config.size_weighted, 1, groups / filled)
            bits = factor * score(found.assignments, groups)
            return jnp.where(jnp.isfinite(jnp.sum(points**2)), bits, jnp.nan), found.converged

        return lax.map(one, jnp.array(config.groups))

    def one_kind(hidden: int, activation: str) -> tuple[jax.Array, jax.Array]:
        keys = network_keys(key, hidden)

        def one_scale(scale: jax.Array) -> tuple[jax.Array, jax.Array]:
            points = [
                _states(keys, shape, sequences, network, hidden, activation, scale)
                for network in config.network
            ]
            usual = [network in NETWORKS and activation == "sigmoid" for network in config.network]
            are_papers = jnp.array(usual) & (scale == 1)
            return lax.map(lambda own: cluster(keys[0], *own), (jnp.stack(points), are_papers))

        return lax.map(one_scale, jnp.array(config.weight_scale))

    kinds = itertools.starmap(one_kind, itertools.product(config.hidden, config.activation))
    return jax.tree.map(lambda *own: jnp.stack(own), *kinds)


def _states(
    keys: jax.Array,
    shape: Shape,
    sequences: jax.Array,
    network: Any,
    hidden: int,
    activation: str,
    scale: jax.Array,
) -> jax.Array:
    """[rows, hidden]. A network draws the same weights for every activation and scale."""
    sizes = {"alphabet_size": shape.alphabet_size, "hidden": hidden}
    squash = ACTIVATIONS[activation]

    def scaled(weights: Any) -> Any:
        return jax.tree.map(lambda array: scale * array, weights)

    if network == "feedforward":
        weights = bias.random_feedforward(keys[1], length=shape.length, **sizes)
        return bias.feedforward_states(scaled(weights), sequences, activation=squash)
    reading: dict[str, Any] = {
        "first_symbol_last": shape.config.first_symbol_last,
        "activation": squash,
    }
    if network == "recurrent":
        return bias.recurrent_states(
            scaled(bias.random_recurrent(keys[2], **sizes)), sequences, **reading
        )
    if network == "gru":
        return bias.gru_states(scaled(bias.random_gru(keys[2], **sizes)), sequences, **reading)
    offered = sizes | {"activation": squash, "weight_scale": scale}
    named = inspect.signature(network).parameters
    takes_all = any(own.kind is own.VAR_KEYWORD for own in named.values())
    wanted = {name: value for name, value in offered.items() if takes_all or name in named}
    states = network(keys[2], sequences, **wanted)
    if jnp.shape(states) != (len(sequences), hidden):
        raise InputError(f"config.network: {name_of(network)} must return [sequences, hidden]")
    return jnp.asarray(states, jnp.float32)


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
    expected = generators.expected_matches(job.alphabet_size, job.length, span, span - wildcards)
    if span > generators.SHORT_MOTIF and expected > _MAX_EXPECTED_MATCHES:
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

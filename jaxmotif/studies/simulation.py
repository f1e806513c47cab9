"""The slides' simulation: greedy SEQL on planted motifs, as one dimension varies at a time."""

import dataclasses
import functools
import itertools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxmotif.bias import generators
from jaxmotif.core import metrics
from jaxmotif.core.arrays import bucket, pad
from jaxmotif.core.features import RESCALINGS, Features, Limits
from jaxmotif.core.labels import Labels
from jaxmotif.core.losses import LOSSES
from jaxmotif.core.settings import Settings, around, axis_of, one_of, real, setting, whole
from jaxmotif.data.corpus import Corpus
from jaxmotif.errors import InputError
from jaxmotif.model.patterns import count_matches, values
from jaxmotif.seql.index import building, part
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.kernels import bound, greedy, scan
from jaxmotif.seql.kernels.loops import on_host
from jaxmotif.seql.kernels.objective import TOLERANCE, Problem, derivatives
from jaxmotif.studies import simulation_summaries
from jaxmotif.sweep import engine

MEASURES = ("accuracy", "auc", "f1", "pearson", "steps", "pruning_ratio", "patterns", "recovered")
_MAX_MOTIFS = 32
_MAX_SYMBOLS = 2_000_000  # of one data set; a block of them is in memory at once
_STEPS_A_RATIO = 10  # The pruning ratio takes three scans, so it is sampled.
_NODE_FIELDS = ("begins", "ends", "scales", "reaches")
_LOSSES = ("logistic", "squared_hinge", "squared")
_TASKS = ("classes", "regression")


@dataclasses.dataclass(frozen=True)
class Base(Settings):
    alphabet_size: int = setting(4, whole(2, 250))
    length: int = setting(50, whole(2, 10_000))
    size: int = setting(1000, whole(20, 1_000_000))
    motif_length: int = setting(8, whole(1, 1000))
    sparsity: int = setting(1, whole(1, _MAX_MOTIFS))  # motifs, of which a positive holds one
    noise: float = setting(0.05, real(0, 1))  # the chance that a planted symbol is replaced
    loss: str = setting("logistic", one_of(*_LOSSES))
    rescale: str = setting("none", one_of(*RESCALINGS))
    task: str = setting("classes", one_of(*_TASKS))


@dataclasses.dataclass(frozen=True)
class Config(Base):
    """The base setting, and for each of its fields the other values to try."""

    alphabet_sizes: tuple[int, ...] = axis_of(Base, "alphabet_size", (2, 8, 20))
    lengths: tuple[int, ...] = axis_of(Base, "length", (25, 100, 200))
    sizes: tuple[int, ...] = axis_of(Base, "size", (250, 500, 4000))
    motif_lengths: tuple[int, ...] = axis_of(Base, "motif_length", (4, 6, 12, 16))
    sparsities: tuple[int, ...] = axis_of(Base, "sparsity", (2, 4, 8, 16))
    noises: tuple[float, ...] = axis_of(Base, "noise", (0.0, 0.1, 0.2, 0.3))
    losses: tuple[str, ...] = axis_of(Base, "loss", _LOSSES)
    rescales: tuple[str, ...] = axis_of(Base, "rescale", RESCALINGS)
    tasks: tuple[str, ...] = axis_of(Base, "task", _TASKS)
    seeds: int = setting(20, whole(1, 100_000))
    positive_share: float = setting(0.1, real(0.001, 0.999))
    target_noise: float = setting(0.3, real(0, 100))  # standard deviation, in regression
    penalty_share: float = setting(0.05, real(1e-4, 1))  # L1, of the largest gradient at the start
    max_steps: int = setting(300, whole(1, 100_000))


_AXES = {
    f.metadata["axis_of"]: f.name for f in dataclasses.fields(Config) if "axis_of" in f.metadata
}
COLUMNS = (*_AXES, "seed", *MEASURES, "seconds")


class Job(NamedTuple):
    at: Base
    seed: int


class Sample(NamedTuple):
    motifs: list[bytes]
    corpus: Corpus
    truth: Labels


@functools.partial(jax.jit, static_argnames=("size", "length"))
def generate(
    keys: jax.Array, numbers: jax.Array, noise: jax.Array, *, size: int, length: int
) -> tuple[jax.Array, ...]:
    """Algorithm 2. The first key draws the motifs and their weights, the second the sequences.

    Returns the motifs, sequences [size, length] with the positives first, the weight planted in
    each, and standard normal errors.
    """
    alphabet_size, motif_length, motifs, positives = numbers
    motif_key, weight_key = jax.random.split(engine.key(keys[0]))
    background, choice, place, flip, other, error = jax.random.split(engine.key(keys[1]), 6)
    draw = functools.partial(generators.random_sequences, capacity=length)
    pool = draw(motif_key, count=_MAX_MOTIFS, alphabet_size=alphabet_size, length=motif_length)
    chosen = jax.random.randint(choice, (size,), 0, motifs)
    shifts = 1 + draw(other, count=size, alphabet_size=alphabet_size - 1, length=length)
    noisy = (
        pool[chosen] + shifts * (jax.random.uniform(flip, shifts.shape) < noise)
    ) % alphabet_size
    is_positive = jnp.arange(size) < positives
    copies = jnp.where((pool[chosen] >= 0) & is_positive[:, None], noisy, generators.EMPTY)
    sequences = draw(background, count=size, alphabet_size=alphabet_size, length=length)
    starts = jax.random.randint(place, (size,), 0, length - motif_length + 1)
    weights = jax.random.uniform(weight_key, (_MAX_MOTIFS,), minval=1, maxval=3)
    planted = jax.vmap(generators.plant)(sequences, copies, starts)
    return pool, planted, weights[chosen] * is_positive, jax.random.normal(error, (size,))


@functools.lru_cache(64)  # A job's rows need its training data again.
def sample(config: Config, job: Job, split: str) -> Sample:
    """A job's training or test data. The loss, the rescaling and the task change no sequence."""
    at = job.at
    identity = (
        at.alphabet_size,
        at.length,
        at.size,
        at.motif_length,
        at.sparsity,
        at.noise,
        job.seed,
    )
    keys = np.stack([engine.key_data(part, *identity) for part in ("motifs", split)])
    positives = np.clip(round(config.positive_share * at.size), 1, at.size - 1)
    numbers = np.array([at.alphabet_size, at.motif_length, at.sparsity, positives], np.int32)
    with on_host():
        drawn = generate(keys, numbers, at.noise, size=at.size, length=at.length)
    pool, sequences, weights, errors = jax.device_get(drawn)
    tokens = np.pad(sequences + 1, [(0, 0), (0, 1)]).astype(np.uint8).ravel()
    symbols = tuple(map(chr, range(at.alphabet_size)))
    truth = Labels((0, 1), (weights > 0).astype(int))
    if at.task == "regression":
        truth = Labels((), weights + config.target_noise * errors.astype(float))
    motifs = [bytes(row[: at.motif_length].tolist()) for row in pool[: at.sparsity]]
    return Sample(motifs, Corpus(tokens, np.arange(at.size + 1) * (at.length + 1), symbols), truth)


class Shape(NamedTuple):
    size: int
    length: int
    loss: str
    rescale: str
    max_steps: int


def job_inputs(config: Config, job: Job) -> tuple[Any, ...]:
    """The training index, padded to a shape that depends only on the number of symbols."""
    data, size = sample(config, job, "train"), bucket(job.at.size * job.at.length + 1)
    rules = part.Rules.of(Features(rescale=job.at.rescale), Limits(), data.corpus.lengths)
    built = building.whole(SearchText(data.corpus), rules)
    nodes = {name: pad(getattr(built.table, name), size) for name in _NODE_FIELDS}
    table = rules.with_rows(scan.Table(built.table.events, **nodes))
    targets = pad(data.truth.targets[0], len(rules.row_scales), np.float32)
    return (
        table,
        targets,
        np.float32(config.penalty_share),
        pad(built.starts, size),
        pad(built.lengths, size),
    )


def run(shape: Shape, inputs: tuple[Any, ...]) -> dict[str, jax.Array]:
    """Greedy steps with a pure L1 penalty, until the optimum or the step limit."""
    table, targets, share, starts, lengths = inputs
    loss, weights = LOSSES[shape.loss], 1.0 * (jnp.arange(len(targets)) < shape.size)
    mean = targets.sum() / shape.size
    state = greedy.init(table, 2 * jnp.arctanh(mean) if shape.loss == "logistic" else mean)
    first, _ = derivatives(Problem(targets, weights, 0, 0), loss, state.scores)
    problem = Problem(targets, weights, share * abs(scan.gradients(table, first)).max(), 0.0)
    features = Features(rescale=shape.rescale)

    def advance(carry: Any) -> Any:
        state, steps, _, ratios = carry
        residuals, _ = derivatives(problem, loss, state.scores)
        ratio = bound.pruning_ratio(
            table, residuals, features=features, min_support=2, rows=shape.size
        )
        most = jnp.minimum(_STEPS_A_RATIO, shape.max_steps - steps)
        state, taken, left = greedy.run(table, problem, state, most, loss=loss)
        return state, steps + taken, left, ratios + ratio * taken

    def unfinished(carry: Any) -> jax.Array:
        return (carry[1] < shape.max_steps) & (carry[2] > TOLERANCE * problem.l1)

    start = (state, jnp.int32(0), jnp.float32(jnp.inf), jnp.float32(0))
    state, steps, _, ratios = lax.while_loop(unfinished, advance, start)
    _, used = lax.top_k(abs(state.weights), min(shape.max_steps, len(starts)))
    return {
        "starts": starts[used],
        "lengths": lengths[used],
        "weights": (state.weights * table.scales)[used],
        "intercept": state.intercept,
        "steps": steps,
        "pruning_ratio": ratios / steps,
    }


def job_rows(config: Config, job: Job, fitted: dict[str, np.ndarray]) -> list[engine.Row]:
    train, test = (sample(config, job, split) for split in ("train", "test"))
    searched = SearchText(train.corpus)
    used = np.flatnonzero(fitted["weights"])
    patterns = [searched.pattern(fitted["starts"][j], fitted["lengths"][j]) for j in used]
    counts = count_matches(patterns, test.corpus, both_strands=False)
    matrix = values(counts, test.corpus, Features(rescale=job.at.rescale))
    weights = fitted["weights"][used].astype(float)
    found = metrics.summarize(test.truth, (matrix @ weights + fitted["intercept"])[:, None])
    recovered = False
    if patterns:  # The strongest adds most to the scores.
        strongest = "".join(map(str, patterns[np.argmax(weights * np.sqrt(matrix.sum(0)))].tokens))
        piece = strongest.encode("latin-1")
        recovered = any(piece in motif or motif in piece for motif in train.motifs)
        recovered &= len(piece) >= min(3, job.at.motif_length)
    scores = [np.nan if found.get(name) is None else round(found[name], 6) for name in MEASURES[:4]]
    effort = int(fitted["steps"]), round(float(fitted["pruning_ratio"]), 6), len(patterns)
    return [(*dataclasses.astuple(job.at), job.seed, *scores, *effort, recovered)]


def study(config: Config) -> engine.Study[Job]:
    base = {name: getattr(config, name) for name in _AXES}
    changed = around(base, {name: getattr(config, plural) for name, plural in _AXES.items()})
    squared = [at | {"loss": "squared"} if at["task"] == "regression" else at for at in changed]
    settings = list(dict.fromkeys(Base(**at) for at in squared))
    for at in settings:
        if at.motif_length > at.length:
            raise InputError(
                f"config.motif_length {at.motif_length} exceeds config.length {at.length}"
            )
        if at.size * at.length > _MAX_SYMBOLS:
            raise InputError(f"config.size × config.length must be at most {_MAX_SYMBOLS:,}")
    return engine.Study(
        engine.record("simulation", config),
        COLUMNS,
        list(itertools.starmap(Job, itertools.product(settings, range(config.seeds)))),
        rows_per_job=1,
        shape=lambda job: Shape(
            job.at.size, job.at.length, job.at.loss, job.at.rescale, config.max_steps
        ),
        inputs=functools.partial(job_inputs, config),
        run=run,
        rows=functools.partial(job_rows, config),
        summarize=lambda runs: simulation_summaries.summarize(runs, {n: runs[n][0] for n in _AXES}),
        timed=True,
        upgrade=_without_base_values,
        since="0.3.0",
    )


def _without_base_values(config: dict[str, Any]) -> dict[str, Any]:
    """An axis gives the same jobs whether or not it lists the base value."""
    return config | {
        plural: [value for value in config.get(plural, []) if value != config.get(name)]
        for name, plural in _AXES.items()
    }


run_sweep = engine.sweeper(Config, study)

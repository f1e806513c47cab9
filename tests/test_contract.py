"""One contract for every kernel: eager = jit = vmap = sharded, one trace, and export to devices."""

import dataclasses
import functools
import re

import chex
import jax
import numpy as np
import pytest

from jaxmotif import bias, seql
from jaxmotif.bias import training
from jaxmotif.core.losses import LOSSES
from jaxmotif.motifs import network as bank
from jaxmotif.motifs.scan import best_sites
from jaxmotif.seql.kernels import descent, greedy, matrix, scan, tree
from jaxmotif.seql.kernels.tally import number, tally
from jaxmotif.studies import bias as study
from jaxmotif.studies import simulation
from jaxmotif.sweep import engine
from tests import generate
from tests.test_index import make_space, padded_problem

LOGISTIC = LOSSES["logistic"]
MOTIF = np.array([1, bias.WILDCARD, 0, bias.EMPTY], np.int16)


def floats(seed, *shape):
    return np.random.default_rng([seed, *shape]).uniform(0.1, 1, shape).astype(np.float32)


def ints(seed, high, *shape):
    return np.random.default_rng(seed).integers(high, size=shape, dtype=np.int32)


def table(seed, **options):
    """A real index, cut down to the part in use."""
    whole = make_space(generate.awkward(seed), **options).table
    nodes = {
        name: getattr(whole, name)[:128]
        for name in ("begins", "ends", "scales", "reaches", "slacks")
    }
    return cut(whole._replace(**nodes))


def cut(whole):
    """Without most of its padding, which an eager loop would take a minute to walk."""
    assert whole.ends.max() < 400
    return whole._replace(events=whole.events[:400])


def greedy_inputs(seed):
    problem = padded_problem(make_space(generate.awkward(seed)), np.resize([1.0, -1.0], 14))
    return table(seed), problem, greedy.init(table(seed), 0.1)


def depths(seed):
    return np.pad(ints(seed, 4, 10), 1), np.int32(11)


def quadratic(seed):
    columns, curvatures = floats(seed, 2, 3), floats(seed, 3)
    masses = columns @ curvatures
    means = masses / curvatures.sum()
    diagonals = (columns - means[:, None]) ** 2 @ curvatures
    rows, values = np.tile(np.int32([0, 1, 2, 0, 0, 0, 0, 0]), 2), np.pad(columns, [(0, 0), (0, 5)])
    layout = matrix.Matrix(rows, values.ravel(), np.int32([0, 1, 2]))
    model = descent.Quadratic(
        layout, curvatures, floats(seed, 2), masses, means, diagonals, *np.float32([0.1, 1])
    )
    return model, floats(seed, 2), np.int32([0, 1] * 4), np.int32(2), np.float32([1e-3] * 2)


def keyed(function):
    return lambda data, *arguments: function(engine.key(data), *arguments)


def labelled(key, size, shifts):
    settings = {"positives": 3, "negatives": 3, "length": 6, "capacity": 7}
    return bias.labelled_sequences(
        key, MOTIF, alphabet_size=size, shift_invariant=shifts, **settings
    )


def train_bank(parameters, fixed, batches):
    rates, form = np.float32([0.01]), bank.Form(LOGISTIC, 4, 2, 3)
    return bank.descend(parameters, bank.start(parameters), fixed, batches, rates, form=form)[0]


def bank_inputs(seed):
    def layer(*shape):
        shapes = [shape, (2,), (2, 3), (2, 4), (2, 1)]
        return bank.Layer(*(floats(seed, *own) for own in shapes))

    parameters = bank.Parameters(layer(2, 1, 1), layer(2, 3, 4), floats(seed, 1))
    bounds = np.int32([np.zeros((2, 2)), np.full((2, 2), 9)])
    places = np.int32([[0, 4, 0]]), np.int32([[0, 0, 1]]), np.int32([[7, 4]])
    targets = np.float32([[[1], [-1]]])
    batches = bank.Batch(ints(seed, 5, 1, 3, 6), *places, targets, floats(seed, 1, 2, 1))
    return parameters, bank.Fixed(floats(seed, 2, 3, 4), bounds, np.float32(0.1)), batches


SHAPE = study.Shape(study.Config(sequences=12, groups=(2, 3), hidden=(2,)), 6, 4)


def network(seed):
    return training.random_lstm(jax.random.key(seed), alphabet_size=4, hidden=2)


def labelled_network(seed):
    return network(seed), ints(seed, 4, 8, 3), np.arange(8) % 2


def train(*data):
    settings = {"rounds": 1, "steps": 2, "learning_rate": 0.1}
    return training.train(*data, lambda found: found.read_out, **settings)


def simulated(seed):
    job = simulation.Job(simulation.Base(size=20, length=8, motif_length=4), seed)
    own, *rest = simulation.job_inputs(simulation.Config(), job)
    return ((cut(own), *rest),)


@functools.cache
def index():
    whole = seql.build_index(generate.awkward(0), alphabet="dna")
    return dataclasses.replace(whole, table=cut(whole.table))


def public_run(labels, weights, penalty):
    problem = seql.problem(index(), labels, penalty, sample_weight=weights)
    return seql.run(index(), problem, seql.init(index(), problem), 2)


def public_inputs(seed):
    index()  # It is built outside any trace.
    return np.arange(14) % (seed + 2) == 0, floats(seed, 14), np.float32(0.1)


# name: (kernel, seed -> arguments)
KERNELS = {
    "intervals": (tree.intervals, depths),
    "presence_events": (
        functools.partial(tree.presence_events, row_capacity=3),
        lambda s: (ints(s, 3, 12), tree.intervals(*depths(s))[1], np.int32(11)),
    ),
    "gradients": (scan.gradients, lambda s: (table(s), floats(s, 1024))),
    "count_gradients": (scan.gradients, lambda s: (table(s, features="counts"), floats(s, 1024))),
    "node_sums": (
        lambda *arrays: scan.node_sums(*arrays, jax.numpy.zeros(400, np.int32), nodes=64),
        lambda s: (scan.Table(*table(s)[:3], ints(s, 9, 400)), ints(s, 2**31, 1024)),
    ),
    "product": (
        matrix.product,
        lambda s: (quadratic(s)[0].matrix, floats(s, 2), 0, 2, floats(s, 3)),
    ),
    "sums": (matrix.transposed_product, lambda s: (quadratic(s)[0].matrix, floats(s, 3), 0, 2)),
    "number": (
        lambda out, *rest: number(out + 0, *rest),
        lambda s: (ints(s, 3, 8), ints(s, 4, 10), ints(s, 5, 8), ints(s, 3, 2), ints(s, 9, 2)),
    ),
    "tally": (
        functools.partial(tally, size=3, counts=False),
        lambda s: (ints(s, 3, 8), np.arange(8) // 3, ints(s, 999, 3), np.int32(7), np.int32(8)),
    ),
    "greedy_step": (functools.partial(greedy.step, loss=LOGISTIC), greedy_inputs),
    "greedy_run": (
        functools.partial(greedy.run, loss=LOGISTIC),
        lambda s: (*greedy_inputs(s), np.int32(2)),
    ),
    "coordinate_descent": (descent.coordinate_descent, quadratic),
    "train_bank": (train_bank, bank_inputs),
    "best_sites": (
        best_sites,
        lambda s: (
            ints(s, 50, 2, 4, 5).astype(np.int16),
            np.int32([[0, 1], [9, 2]]),
            ints(s, 5, 3, 7).astype(np.uint8),
            ints(s, 2, 3),
        ),
    ),
    "random_motif": (
        keyed(
            lambda key, n: bias.random_motif(
                key, alphabet_size=4, length=n, wildcards=1, capacity=8
            )
        ),
        lambda s: (engine.key_data(s), np.int32(3 + s)),
    ),
    "labelled_sequences": (
        keyed(labelled),
        lambda s: (engine.key_data(s), np.int32(2 + s), np.bool_(s != 1)),
    ),
    "matches_at": (bias.matches_at, lambda s: (ints(s, 2, 8), MOTIF, np.int32(s))),
    "matches_anywhere": (bias.matches_anywhere, lambda s: (ints(s, 3, 6), MOTIF)),
    "feedforward_states": (
        bias.feedforward_states,
        lambda s: (bias.FeedForward(floats(s, 5, 4, 3), floats(s, 3)), ints(s, 4, 6, 5)),
    ),
    "recurrent_states": (
        bias.recurrent_states,
        lambda s: (
            bias.Recurrent(floats(s, 4, 3), floats(s, 3, 3), floats(s, 3)),
            ints(s, 4, 6, 5),
        ),
    ),
    "seed_centres": (
        keyed(functools.partial(bias.seed_centres, groups=3)),
        lambda s: (engine.key_data(s), floats(s, 20, 2)),
    ),
    "kmeans": (bias.kmeans, lambda s: (floats(s, 20, 2), floats(s, 3, 2))),
    "entropy": (
        functools.partial(bias.entropy, groups=3),
        lambda s: (ints(s, 3, 20), ints(s + 9, 2, 20)),
    ),
    "leading": (
        functools.partial(scan.leading, count=5),
        lambda s: (table(s), [ints(s, 2**20, 128)], np.float32([1])),
    ),
    "public_run": (public_run, public_inputs),
    "gru_states": (
        bias.gru_states,
        lambda s: (bias.GRU(floats(s, 4, 6), floats(s, 2, 6), floats(s, 6)), ints(s, 4, 6, 5)),
    ),
    "train": (train, labelled_network),
    "read_out": (lambda *data: training.fit_read_out(*data).read_out, labelled_network),
    "generate": (
        functools.partial(simulation.generate, size=6, length=8),
        lambda s: (
            np.stack([engine.key_data(s, n) for n in (0, 1)]),
            np.int32([4, 3, 2, 2]),
            np.float32(0.1),
        ),
    ),
    "simulation_run": (
        functools.partial(simulation.run, simulation.Shape(20, 8, "logistic", "none", 2)),
        simulated,
    ),
    "bias_run": (
        functools.partial(study.run, SHAPE),
        lambda s: (
            (np.stack([engine.key_data(s, n) for n in (0, 1)]), np.int32([4, 6, 3, 0, s % 2])),
        ),
    ),
}


def assert_close(actual, expected):
    jax.tree.map(
        functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4), actual, expected
    )


def stack(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


class TestVariants(chex.TestCase):
    @chex.variants(with_jit=True, without_jit=True, with_device=True, without_device=True)
    def test_the_public_step_takes_any_arrays(self):
        labels, weights, penalty = public_inputs(0)
        state, info = self.variant(public_run)(labels, weights, penalty)
        chex.assert_shape([state.scores, info.objective], [(14,), ()])
        assert_close((state, info), public_run(labels.tolist(), weights.tolist(), 0.1))

    def test_a_wrong_shape_is_caught_at_the_edge(self):
        own, problem, state = greedy_inputs(0)
        with pytest.raises(AssertionError, match="different shapes"):
            greedy.step(own, problem, state._replace(scores=state.scores[:1]), loss=LOGISTIC)


@pytest.mark.parametrize("name", KERNELS)
def test_contract(name, quick_compilation):
    kernel, make = KERNELS[name]
    runs = [jax.tree.map(jax.numpy.asarray, make(seed)) for seed in range(4)]
    chex.clear_trace_counter()
    once = jax.jit(chex.assert_max_traces(lambda *arguments: kernel(*arguments), n=1))
    expected, jitted = [once(*arguments) for arguments in runs], jax.jit(kernel)
    with jax.disable_jit():
        assert_close(kernel(*runs[0]), expected[0])
    assert_close(jax.jit(jax.vmap(kernel))(*stack(runs)), stack(expected))
    devices = tuple(jax.devices("cpu"))
    assert len(devices) == 2
    sharded = engine.spread(lambda _, arguments: kernel(*arguments), None, 1, devices)
    assert_close(sharded(stack(runs), ()), stack(expected))
    for platform in ("cuda", "tpu"):
        module = jax.export.export(jitted, platforms=[platform])(*runs[0]).mlir_module()
        assert "stablehlo" in module and not re.search(r"[<x]f64", module)

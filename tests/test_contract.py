"""One contract for every kernel: eager = jit = vmap = sharded, one trace, and export to devices."""

import functools
import re

import jax
import numpy as np
import pytest

from jaxmotif import bias, sweep
from jaxmotif.losses import LOSSES
from jaxmotif.motifs import refining
from jaxmotif.seql import descent, greedy, matrix, scan, suffixes
from jaxmotif.studies import bias as study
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
    nodes = {name: getattr(whole, name)[:128] for name in ("begins", "ends", "scales", "reaches")}
    return whole._replace(events=whole.events[:400], **nodes)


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
    return model, floats(seed, 2), np.int32([0, 1] * 4), np.int32(2), np.float32(1e-3)


def keyed(function):
    return lambda data, *arguments: function(sweep.key(data), *arguments)


def labelled(key, size, shifts):
    settings = {"positives": 3, "negatives": 3, "length": 6, "capacity": 7}
    return bias.labelled_sequences(
        key, MOTIF, alphabet_size=size, shift_invariant=shifts, **settings
    )


def refine(parameters, batches):
    rates, kept = np.float32([0.01, 0.01]), np.ones((2, 3), bool)
    state = refining.start(parameters)
    return refining.descend(
        parameters, state, kept, batches, rates, 0.01, loss=LOGISTIC, both_strands=True
    )[0]


def refine_inputs(seed):
    parameters = refining.Parameters(
        *(floats(seed, *shape) for shape in [(2, 3, 4), (2,), (2, 1), (1,)])
    )
    owners, targets = np.int32([[0, 1]] * 2), np.float32([[[1], [-1]]] * 2)
    batches = refining.Batch(
        ints(seed, 5, 2, 18), np.ones((2, 16), bool), owners, targets, floats(seed, 2, 2)
    )
    return parameters, batches


SHAPE = study.Shape(study.Config(sequences=12, groups=(2, 3), hidden=(2,)), 6, 4)

# name: (kernel, seed -> arguments)
KERNELS = {
    "intervals": (suffixes.intervals, depths),
    "presence_events": (
        functools.partial(suffixes.presence_events, row_capacity=3),
        lambda s: (ints(s, 3, 12), suffixes.intervals(*depths(s))[1], np.int32(11)),
    ),
    "gradients": (scan.gradients, lambda s: (table(s), floats(s, 1024))),
    "count_gradients": (scan.gradients, lambda s: (table(s, features="counts"), floats(s, 1024))),
    "node_sums": (
        lambda *arrays: scan.node_sums(*arrays, jax.numpy.zeros(400, np.int32), nodes=64),
        lambda s: (scan.Ranges(*table(s)[:3], ints(s, 9, 400)), ints(s, 2**31, 1024)),
    ),
    "product": (matrix.product, lambda s: (quadratic(s)[0].matrix, floats(s, 2), 2, floats(s, 3))),
    "sums": (matrix.transposed_product, lambda s: (quadratic(s)[0].matrix, floats(s, 3), 2)),
    "greedy_step": (functools.partial(greedy.step, loss=LOGISTIC), greedy_inputs),
    "greedy_run": (
        functools.partial(greedy.run, loss=LOGISTIC),
        lambda s: (*greedy_inputs(s), np.int32(2)),
    ),
    "coordinate_descent": (descent.coordinate_descent, quadratic),
    "refine_motifs": (refine, refine_inputs),
    "random_motif": (
        keyed(
            lambda key, n: bias.random_motif(
                key, alphabet_size=4, length=n, wildcards=1, capacity=8
            )
        ),
        lambda s: (sweep.key_data(s), np.int32(3 + s)),
    ),
    "labelled_sequences": (
        keyed(labelled),
        lambda s: (sweep.key_data(s), np.int32(2 + s), np.bool_(s != 1)),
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
        lambda s: (sweep.key_data(s), floats(s, 20, 2)),
    ),
    "kmeans": (bias.kmeans, lambda s: (floats(s, 20, 2), floats(s, 3, 2))),
    "entropy": (
        functools.partial(bias.entropy, groups=3),
        lambda s: (ints(s, 3, 20), ints(s + 9, 2, 20)),
    ),
    "bias_run": (
        functools.partial(study.run, SHAPE),
        lambda s: (
            (np.stack([sweep.key_data(s, n) for n in (0, 1)]), np.int32([4, 6, 3, 0, s % 2])),
        ),
    ),
}


def assert_close(actual, expected):
    jax.tree.map(
        functools.partial(np.testing.assert_allclose, rtol=1e-4, atol=1e-4), actual, expected
    )


def stack(trees):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


@pytest.mark.parametrize("name", KERNELS)
def test_contract(name):
    kernel, make = KERNELS[name]
    runs, traces = [jax.tree.map(jax.numpy.asarray, make(seed)) for seed in range(4)], []

    @jax.jit
    def jitted(*arguments):
        traces.append(name)
        return kernel(*arguments)

    expected = [jitted(*arguments) for arguments in runs]
    assert len(traces) == 1
    with jax.disable_jit():
        assert_close(kernel(*runs[0]), expected[0])
    assert_close(jax.jit(jax.vmap(kernel))(*stack(runs)), stack(expected))
    devices = tuple(jax.devices("cpu"))
    assert len(devices) == 4
    sharded = sweep.spread(lambda _, arguments: kernel(*arguments), None, 1, devices)
    assert_close(sharded(stack(runs)), stack(expected))
    for platform in ("cuda", "tpu"):
        module = jax.export.export(jitted, platforms=[platform])(*runs[0]).mlir_module()
        assert "stablehlo" in module and not re.search(r"[<x]f64", module)

"""The simulation, the trained networks, the comparison and the applications, at a tiny size."""

import importlib

import jax
import numpy as np
import pytest
from scipy.special import expit

import jaxmotif
from jaxmotif import bias
from jaxmotif.bias import training
from jaxmotif.core.arrays import pad
from jaxmotif.core.features import Features
from jaxmotif.seql.kernels import bound
from jaxmotif.studies import applications, comparison, simulation, trained
from jaxmotif.sweep import engine
from tests import generate, oracle
from tests.test_bias import ragged
from tests.test_index import make_space

AT_BASE = {"size": 200, "length": 20, "alphabet_sizes": 4, "lengths": 20, "sizes": 200}
AT_BASE |= {"motif_lengths": 8, "sparsities": 1, "noises": 0.05, "losses": "logistic"}
AT_BASE |= {"rescales": "none", "tasks": "classes", "seeds": 3, "max_steps": 30}


def config_of(name):
    return importlib.import_module(f"configs.{name}").get_config().to_dict()


@pytest.mark.parametrize("rescale", ["none", "idf", "l2", "length"])
def test_the_pruning_ratio_equals_a_plain_tree_search(rescale):
    sequences, labels = generate.planted(0, "GATTA", rows=60, length=12)
    residuals = np.array(labels) - 0.5 + np.random.default_rng(0).normal(0, 2, 60)
    held = oracle.all_patterns(sequences)
    best = max(abs(residuals @ x) for x in oracle.all_patterns(sequences, rescale=rescale).values())
    scale = {"idf": 1 + np.log(61 / 3), "length": 1 / 12}.get(rescale, 1)
    expanded, waiting = set(), list("ACGT")
    while waiting:
        if (column := held.get((pattern := waiting.pop(), None))) is not None:
            parts = [np.maximum(sign * residuals * column, 0) for sign in (1, -1)]
            limit = scale * max(np.linalg.norm(part, 2 if rescale == "l2" else 1) for part in parts)
            if limit > best * (1 + 1e-4):
                expanded.add(column.tobytes())
                waiting += [pattern + symbol for symbol in "ACGT"]
    table = make_space(sequences, rescale=rescale).table
    settings = {"features": Features(rescale=rescale), "min_support": 2, "rows": 60}
    ratio = bound.pruning_ratio(table, jax.numpy.asarray(pad(residuals, 1024)), **settings)
    nodes = len({column.tobytes() for column in held.values()})
    assert expanded and ratio == pytest.approx(1 - len(expanded) / nodes)


def test_algorithm_2_plants_motifs_with_the_stated_noise():
    config = simulation.Config(positive_share=0.25)

    def exact_share(noise):
        job = simulation.Job(
            simulation.Base(alphabet_size=20, size=4000, sparsity=3, noise=noise), 0
        )
        train, test = (simulation.sample(config, job, split) for split in ("train", "test"))
        assert train.motifs == test.motifs and (train.corpus.tokens != test.corpus.tokens).any()
        rows = [row.tobytes() for row in train.corpus.tokens.reshape(4000, -1) - 1]
        holds = np.array([[motif in row for motif in train.motifs] for row in rows])
        assert train.truth.values.sum() == 1000 and not holds[train.truth.values == 0].any()
        assert holds.any(0).all()
        return holds.sum() / 1000

    assert exact_share(0) == 1 and exact_share(0.1) == pytest.approx(0.9**8, abs=0.05)


def test_simulation(tmp_path):
    fields = config_of("simulation") | AT_BASE | {"noises": (0.0, 0.6), "tasks": "regression"}
    runs = simulation.run_sweep(tmp_path, **fields)
    clean, noisy = runs["noise"] == 0, runs["noise"] == 0.6
    assert runs["auc"][clean].min() > 0.98 and runs["auc"][noisy].mean() < 0.75
    assert runs["recovered"][clean].all() and np.nanmin(runs["pearson"]) > 0.4
    assert (runs["patterns"] <= runs["steps"]).all() and (runs["pruning_ratio"] > 0.2).all()
    assert (runs["seconds"] > 0).all() and (tmp_path / "simulation.png").stat().st_size > 10_000
    study = simulation.study(simulation.Config.of(AT_BASE))
    batched = engine.run(study, batch_size=3, devices=jax.devices()[:1])
    np.testing.assert_allclose(batched["auc"], runs["auc"][:3], atol=0.01)


def test_gru_equals_a_numpy_loop():
    network = bias.random_gru(jax.random.key(0), alphabet_size=4, hidden=3)
    inputs, feedback, biases = map(np.asarray, network)
    rows, padded = ragged()
    for row, state in zip(rows, bias.gru_states(network, padded), strict=True):
        expected = np.zeros(3)
        for symbol in row[::-1]:
            given, recalled = np.split(inputs[symbol] + biases, 3), np.split(expected @ feedback, 3)
            reset, keep = expit(given[0] + recalled[0]), expit(given[1] + recalled[1])
            expected = keep * expected + (1 - keep) * np.tanh(given[2] + reset * recalled[2])
        np.testing.assert_allclose(state, expected, atol=1e-6)


def test_lstm_equals_a_numpy_loop():
    network = training.random_lstm(jax.random.key(0), alphabet_size=4, hidden=3)
    inputs, feedback, biases = map(np.asarray, network)
    rows, padded = ragged()
    for row, state in zip(rows, training.states(network, padded), strict=True):
        output = cell = np.zeros(3)
        for symbol in row[::-1]:
            admit, keep, show, new = np.split(inputs[symbol] + output @ feedback + biases, 4)
            cell = expit(keep) * cell + expit(admit) * np.tanh(new)
            output = expit(show) * np.tanh(cell)
        np.testing.assert_allclose(state, output, atol=1e-6)


TINY = {"length": 10, "size": 100, "hidden": 5, "seeds": 2, "steps": 60}
TINY |= {"motif_kind": "position_dependent", "motif_fraction": 0.5}


def test_training_starts_from_the_bias_studys_entropies_and_learns(quick_compilation, tmp_path):
    runs = trained.run_sweep(tmp_path, **config_of("trained") | TINY | {"rounds": 2})
    shared = {name: TINY[name] for name in ("length", "hidden", "seeds", "motif_fraction")}
    expected = jaxmotif.bias_sweep(alphabet_size=4, wildcard_fraction=0.2, sequences=100, **shared)
    for network in ("feedforward", "recurrent"):
        start = runs["entropy"][(runs["step"] == 0) & (runs["network"] == network)]
        np.testing.assert_allclose(
            start, expected["entropy"][expected["network"] == network], atol=1e-5
        )
    assert set(runs["network"]) == set(trained.NETWORKS)
    assert (runs["accuracy"][runs["step"] == 0] == 0.5).all()
    assert runs["accuracy"][runs["step"] == 60].min() > 0.8
    assert (tmp_path / "trained.png").exists()


def test_comparison(tmp_path):
    fields = TINY | {"lengths": 10, "alphabet_sizes": (4, 8), "sizes": 100}
    fields |= {"method": ("seql", "untrained_recurrent", "feedforward")}
    runs = comparison.run_sweep(tmp_path, **config_of("comparison") | fields)
    assert len(runs["accuracy"]) == 12 and runs["accuracy"].min() > 0.75
    assert (tmp_path / "comparison.png").exists()


def test_applications(tmp_path):
    for seed, split in enumerate(["train", "test"]):
        sequences, labels = generate.planted(seed)
        for name, targets in [("2019", labels), ("values", labels + np.linspace(0, 0.1, 300))]:
            (tmp_path / name).mkdir(exist_ok=True)
            rows = "".join(f"{s},{y},0\n" for s, y in zip(sequences, targets, strict=True))
            (tmp_path / name / f"{split}.csv").write_text("seq,signal,other\n" + rows)
    options = {name: {"label_column": "signal"} for name in ("2019", "values")}
    fields = {"data": str(tmp_path), "datasets": tuple(options), "options": options}
    runs = applications.run_sweep(tmp_path / "run", **config_of("applications") | fields)
    assert runs["measure"].tolist() == ["auc", "pearson"]
    assert (runs["low"] > 0.9).all() and (runs["score"] <= runs["high"]).all()
    assert "| values | pearson |" in (tmp_path / "run/applications.md").read_text()
    for bad, fault in [({"colour": 1}, "colour is no option"), ({"penalty": -1}, "--penalty must")]:
        with pytest.raises(jaxmotif.InputError, match=f"config.options of values: {fault}"):
            applications.run_sweep(tmp_path / "bad", **fields | {"options": {"values": bad}})
    assert not (tmp_path / "bad").exists()
    with pytest.raises(jaxmotif.InputError, match="config.data must be a folder"):
        applications.run_sweep(**config_of("applications"))

"""`jaxmotif.seql`, losses of one's own, and the sweep on one's own data."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxmotif
from jaxmotif import InputError, seql
from jaxmotif.core.losses import FOR_CLASSES, LOSSES
from jaxmotif.studies import seql as study
from tests import generate, oracle

SEQUENCES, LABELS = generate.planted(0, rows=120, length=20)
COUNTS = np.random.default_rng(0).poisson(np.where(LABELS, 3000, 40))


@pytest.fixture(scope="module")
def index():
    return seql.build_index(SEQUENCES)


def solve(index, labels, loss=None, **settings):
    problem = seql.problem(index, labels, **settings)
    return problem, *seql.run(
        index, problem, seql.init(index, problem, loss=loss), 20_000, loss=loss
    )


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("options", [{}, {"max_gap": 1, "max_length": 4, "features": "counts"}])
def test_the_optimum_is_an_independent_solvers(loss, options):
    sequences, rng = generate.awkward(0, rows=30), np.random.default_rng(0)
    labels, weights = rng.integers(2 if loss in FOR_CLASSES else 9, size=30), rng.uniform(0, 2, 30)
    index = seql.build_index(sequences, alphabet="dna", **options)
    problem, state, info = solve(
        index, labels, loss, penalty=2, l1_ratio=0.5, sample_weight=weights
    )
    matrix = np.array(list(oracle.distinct_features(sequences, **options).values())).T
    targets = 2.0 * labels - 1 if loss in FOR_CLASSES else labels
    assert info.converged
    assert float(info.objective) == pytest.approx(
        oracle.optimum(matrix, targets, weights, loss, 1, 1), 1e-3
    )
    scores = seql.to_model(index, problem, state).decision_function(sequences)
    np.testing.assert_allclose(scores, state.scores, atol=1e-3)


def test_any_spelling_of_two_classes_gives_one_ordinary_model(index, tmp_path):
    expected = seql.to_model(index, *solve(index, LABELS)[:2])
    assert expected.patterns[0].pattern in "GATTACAG" and expected.classes == (0, 1)
    for classes in [(-1, 1), ("unbound", "bound"), (False, True), ("0", "1")]:
        model = seql.to_model(index, *solve(index, [classes[y] for y in LABELS])[:2])
        assert model.classes == classes and model.patterns == expected.patterns
    expected.save(tmp_path, {"report.html": jaxmotif.html_report(expected, SEQUENCES, LABELS)})
    assert jaxmotif.load(tmp_path) == expected


def test_vmap_over_labels_weights_and_penalties_equals_a_loop(index):
    rng = np.random.default_rng(0)
    lanes = np.array([LABELS, LABELS[::-1]]), rng.poisson(1, (2, 120)), np.array([2.0, 6.0])

    def one(index, labels, weights, penalty):
        return solve(index, labels, penalty=penalty, sample_weight=weights)

    together = jax.jit(jax.vmap(one, (None, 0, 0, 0)))(index, *lanes)
    for lane, own in enumerate(zip(*lanes, strict=True)):
        problem, state, info = jax.tree.map(lambda x, lane=lane: x[lane], together)
        alone = one(index, *own)
        assert float(info.objective) == pytest.approx(float(alone[2].objective), 1e-4)
        assert seql.to_model(index, problem, state).predict(SEQUENCES).tolist() == own[0].tolist()
    with pytest.raises(InputError, match="takes one run"):
        seql.to_model(index, *together[:2])


def test_steps_under_scan_are_a_run(index):
    problem = seql.problem(index, LABELS, penalty=1, l1_ratio=0.3)
    start = seql.init(index, problem)
    state, infos = jax.lax.scan(lambda state, _: seql.step(index, problem, state), start, length=6)
    assert (np.diff(infos.objective) < 0).all()
    np.testing.assert_allclose(
        state.weights, seql.run(index, problem, start, 6)[0].weights, atol=1e-5
    )


def test_a_callers_64_bit_mode_changes_nothing(index):
    expected = solve(index, LABELS)[1].weights
    with jax.enable_x64(True):
        np.testing.assert_array_equal(solve(index, LABELS)[1].weights, expected)
        np.testing.assert_allclose(jax.jit(solve)(index, np.array(LABELS))[1].weights, expected)


def poisson(target, score):
    return jnp.exp(score) - target * score + jax.scipy.special.xlogy(target, target) - target


@pytest.mark.parametrize(
    "name, function, labels",
    [
        ("logistic", lambda y, f: jnp.logaddexp(0, -y * f), LABELS),
        (
            "huber",
            lambda y, f: jnp.where(abs(y - f) < 1, (y - f) ** 2 / 2, abs(y - f) - 0.5),
            COUNTS / 100,
        ),
        ("poisson", poisson, COUNTS),
    ],
)
def test_a_function_gives_the_named_losss_optimum(index, name, function, labels, tmp_path):
    settings = {"penalty": 200 if name == "poisson" else 4, "l1_ratio": 0.5}
    named, own = (solve(index, labels, loss, **settings)[2] for loss in (name, function))
    assert (
        named.converged
        and own.converged
        and float(own.objective) == pytest.approx(float(named.objective), 2e-3)
    )
    models = [jaxmotif.fit(SEQUENCES, labels, loss=loss, **settings) for loss in (name, function)]
    assert all(model.training["converged"] for model in models)
    np.testing.assert_allclose(*(model.scores(SEQUENCES) for model in models), rtol=0.01, atol=0.05)
    models[1].save(tmp_path)
    assert jaxmotif.load(tmp_path) == models[1] and models[1].loss == "custom"


@pytest.mark.parametrize("solver", ["working_set", "greedy"])
def test_poisson_predicts_counts_and_huber_ignores_outliers(solver):
    model = jaxmotif.fit(SEQUENCES, COUNTS, loss="poisson", solver=solver)
    assert model.predict(SEQUENCES).mean() == pytest.approx(COUNTS.mean(), 0.01)
    assert model.training["held_out"]["rmse"] < 500 and json.loads(model.to_json())["format"] == 2
    values = np.where(np.arange(120) % 10, 5.0 * np.array(LABELS), 300) + np.linspace(0, 0.1, 120)
    model = jaxmotif.fit(SEQUENCES, values, loss="huber", solver=solver)
    assert np.median(abs(model.predict(SEQUENCES) - 5 * np.array(LABELS))) < 0.5


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda index: seql.problem(index, LABELS[1:]), "119 labels for 120"),
        (lambda index: seql.problem(index, LABELS, penalty=0), "penalty must be"),
        (lambda index: seql.problem(index, list("abc") * 40), "3 classes"),
        (lambda index: solve(index, COUNTS, "logistic"), "needs two classes"),
        (lambda index: solve(index, LABELS, "hinge"), "loss must be one of"),
        (lambda index: seql.to_model(index, *jax.jit(solve)(index, COUNTS)[:2]), "not finite"),
        (lambda index: seql.build_index(SEQUENCES, penalty=1), "penalty is no option"),
        (lambda index: jaxmotif.fit(SEQUENCES, -COUNTS, loss="poisson"), "counts from 0"),
    ],
)
def test_mistakes_are_named(index, call, message):
    with pytest.raises(InputError, match=message):
        call(index)


def table(write, sequences, labels):
    return write("seq,y\n" + "".join(f"{s},{y}\n" for s, y in zip(sequences, labels, strict=True)))


def test_the_launcher_sweeps_a_users_table_and_resumes(write, tmp_path):
    path, workdir = table(write, SEQUENCES, LABELS), tmp_path / "run"
    flags = [f"--config.data={path}", "--config.penalty=(2, 8, 500)", "--config.seeds=3"]
    flags += ["--config.loss=('logistic', 'squared_hinge')", "--config.options.max_length=8"]
    command = [sys.executable, "-m", "launch.seql", "--config=configs/seql.py", *flags]
    settings = {"cwd": Path(__file__).parent.parent, "capture_output": True, "text": True}
    done = subprocess.run([*command, f"--workdir={workdir}"], **settings)
    assert done.returncode == 0, done.stderr
    whole = (workdir / "runs.csv").read_text()
    rows = list(csv.DictReader(whole.splitlines()))
    assert len(rows) == 18 and (workdir / "seql.png").stat().st_size > 10_000
    for row in rows:
        is_empty = row["penalty"] == "500.0"
        assert (row["patterns"] == "0") == is_empty and (float(row["score"]) > 0.85) != is_empty
    first = (workdir / "selection.tsv").read_text().splitlines()[1].split("\t")
    assert first[3] in "GATTACAG" and float(first[4]) > 0.6
    (workdir / "runs.csv").write_text(whole[:900])
    subprocess.run([*command, f"--workdir={workdir}"], **settings)
    assert (workdir / "runs.csv").read_text() == whole
    table(write, SEQUENCES, LABELS[::-1])
    assert "another config" in subprocess.run([*command, f"--workdir={workdir}"], **settings).stderr


def test_the_sweep_takes_many_classes_measurements_and_vmap(write):
    sequences = SEQUENCES + generate.planted(1, "CCGGTTAA", rows=120, length=20)[0][:60]
    fields = {"penalty": 4, "seeds": 2, "resample": "subsample"}
    path = table(write, sequences, np.repeat(list("abc"), 60))
    looped, batched = (study.run_sweep(data=path, batch_size=size, **fields) for size in (1, 2))
    assert looped["score"].min() > 0.95
    np.testing.assert_allclose(looped["score"], batched["score"], atol=0.01)
    path = table(write, SEQUENCES, COUNTS)
    assert study.run_sweep(data=path, loss="poisson", **fields)["score"].min() > 0.9
    runs = study.run_sweep(data=table(write, SEQUENCES, LABELS), loss="auto,squared", **fields)
    assert set(runs["loss"]) == {"logistic", "squared"}


def test_the_sweep_leaves_relatives_out_together(write):
    rng = np.random.default_rng(0)
    parents = [generate.random_text(rng, 60) for _ in range(100)]
    path = table(write, [p[n:] for p in parents for n in range(3)], np.arange(300) // 3 % 2)
    assert study.run_sweep(data=path, penalty=1)["score"].mean() < 0.65


def test_the_index_refuses_what_a_fit_refuses():
    sequences, _ = generate.planted(0, rows=20)
    with pytest.raises(InputError, match="row 21: 'NA' is a placeholder"):
        seql.build_index([*sequences, "NA"])
    with pytest.raises(InputError, match="DNA or RNA"):
        seql.build_index(sequences, alphabet="protein")

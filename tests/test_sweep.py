"""The sweep engine, through the bias study and its launcher."""

import functools
import json
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import jax
import numpy as np
import pytest
import scipy.stats

import jaxmotif
from jaxmotif import InputError, sweep
from jaxmotif.studies import bias, bias_summaries
from jaxmotif.sweep import engine, intervals
from tests import generate

ROOT = Path(__file__).parent.parent
SMALL = {"alphabet_size": (2, 4), "length": (10, 20), "motif_fraction": 0.5, "seeds": 3}
SMALL |= {"wildcard_fraction": 0.2, "motif_kind": bias.MOTIF_KINDS, "sequences": 100}


def by_run(runs):
    rows = zip(*(runs[name].tolist() for name in bias.COLUMNS[:-2]), strict=True)
    return dict(zip(rows, runs["entropy"], strict=True))


def test_results_ignore_batch_size_devices_and_the_rest_of_the_grid():
    study = bias.study(bias.Config.of(SMALL))
    expected = by_run(engine.run(study))
    assert len(expected) == 48 and len(set(expected.values())) > 30
    assert by_run(engine.run(study, devices=jax.devices()[:1])) == expected
    assert by_run(engine.run(study, batch_size=4)) == pytest.approx(expected, abs=2e-6)
    other = SMALL | {"length": (20, 120), "hidden": (3, 5), "groups": (10, 12), "seeds": 2}
    shared = {
        run: bits for run, bits in by_run(jaxmotif.bias_sweep(**other)).items() if run in expected
    }
    assert len(shared) == 16
    assert shared == pytest.approx({run: expected[run] for run in shared}, abs=2e-6)


def test_any_prefix_of_the_log_resumes_to_the_same_file(tmp_path):
    jaxmotif.bias_sweep(tmp_path, **SMALL)
    path = tmp_path / "runs.csv"
    whole = path.read_bytes()
    assert whole.decode().splitlines()[0] == ",".join(bias.COLUMNS)
    for size in (0, 20, whole.index(b"\n") + 1, 170, 200, 1500, len(whole) - 1, len(whole)):
        path.write_bytes(whole[:size])
        jaxmotif.bias_sweep(tmp_path, **SMALL)
        assert path.read_bytes() == whole
    with pytest.raises(InputError, match="another config, with seeds = 3, not 4"):
        jaxmotif.bias_sweep(tmp_path, **SMALL | {"seeds": 4})
    assert path.read_bytes() == whole


def test_a_workdir_never_mixes_lists_of_jobs_or_versions(tmp_path):
    def run(jobs, **more):
        steps = [lambda job: None, None, None, lambda job, x: [[x]], lambda runs: {}]
        more = more | {"on_host": abs}
        return engine.run(engine.Study({}, ["job"], jobs, 1, *steps, **more), tmp_path)[
            "job"
        ].tolist()

    def claim(**versions):
        record = json.loads((tmp_path / "config.json").read_text())
        record = {"config": {}, "versions": record["versions"] | versions}  # as 0.2.0 wrote it
        (tmp_path / "config.json").write_text(json.dumps(record))

    assert run([1, 2, 3]) == [1, 2, 3]
    with pytest.raises(InputError, match="another list of jobs"):
        run([0, 1, 2, 3])
    claim(jaxmotif="0.2.0")
    assert run([1, 2, 3], since="0.3.0") == [1, 2, 3]
    (tmp_path / "runs.csv").write_text("job\n1\n")
    with pytest.raises(InputError, match="begun with jaxmotif 0.2.0"):
        run([1, 2, 3], since="0.3.0")
    assert run([1, 2, 3]) == [1, 2, 3]
    (tmp_path / "runs.csv").write_text("job\n1\n")
    claim(jax="0.4.30")
    with pytest.raises(InputError, match="begun with jax 0.4.30"):
        run([1, 2, 3])


def test_a_sweep_does_not_replace_a_users_files(tmp_path):
    (tmp_path / "summary.csv").write_text("mine")
    with pytest.raises(InputError, match="holds summary.csv but no config.json"):
        jaxmotif.bias_sweep(tmp_path, **SMALL)


def spread_of_means(key, *, size, scale, kind):
    draw = jax.random.normal if kind == "normal" else jax.random.cauchy
    return {"spread": abs(scale * draw(key, (size,)).mean()), "is_large": jax.numpy.bool(size > 9)}


def test_a_grid_runs_any_function_and_its_draws_ignore_the_other_cells(tmp_path):
    axes = {"size": [4, 400], "scale": [1, 2.5], "kind": ["normal", "cauchy"]}
    runs = sweep.grid(spread_of_means, axes, seeds=200, workdir=tmp_path)
    own = intervals.where(runs, size=400, scale=2.5, kind="normal")
    assert own["spread"].mean() == pytest.approx(2.5 / 20 * np.sqrt(2 / np.pi), rel=0.15)
    assert len(runs["seed"]) == 1600 and own["is_large"].all()
    alone = sweep.grid(spread_of_means, {"kind": "normal", "size": 400, "scale": 2.5}, seeds=3)
    np.testing.assert_allclose(alone["spread"], own["spread"][:3], 1e-5)
    assert len((tmp_path / "mean_spread.csv").read_text().splitlines()) == 9
    with pytest.raises(InputError, match="a dict of scalars"):
        sweep.grid(lambda key: jax.random.normal(key), {})


def test_a_grid_keeps_mixed_axes_and_results_and_resumes_a_partial(tmp_path):
    def clipped(key, *, clip, sign):
        return {"value": False if clip is None else sign * clip, "log": jax.numpy.log(0.0)}

    for _ in range(2):
        partial = functools.partial(clipped, sign=-1)
        runs = sweep.grid(partial, {"clip": [None, 0.5]}, workdir=tmp_path)
        assert runs["value"].tolist() == [0, -0.5] and np.isneginf(runs["log"]).all()
    with pytest.raises(InputError, match="not lists or arrays"):
        sweep.grid(partial, {"clip": [[1], [2]]})


def test_a_broken_state_map_is_not_pure():
    def constant(key, sequences, **settings):
        return jax.numpy.zeros((len(sequences), settings["hidden"]))

    def undefined(key, sequences, **settings):
        return constant(key, sequences, **settings) / 0

    runs = jaxmotif.bias_sweep(**SMALL, network=(constant, undefined))
    assert intervals.where(runs, network="constant")["entropy"].min() > 0.999
    assert np.isnan(intervals.where(runs, network="undefined")["entropy"]).all()


def test_a_state_map_of_ones_own_and_the_other_axes(tmp_path):
    def first_symbols(key, sequences, *, hidden, weight_scale):
        return weight_scale * sequences[:, :hidden]

    base = {"alphabet_size": 4, "length": 12, "motif_fraction": 0.5, "wildcard_fraction": 0}
    base |= {"seeds": 2, "sequences": 100, "size_weighted": True}
    networks = {"network": ("recurrent", "gru", first_symbols), "summary": "robustness"}
    axes = {"activation": ("sigmoid", "tanh"), "weight_scale": (0, 1)}
    runs = jaxmotif.bias_sweep(tmp_path, **base, **networks, **axes)
    assert intervals.where(runs, weight_scale=0)["entropy"].min() > 0.999
    assert intervals.where(runs, weight_scale=1, network="first_symbols")["entropy"].max() < 0.3
    sigmoid, tanh = (
        intervals.where(runs, activation=a, weight_scale=1, network="recurrent")
        for a in axes["activation"]
    )
    usual = jaxmotif.bias_sweep(**base, network="recurrent")["entropy"]
    assert sigmoid["entropy"].tolist() == usual.tolist() != tanh["entropy"].tolist()
    assert (tmp_path / "robustness.png").exists()


def test_a_workdir_of_release_0_2_opens(tmp_path):
    runs = jaxmotif.bias_sweep(tmp_path, **SMALL)
    record = json.loads((tmp_path / "config.json").read_text())
    del record["jobs"], record["config"]["activation"], record["config"]["weight_scale"]
    record["versions"]["jaxmotif"] = "0.2.0"
    (tmp_path / "config.json").write_text(json.dumps(record))
    assert by_run(jaxmotif.bias_sweep(tmp_path, **SMALL)) == by_run(runs)


def test_seconds_go_to_the_runs_that_took_them(monkeypatch):
    spent = threading.local()  # A clock that only making a job's inputs moves.
    monkeypatch.setattr(
        engine, "time", SimpleNamespace(perf_counter=lambda: vars(spent).get("s", 0))
    )

    def inputs(job):
        spent.s = vars(spent).get("s", 0) + 1.5
        return np.int32(job)

    steps = [lambda job: 1, inputs, lambda shape, x: x, lambda job, x: [[int(x)]], None]
    runs = engine.run(engine.Study({}, ["job", "seconds"], range(29), 1, *steps, timed=True))
    assert runs["job"].tolist() == list(range(29)) and set(runs["seconds"]) == {1.5}


def launch(workdir, *flags, devices=2):
    command = [sys.executable, "-m", "launch.bias", "--config=configs/bias_table1.py", *flags]
    environment = os.environ | {"JAX_NUM_CPU_DEVICES": str(devices)}
    return subprocess.Popen(
        [*command, f"--workdir={workdir}"],
        cwd=ROOT,
        env=environment,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_killed_launcher_finishes_table_1(tmp_path):
    path, flag = tmp_path / "killed/runs.csv", "--config.seeds=100"
    with launch(path.parent, flag) as process:
        while process.poll() is None and not (path.exists() and path.stat().st_size > 1000):
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    assert 1 < len(path.read_bytes().splitlines()) < 7201
    for workdir, devices in [(path.parent, 3), (tmp_path / "whole", 2)]:
        with launch(workdir, flag, devices=devices) as process:
            assert process.communicate()[1].endswith(f"Wrote {workdir}\n")
    assert path.read_bytes() == (tmp_path / "whole/runs.csv").read_bytes()
    words = (path.parent / "table1.md").read_text().split("Mean absolute error:")[1].split()
    assert float(words[0]) <= 0.03 and float(words[2]) <= 0.07


@pytest.mark.parametrize(
    "flag, field", [("--config.seeds=0", "seeds"), ("--config.sedes=3", "sedes")]
)
def test_the_launcher_names_a_bad_field(tmp_path, flag, field):
    with launch(tmp_path / "run", flag) as process:
        message = process.communicate()[1]
    assert process.returncode and field in message and "Traceback" not in message
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"alphabet_size": (1,)},
        {"length": ()},
        {"groups": 200, "sequences": 100},
        {"motif_kind": "shifting"},
        {"motif_offset": 30},
        {"colour": 1},
        {"wildcard_fraction": 0.95, "motif_kind": "shift_invariant"},
    ],
)
def test_a_bad_config_names_its_field(fields):
    with pytest.raises(InputError, match=f"config.{next(iter(fields))}"):
        jaxmotif.bias_sweep(**fields)


def test_the_other_readings(quick_compilation):
    def recurrent(**reading):
        runs = jaxmotif.bias_sweep(
            alphabet_size=4, motif_fraction=0.2, network="recurrent", **reading
        )
        return runs["entropy"].mean()

    usual = recurrent()
    assert usual < 0.2 and recurrent(first_symbol_last=False) > 0.9
    assert recurrent(first_symbol_last=False, motif_offset=40, size_weighted=True) < 0.5
    assert recurrent(wildcard_first=True, motif_per_seed=False) != usual


def test_summaries_draw_on_any_grid():
    runs = jaxmotif.bias_sweep(**SMALL)
    for name, summarize in bias_summaries.SUMMARIES.items():
        files = summarize(runs)
        assert files["summary.csv"].splitlines()[0].endswith("entropy,low,high")
        assert name == "table1" or files[f"{name}.png"].startswith(b"\x89PNG")


def test_intervals_are_students_over_seeds():
    values = np.random.default_rng(0).random((2, 6, 3))
    kinds, seeds, _ = np.indices(values.shape).reshape(3, -1)
    found = intervals.estimate({"kind": kinds, "seed": seeds, "y": values.ravel()}, "y", ["kind"])
    low, high = scipy.stats.ttest_1samp(values[1].mean(1), 0).confidence_interval()
    assert found[(1,)] == pytest.approx(((low + high) / 2, (high - low) / 2))


def test_entropy_of_a_users_sequences():
    sequences, labels = generate.planted(0, at=0)
    sequences = [sequence[: 20 + row % 20] for row, sequence in enumerate(sequences)]
    found = jaxmotif.state_entropy(sequences, labels, seeds=4, size_weighted=False)
    assert found.labels == 1 and found.recurrent.shape == (4,)
    assert found.recurrent.mean() < 0.3 and found.feedforward.mean() > 0.7
    assert found.shuffled_recurrent.mean() > 0.9


@pytest.mark.parametrize("size_weighted", [True, False])
def test_empty_groups_are_not_pure(size_weighted):
    sequences = ["GATTACAG" * 8 + text for text in generate.planted(0)[0]]
    found = jaxmotif.state_entropy(sequences, [0, 1] * 150, seeds=3, size_weighted=size_weighted)
    assert found.recurrent.min() > 0.9
    np.testing.assert_allclose(found.recurrent, found.shuffled_recurrent, atol=0.05)

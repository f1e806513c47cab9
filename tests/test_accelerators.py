"""The branches that a GPU or TPU takes, run on the CPU."""

import re

import jax
import numpy as np
import pytest

import jaxmotif
from jaxmotif import seql
from jaxmotif.core import branches
from jaxmotif.seql.kernels import scan
from jaxmotif.seql.kernels.matrix import Matrix
from jaxmotif.system import runtime
from tests import generate
from tests.test_contract import KERNELS, assert_close

SEQUENCES, LABELS = generate.planted(0)


@pytest.fixture
def leave_the_cpu(monkeypatch):
    def leave():
        monkeypatch.setattr(branches, "by_platform", lambda cpu, accelerator: accelerator())
        monkeypatch.setattr(runtime, "is_cpu", lambda device: False)
        jax.clear_caches()

    yield leave
    jax.clear_caches()


def test_kernels_give_the_same_results_and_scatter_no_floats(leave_the_cpu, quick_compilation):
    names = [
        "node_sums",
        "count_gradients",
        "kmeans",
        "train_bank",
        "feedforward_states",
        "train",
    ]
    calls = [(KERNELS[name][0], KERNELS[name][1](0)) for name in names]
    expected = [jax.jit(kernel)(*arguments) for kernel, arguments in calls]
    leave_the_cpu()
    for name, (kernel, arguments), wanted in zip(names, calls, expected, strict=True):
        assert_close(jax.jit(kernel)(*arguments), wanted)
        # The motifs' gradient scatters one value to each place, so no order arises.
        if name != "train_bank":
            assert not re.search(
                r"f32\[[\d,]+\] = scatter-add", str(jax.make_jaxpr(kernel)(*arguments))
            )


def test_a_fit_chooses_its_nodes_on_the_device(leave_the_cpu, monkeypatch):
    cases = [{"stages": "patterns"}, {"features": "counts", "penalty": 5}]
    expected = [jaxmotif.fit(SEQUENCES, LABELS, **options) for options in cases]
    leave_the_cpu()
    sizes, leading = [], scan.leading

    def spy(table, sums, factors, *, count):
        sizes.append((count, len(sums[0])))
        return leading(table, sums, factors, count=count)

    monkeypatch.setattr(scan, "leading", spy)
    assert [jaxmotif.fit(SEQUENCES, LABELS, **options) for options in cases] == expected
    assert any(count < size for count, size in sizes)


def test_a_sweep_runs_in_blocks_under_vmap(leave_the_cpu, quick_compilation):
    fields = {"alphabet_size": 4, "length": (8, 12), "motif_fraction": 0.5, "sequences": 40}
    fields |= {"wildcard_fraction": 0, "motif_kind": "shift_invariant", "seeds": 6, "groups": 3}
    expected = jaxmotif.bias_sweep(**fields)["entropy"]
    leave_the_cpu()
    np.testing.assert_allclose(jaxmotif.bias_sweep(**fields)["entropy"], expected, atol=1e-4)


def test_the_default_device_is_respected(monkeypatch):
    chosen, seen, sums = jax.devices()[1], set(), scan.node_sums

    def spy(table, *arguments, **settings):
        seen.add(table.events.device)
        return sums(table, *arguments, **settings)

    monkeypatch.setattr(scan, "node_sums", spy)
    with jax.default_device(chosen):
        jaxmotif.fit(SEQUENCES, LABELS)
        index = seql.build_index(SEQUENCES)
        assert seql.init(index, seql.problem(index, LABELS)).weights.device == chosen
    assert seen == {chosen, runtime.cpu()}  # Parts are built on the first CPU.


@pytest.mark.parametrize("name", ["feedforward_states", "labelled_sequences"])
def test_conds_stay_conds_under_vmap(name):
    kernel, make = KERNELS[name]
    lanes = jax.tree.map(lambda *leaves: np.stack(leaves), make(0), make(1))
    alone, batched = jax.make_jaxpr(kernel)(*make(0)), jax.make_jaxpr(jax.vmap(kernel))(*lanes)
    assert str(batched).count("cond[") == str(alone).count("cond[") > 0


@pytest.mark.parametrize("name", KERNELS)
def test_every_matrix_product_has_its_precision(name):
    kernel, make = KERNELS[name]
    module = jax.export.export(jax.jit(kernel), platforms=["cuda"])(*make(0)).mlir_module()
    products = re.findall(r"stablehlo.dot_general.*", module)
    assert [line for line in products if "HIGHEST, HIGHEST" not in line] == []
    assert products or name not in ("train", "read_out", "kmeans")


def test_a_small_matrix_reserves_little():
    assert Matrix.joining([np.arange(600)], [np.ones(600)], 600).values.nbytes < 2e7

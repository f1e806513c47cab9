"""The wildcard search, alone and with every other option, against brute force."""

import numpy as np
import pytest

import jaxmotif
from jaxmotif.core.features import Features
from jaxmotif.core.losses import LOSSES
from jaxmotif.seql.kernels.bound import Bound
from jaxmotif.seql.query import Query
from jaxmotif.seql.search import judging, nodes, tables
from tests import generate, oracle
from tests.test_index import OPTIONS, as_matrix, make_space, name
from tests.test_optimum import check_optimal

GAPS = [{"max_gap": 1}, {"max_wildcards": 2}, {"max_gap": 2, "max_wildcards": 3}]


@pytest.mark.parametrize("gaps", GAPS, ids=str)
@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_the_search_finds_exactly_the_strongest(options, gaps, monkeypatch):
    monkeypatch.setattr(nodes, "_CHUNK", 40)
    monkeypatch.setattr(tables, "LEAST_PLACES", 0)
    for seed in range(3):
        sequences = generate.awkward(seed, rows=20, longest=9)
        expected = oracle.distinct_features(sequences, **options, **gaps)
        residuals = np.random.default_rng(seed).normal(size=20)
        ranked = sorted(expected, key=lambda key: -abs(residuals @ expected[key]))
        gradients = [abs(residuals @ expected[key]) for key in ranked]
        monkeypatch.setattr(tables, "_PLACES_FOR_A_CELL", [1000, 8, 1][seed])
        space = make_space(sequences, **options, **gaps)
        middle = len(ranked) // 2
        for count, above, size in [
            (10**6, 0, len(ranked)),
            (5, 0, 5),
            (10**6, gradients[middle] * 0.999999, middle + 1),
        ]:
            [found] = space.answer([Query(residuals, above, count)])
            np.testing.assert_allclose(found.bounds[:size], gradients[:size], atol=1e-5)
            columns = found.columns
            matrix = np.array([expected[name(space, column)] for column in columns]).T
            np.testing.assert_allclose(as_matrix(columns, 20), matrix, rtol=1e-6)
            assert len({column.hash for column in columns}) == len(columns) <= count


@pytest.mark.parametrize("rescale", ["none", "idf", "l2", "length"])
@pytest.mark.parametrize("features", ["presence", "counts"])
def test_no_extension_exceeds_its_bound(features, rescale):
    if (features, rescale) == ("counts", "l2"):
        with pytest.raises(jaxmotif.InputError, match="l2"):
            jaxmotif.fit(["A", "C"], [0, 1], features=features, rescale=rescale)
        return
    sequences = generate.awkward(1, rows=30, longest=9)
    options = {"features": features, "max_gap": 1, "strands": "both"}
    counts = oracle.all_patterns(sequences, **options)
    columns = oracle.all_patterns(sequences, rescale=rescale, **options)
    residuals = np.random.default_rng(0).normal(size=30)
    kind = Features(True, features == "counts", rescale)
    values = residuals * kind.row_scales(np.array([len(s) for s in sequences]))
    bound, ratios = Bound.of(values, kind, 2, 30), []
    for (text, _), column in columns.items():
        for end in range(1, len(text) + 1):
            if (prefix := counts.get((text[:end], None))) is not None:
                sums = [(prefix * bound.terms)[side].sum() for side in (values > 0, values < 0)]
                assert abs(residuals @ column) <= bound.finish(max(sums)) + 1e-9
                ratios.append(abs(residuals @ column) / bound.finish(max(sums)))
    assert max(ratios) > 0.95  # The bound is reached, so it isn't needlessly loose.


@pytest.mark.parametrize("solver", ["working_set", "greedy"])
@pytest.mark.parametrize("number", range(len(OPTIONS)))
def test_the_optimum(number, solver):
    sequences, loss = generate.awkward(number, rows=24, longest=8), list(LOSSES)[(number + 1) % 3]
    check_optimal(sequences, loss, solver, OPTIONS[number] | GAPS[number % 3], penalty=2)


def test_words_with_a_large_vocabulary():
    rng = np.random.default_rng(0)
    rows = [[f"w{n}" for n in rng.integers(3000, size=12)] for _ in range(400)]
    for number, row in enumerate(rows):  # Both classes hold both words.
        row[2], row[4 if number < 200 else 7] = "not", "good"
    model = jaxmotif.fit(map(" ".join, rows), [1] * 200 + [0] * 200, max_gap=1)
    assert model.patterns[0].pattern == "not * good"


@pytest.mark.parametrize("solver", ["working_set", "greedy"])
def test_the_slides_motif_comes_back(solver):
    symbols = "0123456789ABCDEF"
    sequences, labels = generate.planted(0, "F0*EE*AD", rows=600, length=60, symbols=symbols)
    for row, decoy in enumerate(["F0*EE*A", "0*EE*AD"] * 100, 300):  # Near misses, as negatives.
        sequences[row] = generate.planted(row, decoy, rows=2, length=60, symbols=symbols)[0][0]
    options = {"alphabet": "chars", "max_gap": 1, "solver": solver, "max_steps": 10, "penalty": 10}
    assert jaxmotif.fit(sequences, labels, **options).patterns[0].pattern == "F0*EE*AD"


def test_a_motif_at_a_position_comes_back_and_is_hinted_at(caplog):
    sequences, labels = generate.planted(0, "GT*A*C", rows=1000, length=60, at=30)
    model = jaxmotif.fit(sequences, labels, positions=True, max_gap=1, stages="patterns")
    assert model.patterns[0].pattern == "GT*A*C@31" and not caplog.text
    jaxmotif.fit(*generate.planted(0, rows=1000), penalty=50)
    assert not caplog.text
    jaxmotif.fit(sequences, labels, penalty=50)
    assert "--positions" in caplog.text


@pytest.mark.parametrize("features", ["presence", "counts"])
def test_repeats_do_not_multiply_the_shapes(features, monkeypatch):
    monkeypatch.setattr(judging, "_LEAST_WORK", 0)
    monkeypatch.setattr(tables, "LEAST_PLACES", 0)
    sequences = ["CA" * (100 + row) + "AAC" * (row % 2) for row in range(100)]
    options = {"max_gap": 3, "penalty": 5, "strands": "given", "features": features}
    model = jaxmotif.fit(sequences, [0, 1] * 50, **options)
    assert model.evaluate(sequences, [0, 1] * 50)["accuracy"] > 0.95


def test_long_repeats_are_no_trouble_and_a_hopeless_search_stops(monkeypatch):
    monkeypatch.setattr(judging, "_LEAST_WORK", 0)
    monkeypatch.setattr(judging, "_WORK_PER_TOKEN", 300)
    sequences, labels = generate.planted(0, rows=100)
    padded = [sequence + "A" * 2000 for sequence in sequences]
    assert jaxmotif.fit(padded, labels, max_gap=1, penalty=20, strands="given").patterns
    with pytest.raises(jaxmotif.InputError, match="lower --max_gap"):
        jaxmotif.fit(sequences, labels, max_gap=8, penalty=1)

"""`jaxmotif.fit` as a user calls it."""

import json

import jax
import numpy as np
import pytest

import jaxmotif
from jaxmotif import InputError
from jaxmotif.core.labels import Labels
from jaxmotif.data import alphabets
from jaxmotif.data import groups as grouping
from jaxmotif.fitting import folds
from tests import generate, oracle

SEQUENCES, LABELS = generate.planted(0)


def weights_of(model):
    return {term.pattern: term.weight for term in model.patterns}


@pytest.mark.parametrize("solver", ["working_set", "greedy"])
@pytest.mark.parametrize("seed", range(3))
def test_a_hundred_sorted_sequences_give_the_motif(seed, solver):
    model = jaxmotif.fit(*generate.planted(seed, rows=100), solver=solver)
    assert model.patterns[0].pattern in "GATTACAG" and len(model.patterns[0].pattern) >= 5
    assert model.training["held_out"]["sequences"] == 100
    assert model.evaluate(*generate.planted(99))["auc"] > 0.98


def test_shuffled_labels_give_a_chance_score_and_timid_predictions():
    for seed in range(3):
        model = jaxmotif.fit(SEQUENCES, np.random.default_rng(seed).permutation(LABELS))
        assert model.training["held_out"]["auc"] < 0.62
        assert model.predict_proba(generate.planted(9)[0]).std() < 0.12


def test_the_spelling_of_labels_and_bases_does_not_matter():
    expected = weights_of(jaxmotif.fit(SEQUENCES, LABELS, stages="patterns"))
    for negative, positive in [(-1, 1), ("-1", "+1"), ("-", "+"), (False, True), ("no", "yes")]:
        spelt = [positive if label else negative for label in LABELS]
        model = jaxmotif.fit(SEQUENCES, spelt, stages="patterns")
        assert weights_of(model) == expected and model.classes == (negative, positive)
        assert model.predict(SEQUENCES[:1])[0] == positive
    masked = [s.lower() if label else s for s, label in zip(SEQUENCES, LABELS, strict=True)]
    assert weights_of(jaxmotif.fit(masked, LABELS, stages="patterns")) == expected


def test_positive_class_turns_the_score():
    first, second = (jaxmotif.fit(SEQUENCES, LABELS, penalty=5, positive_class=c) for c in "10")
    np.testing.assert_allclose(first.scores(SEQUENCES), -second.scores(SEQUENCES), atol=0.02)


def test_strands_follow_the_signal():
    sequences, labels = generate.planted(1, rows=1000)
    assert not jaxmotif.fit(sequences, labels, penalty=20).features.both_strands
    flipped = [oracle.reverse_complement(s) if row % 2 else s for row, s in enumerate(sequences)]
    model = jaxmotif.fit(flipped, labels, penalty=20)
    assert model.features.both_strands
    np.testing.assert_allclose(model.scores(sequences), model.scores(flipped))


def test_many_classes():
    motifs = {"a": "GATTACAG", "b": "CCGGTTAA", "c": "TGCATGCC"}
    parts = [
        generate.planted(n, motif, rows=160)[0][:80] for n, motif in enumerate(motifs.values())
    ]
    sequences, labels = sum(parts, []), np.repeat(list(motifs), 80)
    model = jaxmotif.fit(sequences, labels, strands="given")
    for label, motif in motifs.items():
        assert next(term.pattern for term in model.patterns if term.label == label) in motif
    probabilities = model.predict_proba(sequences)
    np.testing.assert_allclose(probabilities.sum(1), 1)
    assert (np.array(model.classes)[probabilities.argmax(1)] == labels).all()


def test_very_many_classes_keep_two_supports(tmp_path):
    sequences = [f"w{row % 60} v{row % 20} u{row}" for row in range(240)]
    labels = [f"c{row % 60}" for row in range(240)]
    jaxmotif.fit(sequences, labels, penalty=0.5).save(tmp_path)
    model = jaxmotif.load(tmp_path)
    for term in model.patterns:
        rows = zip(sequences, labels, strict=True)
        holders = [label for text, label in rows if f" {term.pattern} " in f" {text} "]
        assert term.support == (len(holders) - holders.count(term.label), holders.count(term.label))
    assert {term.support for term in model.patterns} >= {(0, 4)}
    assert "\tsupport_in_others\tsupport_in_class\t" in (tmp_path / "patterns.tsv").read_text()


def test_regression_does_not_depend_on_units():
    values = np.array(LABELS) + np.random.default_rng(0).normal(0, 0.2, len(LABELS))
    small, large = (jaxmotif.fit(SEQUENCES, y) for y in (values, 1e9 + 5000 * values))
    assert small.training["held_out"]["pearson"] > 0.85
    np.testing.assert_allclose(
        small.predict(SEQUENCES), (large.predict(SEQUENCES) - 1e9) / 5000, atol=0.02
    )


def test_weights_equal_repeated_rows():
    options = {"penalty": 3, "l1_ratio": 0.5, "min_support": 1, "strands": "given"}
    sequences, labels = SEQUENCES[100:200], LABELS[100:200]
    sequences, labels = sequences[25:], labels[25:]  # 25 positives, 50 negatives
    repeated = jaxmotif.fit(sequences[:25] + sequences, labels[:25] + labels, **options)
    weighted = jaxmotif.fit(sequences, labels, sample_weight=[2] * 25 + [1] * 50, **options)
    options["penalty"] *= 0.75  # Balanced weights keep the total of 75.
    balanced = jaxmotif.fit(sequences, labels, class_weight="balanced", **options)
    for model in (weighted, balanced):
        np.testing.assert_allclose(model.scores(SEQUENCES), repeated.scores(SEQUENCES), atol=0.03)


def test_folds_are_stratified_and_keep_identical_sequences_together():
    labels = Labels((0, 1), np.array(([1] * 20 + [0] * 130) * 2))
    corpus = alphabets.encode(SEQUENCES[:150] + [s.lower() for s in SEQUENCES[:150]], "dna")
    groups = grouping.find(corpus, "dna", labels.values).numbers
    masks = np.array(folds.held_out_masks(np.random.default_rng(0), labels, groups, np.ones(300)))
    assert (masks.sum(0) == 1).all() and (masks[:, :150] == masks[:, 150:]).all()
    assert (masks @ labels.values == 8).all()


def test_a_step_limit_is_reported(caplog):
    model = jaxmotif.fit(SEQUENCES, LABELS, solver="greedy", max_steps=3, penalty=1)
    assert model.training["steps"] == 3 and not model.training["converged"]
    assert "limit of 3 steps" in caplog.text


@pytest.mark.parametrize(
    "alphabet, convert",
    [
        ("dna", str),
        ("rna", lambda s: s.replace("T", "U")),
        ("protein", lambda s: s.translate(str.maketrans("ACGT", "LEKP"))),
        ("chars", lambda s: s.translate(str.maketrans("ACGT", "*@ß="))),
        ("words", lambda s: " ".join(symbol + "é" for symbol in s)),
        ("hex", lambda s: s.lower().replace("t", "z").encode().hex(" ")),
        ("bytes", lambda s: s.encode().translate(bytes.maketrans(b"AT", b"\x00\xff"))),
    ],
)
def test_each_alphabet_is_detected_and_saved_exactly(alphabet, convert, tmp_path):
    model = jaxmotif.fit(map(convert, SEQUENCES), LABELS)
    assert model.alphabet == alphabet
    fresh, labels = generate.planted(5)
    fresh = [convert(sequence) for sequence in fresh]
    assert model.evaluate(fresh, labels)["auc"] > 0.99
    model.save(tmp_path)
    loaded = jaxmotif.load(tmp_path)
    assert loaded == model
    np.testing.assert_array_equal(loaded.scores(fresh), model.scores(fresh))
    assert len((tmp_path / "patterns.tsv").read_text().splitlines()) == len(model.patterns) + 1


def test_data_with_no_shared_substring_give_an_empty_model():
    for solver in ("working_set", "greedy"):
        model = jaxmotif.fit(["a", "b", "c", "d"], [0, 0, 1, 1], alphabet="chars", solver=solver)
        assert not model.patterns and model.predict_proba(["a"])[0, 0] == pytest.approx(0.5)
        assert model.predict([]).shape == (0,) and model.training["converged"]


@pytest.mark.parametrize(
    "labels, options, message",
    [
        ([1, 1, 1, 1], {}, "only one class"),
        ([1, 2, 3, 1], {}, "--loss"),
        ([0, 1, None, 1], {}, "row 3: the label is missing"),
        ([0.5, 1, float("nan"), 1], {}, "row 3: the label is missing"),
        ([0.5, "inf", 2, 1], {}, "row 2: the label inf is not finite"),
        ([0.5, 1.5, "n.d.", 1], {}, "row 3: the label 'n.d.' stands among numbers"),
        (["Pos", "pos", "neg", "neg"], {}, "row 2: .* differ only in case"),
        (["pos", "ｐos.", "neg", "neg"], {}, "row 2: .* differ only in case"),
        ([0, 1], {}, "2 labels for 4 sequences"),
        ([0, 1, 0, 1], {"penalty": -1}, "--penalty must be"),
        ([0, 1, 0, 1], {"l1_ratio": 0}, "--l1_ratio must be"),
        ([0, 1, 0, 1], {"min_length": 3, "max_length": 2}, "--max_length"),
        ([0, 1, 0, 1], {"alphabet": "protein", "strands": "both"}, "needs DNA"),
        ([0, 1, 0, 1], {"alphabet": "hex"}, "row 1: hex needs whole bytes"),
        ([0, 1, 0, 1], {"sample_weight": [1, -1, 1, 1]}, "row 2: the weight is negative"),
        ([0, 1, 0, 1], {"positive_class": 7}, "--positive_class"),
        ([0, 1, 0, 1], {"max_len": 3}, "max_len is no option"),
        ([0, 1, 0, 1], {"features": "counts", "rescale": "l2"}, "--rescale=l2"),
    ],
)
def test_mistakes_are_named(labels, options, message):
    with pytest.raises(InputError, match=message):
        jaxmotif.fit(SEQUENCES[:4], labels, **options)


def test_a_model_refuses_the_other_kind_of_molecule():
    proteins, labels = generate.planted(0, "WHYKP", symbols="ACDEFGHIKLMNPQRSTVWY")
    with pytest.raises(InputError, match="are DNA"):
        jaxmotif.fit(proteins, labels, penalty=20).predict(SEQUENCES)
    with pytest.raises(InputError, match="looks like protein"):
        jaxmotif.fit(SEQUENCES, LABELS, penalty=20).predict(proteins)


def test_damaged_and_newer_model_files(tmp_path):
    jaxmotif.fit(SEQUENCES, LABELS, penalty=60, strands="both").save(tmp_path)
    path = tmp_path / "model.json"
    content, rng = path.read_bytes(), np.random.default_rng(0)
    path.write_text(json.dumps(json.loads(content) | {"format": 99}))
    with pytest.raises(InputError, match="newer"):
        jaxmotif.load(tmp_path)
    refused = 0
    for at in rng.integers(len(content), size=400):
        path.write_bytes(content[:at] + rng.choice([b"", b"0", b"[", b"Z"]) + content[at + 1 :])
        try:
            jaxmotif.load(tmp_path).predict(SEQUENCES[:3])
        except InputError:
            refused += 1
    assert refused > 100


def test_groups_stay_together_in_every_fold():
    groups = [f"chr{row % 9}" for row in range(300)]
    corpus = alphabets.encode([*SEQUENCES[:299], SEQUENCES[0]], "dna")  # This links chr0 and chr2.
    labels = Labels((0, 1), np.array(LABELS))
    linked = grouping.find(corpus, "dna", np.array(LABELS), groups).numbers
    masks = folds.held_out_masks(np.random.default_rng(0), labels, linked, np.ones(300), folds=4)
    held = [set(np.array(groups)[mask]) for mask in masks]
    assert sum(map(len, held)) == 9 and any({"chr0", "chr2"} <= names for names in held)
    model = jaxmotif.fit(SEQUENCES, LABELS, groups=groups, folds=3, penalty=5)
    assert [fold["auc"] > 0.98 for fold in model.training["folds"]] == [True] * 3
    assert model.training["held_out"]["sequences"] == 300


def test_a_callers_64_bit_mode_changes_nothing():
    expected = [jaxmotif.fit(SEQUENCES, LABELS, solver=s) for s in ("working_set", "greedy")]
    jax.config.update("jax_enable_x64", True)
    try:
        found = [jaxmotif.fit(SEQUENCES, LABELS, solver=s) for s in ("working_set", "greedy")]
        assert jax.numpy.zeros(1).dtype == np.float64
    finally:
        jax.config.update("jax_enable_x64", False)
    assert found == expected

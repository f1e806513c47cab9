"""Held-out scores, their intervals and their p-values mean what they say."""

import numpy as np
import pytest
import scipy.stats

import jaxmotif
from jaxmotif.core import metrics, uncertainty
from jaxmotif.core.labels import Labels
from tests import generate, oracle


def noise(seed, rows, length=60):
    rng = np.random.default_rng([seed, rows])
    return [generate.random_text(rng, length) for _ in range(rows)], np.arange(rows) % 2


def rank_p_value(targets, scores, groups=None):
    groups = np.arange(len(scores)) if groups is None else groups
    weights = np.ones(len(scores))
    return uncertainty.p_value(uncertainty.rank_association(targets, scores, weights, groups))


def test_p_values_are_mann_whitneys():
    rng = np.random.default_rng(0)
    labels, errors = rng.random(300) < 0.4, rng.normal(size=300)
    scores = (0.4 * labels + errors).round(1)
    expected = scipy.stats.mannwhitneyu(scores[labels], scores[~labels], False, "greater").pvalue
    assert rank_p_value(labels, scores) == pytest.approx(expected)


@pytest.mark.parametrize("test", [uncertainty.rank_association, uncertainty.score_association])
@pytest.mark.parametrize("sizes", [[8] * 40, [60, 50, 40] + [1] * 100, [30] * 8, [100] + [1] * 100])
def test_tests_count_groups(test, sizes):
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    z_scores = []
    for _ in range(600):
        targets, scores = rng.normal(size=(2, len(sizes)))[:, groups]
        scores += rng.normal(0, 0.3, len(groups))
        z_scores.append(test(targets > 0, scores, np.ones(len(groups)), groups))
    assert 0.5 < np.std(z_scores) < 1.15 and np.mean(np.array(z_scores) > 2.326) < 0.02


def test_a_few_large_groups_of_unrelated_rows_lose_no_power():
    rng = np.random.default_rng(0)
    labels = rng.random(2000) < 0.5
    assert rank_p_value(labels, labels + rng.normal(size=2000), np.arange(2000) % 3) < 1e-30


@pytest.mark.parametrize("classes", [(), (0, 1), (0, 1, 2)])
def test_standard_errors_are_the_spread_over_fresh_samples(classes):
    rng, groups, scores, errors = np.random.default_rng(0), np.arange(240) // 3, [], []
    for _ in range(300):
        values = rng.integers(len(classes), size=80) if classes else rng.normal(size=80)
        truth, weights = Labels(classes, values[groups]), rng.uniform(0.5, 2, 240)
        own = 0.5 * truth.targets.T + rng.normal(size=(80, len(truth.targets)))[groups]
        scores.append(metrics.summarize(truth, own, weights)["auc" if classes else "pearson"])
        errors.append(uncertainty.standard_error(truth, own, weights, groups))
    assert np.mean(errors) == pytest.approx(np.std(scores), rel=0.12)


def test_intervals_are_wilsons():
    for hits in (31, 40):
        expected = scipy.stats.binomtest(hits, 40).proportion_ci(method="wilson")
        error = np.sqrt(hits * (40 - hits) / 40**3)
        assert uncertainty.interval(hits / 40, error, trials=40) == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("rows, stages", [(30, "auto"), (100, "patterns")])
def test_noise_is_called_nothing_and_its_score_is_little_inflated(rows, stages):
    """At a rate of 1%, more than 2 claims in 100 would happen once in 13 runs, and at 5% mostly."""
    fits = [
        jaxmotif.fit(*noise(seed, rows), seed=seed, stages=stages).training for seed in range(100)
    ]
    assert sum(not training["found_nothing"] for training in fits) <= 2
    assert sum(training["options"]["strands"] == "given" for training in fits) <= 3
    held = [training["held_out"] for training in fits]
    assert np.mean([own["auc"] for own in held]) - 0.5 < np.sqrt((rows + 1) / (3 * rows**2))
    assert np.mean([own["interval"][0] < 0.5 < own["interval"][1] for own in held]) >= 0.9


def test_an_empty_model_scores_as_chance_whatever_its_folds_hold():
    sequences, groups = noise(0, 120)[0], np.arange(120) // 3
    model = jaxmotif.fit(
        sequences, groups % 13, groups=groups, loss="logistic", penalty=99, folds=5
    )
    assert not model.patterns and model.training["held_out"]["auc"] == 0.5


def test_few_rows_and_a_rare_site_are_still_found():
    assert not jaxmotif.fit(*generate.planted(0, rows=30)).training["found_nothing"]
    sequences, labels = noise(0, 1600, 150)
    for row in range(1, 200, 2):
        sequences[row] = sequences[row][:70] + "GATTACAGG" + sequences[row][79:]
    assert not jaxmotif.fit(sequences, labels).training["found_nothing"]


def test_groups_that_only_the_user_knows_give_no_motif():
    """Each group has a short word of its own, and a label by chance."""
    for seed in range(4):
        rng, groups = np.random.default_rng(seed), np.arange(600) // 20
        words = [generate.random_text(rng, 10) for _ in range(30)]
        sequences = [generate.random_text(rng, 25).join(["", words[g], ""]) for g in groups]
        model = jaxmotif.fit(sequences, groups % 2, groups=groups, motifs=2, folds=2, seed=seed)
        assert model.training["found_nothing"] and not model.motifs


def test_scores_use_the_weights_and_cover_the_same_rows_with_motifs():
    good, labels = generate.planted(0)
    sequences, both = good + generate.planted(1)[0], labels + labels[::-1]
    for motifs in (0, 2):
        model = jaxmotif.fit(sequences, both, sample_weight=np.arange(600) < 300, motifs=motifs)
        held = model.training["held_out"]
        assert (
            held["auc"] > 0.98 and held["sequences"] == 300 and bool(model.motifs) == bool(motifs)
        )


def test_a_weak_signal_on_either_strand_is_read_on_both():
    sequences, labels = noise(0, 600, 200)
    sites = ["GATTACAGG", oracle.reverse_complement("GATTACAGG")]
    for row in range(1, 160, 2):
        sequences[row] = sequences[row][:90] + sites[row // 2 % 2] + sequences[row][99:]
    assert jaxmotif.fit(sequences, labels, penalty=10).features.both_strands
    one_way = [text.replace(sites[1], sites[0]) for text in sequences]
    assert not jaxmotif.fit(one_way, labels, penalty=10).features.both_strands


def test_one_wild_measurement_is_named_and_the_site_is_found(tmp_path, command, caplog):
    sequences, labels = generate.planted(0)
    values = labels + np.random.default_rng(0).normal(0, 0.3, 300)
    values[3] = 9999
    rows = (f"{s},{y}\n" for s, y in zip(sequences, values, strict=True))
    (tmp_path / "data").write_text("seq,y\n" + "".join(rows))
    assert command("fit", tmp_path / "data", f"--out={tmp_path}")[0] == 0
    model = jaxmotif.load(tmp_path)
    assert model.patterns[0].pattern in "GATTACAG" and model.training["held_out"]["pearson"] > 0.8
    assert "data, line 5: the value 9999 is far" in caplog.text


def test_many_small_classes_convince_together():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(25), 4)
    texts = [
        f"w{label} n{rng.integers(50)} n{rng.integers(50)} n{rng.integers(50)}" for label in labels
    ]
    for given, is_noise in [(labels, False), (rng.permutation(labels), True)]:
        model = jaxmotif.fit(texts, given, loss="logistic", penalty=0.2, folds=2)
        assert model.training["found_nothing"] == is_noise

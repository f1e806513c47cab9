import numpy as np
import pytest
import scipy.stats
from sklearn import metrics as reference

from jaxmotif.core import metrics
from jaxmotif.core.labels import Labels


@pytest.mark.parametrize("classes", [2, 4])
def test_classes_against_scikit_learn(classes):
    rng = np.random.default_rng(classes)
    truth = rng.integers(classes, size=200)
    indicators = np.eye(classes)[truth][:, classes == 2 :]
    scores = (indicators + rng.normal(size=indicators.shape)).round(1)  # with ties
    predicted = scores.argmax(1) if classes > 2 else (scores[:, 0] > 0).astype(int)
    got = metrics.summarize(Labels(tuple(range(classes)), truth), scores)
    assert got["accuracy"] == pytest.approx(reference.accuracy_score(truth, predicted))
    assert got["auc"] == pytest.approx(reference.roc_auc_score(indicators, scores))
    precision = reference.average_precision_score(indicators, scores)
    assert got["average_precision"] == pytest.approx(precision)
    f1 = reference.f1_score(truth, predicted, average="binary" if classes == 2 else "macro")
    assert got["f1"] == pytest.approx(f1)
    assert got["mcc"] == pytest.approx(reference.matthews_corrcoef(truth, predicted))
    assert got["confusion_matrix"] == reference.confusion_matrix(truth, predicted).tolist()


def test_measurements_against_scipy():
    truth, noise = np.random.default_rng(0).normal(size=(2, 100)).round(1)
    got = metrics.summarize(Labels((), truth), (truth + noise)[:, None])
    assert got["pearson"] == pytest.approx(scipy.stats.pearsonr(truth, truth + noise)[0])
    assert got["spearman"] == pytest.approx(scipy.stats.spearmanr(truth, truth + noise)[0])
    assert got["rmse"] == pytest.approx(reference.root_mean_squared_error(truth, truth + noise))


@pytest.mark.parametrize("classes", [(), (0, 1), (0, 1, 2)])
def test_weights_count_as_repeated_rows(classes):
    rng = np.random.default_rng(0)
    values, counts = rng.integers(len(classes) or 9, size=80), rng.integers(1, 4, 80)
    scores = rng.normal(size=(80, 3 if len(classes) == 3 else 1)).round(1)
    got = metrics.summarize(Labels(classes, values), scores, counts.astype(float))
    expected = metrics.summarize(Labels(classes, values.repeat(counts)), scores.repeat(counts, 0))
    for name in ("confusion_matrix", "classes"):
        assert got.pop(name, 0) == expected.pop(name, 0)
    assert got == pytest.approx(expected | {"sequences": 80})


def test_undefined_measures_are_none():
    assert metrics.summarize(Labels((0, 1), np.ones(3, int)), np.ones((3, 1)))["auc"] is None
    assert metrics.summarize(Labels((), np.arange(3.0)), np.ones((3, 1)))["pearson"] is None

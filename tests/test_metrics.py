import numpy as np
import pytest
import scipy.stats
from sklearn import metrics as reference

from jaxmotif import metrics
from jaxmotif.data.labels import Labels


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
    assert got["confusion_matrix"] == reference.confusion_matrix(truth, predicted).tolist()


def test_measurements_against_scipy():
    truth, noise = np.random.default_rng(0).normal(size=(2, 100)).round(1)
    got = metrics.summarize(Labels((), truth), (truth + noise)[:, None])
    assert got["pearson"] == pytest.approx(scipy.stats.pearsonr(truth, truth + noise)[0])
    assert got["spearman"] == pytest.approx(scipy.stats.spearmanr(truth, truth + noise)[0])
    assert got["rmse"] == pytest.approx(reference.root_mean_squared_error(truth, truth + noise))


def test_undefined_measures_are_none():
    assert metrics.summarize(Labels((0, 1), np.ones(3, int)), np.ones((3, 1)))["auc"] is None
    assert metrics.summarize(Labels((), np.arange(3.0)), np.ones((3, 1)))["pearson"] is None

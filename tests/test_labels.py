"""What labels mean."""

import numpy as np
import pytest

from jaxmotif import InputError
from jaxmotif.core.labels import Labels
from jaxmotif.data import labels


def classes(given, **options):
    return labels.interpret(given, **{"loss": None, "positive": None} | options).classes


@pytest.mark.parametrize(
    "negative, positive",
    [
        ("non-binder", "binder"),
        ("NonBinders", "Binders"),
        ("unbound", "bound"),
        ("inactive", "active"),
        ("control", "case"),
        ("Controls", "AD"),
        ("not_enhancer", "enhancer"),
        ("insoluble", "soluble"),
        ("normal", "abnormal"),
        ("negative control", "positive control"),
        ("CD4-", "CD4+"),
        ("low binder", "high binder"),
        ("ham", "spam"),
        ("non-cancer control", "cancer"),
        ("untreated control", "drug"),
        ("non-binder", "weak binder"),
        ("normal", "not normal"),
        ("__label__0", "__label__1"),
        (-1, 0),
        ("2", "10"),
    ],
)
def test_the_positive_class_is_the_one_that_people_mean(negative, positive):
    assert classes([negative] * 3 + [positive]) == (negative, positive)
    assert classes([positive] * 3 + [negative]) == (negative, positive)


def test_without_a_sign_it_is_the_rarer():
    assert classes(["exon", "intron", "intron"]) == ("intron", "exon")
    assert classes(["exon", "exon", "intron"]) == ("exon", "intron")
    assert classes(["exon", "exon", "intron"], positive="exon") == ("intron", "exon")


def test_a_stored_model_whose_positive_comes_first_is_evaluated_rightly():
    assert labels.match(["positive", "negative"], ("bound", "unbound")).values.tolist() == [0, 1]


def test_numbers_as_names():
    assert classes(["1.1", "1.10", "1.2"], loss="logistic") == ("1.1", "1.10", "1.2")
    assert classes(["1", "+1", "1.0", "0"]) == ("0", "1")
    assert len(classes(["90071992547409921", "90071992547409922"])) == 2
    with pytest.raises(InputError, match="spell 1.1 in 2 ways"):
        classes(["1.1", "1.10", "1.2"])


def test_na_is_missing_unless_it_is_plainly_or_said_to_be_a_class():
    assert set(classes(["HA", "NA"])) == {"HA", "NA"}
    assert classes(["HA", "NA", "PB1"], keep_na=True) == ("HA", "NA", "PB1")
    assert labels.match(["NA"], ("HA", "NA")).values.tolist() == [1]
    for given in (["1", "NA"], ["NO", "NA"], ["AD", "NA", "CN"]):
        with pytest.raises(InputError, match="row 2: the label is missing.*--keep_na"):
            classes(given)


def test_only_a_few_lone_values_are_tamed():
    rng = np.random.default_rng(0)
    usual = rng.normal(size=500)
    for kept in (usual, rng.lognormal(0, 1.5, 500), np.append(usual, [100] * 20), usual > 2.8):
        values = kept.astype(float)
        assert (labels.tame(Labels((), values), np.ones(len(kept))).values == values).all()
    tamed = labels.tame(Labels((), np.append(usual, [9999, -999])), np.ones(502)).values
    assert tamed.tolist() == [*usual, usual.max(), usual.min()]

"""Small models, what is said of each pattern, and thresholds."""

import csv
import itertools
import json

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression

import jaxmotif
from jaxmotif.fitting import enrichment, forms, thresholds
from jaxmotif.seql.solve.subsets import Subset
from jaxmotif.sklearn import SEQLClassifier
from tests import generate, oracle
from tests.test_motifs import noisy

PLAIN = {"stages": "patterns", "strands": "given"}


@pytest.mark.parametrize("seed", range(3))
def test_every_change_of_a_subset_is_priced_as_solving_again_would(seed):
    rng = np.random.default_rng(seed)
    design, linear = rng.normal(size=(12, 7)), rng.normal(size=7)
    gram = design.T @ design

    def minimum(chosen):
        return -linear[chosen] @ np.linalg.solve(gram[np.ix_(chosen, chosen)], linear[chosen]) / 2

    subset = Subset.empty(linear, gram.diagonal())
    for column in (4, 1, 6, 2):
        subset = subset.added(column, gram[column])
    subset, chosen, others = subset.dropped(1), [4, 6, 2], [0, 1, 3, 5]
    rests = [[own for own in chosen if own != dropped] for dropped in chosen]
    gains = [minimum(chosen) - minimum([*chosen, own]) for own in others]
    best = [minimum(rest) - min(minimum([*rest, own]) for own in others) for rest in rests]
    np.testing.assert_allclose(subset.gains()[others], gains)
    np.testing.assert_allclose(subset.costs(), [minimum(rest) - minimum(chosen) for rest in rests])
    np.testing.assert_allclose(subset.gains_in_place(), best)


def test_a_decoy_is_swapped_out_and_the_weights_are_not_shrunk():
    """ZZZ goes with either cause, so it is the best single term, and the first on any path."""
    rng = np.random.default_rng(0)
    has = rng.random((2, 1500)) < 0.3
    decoy = has.any(0) ^ (rng.random(1500) < 0.1)
    labels = (rng.random(1500) < 1 / (1 + np.exp(2 - 3 * has.sum(0)))).astype(int)
    texts = [
        " ".join(
            [f"w{rng.integers(50)}", *itertools.compress(["aaa", "bbb", "zzz"], flags), f"n{n}"]
        )
        for n, flags in enumerate(zip(*has, decoy, strict=True))
    ]
    assert [t.pattern for t in jaxmotif.fit(texts, labels, max_patterns=1).patterns] == ["zzz"]
    model = jaxmotif.fit(texts, labels, max_patterns=2)
    weights = {term.pattern: term.weight for term in model.patterns}
    exact = LogisticRegression(C=1e9).fit(has.T, labels).coef_[0]
    assert set(weights) == {"aaa", "bbb"} and not model.composition
    np.testing.assert_allclose([weights["aaa"], weights["bbb"]], exact, rtol=0.04)


def test_many_classes_share_the_limit():
    motifs = ["GATTACAG", "CCGTTAGC", "TGCATCCA"]
    texts = [t for n, m in enumerate(motifs) for t in generate.planted(n, m, rows=120)[0][:60]]
    labels = np.repeat(list("abc"), 60)
    model = jaxmotif.fit(texts, labels, max_patterns=3, **PLAIN)
    assert sorted(term.label for term in model.patterns) == list("abc")
    assert model.evaluate(texts, labels)["accuracy"] > 0.97


def test_a_motif_is_one_term(tmp_path):
    motif = "TGGCCACCAGGGGGCGC"
    model = jaxmotif.fit(*noisy(0, motif, rows=400), max_patterns=1, stability=4)
    assert model.motifs[0].stability == 1
    assert len(model.feature_names()) == len(model.motifs) == 1
    assert (
        model.evaluate(*noisy(1, motif, rows=400))["auc"]
        > model.training["held_out"]["auc"] - 0.04
        > 0.8
    )
    model.save(tmp_path)
    assert jaxmotif.load(tmp_path) == model


def test_the_curve_foretells_what_a_limit_gives():
    rng = np.random.default_rng(0)
    has, effects = rng.random((1000, 30)) < 0.2, 0.85 ** np.arange(30)
    texts = [
        " ".join(rng.permutation([f"w{n}" for n in np.flatnonzero(row)] + ["end"])) for row in has
    ]
    values = 100 + has @ effects + rng.normal(0, 0.3, 1000)
    model = jaxmotif.fit(texts, values, stages="patterns")
    curve = {point["terms"]: point["score"] for point in model.training["sizes"]}
    small = jaxmotif.fit(texts, values, max_patterns=5)
    assert curve[1] < curve[5] < curve[10] and 'id="sizes"' in jaxmotif.html_report(model)
    assert curve[5] == pytest.approx(small.training["held_out"]["pearson"], abs=0.02)
    assert small.predict(texts).mean() == pytest.approx(values.mean(), abs=0.01)
    [term] = [term for term in small.patterns if term.pattern == "w0"]
    assert term.effect == pytest.approx(values[has[:, 0]].mean() - values[~has[:, 0]].mean(), 1e-3)


@pytest.mark.parametrize(
    "options", [{"penalty": 3}, {"stages": "patterns,composition"}, {"stages": "motifs"}]
)
def test_options_that_contradict_a_limit(options):
    with pytest.raises(jaxmotif.InputError, match="--max_patterns"):
        jaxmotif.fit(*generate.planted(0), max_patterns=5, **options)


def test_the_p_value_bounds_fishers_and_is_close_where_that_is_small():
    tables = np.random.default_rng(0).integers(0, 60, (4, 300)).astype(float)
    for bound, (a, b, c, d) in zip(enrichment._fisher(tables), tables.T, strict=True):
        law = stats.hypergeom(a + b + c + d, a + c, a + b)
        exact = min(2 * min(law.sf(a - 1), law.cdf(a)), 1)
        assert bound >= exact * (1 - 1e-9) and (exact > 1e-4 or bound < 1.2 * exact)


def test_q_values_are_benjamini_and_hochbergs_over_the_whole_search():
    p_values = np.random.default_rng(0).random(20) ** 12
    expected = stats.false_discovery_control(np.append(p_values, np.ones(480)))[:20]
    np.testing.assert_allclose(enrichment.q_values(p_values, 500), expected)


@pytest.mark.parametrize("copies", [1, 12])
def test_noise_has_no_small_q_value_even_among_relatives(copies):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        parents = [generate.random_text(rng, 60) for _ in range(240 // copies)]
        texts = [own + generate.random_text(rng, 5) for own in parents for _ in range(copies)]
        labels = np.repeat(np.arange(len(parents)) % 2, copies)
        model = jaxmotif.fit(texts, labels, penalty=2, strands="given")
        assert min(term.q_value for term in model.patterns) > 0.05


@pytest.mark.parametrize("strands", ["given", "both"])
def test_longest_forms_are_held_by_the_same_rows_and_cannot_grow(strands):
    texts, labels = generate.planted(0, "GATTACAGGCTTAACGGATCA", rows=80, length=60)
    model = jaxmotif.fit(texts, labels, penalty=0.5, l1_ratio=0.2, strands=strands)
    both = [f"{t} {oracle.reverse_complement(t) if strands == 'both' else ''}" for t in texts]

    def holders(text):
        return [text in own for own in both]

    for term in model.patterns:
        assert term.pattern in term.longest and holders(term.longest) == holders(term.pattern)
        longer = [own for base in "ACGT" for own in (base + term.longest, term.longest + base)]
        assert all(holders(own) != holders(term.pattern) for own in longer)
    first, *others = [
        term for term in model.patterns if term.support[1] >= 40 and term.support[0] < 10
    ]
    assert len(first.longest) == 21 and first.q_value < 1e-9 and first.effect > 40
    assert len(others) > 5 and {term.fragment_of for term in others} == {first.pattern}
    assert jaxmotif.html_report(model).count(f"<code>{others[0].pattern}</code>") == 0


@pytest.mark.parametrize("limit", [None, 4])
def test_stability_tells_a_cause_from_luck(limit, tmp_path):
    texts, labels = generate.planted(0, rows=400)
    labels = np.array(labels) ^ (np.random.default_rng(0).random(400) < 0.2)
    model = jaxmotif.fit(texts, labels, stability=10, max_patterns=limit, **PLAIN)
    model.save(tmp_path)
    with (tmp_path / "patterns.tsv").open() as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert rows[0]["pattern"] in "GATTACAG" and float(rows[0]["stability"]) == 1
    lucky = [float(row["stability"]) for row in rows if float(row["q_value"]) == 1]
    assert lucky and np.median(lucky) <= 0.6


def rare(seed, rows):
    rng = np.random.default_rng(seed)
    labels = (rng.random(rows) < 0.05).astype(int)
    chances = np.where(labels[:, None], 0.3, 0.1)
    words = [[f"w{n}" for n in np.flatnonzero(own)] for own in rng.random((rows, 40)) < chances]
    return [" ".join([*own, f"n{rng.integers(10**9)}"]) for own in words], labels


@pytest.mark.parametrize("limit", [None, 3])
def test_a_stored_threshold_holds_on_new_rows_even_where_scores_tie(limit, tmp_path):
    texts, labels = rare(0, 4000)
    model = jaxmotif.fit(texts, labels, target_fpr=0.05, max_patterns=limit, stages="patterns")
    model.save(tmp_path)
    texts, labels = rare(1, 8000)
    rate = jaxmotif.load(tmp_path).predict(texts)[labels == 0].mean()
    assert (0.005 if limit else 0.035) < rate < 0.065
    assert model.evaluate(texts, labels)["false_positive_rate"] == pytest.approx(rate)


def test_a_threshold_is_exceeded_at_the_rate():
    rng = np.random.default_rng(0)
    found = [thresholds.of(0.1, rng.random(49), np.ones(49)) for _ in range(2000)]
    assert 1 - np.mean(found) == pytest.approx(0.1, abs=0.004)


def test_too_few_negatives_and_too_many_classes_are_refused():
    with pytest.raises(jaxmotif.InputError, match="too few negatives.* 3,000 .* 150"):
        jaxmotif.fit(*generate.planted(0), target_fpr=0.001)
    with pytest.raises(jaxmotif.InputError, match="two classes"):
        jaxmotif.fit(generate.planted(0)[0], list("abc") * 100, target_fpr=0.1)


def test_the_commands_take_a_threshold_and_rare_classes_lead_with_precision(
    command, write, tmp_path
):
    texts, labels = rare(0, 2000)
    table = write(
        "text,label\n" + "".join(f"{t},{y}\n" for t, y in zip(texts, labels, strict=True))
    )
    _, _, summary = command("fit", table, "--stages=patterns", "--out", run := tmp_path / "run")
    assert (
        "apart with precision" in summary and 'id="precisions"' in (run / "report.html").read_text()
    )
    assert command("evaluate", run, table)[1].splitlines()[1].startswith("precision")
    rows = list(
        csv.DictReader(
            command("predict", run, table, "--threshold=-2")[1].splitlines(), delimiter="\t"
        )
    )
    flagged = np.array([float(row["score"]) > -2 for row in rows])
    assert [row["prediction"] == "1" for row in rows] == flagged.tolist()
    measures = json.loads(command("evaluate", run, table, "--threshold", "-2", "--json")[1])
    assert measures["recall"] == pytest.approx(flagged[labels == 1].mean())
    assert measures["precision"] == pytest.approx(labels[flagged].mean())
    assert "finite" in command("predict", run, table, "--threshold=nan")[2]


def test_the_estimator_predicts_by_the_threshold():
    texts, labels = rare(0, 2000)
    estimator = SEQLClassifier(target_fpr=0.2, stages="patterns").fit(texts, labels)
    assert 0.1 < estimator.predict(texts)[labels == 0].mean() <= 0.2


def test_a_threshold_that_would_flag_nothing_is_an_error():
    with pytest.raises(jaxmotif.InputError, match="flag nothing"):
        jaxmotif.fit(*rare(0, 2000), target_fpr=0.02, max_patterns=1)


def test_a_large_family_or_a_tied_median_hides_no_real_effect():
    texts, labels = generate.planted(0, rows=200)
    values = [0.0 if label else 10.0 for label in labels[40:]] + [0.0] * 30 + [11.0] * 3
    texts = texts[40:] + [texts[0]] * 30 + generate.planted(1)[0][-3:]
    assert jaxmotif.fit(texts, values, loss="squared", **PLAIN).patterns[0].q_value < 1e-20


def test_the_cores_within_a_form_are_all_found():
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("AC"), size)) for size in rng.integers(1, 12, 300)]
    finder = forms._Finder(set(words[:200]))
    for text in words[150:]:
        assert finder.within(text) == {core for core in words[:200] if core in text}

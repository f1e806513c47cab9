"""The default fit: what it chooses, and how its model scores unusual sequences."""

import json
import re

import numpy as np
import pytest
import scipy.special
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression

import jaxmotif
from jaxmotif.core.losses import LOSSES
from jaxmotif.data import alphabets
from jaxmotif.export import summaries
from jaxmotif.fitting import dense
from jaxmotif.model import composition
from tests import generate, oracle
from tests.test_motifs import SITE, noisy

LABELS = [1] * 200 + [0] * 200


def kept(model):
    return [stage["name"] for stage in model.training["stages"] if stage["score"]]


def reviews(seed):
    """Words whose endings lean one way or the other. Few come twice."""
    rng, endings = np.random.default_rng(seed), (["less", "ly", "ness"], ["ful", "ly", "ness"])
    return [
        " ".join(
            generate.random_text(rng, 3, "bdgkmaeiou") + rng.choice(endings[y]) for _ in range(4)
        )
        for y in LABELS
    ]


@pytest.fixture(scope="module")
def peaks():
    return jaxmotif.fit(*noisy(0))


@pytest.fixture(scope="module")
def text():
    return jaxmotif.fit(reviews(0), LABELS)


def test_each_kind_of_signal_gets_its_stage(peaks, text):
    assert kept(peaks) == ["patterns", "motifs"] and not peaks.composition
    assert "composition" in kept(text) and text.evaluate(reviews(1), LABELS)["auc"] > 0.93
    assert text.explain("badful").contributions[0].name.startswith("piece: ")


def test_positions_and_counts_are_chosen_unless_a_flag_decides():
    placed = generate.planted(0, "GTA", rows=400, at=21)
    assert jaxmotif.fit(*placed, motifs=0).patterns[0].position in (22, 23)
    for options in ({"positions": False}, {"stages": "patterns"}, {"penalty": 5}):
        model = jaxmotif.fit(*placed, motifs=0, **options)
        assert not any(term.position for term in model.patterns)
        assert "place" not in [block.kind for block in model.composition]
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 6, 400)
    texts = [
        " ".join(["cat"] * n + [f"w{w}" for w in rng.integers(99, size=9 - n)]) for n in counts
    ]
    assert jaxmotif.fit(texts, counts + rng.normal(0, 0.3, 400)).features.counts


def test_a_stated_problem_stays_plain():
    for options in ({"stages": "patterns"}, {"penalty": 5}, {"solver": "greedy"}):
        model = jaxmotif.fit(*noisy(0, rows=200), **options)
        assert model.patterns and len(model.kinds()) == 1 and model.windows is None


def test_stages_without_patterns_and_faulty_lists():
    model = jaxmotif.fit(reviews(0), LABELS, stages=["composition"])
    assert not model.patterns and "AUC 0.9" in jaxmotif.html_report(model, reviews(0), LABELS)
    for options in ({"stages": "motif"}, {"stages": "motifs"}, {"stages": "patterns", "motifs": 3}):
        with pytest.raises(jaxmotif.InputError, match="motifs"):
            jaxmotif.fit(reviews(0), LABELS, **options)


def test_length_or_gc_alone_is_named_and_no_pattern_credited():
    rng = np.random.default_rng(0)
    model = jaxmotif.fit([generate.random_text(rng, 60 + 30 * y) for y in LABELS], LABELS)
    assert not model.patterns and not model.motifs
    assert summaries.fitted(model).startswith("Length alone gives AUC 1.000: the mean length is 90")
    model = jaxmotif.fit([generate.random_text(rng, 90, "ACGT" + "CG" * y) for y in LABELS], LABELS)
    assert not model.patterns and not model.motifs
    assert re.match(
        r"GC content alone .* 6[67]% in 1 against (49|50)% in 0", summaries.fitted(model)
    )


def test_length_alone_makes_nothing_positive(peaks):
    rng = np.random.default_rng(0)
    usual, long = ([generate.random_text(rng, size) for _ in range(200)] for size in (50, 1000))
    assert peaks.predict(long).mean() <= 2 * peaks.predict(usual).mean() < 0.3
    assert peaks.predict([text[:333] + SITE + text[333:] for text in long]).mean() > 0.75


def test_windows_combine_as_the_manual_says(peaks):
    width, _, temperature, _ = peaks.windows
    sequence = generate.random_text(np.random.default_rng(0), 2 * width - 12) + SITE
    starts = [0, round(width / 2), width]
    scores = peaks.decision_function([sequence[at : at + width] for at in starts])
    expected = temperature * scipy.special.logsumexp(scores / temperature, b=1 / 3)
    assert peaks.decision_function(["ACGT", sequence, "N" * 999])[1] == pytest.approx(expected)
    [site] = next(c for c in peaks.explain(sequence).contributions if c.name == "motif_1").sites
    assert site[:2] == (2 * width - 12, 2 * width)


def test_blank_sequences_get_no_class_and_all_scores_are_exact_sums(peaks, text, tmp_path):
    np.testing.assert_array_equal(peaks.predict_proba(["", "NNNN", "N" * 500]), 0.5)
    cases = [
        (peaks, ["", "NN", SITE, "N" * 200 + 9 * SITE]),
        (text, ["", "new", 9 * "aful bless "]),
    ]
    for model, sequences in cases:
        model.save(tmp_path)
        assert jaxmotif.load(tmp_path) == model
        for sequence, score in zip(sequences, model.decision_function(sequences), strict=True):
            found = model.explain(sequence)
            total = found.intercept + sum(part.contribution for part in found.contributions)
            assert total == pytest.approx(score, abs=1e-9) == found.score


def test_past_memory_the_default_still_finishes(caplog):
    model = jaxmotif.fit(*noisy(0, rows=300), memory="500kB")
    assert model.patterns and "leaves out motifs and composition" in caplog.text


def test_an_interrupt_does_not_wait_for_the_motifs(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    finished = []
    monkeypatch.setattr("jaxmotif.fitting.stages.patterns.index", interrupted)
    monkeypatch.setattr("jaxmotif.motifs.census.take", lambda *arguments: finished.append(1))
    with pytest.raises(KeyboardInterrupt):
        jaxmotif.fit(*noisy(0))
    assert not finished


def test_neither_an_index_on_disk_nor_one_long_row_costs_the_motifs(monkeypatch, caplog):
    monkeypatch.setattr("jaxmotif.system.budget._LARGEST_WHOLE", 1000)
    monkeypatch.setattr("jaxmotif.system.budget._CACHED_PART", 50_000)
    sequences, labels = noisy(0)
    genome = generate.random_text(np.random.default_rng(1), 25_000, "ACGT")
    model = jaxmotif.fit([*sequences, genome], [*labels, labels[-1]], memory="8GB")
    assert "on disk" in caplog.text and "motifs" in kept(model) and model.filters


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("kind", ["count", "short", "gapped", "pair"])
def test_counts_equal_plain_loops(kind, both_strands):
    sequences = generate.awkward(0, rows=30, longest=25)
    matrix, names = composition.KINDS[kind].counter(
        alphabets.encode(sequences, "dna"), composition.Tally(both_strands)
    )
    assert len(names) == len(set(names)) > 1
    for name, column in zip(names, matrix.toarray().T, strict=True):
        other = "*".join(map(oracle.reverse_complement, name.split("*")[::-1]))
        expected = [
            sum(
                all(letter in ("*", base) for letter, base in zip(form, text[at:], strict=False))
                for form in ({name, other} if both_strands else {name})
                for at in range(len(text) - len(name) + 1)
            )
            for text in sequences
        ]
        assert column.tolist() == expected


def test_places_and_ends():
    corpus = alphabets.encode(["MKXLW", "K"], "protein")
    for kind, names in [("place", "M@1 K@2 L@4 W@5"), ("end", "M@1 K@2 L@-2 W@-1")]:
        counts = composition.KINDS[kind].counter(corpus, composition.Tally())
        assert {counts.names[at] for at in counts.matrix[[0]].indices} == set(names.split())


def test_tfidf_and_its_ridge_fit_equal_scikit_learn():
    texts, targets = reviews(0), 2.0 * np.array([LABELS]) - 1
    design = dense.design(alphabets.encode(texts, "words"), ["piece"], 1, both_strands=False)
    counter = CountVectorizer(
        analyzer="char_wb", ngram_range=(2, 5), vocabulary=design.blocks[0].names
    )
    expected = TfidfTransformer(sublinear_tf=True).fit_transform(counter.transform(texts))
    np.testing.assert_allclose(design.values.toarray(), expected.toarray(), atol=1e-3)
    start = dense.Fitted(design, np.zeros((1 + design.basis.shape[1], 1)))
    found = dense.fit(start, targets, np.ones(400), LOSSES["logistic"], 1 / 400)
    peer = LogisticRegression(tol=1e-8).fit(expected @ design.basis, LABELS)
    scores = peer.decision_function(expected @ design.basis)
    np.testing.assert_allclose(design.scores(found.parameters)[0], scores, atol=0.02)


@pytest.mark.parametrize(
    "field, value", [("windows", {"width": 0}), ("composition", [{"kind": "x"}])]
)
def test_damage_to_the_new_fields_is_refused(text, write, field, value):
    with pytest.raises(jaxmotif.InputError, match="not a whole"):
        jaxmotif.load(write(json.dumps(json.loads(text.to_json()) | {field: value})))

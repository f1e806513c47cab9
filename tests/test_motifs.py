"""Soft motifs, their sites, and the explanations and files made from them."""

import collections
import itertools

import numpy as np
import pytest
import scipy.stats
from Bio import motifs as biopython
from memelite.io import read_meme

import jaxmotif
from jaxmotif import metrics
from jaxmotif.data import alphabets, shuffles
from jaxmotif.motifs import scoring, seeds
from tests import generate, oracle

SITE = "TGACCGTAAGCT"


def noisy(seed, site=SITE, symbols="ACGT", rows=1200, flip=True):
    """Sequences of unequal length. The first half hold the site, with errors, on either strand."""
    rng, sequences = np.random.default_rng(seed), []
    for row in range(rows):
        text = generate.random_text(rng, rng.integers(30, 70), symbols)
        if row < rows // 2:
            copy = "".join(rng.choice(list(symbols)) if rng.random() < 0.15 else s for s in site)
            start = rng.integers(len(text) - len(site) + 1)
            text = text[:start] + copy + text[start + len(site) :]
        sequences.append(oracle.reverse_complement(text) if flip and rng.random() < 0.5 else text)
    return sequences, [1] * (rows // 2) + [0] * (rows // 2)


@pytest.fixture(scope="module")
def model():
    return jaxmotif.fit(*noisy(0), motifs=4)


def test_one_whole_motif_that_beats_the_patterns(model):
    [motif] = model.motifs
    assert motif.consensus.strip("N") in (SITE, oracle.reverse_complement(SITE))
    assert len(motif.consensus) <= len(SITE) + 2 and motif.p_value < 1e-10
    assert motif.shares[0] < 0.15 < 0.8 < motif.shares[1]
    assert np.median(np.max(motif.probabilities, 1)) == pytest.approx(0.89, abs=0.04)
    fresh, labels = noisy(1)
    plain = jaxmotif.fit(*noisy(0))
    assert model.evaluate(fresh, labels)["auc"] > plain.evaluate(fresh, labels)["auc"] + 0.005
    chances = model.predict_proba(fresh)[:, 1]
    claimed, reached = np.maximum(chances, 1 - chances).mean(), np.mean((chances > 0.5) == labels)
    assert claimed == pytest.approx(reached, abs=0.03)


def test_protein_regression():
    site = "WCHDYKM"
    sequences, labels = noisy(0, site, "ACDEFGHIKLMNPQRSTVWY", rows=600, flip=False)
    values = 500 + 40 * np.array(labels) + np.random.default_rng(0).normal(0, 10, 600)
    fitted = jaxmotif.fit(sequences, values, motifs=2)
    assert site in fitted.motifs[0].consensus
    plain = jaxmotif.fit(sequences, values)
    assert fitted.training["folds"][0]["rmse"] < plain.training["folds"][0]["rmse"] < 20
    assert fitted.predict(sequences).mean() == pytest.approx(values.mean(), abs=2)


def test_many_classes_of_rna(tmp_path):
    sites = ["UGUAAAUAC", "CCGAUGGCA"]
    parts = [noisy(n, site, "ACGU", rows=400, flip=False)[0] for n, site in enumerate(sites)]
    sequences, labels = parts[0][:200] + parts[1], np.repeat(["a", "b", "none"], 200)
    fitted = jaxmotif.fit(sequences, labels, motifs=4)
    for number, site in enumerate(sites):
        [motif] = [motif for motif in fitted.motifs if site in motif.consensus]
        assert np.argmax(motif.weights) == number
    found = fitted.explain(sequences[0], "b")
    total = found.intercept + sum(part.contribution for part in found.contributions)
    assert total == pytest.approx(fitted.decision_function(sequences[:1])[0, 1])
    fitted.save(tmp_path)
    assert "ALPHABET= ACGU" in (tmp_path / "motifs.meme").read_text()


def test_shuffled_labels_find_nothing(tmp_path, command):
    sequences, labels = noisy(0)
    rows = zip(np.random.default_rng(0).permutation(labels), sequences, strict=True)
    (tmp_path / "data").write_text("".join(f"{label} {sequence}\n" for label, sequence in rows))
    code, _, err = command("fit", tmp_path / "data", "--motifs=4", f"--out={tmp_path}")
    assert code == 0 and "found nothing" in err and not jaxmotif.load(tmp_path).motifs


def test_p_values_are_mann_whitneys_and_allow_for_covariates():
    rng = np.random.default_rng(0)
    labels, noise = rng.random(300) < 0.4, rng.normal(size=(2, 300))
    scores = (0.4 * labels + noise[0]).round(1)
    expected = scipy.stats.mannwhitneyu(scores[labels], scores[~labels], False, "greater").pvalue
    assert metrics.association_p_value(labels, scores) == pytest.approx(expected)
    length = 3 * labels + noise[0]
    assert metrics.association_p_value(labels, length + noise[1]) < 1e-10
    assert metrics.association_p_value(labels, length + noise[1], length[:, None]) > 0.01


def test_shifts_and_reverse_complements_are_one_seed():
    texts = ["GACCGT", "ACCGTAA", oracle.reverse_complement("TGACCG"), "GGGGCA"]
    patterns = [alphabets.encode([text], "dna").tokens[:-1].astype(int) for text in texts]
    found = seeds.merge(patterns, [1] * 4, count=9, frame=25, symbols=4, both_strands=True)
    spelt = ["".join("ACGT"[column.argmax()] for column in seed if column.any()) for seed in found]
    assert spelt == ["TGACCGTAA", "GGGGCA"]


def by_loops(matrix, bias, text):
    """The score with each symbol under the middle column."""
    half = len(matrix) // 2
    padded = "N" * half + text + "N" * len(matrix)
    return [
        bias
        + sum(
            column["ACGT".index(s)]
            for column, s in zip(matrix, padded[at:], strict=False)
            if s != "N"
        )
        for at in range(len(text))
    ]


@pytest.mark.parametrize("both_strands", [False, True])
def test_values_equal_plain_loops(both_strands, monkeypatch):
    monkeypatch.setattr(scoring, "_CHUNK", 17)
    rng, sequences = np.random.default_rng(0), generate.awkward(0, rows=30, longest=30)
    Soft = collections.namedtuple("Soft", "matrix bias")
    motifs = [Soft(rng.normal(size=(width, 4)), -2.0) for width in (4, 7, 10)]
    found = scoring.values(
        scoring.Bank.of(motifs), alphabets.encode(sequences, "dna"), both_strands=both_strands
    )
    for text, values in zip(sequences, found, strict=True):
        strands = [text, oracle.reverse_complement(text)][: 1 + both_strands]
        expected = [np.log1p(np.exp([by_loops(*m, s) for s in strands]).sum()) for m in motifs]
        np.testing.assert_allclose(values, expected)


def test_explanations_sum_to_the_score(model):
    for sequence in [*noisy(2, rows=6)[0], "", "NNN"]:
        found = model.explain(sequence)
        total = found.intercept + sum(part.contribution for part in found.contributions)
        assert total == pytest.approx(found.score) == model.decision_function([sequence])[0]


def test_sites_are_every_match_in_order(model, tmp_path, command, monkeypatch):
    monkeypatch.setattr("jaxmotif.patterns._CHUNK", 500)
    monkeypatch.setattr("jaxmotif.data.dataset._BATCH", 1000)
    rng = np.random.default_rng(0)
    records = {
        f"chr{n}": generate.random_text(rng, 700) + SITE + oracle.reverse_complement(SITE)
        for n in range(3)
    }
    (tmp_path / "genome").write_text(
        "".join(f">{name}\n{text}\n" for name, text in records.items())
    )
    model.save(tmp_path)
    rows = [
        line.split("\t") for line in command("sites", tmp_path, tmp_path / "genome")[1].splitlines()
    ]
    assert rows == sorted(rows, key=lambda row: (row[0], int(row[1])))
    scores, sizes = np.array([(int(row[4]), abs(float(row[6]))) for row in rows]).T
    assert scores.min() >= 0 and 500 < scores.max() <= 1000
    np.testing.assert_allclose(scores, sizes * scores.max() / sizes.max(), atol=1)
    expected = {
        (name, at, at + len(form), term.pattern, strand, f"{term.weight:.6g}")
        for (name, text), term in itertools.product(records.items(), model.patterns)
        for strand, form in zip(
            "+-", (term.pattern, oracle.reverse_complement(term.pattern)), strict=True
        )
        for at in range(len(text))
        if text.startswith(form, at)
    }
    exact = [(r[0], int(r[1]), int(r[2]), r[3], r[5], r[6]) for r in rows if r[3] != "motif_1"]
    assert set(exact) == expected and len(exact) == len(expected)
    _, out, _ = command(
        "sites", tmp_path, tmp_path / "genome", "--only_motifs", "--min_contribution=1"
    )
    planted = [
        row for row in map(str.split, out.splitlines()) if row[0] == "chr1" and int(row[1]) > 695
    ]
    assert {row[5] for row in planted} == {"+", "-"}
    for _, start, end, _, _, strand, _ in planted:
        text = records["chr1"][int(start) : int(end)]
        text = text if strand == "+" else oracle.reverse_complement(text)
        assert model.motifs[0].consensus.strip("N") in text


def test_other_programs_read_the_meme_file(model, tmp_path):
    model.save(tmp_path)
    assert jaxmotif.load(tmp_path) == model
    expected = np.array(model.motifs[0].probabilities)
    with (tmp_path / "motifs.meme").open() as file:
        [read] = biopython.parse(file, "minimal")
    np.testing.assert_allclose(np.array([read.pwm[base] for base in "ACGT"]).T, expected, atol=0.01)
    [matrix] = read_meme(str(tmp_path / "motifs.meme")).values()
    np.testing.assert_allclose(matrix.T, expected, atol=1e-6)


def test_positives_alone_are_set_against_shuffles(tmp_path, command):
    (tmp_path / "peaks").write_text("".join(f">p\n{s}\n" for s in noisy(0)[0][:600]))
    code, _, err = command(
        "fit", f"--positives={tmp_path}/peaks", "--motifs=4", f"--out={tmp_path}"
    )
    consensus = jaxmotif.load(tmp_path).motifs[0].consensus
    assert code == 0 and "shuffles" in err
    assert SITE in consensus or oracle.reverse_complement(SITE) in consensus


def test_shuffles_are_uniform_over_the_sequences_with_the_same_pairs():
    def pairs(tokens):
        return tokens[:1], collections.Counter(itertools.pairwise(tokens))

    corpus = alphabets.encode(["ACAGCATCA"] * 6000 + generate.awkward(0, rows=50), "dna")
    shuffled = shuffles.keep_pairs(np.random.default_rng(0), corpus)
    before, after = (
        [tuple(c.tokens[a : b - 1].tolist()) for a, b in itertools.pairwise(c.starts)]
        for c in (corpus, shuffled)
    )
    assert list(map(pairs, before)) == list(map(pairs, after))
    counts = collections.Counter(after[:6000])
    assert set(counts) == {
        p for p in set(itertools.permutations(before[0])) if pairs(p) == pairs(before[0])
    }
    assert scipy.stats.chisquare(list(counts.values())).pvalue > 1e-3

"""Motifs in a model: their scores and sites, and the explanations and files made from them."""

import collections
import dataclasses
import itertools
from xml.etree import ElementTree

import numpy as np
import pandas
import pytest
import scipy.stats
from Bio import motifs as biopython
from matplotlib.figure import Figure
from memelite.io import read_meme

import jaxmotif
from jaxmotif.core.labels import Labels
from jaxmotif.data import alphabets, shuffles
from jaxmotif.model import scoring
from jaxmotif.model.chance import Tail
from jaxmotif.model.matrices import Filter, frozen
from jaxmotif.motifs import bank, network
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
    plain = jaxmotif.fit(*noisy(0), stages="patterns")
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
    plain = jaxmotif.fit(sequences, values, stages="patterns")
    # Gapped patterns already hold this site, so an honest score shows no gain from its motif.
    errors = [own.training["held_out"]["rmse"] for own in (fitted, plain)]
    assert errors[0] == pytest.approx(errors[1], rel=0.02) and errors[0] < 15
    assert fitted.predict(sequences).mean() == pytest.approx(values.mean(), abs=2)


def test_many_classes_of_rna(tmp_path):
    sites = ["UGUAAAUAC", "CCGAUGGCA"]
    parts = [noisy(n, site, "ACGU", rows=400, flip=False)[0] for n, site in enumerate(sites)]
    sequences, labels = parts[0][:200] + parts[1], np.repeat(["a", "b", "none"], 200)
    fitted = jaxmotif.fit(sequences, labels, motifs=4)
    for number, site in enumerate(sites):
        [motif] = [motif for motif in fitted.motifs if site in motif.consensus]
        assert motif.marks == "ab"[number] and motif.name.endswith(f"_{motif.marks}")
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


@pytest.mark.parametrize("strands", [1, 2])
def test_values_equal_plain_loops(strands, monkeypatch):
    monkeypatch.setattr(scoring, "_CHUNK", 50)
    monkeypatch.setattr(scoring, "_STRETCH", 29)
    rng, sequences = np.random.default_rng(0), generate.awkward(0, rows=30, longest=30)
    filters = [
        Filter("", (1,), frozen(rng.normal(size=(w, 4))), -2, frozen(rng.normal(size=(strands, 3))))
        for w in (4, 7, 10)
    ]
    bank = scoring.Bank.of(filters, both_strands=False)
    found = np.log1p(scoring.Scanner(bank).totals(alphabets.encode(sequences, "dna")))
    for text, values in zip(sequences, found, strict=True):
        places, expected = (np.arange(len(text)) + 0.5) / max(len(text), 1), []
        for own in filters:
            other = by_loops(own.matrix, own.bias, oracle.reverse_complement(text))[::-1]
            pairs = zip([by_loops(own.matrix, own.bias, text), other], own.profile, strict=False)
            scores = [s + np.interp(places, [1 / 6, 3 / 6, 5 / 6], knots) for s, knots in pairs]
            expected.append(np.log1p(np.exp(scores).sum()))
        np.testing.assert_allclose(values, expected, rtol=1e-5)


@pytest.mark.parametrize("both_strands", [False, True])
@pytest.mark.parametrize("length", [None, 30])
def test_the_model_scores_as_the_bank_does_in_training(model, length, both_strands):
    sequences, labels = noisy(3, rows=60)
    corpus = alphabets.encode([text[:length] for text in sequences], "dna")
    training = bank.Training.of(
        corpus, [Labels((0, 1), np.array(labels))], both_strands=both_strands, may_place=True
    )
    motifs = [model.motifs[0]._replace(profile=None, window=w) for w in (None, (3, 9))]
    rng, chances = np.random.default_rng(0), np.full(60, 1 / 60)
    trained = bank.train(rng, training, [chances], motifs)
    features = dataclasses.replace(model.features, both_strands=both_strands)
    terms = bank.terms(training, motifs, trained)
    scores = dataclasses.replace(
        model, features=features, patterns=(), composition=(), windows=None, **terms
    ).scorer()(corpus)
    drawn = bank._drawer(training, np.arange(60.0)[None], chances, np.ones((1, 60)))(rng)
    batch = network.Batch(*(field[0] for field in drawn))
    inside = network._scores(trained, bank._fixed(training, motifs, 0), batch, training.form)
    rows = batch.targets[batch.weights > 0].astype(int)
    assert np.ptp(scores) > 2
    np.testing.assert_allclose(inside[batch.weights > 0], scores[rows, 0], atol=0.02)


def test_a_sequence_and_its_reverse_complement_score_alike(model):
    sequences = noisy(4, rows=20)[0]
    others = list(map(oracle.reverse_complement, sequences))
    np.testing.assert_allclose(model.scores(sequences), model.scores(others), atol=1e-4)


def test_explanations_sum_to_the_score(model):
    for sequence in [*noisy(2, rows=6)[0], "", "NNN"]:
        found = model.explain(sequence)
        total = found.intercept + sum(part.contribution for part in found.contributions)
        assert total == pytest.approx(found.score) == model.decision_function([sequence])[0]


def sites(command, folder, *flags):
    return [
        line.split("\t")
        for line in command("sites", folder, folder / "genome", *flags)[1].splitlines()
    ]


@pytest.fixture
def genome(model, tmp_path):
    rng, both = np.random.default_rng(0), SITE + oracle.reverse_complement(SITE)
    records = {f"chr{n}": generate.random_text(rng, 700) + both for n in range(3)}
    (tmp_path / "genome").write_text("".join(f">{name}\n{s}\n" for name, s in records.items()))
    model.save(tmp_path)
    return records


def test_sites_are_every_match_in_order(model, genome, tmp_path, command, monkeypatch):
    monkeypatch.setattr("jaxmotif.model.patterns._CHUNK", 500)
    monkeypatch.setattr("jaxmotif.data.table.BATCH", 1000)
    rows = sites(command, tmp_path, "--terms=all")
    assert rows == sorted(rows, key=lambda row: (row[0], int(row[1])))
    scores, sizes = np.array([(int(row[4]), abs(float(row[6]))) for row in rows]).T
    assert scores.min() >= 0 and 500 < scores.max() <= 1000
    np.testing.assert_allclose(scores, sizes * scores.max() / sizes.max(), atol=1)
    expected = {
        (name, at, at + len(form), term.pattern, strand, f"{term.weight:.6g}")
        for (name, text), term in itertools.product(genome.items(), model.patterns)
        for form, strand in {
            oracle.reverse_complement(term.pattern): "-",
            term.pattern: "+",
        }.items()
        for at in range(len(text))
        if text.startswith(form, at)
    }
    exact = [(r[0], int(r[1]), int(r[2]), r[3], r[5], r[6]) for r in rows if r[3] != "motif_1"]
    assert set(exact) == expected and len(exact) == len(expected)


def test_the_default_track_holds_rare_sites_of_enriched_motifs(genome, tmp_path, command):
    rows = sites(command, tmp_path)
    assert rows == sites(command, tmp_path, "--only_motifs") and len(rows) < 9
    assert {row[3] for row in rows} == {"motif_1"} and max(float(row[7]) for row in rows) <= 1e-4
    planted = [row for row in rows if row[0] == "chr1" and int(row[1]) > 695]
    assert [row[1:3] for row in planted] == [["700", "712"], ["712", "724"]]
    assert {row[5] for row in planted} == {"+", "-"}
    loose = [float(row[7]) for row in sites(command, tmp_path, "--max_p_value=0.01")]
    assert 0.008 < max(loose) <= 0.01 and len(loose) == pytest.approx(2 * 2100 * 0.01, rel=0.4)


def test_p_values_equal_a_count_of_all_words(model):
    motif = model.motifs[0]._replace(background=(0.3, 0.2, 0.1, 0.4))
    motif = motif._replace(matrix=motif.matrix[:6])
    words = np.array(list(itertools.product(range(4), repeat=6)))
    scores = motif.bias + np.array(motif.matrix)[np.arange(6), words].sum(1)
    chances = motif.chances[words].prod(1)
    expected = [chances[scores >= score - 1e-4].sum() for score in scores]
    np.testing.assert_allclose(Tail.of(motif).p_value(scores), expected, rtol=0.02, atol=2e-3)
    assert Tail.of(motif).p_value(scores.max()) == pytest.approx(chances[scores.argmax()])


def test_each_class_has_its_own_motifs_and_a_palindrome_one_row(tmp_path, command):
    palindrome = "TGACAGCTGTCA"
    sequences = noisy(0, palindrome)[0][:300] + noisy(1)[0][:300]
    fitted = jaxmotif.fit(sequences, ["bound"] * 300 + ["unbound"] * 300, motifs=4)
    fitted.save(tmp_path)
    table = pandas.read_csv(tmp_path / "motifs.tsv", sep="\t")
    assert list(table["class"]) == ["bound", "unbound"] and table["consensus"][0] == palindrome
    assert table["share_bound"][0] > 0.8 > 0.1 > table["share_bound"][1]
    assert list(read_meme(str(tmp_path / "motifs.meme"))) == [f"motif_1 {palindrome}"]
    (tmp_path / "genome").write_text(f">g\nAAAA{palindrome}AAAA{SITE}\n")
    assert [row[1:4] for row in sites(command, tmp_path)] == [["4", "16", "motif_1"]]
    assert [row[3] for row in sites(command, tmp_path, "--terms=motifs")] == ["motif_1", "motif_2"]


def test_logos_are_saved_and_drawn_and_stale_ones_removed(model, tmp_path):
    model.save(tmp_path)
    picture = ElementTree.parse(tmp_path / "logos/motif_1.svg").getroot()
    tall = [
        use for use in picture.findall("{*}use") if float(use.get("transform").split()[3]) < -20
    ]
    spelt = "".join(use.get("{http://www.w3.org/1999/xlink}href")[1:] for use in tall)
    assert spelt == model.motifs[0].consensus
    axes = model.plot_logo(model.motifs[0], Figure().subplots(), reverse=True)
    assert len(axes.patches) == len(picture.findall("{*}use"))
    assert model.motifs[0].consensus in model._repr_html_()
    (tmp_path / "logos/motif_9.svg").write_text("the user's own")
    dataclasses.replace(model, motifs=()).save(tmp_path)
    assert [path.name for path in tmp_path.rglob("motif*")] == ["motif_9.svg"]


def test_other_programs_read_the_meme_file(model, tmp_path):
    model.save(tmp_path)
    assert jaxmotif.load(tmp_path) == model
    expected = np.array(model.motifs[0].probabilities)
    with (tmp_path / "motifs.meme").open() as file:
        [read] = biopython.parse(file, "minimal")
    np.testing.assert_allclose(np.array([read.pwm[base] for base in "ACGT"]).T, expected, atol=0.01)
    assert list(read.background.values()) == pytest.approx(model.motifs[0].background, abs=1e-5)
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


@pytest.mark.parametrize("length, text", [(1, "ACAGC"), (2, "ACAGCATCA"), (3, "CAGCATCAC")])
def test_shuffles_are_uniform_over_the_sequences_with_the_same_words(length, text):
    def words(tokens):
        starts = range(len(tokens) - length + 1)
        return tokens[: length - 1], collections.Counter(tokens[at : at + length] for at in starts)

    corpus = alphabets.encode([text] * 6000 + generate.awkward(0, rows=50), "dna")
    shuffled = shuffles.keep_words(np.random.default_rng(0), corpus, length)
    before, after = (
        [tuple(c.tokens[a : b - 1].tolist()) for a, b in itertools.pairwise(c.starts)]
        for c in (corpus, shuffled)
    )
    assert list(map(words, before)) == list(map(words, after))
    counts = collections.Counter(after[:6000])
    assert set(counts) == {
        p for p in set(itertools.permutations(before[0])) if words(p) == words(before[0])
    }
    assert scipy.stats.chisquare(list(counts.values())).pvalue > 1e-3

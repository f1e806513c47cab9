"""Related rows are held out together, and rows that only share a common part are not."""

import numpy as np
import pytest
import scipy.sparse.csgraph

import jaxmotif
from jaxmotif.data import alphabets, flanks, groups, stored, words
from jaxmotif.export import summaries
from tests import oracle
from tests.generate import random_text

RESIDUES = "ACDEFGHIKLMNPQRSTVWY"
ADAPTER = random_text(np.random.default_rng(99), 60)


def mutated(rng, text, share, symbols="ACGT"):
    return "".join(rng.choice(list(symbols)) if rng.random() < share else s for s in text)


def inserted(rng, text, site):
    start = rng.integers(len(text) - len(site) + 1)
    return text[:start] + site + text[start + len(site) :]


def windows(rng):
    region = random_text(rng, 220)
    return [region[start : start + 100] for start in range(0, 121, 60)]


def strands(rng):
    text = random_text(rng, 80)
    return [text, oracle.reverse_complement(text), oracle.reverse_complement(text[20:])]


def variants(rng, length=100, share=0.04, count=3):
    text = random_text(rng, length)
    return [mutated(rng, text, share) for _ in range(count)]


def behind_an_adapter(rng):
    return [ADAPTER + text for text in variants(rng, 60, 0.02)]


def proteins(rng):
    """Each is 70% identical to an ancestor that is not among them, and has lost a residue."""
    text = random_text(rng, 200, RESIDUES)
    cuts = rng.integers(200, size=6)
    return [mutated(rng, text[:cut] + text[cut + 1 :], 0.3, RESIDUES) for cut in cuts]


def peptides(rng):
    text = random_text(rng, 15, RESIDUES)
    return [text, *(inserted(rng, text, rng.choice(list(RESIDUES))) for _ in range(2))]


def texts(rng):
    sentence = [f"w{number}" for number in rng.integers(500, size=12)]
    return [" ".join(sentence[:at] + ["new"] + sentence[at + 1 :]) for at in (0, 5, 9)]


def files(rng):
    body = rng.bytes(rng.integers(500, 3000))
    return [b"MZ" * 40 + body[:at] + rng.bytes(30) + body[at:] + bytes(900) for at in (9, 200, 400)]


FAMILIES = [windows, strands, variants, behind_an_adapter, proteins, peptides, texts, files]


def families(make, count=80):
    """Rows in a random order, their labels, which only the family decides, and their families."""
    rng = np.random.default_rng(0)
    rows = [(text, number) for number in range(count) for text in make(rng)]
    sequences, numbers = zip(*(rows[at] for at in rng.permutation(len(rows))), strict=True)
    return list(sequences), np.array(numbers) % 2, np.array(numbers)


def find(sequences, labels):
    alphabet = alphabets.detect(sequences)
    return groups.find(alphabets.encode(sequences, alphabet), alphabet, np.array(labels))


@pytest.mark.parametrize("make", FAMILIES)
def test_families_are_found_and_never_mixed(make):
    sequences, labels, numbers = families(make)
    found = find(sequences, labels)
    assert 80 <= found.size <= 88 and not found.parted
    assert len(set(zip(found.numbers, numbers, strict=True))) == found.size


def test_a_few_families_in_each_class():
    sequences, labels, _ = families(lambda rng: variants(rng, share=0.02, count=15), 8)
    assert find(sequences, labels).size == 8


def test_large_families():
    sequences, labels, _ = families(lambda rng: variants(rng, share=0.06, count=40), 30)
    assert find(sequences, labels).size == 30


@pytest.mark.parametrize("make", [windows, proteins, texts])
def test_random_labels_on_families_score_as_chance(make):
    model = jaxmotif.fit(*families(make)[:2])
    low, high = model.training["held_out"]["interval"]
    assert low < 0.5 < high and model.training["found_nothing"]
    assert f"Groups    {model.training['groups']}; related rows" in summaries.fitted(model)


@pytest.mark.parametrize("make", [strands, behind_an_adapter, proteins, files])
def test_groups_are_the_same_on_disk_and_in_small_stretches(make, monkeypatch):
    sequences, labels, _ = families(make)
    expected, alphabet = find(sequences, labels), alphabets.detect(sequences)
    monkeypatch.setattr(words, "_STRETCH", 999)
    monkeypatch.setattr(flanks, "_STRETCH", 777)
    monkeypatch.setattr(flanks, "_PAIRS_AT_ONCE", 50)
    corpus = stored.join(alphabets.encode_batches(sequences, alphabet), held=0)
    np.testing.assert_array_equal(groups.find(corpus, alphabet, labels).numbers, expected.numbers)


@pytest.mark.parametrize(
    "site, rows", [("GATTACAG", 300), (ADAPTER[::-1], 300), (ADAPTER[::-1], 20)]
)
def test_an_adapter_or_a_long_signature_makes_no_relatives(site, rows):
    rng, labels = np.random.default_rng(0), np.arange(rows) % 2
    inserts = [inserted(rng, random_text(rng, 90), site * label) for label in labels]
    training = jaxmotif.fit([ADAPTER + text for text in inserts], labels).training
    assert training["groups"] >= 0.99 * rows and training["held_out"]["auc"] > 0.98
    assert not training["found_nothing"]


@pytest.mark.parametrize("symbols", ["ACGT", RESIDUES])
def test_a_mutational_scan_is_fitted(symbols):
    rng = np.random.default_rng(0)
    parent = random_text(rng, 70, symbols)
    mutants = [mutated(rng, parent, 0.05, symbols) for _ in range(600)]
    harm = [sum(a != b for a, b in zip(parent[20:35], m[20:35], strict=True)) for m in mutants]
    training = jaxmotif.fit(mutants, harm + rng.normal(0, 0.2, 600), max_gap=0).training
    assert training["common_words"] > 0.5
    assert training["groups"] > 400 and training["held_out"]["pearson"] > 0.8


def test_one_long_chain_is_cut_into_blocks_and_the_summary_says_so():
    region = random_text(np.random.default_rng(0), 8100)
    tiles = [region[start : start + 100] for start in range(0, 8000, 20)]
    model = jaxmotif.fit(tiles, np.arange(400) // 10 % 2)
    assert 10 <= model.training["groups"] <= 30 and 0 < model.training["parted_relatives"] < 120
    assert model.training["held_out"]["auc"] < 0.7
    assert "rows have a relative in another group" in summaries.fitted(model)


def test_relatives_leave_as_many_given_groups_as_there_are_folds():
    sequences, labels, _ = families(variants, 20)
    model = jaxmotif.fit(sequences, labels, groups=range(60), folds=30, penalty=50)
    assert len(model.training["folds"]) == 30 and model.training["parted_relatives"] == 60


def test_components_are_scipys():
    first, second = np.random.default_rng(0).integers(500, size=(2, 300))
    graph = scipy.sparse.coo_array((np.ones(300), (first, second)), shape=(500, 500))
    expected = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    np.testing.assert_array_equal(groups._components(first, second, 500), expected)


@pytest.mark.parametrize("name", ["overlaps", "strands", "variants", "families"])
def test_made_files(shared, name):
    data = jaxmotif.read(shared / f"inputs/made/random-{name}.csv.gz")
    training = jaxmotif.fit(data.sequences, data.labels).training
    assert training["found_nothing"] and training["held_out"]["auc"] < 0.6

"""Discovery finds what was planted, and nothing else."""

import numpy as np
import pytest

import jaxmotif
from benchmarks import planted
from benchmarks.planted import discover
from jaxmotif.data import alphabets
from jaxmotif.motifs import tiles
from tests import generate, oracle
from tests.test_motifs import noisy


def holds(motif, site):
    return site in motif.consensus or oracle.reverse_complement(site) in motif.consensus


def test_the_scan_finds_the_best_site_of_plain_loops():
    rng, sequences = np.random.default_rng(0), generate.awkward(0, rows=40, longest=40)
    matrix = np.zeros((tiles.FRAME, 4))
    matrix[13:19] = rng.integers(-20, 20, (6, 4)) / tiles.UNIT
    cut = tiles.Tiles.of(alphabets.encode(sequences, "dna"), 8, both_strands=True)
    [hits] = cut.find([tiles.Probe(matrix)])
    for row, text in enumerate(sequences):
        forms = text, oracle.reverse_complement(text)
        words = [form[at : at + 6] for form in forms for at in range(len(text) - 5)]
        scores = [
            sum(matrix[13 + at, "ACGT".index(base)] for at, base in enumerate(word))
            for word in words
            if "N" not in word
        ]
        best = hits.scores[cut.rows == row].max() / tiles.UNIT
        assert best == max(scores) if scores else best < -40


def test_most_of_ten_known_motifs_come_back():
    sequences, motifs = planted.draw(0, rows=4000)
    found = [np.array(motif.probabilities) for motif in discover(sequences)]
    assert planted.recovered(found, motifs) >= 6 and planted.false(found, motifs) <= 1


@pytest.mark.parametrize(
    "site, rows",
    [("GATCA", 3000), ("TGCACC*****GGTACA", 600), ("TGACCGTAAGCTTCAGGCATTGCAAGTCCA", 300)],
)
def test_short_spaced_and_wide_motifs(site, rows):
    [motif] = discover(*generate.planted(0, site, rows=rows, length=70))
    assert holds(motif, site.replace("*", "N")) and len(motif.consensus) == len(site)


def test_a_motif_is_not_explained_by_its_own_letters():
    site = "GGCCGCGGGCACCG"
    sequences, labels = generate.planted(0, site, rows=200, length=24)
    assert holds(discover(sequences, labels)[0], site)


def test_fifty_sequences_and_a_rare_site():
    assert holds(discover(generate.planted(0, "TGACCGTAAG", rows=100)[0][:50])[0], "TGACCGTAAG")
    sequences = generate.planted(1, "GATTACAGC", rows=1000, length=60)[0][450:]
    sequences += generate.planted(2, rows=900, length=60)[0][450:]
    [motif] = discover(sequences, [1] * 500 + [0] * 500)
    assert holds(motif, "GATTACAGC") and motif.sites == pytest.approx(50, abs=2)


def test_a_motif_at_a_place_comes_with_it():
    [motif] = discover(*generate.planted(0, "GTA", rows=600, at=21), strands="given")
    start = motif.window[0] + motif.consensus.index("GTA")
    assert start == 22 and motif.window[0] == motif.window[1]
    assert np.argmax(motif.places) + 1 == motif.window[0]


def test_the_order_of_the_rows_changes_nothing():
    sequences, labels = map(np.array, noisy(0))
    order = np.random.default_rng(0).permutation(len(labels))
    assert discover(sequences, labels) == discover(sequences[order], labels[order]) != []
    assert discover(sequences[:600]) == discover(sequences[:600][::-1]) != []


def test_length_and_composition_earn_no_motif():
    rng, labels = np.random.default_rng(0), [1] * 500 + [0] * 500
    longer = [generate.random_text(rng, rng.integers(40, 60 + 60 * y)) for y in labels]
    richer = [generate.random_text(rng, 80, "ACGT" + "CG" * y) for y in labels]
    assert discover(longer, labels) == discover(richer, labels) == []


def test_noise_seldom_gives_a_motif_even_among_relatives():
    fits = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        parents = [generate.random_text(rng, 90) for _ in range(60)]
        sequences = [text[at : at + 70] for text in parents for at in range(0, 20, 4)]
        fits += bool(discover(sequences, np.repeat(np.arange(60) % 2, 5)))
    assert fits <= 1


def test_very_long_sequences_get_motifs_but_no_bank(caplog):
    rng = np.random.default_rng(0)
    sequences = [
        "TGACCGTAAGCT".join(generate.random_text(rng, 2100) for _ in range(10)) for _ in range(8)
    ]
    model = jaxmotif.fit(sequences, motifs=4)
    assert holds(model.motifs[0], "TGACCGTAAGCT") and not model.filters
    assert "too long" in caplog.text


def test_real_promoters_and_splice_sites(shared):
    data = jaxmotif.read(next((shared / "data/gue-core-tata").glob("train*")))
    tata, initiator = discover(data.sequences, data.labels)[:2]
    assert "TATA" in tata.consensus and "CA" in initiator.consensus
    assert 25 <= initiator.window[0] - tata.window[0] <= 32
    data = jaxmotif.read(next((shared / "data/splice").glob("train*")))
    found = {motif.marks: motif.consensus for motif in discover(data.sequences, data.labels)}
    assert "GGTRAG" in found["EI"] and "YYNCAG" in found["IE"]

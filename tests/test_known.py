"""Naming motifs after a database."""

import gzip

import numpy as np
import pytest
from pyjaspar import jaspardb

import jaxmotif
from jaxmotif.model.matrices import Motif
from jaxmotif.motifs import known
from tests import oracle
from tests.test_motifs import noisy

MEME = """MEME version 5\r
\r
MOTIF id1 first\r
letter-probability matrix: alength= 4 w= 2\r
\r
 0.5 0.5 0 0\r
 0\t0\t0\t1\r
"""
JASPAR = ">id1 first\nA [ 2 0 ]\nC [ 2 0 ]\nG [ 0 0 ]\nT [ 0 4 ]\n\n"


@pytest.mark.parametrize("content", [MEME, JASPAR, "\ufeff" + JASPAR, gzip.compress(MEME.encode())])
def test_both_formats_as_people_save_them(content, write):
    [entry] = known.read(write(content))
    assert entry[:2] == ("id1", "first")
    np.testing.assert_allclose(entry.probabilities, [[0.5, 0.5, 0, 0], [0, 0, 0, 1]], atol=1e-6)


@pytest.mark.parametrize(
    "content", ["", ">a\nACGT\n", MEME[:-12], MEME * 2, JASPAR + ">b\nA [ 1 ]"]
)
def test_a_faulty_file_is_refused_before_the_fit(content, write):
    with pytest.raises(jaxmotif.InputError, match="MEME or JASPAR format"):
        jaxmotif.fit(*noisy(0, rows=20), motifs=4, known=write(content))


def test_jaspar_is_read_as_its_own_package_reads_it():
    entry = next(entry for entry in known.read("jaspar") if entry.id.startswith("MA0139."))
    database = jaspardb()
    expected = database.fetch_motif_by_id("MA0139")
    database.conn.close()
    assert (entry.id, entry.name, entry.taxon) == (expected.matrix_id, "CTCF", expected.tax_group)
    np.testing.assert_allclose(entry.probabilities.T, list(expected.pwm.values()), atol=1e-6)


def test_motifs_are_named_and_the_known_one_lies_under_them(write, tmp_path):
    model = jaxmotif.fit(*noisy(0, "TGGCCACCAGGGGGCGC", rows=400), motifs=4, known="jaspar")
    [motif] = model.motifs
    assert motif.known[0].name == "CTCF" and motif.known[0].q_value < 0.01
    model.save(tmp_path)
    assert jaxmotif.load(tmp_path) == model and "CTCF (MA" in (tmp_path / "motifs.tsv").read_text()
    piece = oracle.reverse_complement(motif.consensus[3:14])
    rows = (" ".join(str(9 * (base == own)) for own in piece) for base in "ACGT")
    entries = known.read(write("\n".join([">x mine", *rows])))
    [[match]] = [own.known for own in known.named([motif], entries, both_strands=True)]
    spelt = "".join("ACGT"[at] for at in np.argmax(match.probabilities, axis=1))
    assert (match.name, match.offset, spelt) == ("mine", 3, motif.consensus[3:14])


def test_a_chance_match_gives_no_name(monkeypatch):
    def spelt(word):
        return np.array([[base == own for base in "ACGT"] for own in word], float)

    def all_significant(queries, targets, **options):
        return np.zeros((5, len(queries), len(targets)))

    monkeypatch.setattr("memelite.tomtom", all_significant)
    motif = Motif("m", "", (0.0,), (), 0.0, 0.0, spelt("ATTGGTCATACC"), 0, 0.0, (), ())
    entries = [known.Entry(word, word, spelt(word), "") for word in ("CCACTAGGTGGC", "TGGTCATA")]
    [found] = known.named([motif], entries, both_strands=True)
    assert [match.name for match in found.known] == ["TGGTCATA"]

"""`variants`, `explain` and `scan` equal `predict` on sequences that are cut and edited here."""

import csv
import dataclasses
import gzip
import io

import numpy as np
import pyBigWig
import pytest

import jaxmotif
from jaxmotif import effects
from jaxmotif.core.features import Features
from jaxmotif.model.composition import Block
from jaxmotif.model.matrices import Filter, Motif, frozen
from jaxmotif.model.terms import Term
from jaxmotif.model.windows import Windows
from tests import generate
from tests.oracle import reverse_complement

WIDTH, SITE = 30, "GATTACAG"
RNG = np.random.default_rng(0)
GENOME = {
    "chr1": generate.random_text(RNG, 100) + SITE + generate.random_text(RNG, 97).lower(),
    "chr2": generate.random_text(RNG, 50) + "N" * 90 + generate.random_text(RNG, 43),
    "tiny": generate.random_text(RNG, 17),
}
HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def term(text, weight):
    return Term(text, weight, None, (1, 1), tuple(None if s == "*" else s for s in text), None)


def plain(*patterns, both_strands=False, alphabet="dna"):
    fields = Features(both_strands), "logistic", (0, 1), (-1.0,), patterns
    return jaxmotif.Model(alphabet, *fields, training={"symbols": WIDTH, "sequences": 1})


@pytest.fixture(params=[False, True], ids=["one strand", "both strands"])
def model(request):
    """With every kind of term."""
    rng, strands = np.random.default_rng(1), 1 + request.param
    letters = np.array([[base == own for base in "ACGT"] for own in SITE])
    matrix, chances = frozen(3.3 * letters - 2), frozen(0.88 * letters + 0.03)
    motif = Motif("motif_1", SITE, (0.5,), matrix, -4, 5, chances, 9, 1e-9, (0, 1), (9,), marks=1)
    profile = frozen(np.tile([0, 0.5, 0], (strands, 1)))
    filters = tuple(
        Filter(f"filter_{n}", (0.3 - n,), frozen(rng.normal(size=(6, 4))), -3, profile)
        for n in range(2)
    )
    return dataclasses.replace(
        plain(term("ACG", 0.7), term("A*GC", -0.4), term("CC", 0.2), both_strands=request.param),
        motifs=(motif,),
        filters=filters,
        composition=(Block("short", ("AA", "AC", "ACA"), ((2.0, -1.0, 3.0),)),),
        windows=Windows(WIDTH, 45, 1.0, (0.0,)),
    )


@pytest.fixture
def saved(model, write, tmp_path):
    write(model.to_json(), "run/model.json")
    return tmp_path / "run"


@pytest.fixture
def genome(write):
    return write(generate.fasta(GENOME), "genome.fa")


def table(text):
    return list(csv.DictReader(io.StringIO(text), delimiter="\t"))


def window(chrom, middle):
    start = max(min(middle - WIDTH // 2, len(GENOME[chrom]) - WIDTH), 0)
    return start, GENOME[chrom][start : start + WIDTH].upper()


def on_strand(model, texts, strand):
    return model.decision_function(texts if strand == "+" else map(reverse_complement, texts))


@pytest.mark.parametrize("strand", ["+", "-", "both"])
def test_variants_equal_predict(model, saved, genome, strand, command, write):
    lines, pairs = [], []
    places = [("chr1", at) for at in (1, 2, 14, 60, 101, 104, 150, 198, 202)] + [("tiny", 8)]
    for chrom, at in places:  # from 0
        text = GENOME[chrom].upper()
        other = next(base for base in "ACGT" if base not in text[at - 1 : at + 2])
        anchor, gone = text[at - 1], text[at : at + 1]
        for pos, ref, alt, old, new in [
            (at + 1, gone, other, gone, other),
            (at, anchor, anchor + other * 3, "", other * 3),
            (at, anchor + text[at : at + 3], anchor, text[at : at + 3], ""),
        ]:
            lines.append(
                f"{chrom.removeprefix('chr')}\t{pos}\trs{len(lines)}\t{ref}\t{alt}\t.\t.\t.\n"
            )
            start, before = window(chrom, at + len(old) // 2)
            pairs.append((before, before[: at - start] + new + before[at - start + len(old) :]))
    vcf = write(gzip.compress((HEADER + "".join(lines)).encode()))
    code, out, _ = command("variants", saved, vcf, f"--genome={genome}", f"--strand={strand}")
    assert code == 0 and out.startswith("id\tchrom\tpos\tref\talt\tdelta\t")
    for row, pair in zip(table(out), pairs, strict=True):
        tried = [on_strand(model, pair, own) for own in strand.replace("both", "+-")]
        before, after = max(tried, key=max)
        assert float(row["delta"]) == pytest.approx(after - before, abs=1e-5)
        assert float(row["ref_score"]) == pytest.approx(before, abs=1e-5)


def test_every_allele_is_scored_or_listed_with_the_reason(saved, genome, command, write):
    lines = ["chr1 103 hit t C,G,*", "chr1 103 wrong A C", "chr9 5 lost A C", "tiny 99 far A C"]
    lines += ["chr1 103 sv T <DEL>", f"chr1 103 long T T{'A' * 40}"]
    code, out, err = command("variants", saved, write("\n\n".join(lines)), f"--genome={genome}")
    rows = table(out)
    assert code == 0 and "Scored 2 of 8 alleles" in err
    assert [(row["motif"], row["change"]) for row in rows[:2]] == [("motif_1", "broken")] * 2
    assert all(row["delta"] == "nan" and row["note"] for row in rows[2:])
    assert rows[3]["note"] == "REF disagrees with the genome: it has T"


def test_another_assembly_is_refused(saved, genome, command, write):
    shifted = [f"chr1\t{at}\t.\t{GENOME['chr1'][at]}\tA\n" for at in range(1, 60)]
    code, out, err = command("variants", saved, write("".join(shifted)), f"--genome={genome}")
    assert (code, out) == (1, "") and "give the assembly" in err


def test_pairs_of_sequences(model, write):
    before, after = "CCGATTCCAGTTAC", "CCGATTACAGTTAC"
    files = {"path": write(f">x\n{before}\n", "ref"), "alt": write(f">x\n{after}\n", "alt")}
    [effect] = effects.variants(model, **files)
    assert [effect] == list(effects.variants(model, write(f"id,alt,ref\nx,{after},{before}\n")))
    assert effect[:5] == ("x", ".", 7, "C", "A") and effect.change == "made"
    assert effect.delta == pytest.approx(np.diff(model.decision_function([before, after]))[0])


def test_mutations_equal_predict(model, saved, command, write):
    texts = [GENOME["chr1"][90:120].upper(), "ACNGT", GENOME["chr1"][:70]]
    rows = table(command("explain", saved, write("\n".join(texts)), "--mutations")[1])
    cells = [(int(r["id"]) - 1, int(r["position"]) - 1, r["symbol"]) for r in rows]
    edited = [texts[n][:at] + base + texts[n][at + 1 :] for n, at, base in cells]
    before = model.decision_function(texts)[[n for n, _, _ in cells]]
    changes = [float(row["contribution"]) for row in rows]
    assert len(rows) == 3 * 105 + 1
    np.testing.assert_allclose(changes, model.decision_function(edited) - before, atol=1e-5)
    array = effects.mutations(model, texts)
    assert array.shape == (3, 70, 4)
    np.testing.assert_allclose([array[n, at, "ACGT".index(b)] for n, at, b in cells], changes)


def test_shares_sum_to_the_score_and_lie_on_the_site(model):
    texts = [GENOME["chr1"][90:120], "ACNGT", GENOME["chr1"], "NNN"]
    shares, codes = effects.contributions(model, texts), effects.one_hot(model, texts)
    np.testing.assert_allclose(shares.sum((1, 2)), model.decision_function(texts), atol=1e-9)
    assert shares.shape == codes.shape == (4, 205, 4) and not shares[codes == 0].any()
    assert set(np.argsort(-shares[0].sum(1))[:6]) <= set(range(10, 18))
    assert effects.plot(model, texts[0]).get_xlim()[1] >= 29


@pytest.mark.parametrize(
    ("alphabet", "tokens", "text"),
    [("chars", "ab", "xab=ab"), ("words", ("so", "good"), "not so good , so good")],
)
def test_a_patterns_weight_is_split_among_its_symbols(alphabet, tokens, text):
    model = plain(term("x", 4.0)._replace(tokens=tuple(tokens)), alphabet=alphabet)
    expected = np.array([0, 1, 1, 0, 1, 1]) - 1 / 6
    np.testing.assert_allclose(effects.contributions(model, [text]), [expected])


def test_explain_gives_places_in_the_genome(saved, genome, command, write):
    flags = f"--genome={genome}", "--width=given"
    rows = table(command("explain", saved, write("chr1\t100\t108\tp\t0\t-\n"), *flags)[1])
    assert "".join(row["symbol"] for row in rows) == reverse_complement(SITE)
    assert [int(row["pos"]) for row in rows] == list(range(108, 100, -1))


@pytest.mark.parametrize(("strand", "step"), [("+", 15), ("-", 7), ("both", 40)])
def test_scan_equals_predict(model, saved, genome, strand, step, command):
    out = command("scan", saved, genome, f"--strand={strand}", f"--step={step}")[1]
    bins, texts = [], []
    for chrom, text in GENOME.items():
        for start in range(0, len(text), step):
            end = min(start + step, len(text))
            if (own := window(chrom, (start + end) // 2)[1]).strip("N"):
                bins.append([chrom, str(start), str(end)])
                texts.append(own)
    rows = [line.split("\t") for line in out.splitlines()]
    assert [row[:3] for row in rows] == bins
    expected = np.max([on_strand(model, texts, s) for s in strand.replace("both", "+-")], axis=0)
    np.testing.assert_allclose([float(row[3]) for row in rows], expected, atol=1e-4)


def test_regions_are_merged_and_bigwig_holds_the_same(saved, genome, command, write, tmp_path):
    regions = write("tiny\t0\t9\n1\t20\t50\n1\t10\t30\n")
    scan = "scan", saved, genome, f"--regions={regions}"
    rows = [line.split() for line in command(*scan)[1].splitlines()]
    assert [" ".join(row[:3]) for row in rows] == [
        "chr1 10 25",
        "chr1 25 40",
        "chr1 40 50",
        "tiny 0 9",
    ]
    assert command(*scan, f"--bigwig={tmp_path / 'track.bw'}")[:2] == (0, "")
    with pyBigWig.open(str(tmp_path / "track.bw")) as track:
        stored = [*track.intervals("chr1"), *track.intervals("tiny")]
    np.testing.assert_allclose(stored, np.array(rows)[:, 1:].astype(float), atol=1e-4)
    assert "is no bigWig" in command(*scan, f"--bigwig={genome}")[2]

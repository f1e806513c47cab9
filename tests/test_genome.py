"""Intervals, genomes and drawn backgrounds. bedtools is the oracle where it is installed."""

import gzip
import os
import shutil
import struct
import subprocess

import numpy as np
import pysam
import pytest

import jaxmotif
from jaxmotif.data.genome import loci
from jaxmotif.data.genome.reference import Genome
from tests import generate, oracle

CHROMOSOMES, SUMMITS = generate.genome(0)
CHROMOSOMES["chr2"] = CHROMOSOMES["chr2"][:-150] + "N" * 150
FASTA, PEAKS = generate.fasta(CHROMOSOMES), generate.narrow_peaks(SUMMITS)
SMALL = {"chr1": "ACGTTGCAacgtNNAGGCTA" * 5, "chrM": "GATTACA" * 4}


def bedtools(*arguments):
    if not shutil.which("bedtools"):
        pytest.skip("needs bedtools")
    command = ["bedtools", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, check=True, text=True).stdout


def two_bit(records):
    """As UCSC specifies the format."""

    def runs(flags):
        edges = np.flatnonzero(np.diff(flags, prepend=False, append=False))
        numbers = [len(edges) // 2, *edges[::2], *np.diff(edges)[::2]]
        return struct.pack(f"<{len(numbers)}I", *numbers)

    index, bodies = b"", b""
    first = 16 + sum(len(name) + 5 for name in records)
    for name, text in records.items():
        index += bytes([len(name)]) + name.encode() + struct.pack("<I", first + len(bodies))
        codes = [max("TCAG".find(base), 0) for base in text.upper()] + [0] * (-len(text) % 4)
        bodies += struct.pack("<I", len(text)) + runs(np.array([b in "Nn" for b in text]))
        bodies += runs(np.array([b.islower() for b in text])) + bytes(4)
        bodies += bytes((np.reshape(codes, (-1, 4)) @ [64, 16, 4, 1]).tolist())
    return struct.pack("<4I", 0x1A412743, 0, len(records), 0) + index + bodies


@pytest.fixture
def small(write):
    return write(generate.fasta(SMALL), "small.fa")


@pytest.mark.parametrize("form", ["plain", "gzip", "bgzf", "2bit", "crlf", "ragged", "stale"])
def test_every_form_of_genome_reads_alike_and_nothing_is_written_beside_it(form, write):
    text = generate.fasta(SMALL, 7)
    contents = {
        "gzip": gzip.compress(text.encode()),
        "2bit": two_bit(SMALL),
        "crlf": "\ufeff" + text.replace("\n", "\r\n"),
        "ragged": text.replace("ACGTTGC\n", "ACG\n\nTTGC\n", 1),
    }
    if form == "stale":
        write("chr1\t3\t6\t3\t4\n", "own/genome.fai")
    path = write(contents.get(form, text), "own/genome")
    if form == "stale":
        os.utime(f"{path}.fai", (0, 0))
    if form == "bgzf":
        pysam.tabix_compress(write(text), str(path), force=True)
    before = sorted(path.parent.iterdir())
    genome = Genome(path, needs_case=True)
    assert genome.sizes == {"chr1": 100, "chrM": 28}
    assert genome.bases("1", 5, 33) == SMALL["chr1"][5:33]
    assert genome.bases("MT", 20, 28) == SMALL["chrM"][20:]
    assert sorted(path.parent.iterdir()) == before


@pytest.mark.parametrize(
    "content",
    [
        "chr1\t2\t12\ta\t0\t+\nchr1\t20\t26\tb\t0\t-\n",
        "track name=x\nbrowser hide all\n# a note\n\n1 2 12 a 0 +\r\n\r\n1 20 26 b 0 -\r\n",
        "#chrom\tstart\tend\tname\tscore\tstrand\nCHR1\t2\t12\ta\t0\t+\nchr1\t2e+01\t26\tb\t0\t-",
        "Peaks\nname,Chr,Start,End,Strand\na,chr1,2,12,+\nb,chr1,20,26,-\n",
    ],
)
def test_intervals_as_people_save_them(content, small, write):
    data = jaxmotif.read(write(content), genome=small, width="given", labelled=False)
    assert data.ids == ["a", "b"] and list(data.sequences) == ["GTTGCAacgt", "CAACGT"]


def test_whole_intervals_are_those_of_bedtools(write):
    rng, genome = np.random.default_rng(0), write(FASTA, "genome.fa")
    rows = zip(rng.integers(39_000, size=50), rng.choice(list("+-"), 50), strict=True)
    path = write("".join(f"chr2\t{at}\t{at + 30 + at % 9}\t.\t0\t{s}\n" for at, s in rows))
    expected = bedtools("getfasta", "-s", "-fi", genome, "-bed", path).split()[1::2]
    data = jaxmotif.read(path, genome=genome, width="given", labelled=False)
    assert list(data.sequences) == expected


def test_windows_are_centred_on_summits_and_stay_inside(small, write):
    lines = [
        f"chr1\t0\t100\t.\t0\t{s}\t1\t1\t1\t{at}\n"
        for s, at in zip("+-..", [50, 50, 1, 99], strict=True)
    ]
    data = jaxmotif.read(write("".join(lines)), genome=small, width=11, labelled=False)
    text = SMALL["chr1"].upper()
    expected = [text[45:56], oracle.reverse_complement(text[45:56]), text[:11], text[-11:]]
    assert [own.upper() for own in data.sequences] == expected


def test_labels_and_signals_come_from_columns(small, write):
    classes = write("".join(f"chr1\t{5 * n}\t{5 * n + 5}\t{'ab'[n % 2]}\n" for n in range(12)))
    assert jaxmotif.read(classes, genome=small, width="given").labels == list("ab" * 6)
    peaks = write(PEAKS, "peaks")
    data = jaxmotif.read(peaks, genome=write(FASTA, "genome"), label_column="signalvalue")
    assert data.labels[:2] == ["0.5", "1.5"] and set(map(len, data.sequences)) == {100}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("chr1\t1\t9\nChromosome\t1\t9\n", "line 2: .*'Chromosome'.*'chr1', 'chrM'"),
        ("chrM\t30\t60\n", "chrM:30-60 lies past the end, as chrM has 28 bases"),
        ("chr1\t9\t1\n", "no interval"),
        ("chr1\t1\t9\t.\t0\t.\t1\t1\t1\t50\n", "summit"),
    ],
)
def test_intervals_that_dont_fit_the_genome(content, message, small, write):
    with pytest.raises(jaxmotif.InputError, match=message):
        jaxmotif.read(positives=write(content), genome=small)


def test_the_background_matches_the_peaks_and_keeps_clear(write):
    rich = [(c, at) for c, at in SUMMITS if np.sin(at / 3000) > 0.3]
    paths = {"positives": write(generate.narrow_peaks(rich)), "genome": write(FASTA, "genome")}
    data, count = jaxmotif.read(**paths), len(rich)
    letters = np.array([list(own) for own in data.sequences])
    assert letters.shape[1] == 100 and len(letters) >= 2 * count and "N" not in letters
    for flags, within in ((np.isin(letters, list("GCgc")), 0.01), (letters >= "a", 0.03)):
        assert abs(flags[:count].mean() - flags[count:].mean()) < within
    assert np.isin(letters, list("GCgc")).mean() > 0.58  # The genome has 0.5.
    taken = {name: np.zeros(len(text), int) for name, text in CHROMOSOMES.items()}
    for line in generate.narrow_peaks(rich).splitlines():
        chrom, start, end = line.split()[:3]
        taken[chrom][int(start) : int(end)] = 1
    for (chrom, start, end, *_), text in zip(
        data.loci[count:], data.sequences[count:], strict=True
    ):
        taken[chrom][start:end] += 1
        assert text == CHROMOSOMES[chrom][start:end]
    assert max(own.max() for own in taken.values()) == 1
    assert jaxmotif.read(**paths).ids == data.ids != jaxmotif.read(**paths, seed=1).ids


def test_overlapping_intervals_are_one_group(small, write):
    path = write("chr1\t0\t10\nchr1\t40\t50\nchr1\t9\t20\nchrM\t0\t10\nchr1\t50\t60\n")
    groups = jaxmotif.read(path, genome=small, width="given", labelled=False).groups
    assert groups[0] == groups[2] and len(set(groups)) == 4


@pytest.mark.parametrize(
    ("title", "expected"),
    [
        ("chr1:50-150", ("chr1", 50, 150, ".")),
        ("name::chr1:50-150(-)", ("chr1", 50, 150, "-")),
        ("chr1:51-150", ("chr1", 50, 150, ".")),
        ("chr1:50-400", None),
    ],
)
def test_titles_give_a_place_if_the_length_agrees(title, expected):
    found = loci.from_title(title, 100)
    assert (found and found[:4]) == expected


def test_from_peaks_to_sites_in_genome_coordinates(command, write, tmp_path):
    genome, peaks, out = write(FASTA, "genome.fa"), write(PEAKS, "peaks.bed"), tmp_path / "run"
    assert command("fit", f"--positives={peaks}", f"--genome={genome}", f"--out={out}")[0] == 0
    [motif] = jaxmotif.load(out).enriched_motifs()
    forms = "TGACCGTAAG", "CTTACGGTCA"
    assert any(form in motif.consensus for form in forms)
    assert (out / "report.html").read_text().count("% of the windows</text>") == 2
    assert not bedtools("intersect", "-a", out / "background.bed", "-b", peaks)
    stranded = write(PEAKS.replace("\t.\t", "\t-\t", 70), "stranded.bed")
    cut = write(bedtools("getfasta", "-s", "-name", "-fi", genome, "-bed", stranded), "cut.fa")
    direct = command("sites", out, peaks, f"--genome={genome}")[1]
    from_titles = command("sites", out, cut)[1]
    places = [
        sorted(line.split()[:6] for line in own.splitlines()) for own in (direct, from_titles)
    ]
    assert [row[:4] for row in places[0]] == [row[:4] for row in places[1]]
    sites = write(from_titles, "sites.bed")
    assert len(bedtools("intersect", "-u", "-a", peaks, "-b", sites).splitlines()) == len(SUMMITS)
    spelt = bedtools("getfasta", "-s", "-fi", genome, "-bed", sites).upper().split()[1::2]
    assert max(sum(form in site for site in spelt) for form in forms) >= len(SUMMITS)


@pytest.mark.parametrize("name", ["fnr_macs2.bed", "fnr_homer.bed"])
def test_real_peaks_on_another_name(name, shared):
    with pytest.raises(jaxmotif.InputError, match="'Chromosome'.*'NC_000913.3'"):
        jaxmotif.read(positives=shared / "genome" / name, genome=shared / "genome/ecoli.fa.gz")


def test_a_faulty_first_interval_is_not_taken_for_a_title(write):
    genome = write(">chr1\n" + "ACGT" * 100, "genome.fa")
    peaks = write("chr\tstart\tend\nchr1\tn/a\t50\nchr1\t100\t150\n")
    with pytest.raises(jaxmotif.InputError, match="line 2"):
        jaxmotif.read(peaks, genome=genome, labelled=False)

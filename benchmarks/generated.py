"""Inputs that nothing was tuned to: noisy motifs in seeded backgrounds of many shapes."""

import csv
import string
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmotif.data.genome.reference import Genome

_SYMBOLS = {
    "dna": list("ACGT"),
    "rna": list("ACGU"),
    "protein": list("ACDEFGHIKLMNPQRSTVWY"),
    "chars": list(string.ascii_lowercase + string.digits + "/_"),
    "words": [f"w{number} " for number in range(50_000)],
    "hex": [f"{byte:02X}" for byte in range(256)],
    "bytes": [chr(byte) for byte in range(256)],
}


class Kind(NamedTuple):
    """At the usual size, each has 200,000 symbols."""

    alphabet: str = "dna"
    rows: int = 2000
    motif_length: int = 8
    shares: tuple[float, ...] = (0.5, 0.5)  # of the classes; none for measurements
    grows_longer: bool = False  # at ten times the size; otherwise it has more rows
    repeats: bool = False
    aligned: bool = False
    motifs: int = 3  # of each class, of which a sequence holds one


KINDS = {
    "dna": Kind(),
    "rna": Kind("rna"),
    "protein": Kind("protein", 1000, 5),
    "chars": Kind("chars", 4000, 5),
    "50,000 words": Kind("words", 10_000, 2),
    "hex": Kind("hex", 400, 4),
    "bytes": Kind("bytes", 400, 4),
    "many short": Kind(rows=10_000),
    "few long": Kind(rows=40, motif_length=14, grows_longer=True, motifs=1),
    "1:100": Kind(rows=4000, shares=(100 / 101, 1 / 101)),
    "30 classes": Kind(shares=(1 / 30,) * 30, motif_length=10),
    "heavy repeats": Kind(rows=200, motif_length=12, repeats=True),
    "measurements": Kind(shares=()),
    "aligned": Kind(rows=4000, motif_length=4, aligned=True),
}


def draw(kind: Kind, scale: int, seed: int) -> tuple[list[str], list[object]]:
    """Sequences and labels. The motifs depend on the kind alone, so another seed is a test set."""
    fixed, rng = np.random.default_rng(2027), np.random.default_rng([seed, scale])
    symbols, rows = np.array(_SYMBOLS[kind.alphabet], object), kind.rows
    rows *= 1 if kind.grows_longer else scale
    length, size = 200_000 * scale // rows, len(symbols)
    chances = 1 / (np.arange(size) + (2 if size > 20 else size))  # Zipf's law, if they are many
    tokens = rng.choice(size, (rows, length), p=chances / chances.sum())
    if kind.repeats:  # Near-identical copies of five ancestors, each a third a tandem repeat.
        ancestors = fixed.integers(size, size=(5, length))
        ancestors[:, : length // 3] = np.tile(ancestors[:, :3], length)[:, : length // 3]
        tokens = np.where(rng.random(tokens.shape) < 0.003, tokens, rng.choice(ancestors, rows))
    classes = len(kind.shares) or 4
    labels = rng.choice(classes, rows, p=kind.shares or None)
    motifs = fixed.integers(min(size, 2000), size=(classes, kind.motifs, kind.motif_length))
    for row in np.flatnonzero((rng.random(rows) < 0.9) & ((labels > 0) | (classes > 2))):
        motif = motifs[labels[row], rng.integers(kind.motifs)]
        at = 10 if kind.aligned else rng.integers(length - len(motif) + 1)
        site = tokens[row, at : at + len(motif)]
        site[:] = np.where(rng.random(len(motif)) < 0.07, site, motif)
    sequences = ["".join(row).strip(" " * (size > 256)) for row in symbols[tokens]]
    if not kind.shares:
        return sequences, (labels + 5 * (tokens == 0).mean(1) + rng.normal(0, 0.5, rows)).tolist()
    names = ["negative", "positive"] if classes == 2 else [f"c{n}" for n in range(classes)]
    return sequences, [names[label] for label in labels]


def write(folder: Path, kind: Kind, scale: int) -> None:
    """`train.*` and `test.*`: tables, or for bytes a folder of files with a table of labels."""
    folder.mkdir(parents=True)
    for seed, split in enumerate(["train", "test"]):
        sequences, labels = draw(kind, scale, seed)
        name, head, firsts = f"{split}.csv", "sequence", sequences
        if kind.alphabet == "bytes":
            (folder / f"{split}.files").mkdir()
            name, head, firsts = f"{split}.labels.csv", "id", [f"f{n}" for n in range(len(labels))]
            for file, sequence in zip(firsts, sequences, strict=True):
                (folder / f"{split}.files" / file).write_bytes(sequence.encode("latin-1"))
        with (folder / name).open("w", newline="") as table:
            csv.writer(table).writerows([(head, "label"), *zip(firsts, labels, strict=True)])


def write_genome(path: Path, bases: int) -> Path:
    """Random chromosomes of up to 100 million bases."""
    rng, letters = np.random.default_rng(0), np.frombuffer(b"ACGT", np.uint8)
    with path.open("wb") as file:
        for number, first in enumerate(range(0, bases, 10**8), 1):
            lines = letters[rng.integers(4, size=(min(bases - first, 10**8) // 50, 51), dtype="u1")]
            lines[:, -1] = ord("\n")
            file.write(b">chr%d\n%s" % (number, lines.tobytes()))
    return path


def _places(genome: Genome, count: int) -> list[tuple[str, int]]:
    rng, names = np.random.default_rng(0), list(genome.sizes)
    chroms = [names[number] for number in rng.integers(len(names), size=count)]
    return sorted((own, int(rng.integers(500, genome.sizes[own] - 500))) for own in chroms)


def write_variants(path: Path, genome: Genome, count: int) -> Path:
    """One in ten is an insertion."""
    with path.open("w") as file:
        for number, (chrom, at) in enumerate(_places(genome, count)):
            ref = genome.bases(chrom, at, at + 1)
            alt = "CGTA"["ACGT".index(ref)] if number % 10 else f"{ref}GA"
            file.write(f"{chrom}\t{at + 1}\trs{number}\t{ref}\t{alt}\t.\t.\t.\n")
    return path


def write_peaks(path: Path, genome: Genome, count: int, site: str = "GATTAC") -> Path:
    """Each has a site near its middle, if one lies within a few thousand bases."""
    with path.open("w") as file:
        for chrom, at in _places(genome, count):
            at += max(
                genome.bases(chrom, at, min(at + 4000, genome.sizes[chrom] - 500)).find(site), 0
            )
            file.write(f"{chrom}\t{at - 40 - at % 20}\t{at + 60 - at % 20}\n")
    return path

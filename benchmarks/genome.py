"""From peaks to variants and tracks: python -m benchmarks.genome SHARED [--human]

SHARED holds genome/ (E. coli and three narrowPeak files) and data/dna-ctcf.
--human adds a random genome of 3.1 billion bases, which takes 3 GB of scratch space.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np

import jaxmotif
from benchmarks import datasets, generated, timing
from jaxmotif import effects
from jaxmotif.data.genome.reference import Genome
from jaxmotif.motifs import known

_BEST = 40  # windows


def on_peaks(model: jaxmotif.Model, genome: Path, peaks: Path) -> float:
    """The share of the best bins that overlap a peak. The genome has one chromosome."""
    runs = list(effects.scan(model, genome))
    starts, ends, scores = (np.concatenate([run[field] for run in runs]) for field in (1, 2, 3))
    best, spans = np.argsort(-scores)[:_BEST, None], np.loadtxt(peaks, usecols=(1, 2))
    return np.mean(np.any((starts[best] < spans[:, 1]) & (ends[best] > spans[:, 0]), axis=1))


def against_jaspar(model: jaxmotif.Model, sequences: list[str]) -> float:
    """Pearson's r over all substitutions in each sequence's best CTCF site, if it is a good one."""
    entry = next(entry for entry in known.read("jaspar") if entry.id.startswith("MA0139."))
    odds = np.log(4 * (entry.probabilities + 0.001) / 1.004)
    forms, ours, theirs = np.array([odds, odds[::-1, ::-1]]), [], []
    codes, changes = effects.one_hot(model, sequences), effects.mutations(model, sequences)
    for code, change in zip(codes, changes, strict=True):
        frames = np.lib.stride_tricks.sliding_window_view(code, len(odds), axis=0)
        scores = np.einsum("pbc,scb->sp", frames, forms)
        strand, start = np.unravel_index(scores.argmax(), scores.shape)
        if scores.max() > 0.5 * odds.max(1).sum():
            site, matrix = code[start : start + len(odds)], forms[strand]
            theirs += list((matrix - (matrix * site).sum(1, keepdims=True))[site == 0])
            ours += list(change[start : start + len(odds)][site == 0])
    return np.corrcoef(ours, theirs)[0, 1]


def main(shared: Path, work: Path, human: bool) -> None:
    def run(*arguments: object) -> timing.Run:
        return timing.run(["-m", "jaxmotif", *map(str, arguments)], str(work / "cache"))

    genome = shared / "genome/ecoli.fa.gz"
    timing.header("Peaks", "Motifs", "Cold, s", "Warm, s", f"Best {_BEST} bins on peaks")
    for peaks in sorted(genome.parent.glob("*.narrowPeak")):
        fit = ["fit", f"--positives={peaks}", f"--genome={genome}", f"--out={work / 'peaks'}"]
        timed = timing.cold_and_warm(["-m", "jaxmotif", *fit])
        model = jaxmotif.load(work / "peaks")
        motifs = ", ".join(motif.consensus for motif in model.enriched_motifs())
        share = on_peaks(model, genome, peaks)
        timing.row(peaks.stem, motifs, f"{timed.cold:.1f}", f"{timed.warm:.1f}", f"{share:.0%}")
    ctcf, model = shared / "data/dna-ctcf", work / "ctcf"
    run("fit", *datasets.flags(ctcf, "train"), f"--out={model}")
    test = jaxmotif.read(positives=datasets.arguments(ctcf, "test")["positives"])
    print(f"\nCTCF against JASPAR: r = {against_jaspar(jaxmotif.load(model), test.sequences):.3f}")
    timing.header("Command", "Input", "s", "A second", "Peak MB")
    for bases, variants in ((5_000_000, 20_000), (50_000_000, 200_000)):
        path = generated.write_genome(work / "genome.fa", bases)
        vcf = generated.write_variants(work / "variants.vcf", Genome(path), variants)
        for size, timed, name in [
            (bases, run("scan", model, path), "scan"),
            (variants, run("variants", model, vcf, f"--genome={path}"), "variants"),
        ]:
            costs = f"{timed.seconds:.1f}", f"{size / timed.seconds:,.0f}", f"{timed.peak_mb:.0f}"
            timing.row(f"`{name}`", f"{size:,}", *costs)
    if human:
        path = generated.write_genome(work / "genome.fa", 3_100_000_000)
        peaks = generated.write_peaks(work / "peaks.bed", Genome(path), 20_000)
        timed = run("fit", f"--positives={peaks}", f"--genome={path}", f"--out={work / 'human'}")
        timing.row(
            "`fit`, 20,000 peaks", "3.1 billion", f"{timed.seconds:.1f}", "", f"{timed.peak_mb:.0f}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("shared", type=Path)
    parser.add_argument("--human", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        main(given.shared, Path(folder), given.human)

"""Soft motifs, and what the report costs: python -m benchmarks.motifs DATA"""

import sys
import time
from pathlib import Path

import numpy as np

import jaxmotif
from benchmarks import datasets, timing
from benchmarks.fit import fit

SETS = ["dna-ctcf", "dna-rad21", "dna-jund", "dna-zzz3", "dna-foxa1-large"]
SETS += ["rna-pum2", "reg-pbm-cebpb"]


def motifs(data: Path) -> None:
    timing.header("Set", "Test score", "Warm (cold), s", "Motifs", "First motif", "Its top bases")
    for name in SETS:
        timed, model, score = fit(data / name, "--motifs=16")
        first = model.motifs[0]
        likeliest = "".join("ACGT"[base] for base in np.argmax(first.probabilities, axis=1))
        seconds = f"{timed.warm:.1f} ({timed.cold:.1f})"
        timing.row(name, f"{score:.3f}", seconds, len(model.motifs), first.consensus, likeliest)


def report(data: Path) -> None:
    timing.header("Set", "Report without motifs, s")
    for name in ["dna-ctcf", "text-sst2", "reg-pbm-cebpb", "virus-hbv", "code-arch"]:
        train = datasets.read(data / name, "train")
        model = jaxmotif.fit(train.sequences, train.labels)
        begin = time.perf_counter()
        jaxmotif.html_report(model, train.sequences, train.labels)
        timing.row(name, f"{time.perf_counter() - begin:.2f}")


PARTS = {"motifs": motifs, "report": report}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))

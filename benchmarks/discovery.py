"""Discovery against STREME's results: python -m benchmarks.discovery SHARED [PART ...]"""

import gzip
import sys
import time
from pathlib import Path

import numpy as np
from memelite.io import read_meme

import jaxmotif
from benchmarks import planted, timing

FRESH_SEEDS = range(1000, 1010)


def _timed(sequences: list[str]) -> tuple[list[np.ndarray], str]:
    begin = time.process_time()
    found = [np.array(motif.probabilities) for motif in planted.discover(sequences)]
    return found, f"{time.process_time() - begin:.1f}"


def _matrices(path: Path) -> list[np.ndarray]:
    return [matrix.T for matrix in read_meme(str(path)).values()]


def given(shared: Path) -> None:
    timing.header("Set", "Motifs", "Right", "False", "STREME's motifs", "Right", "CPU s")
    for name in ["planted-a", "planted-b", "srf", "tcf12", "tead4"]:
        stem = shared / "discovery" / name
        found, seconds = _timed(jaxmotif.read(stem.with_suffix(".fa.gz")).sequences)
        peer = _matrices(stem.with_suffix(".streme.meme"))
        if name.startswith("planted"):
            truth = _matrices(stem.with_suffix(".truth.meme"))
            right, peers = (planted.recovered(own, truth) for own in (found, peer))
            false = str(planted.false(found, truth))
        else:
            right, peers, false = planted.known(found), planted.known(peer), ""
        timing.row(name, len(found), right, false, len(peer), peers, seconds)


def fresh(shared: Path) -> None:
    timing.header("Seed", "Recovered, of 10", "False", "CPU s")
    for seed in FRESH_SEEDS:
        sequences, truth = planted.draw(seed)
        found, seconds = _timed(sequences)
        timing.row(seed, planted.recovered(found, truth), planted.false(found, truth), seconds)


def genome(shared: Path) -> None:
    timing.header("Factor", "Motifs in 100 bases around the summits")
    bases = "".join(
        gzip.decompress((shared / "genome/ecoli.fa.gz").read_bytes()).decode().split("\n")[1:]
    )
    for name in ["pdhR", "glnG", "nac"]:
        summits = np.loadtxt(shared / f"genome/{name}.narrowPeak", int, usecols=(1, 9)).sum(1)
        found = planted.discover([bases[max(at - 50, 0) : at + 50] for at in summits])
        timing.row(name, ", ".join(motif.consensus for motif in found))


def growth(shared: Path) -> None:
    timing.header("Sequences of 100", "Recovered, of 10", "CPU s")
    for rows in (10_000, 100_000, 1_000_000):
        sequences, truth = planted.draw(FRESH_SEEDS[0], rows)
        found, seconds = _timed(sequences)
        timing.row(f"{rows:,}", planted.recovered(found, truth), seconds)


PARTS = {"given": given, "fresh": fresh, "genome": genome, "growth": growth}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))

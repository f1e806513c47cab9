"""Ordinary jobs of awkward shapes, with no flags: python -m benchmarks.large [JOB ...]"""

import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import timing

# name: rows, length, classes, symbols, and the length of each class's motif
JOBS = {
    "genomes": (200, 1_000_000, 2, "ACGT", 30),
    "classes": (5000, 100, 500, "ACGT", 12),
    "reads": (1_000_000, 20, 2, "ACGT", 7),
    "proteins": (20_000, 400, 2, "ACDEFGHIKLMNPQRSTVWY", 5),
}


def write(path: Path, rows: int, length: int, classes: int, symbols: str, width: int) -> Path:
    """Nine rows in ten hold the motif of their class."""
    rng, letters = np.random.default_rng(0), np.frombuffer(symbols.encode(), np.uint8)
    motifs = rng.choice(letters, (classes, width))
    text = letters[rng.integers(len(letters), size=(rows, length), dtype=np.uint8)]
    held = np.flatnonzero(rng.random(rows) < 0.9)
    starts = rng.integers(length - width + 1, size=(len(held), 1))
    text[held[:, None], starts + np.arange(width)] = motifs[held % classes]
    with path.open("wb") as file:
        is_table = path.suffix == ".csv"
        file.write(b"id,label,sequence\n" if is_table else b"")
        form = b"s%d,c%d,%s\n" if is_table else b">s%d label=c%d\n%s\n"
        for row, own in enumerate(text):
            file.write(form % (row, row % classes, own.tobytes()))
    return path


if __name__ == "__main__":
    timing.header("Job", "Rows", "Length", "Classes", "s", "Peak MB")
    for name in sys.argv[1:] or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            path = write(Path(folder) / "data.fa", *JOBS[name])
            timed = timing.run(["-m", "jaxmotif", "fit", str(path), f"--out={folder}/run"], folder)
        timing.row(
            name,
            *(f"{size:,}" for size in JOBS[name][:3]),
            f"{timed.seconds:.0f}",
            f"{timed.peak_mb:.0f}",
        )

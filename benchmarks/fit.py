"""`jaxmotif fit` as a whole process, beside its peers: python -m benchmarks.fit DATA [PART ...]"""

import functools
import statistics
import sys
import tempfile
from pathlib import Path

import jaxmotif
from benchmarks import datasets, peers, timing

SMALL = ["dna-ctcf", "dna-rad21", "dna-jund"]
LARGE = ["dna-zzz3", "rna-pum2", "dna-foxa1-large"]


def fit(folder: Path, *flags: str) -> tuple[timing.Timing, jaxmotif.Model, float]:
    """Times the plain fit, and scores its model on the test split."""
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "jaxmotif", "fit", *datasets.flags(folder, "train"), f"--out={out}"]
        command.append("--stages=patterns")
        timed = timing.cold_and_warm([*command, *flags])
        model = jaxmotif.load(out)
    test = datasets.read(folder, "test")
    return timed, model, model.evaluate(test.sequences, test.labels)[datasets.MEASURES[folder.name]]


@functools.cache
def cpp(folder: Path) -> peers.Outcome:
    return peers.cpp_seql(datasets.read(folder, "train"), datasets.read(folder, "test"))


@functools.cache
def scikit_learn(folder: Path, alphabet: str) -> peers.Outcome:
    splits = datasets.read(folder, "train"), datasets.read(folder, "test")
    return peers.scikit_learn(*splits, alphabet=alphabet, measure=datasets.MEASURES[folder.name])


def speed(data: Path) -> None:
    timing.header(
        *("Set", "Warm (cold), s", "Peak MB", "AUC", "C++ SEQL, s", "AUC", "Ratio"),
        *("scikit-learn, s", "AUC", "Ratio"),
    )
    ratios = []
    for name in SMALL + LARGE:
        timed, model, auc = fit(data / name, "--strands=given", "--report=false")
        others = cpp(data / name), scikit_learn(data / name, model.alphabet)
        ratios.append([other.seconds / timed.warm for other in others])
        cells = [
            f"{other.seconds:.1f} | {other.score:.3f} | {ratio:.1f}×"
            for other, ratio in zip(others, ratios[-1], strict=True)
        ]
        timing.row(name, _seconds(timed), f"{timed.peak_mb:.0f}", f"{auc:.3f}", *cells)
    means = map(statistics.geometric_mean, zip(*ratios[len(SMALL) :], strict=True))
    print("\nGeometric means, last three sets: C++ {:.1f}×, scikit-learn {:.1f}×".format(*means))


def greedy(data: Path) -> None:
    """The peer's objective, and the fewest steps, in tens, that give as many patterns."""
    timing.header("Set", "Steps", "Patterns", "Warm (cold), s", "AUC", "C++ patterns", "s", "Ratio")
    options = {"solver": "greedy", "penalty": 1, "l1_ratio": 0.2, "strands": "given"}
    for name in LARGE:
        other, train = cpp(data / name), datasets.read(data / name, "train")
        steps, missing = 0, other.patterns
        while missing > 0:
            steps += -(-missing // 10) * 10
            model = jaxmotif.fit(train.sequences, train.labels, max_steps=steps, **options)
            missing = other.patterns - len(model.patterns)
        flags = [f"--{flag}={value}" for flag, value in (options | {"max_steps": steps}).items()]
        timed, model, auc = fit(data / name, *flags)
        timing.row(
            *(name, steps, len(model.patterns), _seconds(timed), f"{auc:.3f}"),
            *(other.patterns, f"{other.seconds:.1f}", f"{other.seconds / timed.warm:.1f}×"),
        )


def accuracy(data: Path) -> None:
    timing.header("Set", "Measure", "Test score", "Patterns", "Warm (cold), s", "scikit-learn", "s")
    for name, measure in datasets.MEASURES.items():
        timed, model, score = fit(data / name)
        cells = ["", ""]
        if model.alphabet != "hex":
            other = scikit_learn(data / name, model.alphabet)
            cells = [f"{other.score:.3f}", f"{other.seconds:.1f}"]
        timing.row(name, measure, f"{score:.3f}", len(model.patterns), _seconds(timed), *cells)


def _seconds(timed: timing.Timing) -> str:
    return f"{timed.warm:.1f} ({timed.cold:.1f})"


PARTS = {"speed": speed, "greedy": greedy, "accuracy": accuracy}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))

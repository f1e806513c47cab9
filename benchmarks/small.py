"""Small models, stability and thresholds: python -m benchmarks.small DATA [PART ...]"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

import jaxmotif
from benchmarks import datasets, generated, peers, timing

TWO_CLASSES = [
    name for name in datasets.MEASURES if not name.startswith(("reg", "splice", "virus", "code"))
]


def fit(folder: Path, cache: str, *flags: str) -> tuple[float, dict[str, Any], jaxmotif.Model]:
    """The command's seconds, the measures on the test split, and the model."""
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "jaxmotif", "fit", *datasets.flags(folder, "train"), f"--out={out}"]
        seconds, model = timing.run([*command, *flags], cache).seconds, jaxmotif.load(out)
    test = datasets.read(folder, "test")
    return seconds, model.evaluate(test.sequences, test.labels), model


def twenty(data: Path, cache: str) -> None:
    timing.header("Set", "AUC of 20 terms", "s", "Of the cut L1 path")
    leads = []
    for name in TWO_CLASSES:
        seconds, measures, model = fit(data / name, cache, "--max_patterns=20")
        splits = (datasets.read(data / name, split) for split in ("train", "test"))
        peer = peers.cut_path(*splits, alphabet=model.alphabet, size=20)
        leads.append(measures["auc"] - peer.score)
        timing.row(name, f"{measures['auc']:.3f}", f"{seconds:.1f}", f"{peer.score:.3f}")
    print(f"\nAhead on {np.sum(np.array(leads) >= 0)} of {len(leads)}, by {np.mean(leads):.3f}")


def cases(data: Path, cache: str) -> None:
    timing.header("Set", "Flags", "s", "Measure", "Test score")
    for name, flags, measure in [
        ("dna-ctcf", "--max_patterns=3", "auc"),
        ("virus-hbv", "--max_patterns=12", "accuracy"),
        ("rna-pum2", "--target_fpr=0.01", "false_positive_rate"),
        *(
            (name, f"--stages=patterns{more}", "auc")
            for name in ("dna-ctcf", "rna-pum2", "prot-scop-2.19")
            for more in ("", " --stability=50")
        ),
    ]:
        seconds, measures, _ = fit(data / name, cache, *flags.split())
        timing.row(name, f"`{flags}`", f"{seconds:.1f}", measure, f"{measures[measure]:.4f}")


def noise(data: Path, cache: str) -> None:
    """With a fixed, low penalty, so that every fit has patterns."""
    least = []
    for seed, kind in enumerate(["dna", "protein", "heavy repeats", "measurements"] * 25):
        texts, labels = (own[:200] for own in generated.draw(generated.KINDS[kind], 1, seed))
        model = jaxmotif.fit(
            texts,
            np.random.default_rng(seed).permutation(labels),
            penalty=8,
            l1_ratio=0.5,
            max_gap=0,
        )
        least.append(min((term.q_value for term in model.patterns), default=1))
    print(f"\nWith shuffled labels, {np.sum(np.array(least) < 0.05)} of {len(least)} have q < 0.05")


PARTS = {"twenty": twenty, "cases": cases, "noise": noise}

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        for part in sys.argv[2:] or PARTS:
            PARTS[part](Path(sys.argv[1]), folder)

"""The default fit on real sets: python -m benchmarks.default DATA [--earlier=CLONE] [SET ...]

CLONE is a checkout of another release, whose default fit is timed too.
"""

import argparse
import contextlib
import tempfile
from pathlib import Path

import numpy as np

import jaxmotif
from benchmarks import datasets, peers, timing


def joined(model: jaxmotif.Model, test: jaxmotif.Dataset) -> str:
    """How often negatives are called positive alone, in tens, and with a positive among nine."""
    sequences, is_peak = np.array(test.sequences), np.array(test.labels) == model.classes[1]
    others, peaks = sequences[~is_peak], sequences[is_peak]
    tens = np.random.default_rng(0).choice(others, (len(peaks), 10))
    holders = tens.copy()
    holders[np.arange(len(peaks)), np.arange(len(peaks)) % 10] = peaks
    cases = others, map("".join, tens), map("".join, holders)
    shares = [np.mean(model.decision_function(list(own)) > 0) for own in cases]
    return "negatives {:.1%}, in tens {:.1%}, with a peak inside {:.1%}".format(*shares)


def main(data: Path, names: list[str], earlier: Path | None) -> None:
    timing.header(
        "Set", "Measure", "Test score", "Stages kept", "s", "Peak MB", "Earlier, s", "Notes"
    )
    with tempfile.TemporaryDirectory() as cache:
        for name in names:
            with tempfile.TemporaryDirectory() as out:
                command = ["-m", "jaxmotif", "fit", *datasets.flags(data / name, "train")]
                timed, before = timing.run([*command, f"--out={out}"], cache), ""
                model = jaxmotif.load(out)
                if earlier:
                    with contextlib.chdir(earlier):
                        before = f"{timing.run([*command, f'--out={out}/0'], cache).seconds:.1f}"
            test, measure, note = datasets.read(data / name, "test"), datasets.MEASURES[name], ""
            if model.alphabet == "words":
                peer = peers.tfidf_svm(datasets.read(data / name, "train"), test)
                note = f"TF-IDF SVM {peer.score:.3f} in {peer.seconds:.1f} s"
            if name in ("dna-ctcf", "dna-rad21"):
                note = joined(model, test)
            score = model.evaluate(test.sequences, test.labels)[measure]
            kept = ", ".join(own["name"] for own in model.training["stages"] if own["score"])
            costs = f"{timed.seconds:.1f}", f"{timed.peak_mb:.0f}", before
            timing.row(name, measure, f"{score:.3f}", kept, *costs, note)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("data", type=Path)
    parser.add_argument("sets", nargs="*", default=list(datasets.MEASURES))
    parser.add_argument("--earlier", type=Path)
    given = parser.parse_intermixed_args()
    main(given.data.resolve(), given.sets, given.earlier)

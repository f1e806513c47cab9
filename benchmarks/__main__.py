"""Every feature through each interface, at two sizes.

    python -m benchmarks [--quick] [--earlier=CLONE] [CASE ...]

CLONE is a checkout of release 0.2.0, which is then a peer wherever it has the feature.
With --quick, only the main interface is timed, once, with the usual cache and no other peer.
"""

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import platformdirs

import jaxmotif
from benchmarks import cases, generated, timing

SCALES = (1, 10)
HEAD = ["Case", "Size", "Warm (cold), s", "Python", "Estimator", "Peak MB", "Compiled", "Score"]
HEAD += ["scikit-learn, s (score)", "C++ SEQL, s (score)", "0.2.0, s"]


class Outcome(NamedTuple):
    seconds: float
    best_peer: float | None
    cells: list[object]


def measure(job: cases.Job, *, quick: bool, earlier: Path | None) -> Outcome:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        cache = Path(platformdirs.user_cache_dir("jaxmotif")) if quick else folder / "cache"

        def run(arguments: list[str], out: str) -> timing.Run:
            filled = [own.replace("{out}", f"{folder}/{out}") for own in arguments]
            return timing.run(filled, str(cache))

        main, *others = job.interfaces
        cold = run(job.interfaces[main], "first")
        compiled = len(list(cache.glob("*-cache")))
        warm = cold if quick else run(job.interfaces[main], "second")
        seconds = {o: f"{run(job.interfaces[o], o).seconds:.1f}" for o in others if not quick}
        score = f"{job.score(folder / 'first'):.3f}" if job.score else ""
        before = []
        with contextlib.chdir(earlier or "."):
            for number, arguments in enumerate(job.earlier if earlier else []):
                before = [run(arguments, f"{number}-{n}").seconds for n in range(2 - quick)][-1:]
    peers = {} if quick else job.peers()
    shown = {
        peer: f"over {taken:.0f}" if reached is None else f"{taken:.1f} ({reached:.3f})"
        for peer, (taken, reached) in peers.items()
    }
    cells = [f"{warm.seconds:.1f} ({cold.seconds:.1f})"]
    cells += [seconds.get(other, "") for other in ("Python", "estimator")]
    cells += [f"{warm.peak_mb:.0f}", "" if quick else compiled, score]
    cells += [shown.get(peer, "") for peer in cases.BOTH]
    cells.append(f"{before[0]:.1f}" if before else "")
    best = min([*(taken for taken, _ in peers.values()), *before], default=None)
    return Outcome(warm.seconds, best, cells)


def gap(usual: Outcome, large: Outcome) -> float:
    """At the larger size: the time over the best peer's, or else over linear growth's."""
    return large.seconds / (large.best_peer or usual.seconds * SCALES[1])


def start_up(root: Path) -> None:
    sequences, labels = generated.draw(generated.KINDS["dna"], 1, 0)
    jaxmotif.fit(sequences, labels).save(root / "model")
    (root / "ten.txt").write_text("\n".join(sequences[:10]))
    commands = {
        "`--help`": (["--help"], 0),
        "a mistake in the flags": (["fit", "data", "--out=run", "--loss=cubic"], 1),
        "`predict` on ten sequences": (["predict", f"{root}/model", f"{root}/ten.txt"], 0),
    }
    timing.header("Command", "Median of five, s")
    for name, (arguments, code) in commands.items():
        runs = [timing.run(["-m", "jaxmotif", *arguments], str(root), code) for _ in range(5)]
        timing.row(name, f"{sorted(run.seconds for run in runs)[2]:.2f}")


def main(names: list[str], quick: bool, earlier: Path | None) -> None:
    results = {}
    with tempfile.TemporaryDirectory() as root:
        start_up(Path(root))
        for name in names or cases.CASES:
            jobs = (cases.CASES[name](Path(root), scale) for scale in SCALES)
            results[name] = [measure(job, quick=quick, earlier=earlier) for job in jobs]
            print(name, *(outcome.cells for outcome in results[name]), file=sys.stderr)
    timing.header(*HEAD, "Gap")
    for name, (usual, large) in sorted(results.items(), key=lambda item: -gap(*item[1])):
        timing.row(name, "1×", *usual.cells, "")
        timing.row("", f"{SCALES[1]}×", *large.cells, f"{gap(usual, large):.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--earlier", type=Path)
    given = parser.parse_intermixed_args()
    main(given.cases, given.quick, given.earlier)

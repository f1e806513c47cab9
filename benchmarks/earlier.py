"""Plain fits beside release 0.2.0's: python -m benchmarks.earlier DATA CLONE"""

import contextlib
import sys
import tempfile
from pathlib import Path

from benchmarks import datasets, large, timing

SETS = ["dna-zzz3", "gue-core-all", "rna-pum2", "reg-pbm-cebpb", "code-arch", "dna-foxa1-large"]


def compare(name: str, flags: list[str], clone: Path, folder: Path) -> None:
    """The two take turns, and each one's best of three runs counts. A long run needs no repeat."""
    command = ["-m", "jaxmotif", "fit", *flags, "--report=false"]
    now, before = [], []
    while len(now) < 3 and sum(before) < 30:
        with tempfile.TemporaryDirectory() as out:
            own = [*command, "--stages=patterns", f"--out={out}/now"]
            now.append(timing.run(own, str(folder)).seconds)
            with contextlib.chdir(clone):
                before.append(timing.run([*command, f"--out={out}/before"], str(folder)).seconds)
    timing.row(name, f"{min(now):.1f}", f"{min(before):.1f}", f"{min(before) / min(now):.2f}×")


def main(data: Path, clone: Path, folder: Path) -> None:
    timing.header("Data", "s", "0.2.0, s", "Speed-up")
    for name in SETS:
        compare(name, [*datasets.flags(data / name, "train"), "--strands=given"], clone, folder)
    for name in ("dna-ctcf", "dna-zzz3"):
        flags = [*datasets.flags(data / name, "train"), "--strands=given", "--max_gap=1"]
        compare(f"{name}, `--max_gap=1`", flags, clone, folder)
    for rows in (2000, 20_000):
        path = large.write(folder / "proteins.csv", rows, *large.JOBS["proteins"][1:])
        compare(f"{rows:,} proteins of 400", [str(path)], clone, folder)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), Path(sys.argv[2]), Path(scratch))

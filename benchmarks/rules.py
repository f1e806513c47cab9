"""YARA rules for benign files: python -m benchmarks.rules PACKAGE ...

Each Debian package is a family. Half of its programs under 100 kB are for training, and all others
are the test. Unrelated files are programs and libraries that other source packages have installed.
"""

import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import yara

import jaxmotif
from benchmarks import timing

_UNRELATED = 1000


def binaries() -> dict[tuple[str, str], list[Path]]:
    """By package and source package."""
    listed = _output("dpkg-query", "-Wf", "${Package} ${source:Package} ${binary:Package}\n")
    return {
        (name, source): [
            path for path in map(Path, _output("dpkg", "-L", full)) if _is_binary(path)
        ]
        for name, source, full in map(str.split, listed)
    }


def _output(*command: str) -> list[str]:
    return subprocess.check_output(command, text=True).splitlines()


def _is_binary(path: Path) -> bool:
    if path.is_symlink() or not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(4) == b"\x7fELF"


def main(families: list[str], work: Path) -> None:
    rng, installed, tests = np.random.default_rng(0), binaries(), {}
    for (name, _), paths in installed.items():
        if name in families:
            programs = [path for path in paths if path.parent.name in ("bin", "sbin")]
            small = [path for path in programs if path.stat().st_size < 100_000]
            training = list(rng.choice(small, (len(small) + 1) // 2, replace=False))
            (work / "files" / name).mkdir(parents=True)
            for path in training:
                shutil.copy(path, work / "files" / name)
            tests[name] = [path for path in programs if path not in training]
    sources = {source for name, source in installed if name in families}
    others = [path for (_, own), paths in installed.items() if own not in sources for path in paths]
    fit = ["-m", "jaxmotif", "fit", f"{work}/files", f"--out={work}/run"]
    print(f"The fit took {timing.run(fit, f'{work}/cache').seconds:.1f} s.")
    rules = yara.compile(source=jaxmotif.yara_rules(jaxmotif.load(work / "run")))

    def classes(path: Path) -> list[str]:
        return [match.meta["class"] for match in rules.match(str(path))]

    unrelated = [(path, classes(path)) for path in rng.choice(others, _UNRELATED, replace=False)]
    timing.header("Family", "Other programs", "Caught", f"False alarms in {_UNRELATED:,}")
    for name, paths in tests.items():
        alarms = [path.name for path, found in unrelated if name in found]
        timing.row(name, len(paths), sum(name in classes(path) for path in paths), alarms)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[1:], Path(folder))

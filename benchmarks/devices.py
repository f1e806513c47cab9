"""An accelerator beside its machine's own cores: python -m benchmarks.devices DATA [JOB ...]"""

import os
import sys
import tempfile
from pathlib import Path

from benchmarks import datasets, timing


def jobs(data: Path) -> dict[str, list[str]]:
    """Each command ends with the flag of its folder."""

    def fit(name: str) -> list[str]:
        return ["-m", "jaxmotif", "fit", *datasets.flags(data / name, "train"), "--out="]

    def launch(launcher: str, config: str, *flags: str) -> list[str]:
        return ["-m", f"launch.{launcher}", f"--config=configs/{config}.py", *flags, "--workdir="]

    table = datasets.arguments(data / "gue-mouse0", "train")["path"]
    return {
        "dna-zzz3": fit("dna-zzz3"),
        "dna-foxa1-large": fit("dna-foxa1-large"),
        "launch.seql": launch("seql", "seql", f"--config.data={table}", "--config.seeds=2"),
        "bias": launch("bias", "bias_full_grid"),
    }


def seconds(command: list[str], platforms: str) -> str:
    os.environ["JAX_PLATFORMS"] = platforms
    with tempfile.TemporaryDirectory() as folder:
        cold, warm = (
            timing.run([*command[:-1], f"{command[-1]}{folder}/{name}"], folder).seconds
            for name in ("cold", "warm")
        )
    return f"{warm:.1f} ({cold:.1f})"


if __name__ == "__main__":
    commands = jobs(Path(sys.argv[1]))
    timing.header("Job", "Accelerator, warm (cold), s", "CPU")
    for name in sys.argv[2:] or commands:
        timing.row(name, seconds(commands[name], ""), seconds(commands[name], "cpu"))

"""The real data sets: a folder each, holding `train.*` and `test.*`."""

from pathlib import Path
from typing import Any

import jaxmotif
from configs import applications as config
from jaxmotif.studies import applications

# name: the measure that it is scored by
MEASURES = {
    **dict.fromkeys(["dna-ctcf", "dna-rad21", "dna-jund", "dna-zzz3", "dna-foxa1-large"], "auc"),
    **dict.fromkeys(["rna-pum2", "prot-scop-2.1", "prot-scop-2.19", "prot-scop-3.25"], "auc"),
    **dict.fromkeys(["splice", "text-sst2", "virus-hbv", "code-arch"], "accuracy"),
    **dict.fromkeys(["reg-pbm-cebpb", "reg-crispr", "reg-peptide-rt"], "pearson"),
}
GUE = ["tf0", "tf2", "tf3", "mouse0", "mouse3", "core-all", "core-tata"]
REMOTE = ["2.19", "2.8", "3.25", "3.33", "3.50"]
MEASURES |= {f"prot-scop-{name}": "auc" for name in REMOTE} | {"text-mpqa": "accuracy"}
MEASURES |= {f"gue-{name}": "mcc" for name in GUE}
_OPTIONS = config.get_config().options.to_dict()


def arguments(folder: Path, split: str) -> dict[str, Any]:
    """The arguments of `jaxmotif.read` for one split."""
    return applications.arguments(folder, split) | _OPTIONS.get(folder.name, {})


def flags(folder: Path, split: str) -> list[str]:
    """The same, for the command."""
    given = arguments(folder, split).items()
    return [str(v) if name == "path" else f"--{name}={v}" for name, v in given]


def read(folder: Path, split: str) -> jaxmotif.Dataset:
    return jaxmotif.read(**arguments(folder, split))

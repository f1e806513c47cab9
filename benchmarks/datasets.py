"""The real data sets: a folder each, holding `train.*` and `test.*`."""

from pathlib import Path
from typing import Any

import jaxmotif

# name: the measure that it is scored by
MEASURES = {
    **dict.fromkeys(["dna-ctcf", "dna-rad21", "dna-jund", "dna-zzz3", "dna-foxa1-large"], "auc"),
    **dict.fromkeys(["rna-pum2", "prot-scop-2.1", "prot-scop-2.19", "prot-scop-3.25"], "auc"),
    **dict.fromkeys(["splice", "text-sst2", "virus-hbv", "code-arch"], "accuracy"),
    **dict.fromkeys(["reg-pbm-cebpb", "reg-crispr", "reg-peptide-rt"], "pearson"),
}
_LABEL_COLUMNS = {"reg-crispr": "score_drug_gene_rank"}


def arguments(folder: Path, split: str) -> dict[str, Any]:
    """The arguments of `jaxmotif.read` for one split."""
    if (positives := folder / f"{split}.pos.fa.gz").exists():
        return {"positives": positives, "negatives": folder / f"{split}.neg.fa.gz"}
    if (labels := folder / f"{split}.labels.csv").exists():
        return {"path": folder / f"{split}.fa.gz", "labels": labels}
    [table] = folder.glob(f"{split}.[ct]sv.gz")
    return {"path": table, "label_column": _LABEL_COLUMNS.get(folder.name)}


def flags(folder: Path, split: str) -> list[str]:
    """The same, for the command."""
    given = arguments(folder, split).items()
    return [str(v) if name == "path" else f"--{name}={v}" for name, v in given if v is not None]


def read(folder: Path, split: str) -> jaxmotif.Dataset:
    return jaxmotif.read(**arguments(folder, split))

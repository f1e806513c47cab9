"""The pattern options: python -m benchmarks.patterns DATA [options|proteins]"""

import sys
from pathlib import Path

import numpy as np

import jaxmotif
from benchmarks import datasets, timing
from benchmarks.fit import fit
from jaxmotif.core import metrics

CASES = [
    ("dna-ctcf", "--strands=given", "--max_gap=1"),
    ("dna-rad21", "--strands=given", "--max_gap=1"),
    ("dna-zzz3", "--strands=given", "--max_gap=1"),
    ("splice", "", "--positions"),
    ("reg-crispr", "", "--positions"),
    ("reg-peptide-rt", "", "--features=counts"),
    ("text-sst2", "", "--rescale=idf"),
    ("text-sst2", "", "--max_gap=1"),
]
PROTEIN_OPTIONS = [
    {"features": features, "rescale": rescale, "max_gap": gap, "wildcard_length": 6}
    for gap in (0, 3)
    for features, rescale in [("presence", "none"), ("counts", "none"), ("counts", "length")]
]


def options(data: Path) -> None:
    timing.header("Set", "Option", "Score without", "With", "s without", "With")
    for name, base, option in CASES:
        (plain, _, before), (timed, _, after) = (
            fit(data / name, *base.split(), *extra) for extra in ([], [option])
        )
        flags, scores = f"`{base} {option}`".replace("` ", "`"), (f"{before:.3f}", f"{after:.3f}")
        timing.row(name, flags, *scores, f"{plain.warm:.1f}", f"{timed.warm:.1f}")


def family_folds(sequences: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """Three folds of training rows that keep similar positives together, like families."""
    from sklearn.cluster import AgglomerativeClustering
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GroupKFold

    vectors = TfidfVectorizer(analyzer="char", ngram_range=(3, 3)).fit_transform(
        sequences[is_positive]
    )
    clustering = AgglomerativeClustering(
        None, metric="cosine", linkage="single", distance_threshold=0.85
    )
    families = clustering.fit_predict(vectors.toarray())
    folds = np.random.default_rng(0).integers(3, size=len(sequences))
    for fold, (_, rows) in enumerate(GroupKFold(3).split(families, groups=families)):
        folds[np.flatnonzero(is_positive)[rows]] = fold
    return folds


def proteins(data: Path) -> None:
    """Scores on training data alone: AUC on unseen families, and Pearson on held-out peptides."""
    names = [name for name in datasets.MEASURES if name.startswith("prot")]
    timing.header("Features", "Rescale", "Gap", *names, "reg-peptide-rt")
    families = {}
    for chosen in PROTEIN_OPTIONS:
        cells = []
        for name in names:
            train = datasets.read(data / name, "train")
            sequences, labels = np.array(train.sequences), np.array(train.labels) == "positive"
            if name not in families:
                families[name] = family_folds(sequences, labels)
            folds, scores = families[name], []
            for held in (folds == fold for fold in range(3)):
                model = jaxmotif.fit(sequences[~held], labels[~held], stages="patterns", **chosen)
                scores.append(metrics.auc(labels[held], model.decision_function(sequences[held])))
            cells.append(np.mean(scores))
        train = datasets.read(data / "reg-peptide-rt", "train")
        cells.append(
            jaxmotif.fit(train.sequences, train.labels, stages="patterns", **chosen).training[
                "held_out"
            ]["pearson"]
        )
        timing.row(*list(chosen.values())[:3], *(f"{cell:.3f}" for cell in cells))


PARTS = {"options": options, "proteins": proteins}

if __name__ == "__main__":
    for part in sys.argv[2:] or PARTS:
        PARTS[part](Path(sys.argv[1]))

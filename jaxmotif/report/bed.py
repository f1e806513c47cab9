"""Sites as BED lines: sequence, start, end, name, score, strand, contribution, and any class."""

import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np

from jaxmotif.data import cells
from jaxmotif.data.alphabets import Text
from jaxmotif.model import Model
from jaxmotif.motifs import scoring


def lines(
    model: Model, ids: Sequence[str], sequences: Sequence[Text], *, least: float = 0
) -> Iterator[str]:
    """Yields blocks of lines, for the sites whose contribution is at least this large either way.

    BED's score must be a whole number to 1000: it is the contribution over the largest possible.
    """
    peaks = [scoring.peak(motif) for motif in model.motifs]
    values = np.append(np.ones(len(model.patterns)), peaks)[:, None]
    largest = abs(model.weights() * values).data.max(initial=1e-300)
    model = dataclasses.replace(
        model, patterns=tuple(t for t in model.patterns if abs(t.weight) >= least)
    )
    weights = model.weights()
    names = [cells.inert(name) for name in model.feature_names()]
    owners = [cells.inert(name or ".") for name in ids]
    tails = (
        [f"\t{cells.inert(str(c))}\n" for c in model.classes] if len(model.classes) > 2 else ["\n"]
    )
    for found in model.find_sites(sequences):
        entries = weights[found.features].tocoo()
        sites = found.take(entries.row)
        contributions = entries.data * sites.values
        scores = np.rint(1000 * np.minimum(abs(contributions) / largest, 1)).astype(int)
        fields = (*sites[:5], scores, contributions, entries.col)
        shown = abs(contributions) >= least
        yield "".join(
            f"{owners[row]}\t{start}\t{end}\t{names[feature]}\t{score}\t"
            f"{'+-'[flipped]}\t{value:.6g}{tails[output]}"
            for row, start, end, flipped, feature, score, value, output in zip(
                *(field[shown].tolist() for field in fields), strict=True
            )
        )

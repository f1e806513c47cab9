"""One list of motifs for several outputs, each of which has had its own search."""

from collections.abc import Sequence

import numpy as np

from jaxmotif.core.labels import HALVES
from jaxmotif.model import terms
from jaxmotif.model.matrices import Motif
from jaxmotif.motifs import discovery, likeness
from jaxmotif.motifs.contrasts import Rows
from jaxmotif.motifs.discovery import Discovery


def pooled(found: Sequence[Discovery], outputs: Sequence[Rows], *, count: int) -> list[Discovery]:
    """The same matrices for each output, with its own figures. The p-value is 1 if it lacks one."""
    listed = [
        (motif._replace(p_value=motif.p_value * len(found)), output, number)
        for output, own in enumerate(found)
        for number, motif in enumerate(own.motifs)
        if motif.p_value * len(found) <= discovery.LEVEL
    ]
    leaders: list[tuple[Motif, int, int]] = []
    versions: list[dict[int, Motif]] = []  # of each leader, by output
    for motif, output, number in sorted(listed, key=lambda entry: entry[0].p_value):
        alike = [_are_alike(leader, motif, outputs[0].is_dna) for leader, _, _ in leaders]
        if any(alike):
            versions[alike.index(True)].setdefault(output, motif)
        elif len(leaders) < count:
            leaders.append((motif._replace(name=f"motif_{len(leaders) + 1}"), output, number))
            versions.append({output: motif})
    folds = range(len(found[0].by_fold))
    by_fold = [[found[o].by_fold[fold][n] for _, o, n in leaders] for fold in folds]
    motifs = [motif for motif, _, _ in leaders]
    trios = list(zip(motifs, versions, _holders(motifs, outputs[0]), strict=True))
    return [
        Discovery([_seen_by(rows, m, own.get(output), held) for m, own, held in trios], by_fold)
        for output, rows in enumerate(outputs)
    ]


def _are_alike(first: Motif, second: Motif, is_dna: bool) -> bool:
    if first.window and second.window:
        starts, ends = zip(first.window, second.window, strict=True)
        if max(starts) >= min(ends) + len(first.matrix):
            return False
    shapes = (np.array(own.probabilities) - own.chances for own in (first, second))
    return likeness.cosines(*shapes, both_strands=is_dna)[0] > likeness.ALIKE


def _holders(motifs: Sequence[Motif], rows: Rows) -> np.ndarray:
    """[motifs, rows] whether the row holds a site."""
    holders, done = np.zeros((len(motifs), len(rows.weights)), bool), 0
    kind = terms.Matrices(motifs, rows.both_strands)
    for batch in rows.corpus.batches() if motifs else ():
        for sites in kind.sites(batch):
            holders[sites.features, sites.rows + done] = True
        done += len(batch.lengths)
    return holders


def _seen_by(rows: Rows, motif: Motif, own: Motif | None, holders: np.ndarray) -> Motif:
    names, values = rows.truth.classes or HALVES, rows.truth.values
    is_high = values > (0 if rows.truth.classes else np.median(values[rows.weights > 0]))
    marks = own.marks if own else names[1]
    return motif._replace(
        marks=marks,
        p_value=own.p_value if own else 1.0,
        shares=tuple(discovery.share(holders, rows.weights * side) for side in (~is_high, is_high)),
        sites=int(np.sum(holders & (is_high == (marks == names[1])) & (rows.weights > 0))),
    )

"""What the page shows of each motif."""

import base64
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmotif.core.labels import HALVES
from jaxmotif.data.corpus import reverse_complement_columns
from jaxmotif.export import charts, logos, tables
from jaxmotif.export.logos import Logo
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif, Table
from jaxmotif.model.panel import Panel
from jaxmotif.model.terms import Term

_TRIED = 300  # the strongest patterns
_AGREEMENT = 0.6  # the mean probability of a piece's letters in the motif


def of(model: Model, motif: Motif, pieces: Sequence[Term]) -> dict[str, Any]:
    """The known logo is indented to stand under its match."""
    offset = motif.known[0].offset if motif.known else 0
    return {
        "motif": motif,
        "marks": model.marked_by(motif),
        "enriched_in": len(model.classes) > 2 and str(model.marked_by(motif)),
        "logo": _image(motif.probabilities, model.alphabet),
        "reverse": model.alphabet == "dna" and _image(motif.probabilities, "dna", reverse=True),
        "known": motif.known and _image(motif.known[0].probabilities, model.alphabet),
        "indents": (logos.COLUMN * max(-offset, 0), logos.COLUMN * max(offset, 0)),
        "shares": list(zip(tables.sides(model, motif), motif.shares, strict=False)),
        "start": tables.start(motif),
        "places": charts.places(motif, "residues" if model.alphabet == "protein" else "bases"),
        "pieces": pieces,
    }


def matrix(panel: Panel) -> list[tuple[dict[str, Any], list[dict[str, Any]]]]:
    """For each motif of several outputs, its card and a cell for each output."""
    overview, rows = panel.overview(), []
    for motif in overview.shown_motifs():
        versions = panel.versions(motif)
        marked = sorted(
            (own.p_value, name)
            for name, own in versions.items()
            if own in panel[name].enriched_motifs()
        )
        card = of(overview, motif, []) | {"enriched_in": ", ".join(name for _, name in marked)}
        rows.append((card, [_cell(versions.get(name)) for name in panel.outputs]))
    return rows


def _cell(motif: Motif | None) -> dict[str, Any]:
    """A level from −5 to 5, for each doubling of the share."""
    if motif is None or motif.p_value == 1:
        return {"shares": motif and motif.shares, "level": 0}
    ratio = np.log2((motif.shares[1] + 0.01) / (motif.shares[0] + 0.01))
    return {"shares": motif.shares, "level": int(np.sign(ratio) * min(np.ceil(abs(ratio)), 5))}


def pieces(model: Model, motifs: Sequence[Motif]) -> dict[str, list[Term]]:
    """By a motif's name, the strong patterns that spell a part of it and point the same way."""
    found: dict[str, list[Term]] = {motif.name: [] for motif in motifs}
    sides = model.classes or HALVES
    for term in model.patterns[:_TRIED] if motifs else ():
        many = term.label is not None
        marks = (term.label if term.weight > 0 else None) if many else sides[term.weight > 0]
        own = (m for m in motifs if model.marked_by(m) == marks and _is_piece(term, m, model))
        if motif := next(own, None):
            found[motif.name].append(term)
    return found


def _is_piece(term: Term, motif: Motif, model: Model) -> bool:
    shares, symbols = Logo.of(motif.probabilities, model.alphabet)
    codes = np.array([[token == symbol for symbol in symbols] for token in term.tokens], float)
    if codes.sum() < (3 if model.alphabet == "protein" else 4):
        return False
    padded = np.pad(shares, [(len(codes),) * 2, (0, 0)], constant_values=1 / len(symbols))
    windows = np.lib.stride_tricks.sliding_window_view(padded, codes.shape)[:, 0]
    forms = [codes, reverse_complement_columns(codes)] if model.features.both_strands else [codes]
    best = max(np.einsum("wjs,js->w", windows, form).max() for form in forms)
    # A short pattern fits somewhere by chance, so it has less leeway.
    return bool(best >= _AGREEMENT * codes.sum() + 1)


def _image(probabilities: Table, alphabet: str, *, reverse: bool = False) -> str:
    image = logos.svg(Logo.of(probabilities, alphabet, reverse=reverse))
    return "data:image/svg+xml;base64," + base64.b64encode(image.encode()).decode()

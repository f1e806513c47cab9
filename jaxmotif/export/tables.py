"""patterns.tsv and motifs.tsv."""

from jaxmotif.export import cells
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif


def patterns(model: Model) -> str:
    many = len(model.classes) > 2
    supports = [f"support_{label}" for label in model.classes] or ["support"]
    head = ["pattern", "weight", *(["class"] if many else []), *supports]
    rows = [
        [cells.as_text(term.pattern), term.weight, *([term.label] if many else []), *term.support]
        for term in model.patterns
    ]
    return cells.format_tsv([head, *rows])


def motifs(model: Model) -> str | None:
    """The enriched ones first."""
    shown = model.shown_motifs()
    if not shown:
        return None
    shares = [f"share_{side}" for side in sides(model, shown[0])]
    head = ["name", "class", "consensus", "p_value", *shares, "known", "sites", "start"]
    rows = [
        [
            motif.name,
            model.marked_by(motif),
            motif.consensus,
            f"{motif.p_value:.2e}",
            *motif.shares,
            "; ".join(f"{own.name} ({own.id}, q={own.q_value:.1e})" for own in motif.known),
            motif.sites,
            start(motif),
        ]
        for motif in shown
    ]
    return cells.format_tsv([head, *rows])


def sides(model: Model, motif: Motif) -> list[str]:
    """What a motif's shares are of. For measurements, format 1 has only one."""
    if model.classes:
        return list(map(str, model.classes))
    return ["low", "high"] if len(motif.shares) == 2 else ["all"]


def start(motif: Motif) -> str:
    """Where a motif that has a fixed place begins, from 1."""
    return " to ".join(map(str, sorted(set(motif.window or ()))))

"""patterns.tsv and motifs.tsv."""

from jaxmotif.export import cells
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.panel import Panel


def patterns(fitted: Model | Panel) -> str:
    named, extra = _named(fitted)
    many = len(named.classes) > 2
    supports = [f"support_{label}" for label in named.classes] or ["support"]
    head = ["pattern", "weight", *(["class"] if many else []), *supports, *extra]
    rows = [
        [
            cells.as_text(term.pattern),
            term.weight,
            *([term.label] if many else []),
            *term.support,
            *output,
        ]
        for model, output in _parts(fitted)
        for term in model.patterns
    ]
    return cells.format_tsv([head, *rows])


def motifs(fitted: Model | Panel) -> str | None:
    """The enriched ones first."""
    named, extra = _named(fitted)
    if not (shown := named.shown_motifs()):
        return None
    shares = [f"share_{side}" for side in sides(named, shown[0])]
    head = ["name", "class", "consensus", "p_value", *shares, "known", "sites", "start", *extra]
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
            *output,
        ]
        for model, output in _parts(fitted)
        for motif in model.shown_motifs()
    ]
    return cells.format_tsv([head, *rows])


def _named(fitted: Model | Panel) -> tuple[Model, list[str]]:
    """The model whose classes name the columns, and any last column."""
    return (fitted.overview(), ["output"]) if isinstance(fitted, Panel) else (fitted, [])


def _parts(fitted: Model | Panel) -> list[tuple[Model, list[str]]]:
    """Each model, with its cells in that last column."""
    if isinstance(fitted, Panel):
        return [(model, [name]) for name, model in fitted.outputs.items()]
    return [(fitted, [])]


def sides(model: Model, motif: Motif) -> list[str]:
    """What a motif's shares are of. For measurements, format 1 has only one."""
    if model.classes:
        return list(map(str, model.classes))
    return ["low", "high"] if len(motif.shares) == 2 else ["all"]


def start(motif: Motif) -> str:
    """Where a motif that has a fixed place begins, from 1."""
    return " to ".join(map(str, sorted(set(motif.window or ()))))

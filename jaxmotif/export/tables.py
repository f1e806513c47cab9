"""patterns.tsv and motifs.tsv."""

from collections.abc import Callable

from jaxmotif.core.labels import HALVES
from jaxmotif.data import alphabets
from jaxmotif.export import cells
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.panel import Panel
from jaxmotif.model.terms import Term


def patterns(fitted: Model | Panel) -> str:
    named, extra = _named(fitted)
    many = len(named.classes) > 2
    supports = [f"support_{label}" for label in named.classes] or ["support"]
    if many and any(len(term.support) == 2 for term in named.patterns[:1]):
        supports = ["support_in_others", "support_in_class"]
    remarks = _remarks(named)
    head = ["pattern", "weight", *(["class"] if many else []), *supports, *remarks, *extra]
    rows = [
        [
            cells.as_text(term.pattern),
            term.weight,
            *([term.label] if many else []),
            *term.support,
            *(cell(term) for cell in remarks.values()),
            *output,
        ]
        for model, output in _parts(fitted)
        for term in model.patterns
    ]
    return cells.format_tsv([head, *rows])


def _remarks(model: Model) -> dict[str, Callable[[Term], object]]:
    """The columns that describe a pattern, by name."""
    columns: dict[str, Callable[[Term], object]] = {
        "enrichment" if model.classes else "effect": lambda term: term.effect,
        "q_value": lambda term: term.q_value,
        "longest_form": lambda term: cells.as_text(term.longest or ""),
        "fragment_of": lambda term: cells.as_text(term.fragment_of or ""),
    }
    if model.alphabet in alphabets.BINARY:
        columns["text"] = lambda term: cells.as_text(text_view(term))
    if model.training["options"].get("stability"):
        columns["stability"] = lambda term: term.stability
    return columns


def text_view(term: Term) -> str:
    """The longest form of a pattern of bytes."""
    if term.longest:
        return cells.of_bytes(bytes.fromhex(term.longest))
    return cells.of_bytes(bytes.fromhex("".join(token or "00" for token in term.tokens)))


def motifs(fitted: Model | Panel) -> str | None:
    """The enriched ones first."""
    named, extra = _named(fitted)
    if not (shown := named.shown_motifs()):
        return None
    shares = [f"share_{side}" for side in sides(named, shown[0])]
    head = ["name", "class", "consensus", "p_value", *shares, "known", "sites", "start"]
    resampled = ["stability"] if shown[0].stability is not None else []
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
            *([motif.stability] if resampled else []),
            *output,
        ]
        for model, output in _parts(fitted)
        for motif in model.shown_motifs()
    ]
    return cells.format_tsv([[*head, *resampled, *extra], *rows])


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
    return list(HALVES) if len(motif.shares) == 2 else ["all"]


def start(motif: Motif) -> str:
    """Where a motif that has a fixed place begins, from 1."""
    return " to ".join(map(str, sorted(set(motif.window or ()))))

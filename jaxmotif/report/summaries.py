"""A fit, and an evaluation, in words."""

from collections.abc import Sequence
from typing import Any

from jaxmotif.data.cells import printable
from jaxmotif.model import Model, Term

_TOP = 10
_MEASURES = {
    "accuracy": "accuracy",
    "auc": "AUC",
    "average_precision": "average precision",
    "f1": "F1",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "rmse": "RMSE",
}


def fitted(model: Model) -> str:
    text = "\n".join(f"{name:<10}{printable(fact)}" for name, fact in facts(model))
    return text + _motifs(model) + _patterns(model)


def facts(model: Model) -> list[tuple[str, str]]:
    """What the fit read, chose and reached."""
    training, options = model.training, model.training["options"]
    read = f"{training['sequences']:,} sequences, {training['symbols']:,} symbols"
    if training["unknown_symbols"]:
        read += f" ({training['unknown_symbols']:,} unknown)"
    read += "".join(f"; {role} column {name!r}" for role, name in model.columns.items())
    sizes = zip(model.classes, training["class_sizes"], strict=True)
    classes = ", ".join(f"{label} ({size:,})" for label, size in sizes)
    if training["shuffled_negatives"]:
        classes += "; the negatives are shuffles of the positives"
    if len(model.classes) == 2:
        classes += f"; a high score means {model.classes[1]}"
    names = ["alphabet", *["strands"] * (model.alphabet == "dna"), "loss", "features", "rescale"]
    names += ["max_gap", "max_wildcards", "wildcard_length", "positions", "class_weight"]
    chose = [f"{n} {options[n]}" for n in names if options[n] not in ("none", "presence", None, 0)]
    chose += [f"{name} {options[name]:.4g}" for name in ("penalty", "l1_ratio")]
    share = training["violation"] / (options["penalty"] * options["l1_ratio"])
    ending = "optimal" if training["converged"] else "stopped at the step limit"
    lines = [
        ("Read", read),
        ("Classes", classes or "none: the labels are measurements"),
        ("Chose", ", ".join(chose)),
        ("Solver", f"{ending} after {training['steps']} steps; violation left {share:.2%} of Cα"),
        ("Held out", _held_out(training["held_out"])),
        *[("Folds", _by_fold(training["folds"]))] * bool(options["folds"]),
        ("Patterns", f"{len(model.patterns):,}" if model.patterns else "none earned a weight"),
    ]
    if options["motifs"]:
        lines.append(("Motifs", str(len(model.motifs) or "none is enriched in the held-out rows")))
    if training["found_nothing"] and not model.motifs:
        lines.append(("Result", "found nothing that predicts the labels better than chance"))
    return lines


def evaluated(measures: dict[str, Any]) -> str:
    rows = [("sequences", f"{measures['sequences']:,}"), *_formatted(measures)]
    text = _aligned(rows)
    if "classes" in measures:
        counts = zip(measures["classes"], measures["confusion_matrix"], strict=True)
        head = ("true \\ predicted", *measures["classes"])
        text += "\n\n" + _aligned([head, *((label, *row) for label, row in counts)])
    return text


def _held_out(measures: dict[str, Any] | None) -> str:
    if measures is None:
        return "no rows; --penalty=auto or --folds holds some out"
    scores = ", ".join(f"{name} {value}" for name, value in _formatted(measures))
    return f"{scores} on {measures['sequences']:,} rows"


def _by_fold(folds: Sequence[dict[str, Any]]) -> str:
    rows = [dict(_formatted(fold)) for fold in folds]
    name = "AUC" if rows and "AUC" in rows[0] else "Pearson"
    return f"{name} " + ", ".join(row[name] for row in rows)


def _formatted(measures: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, "undefined" if measures[key] is None else f"{measures[key]:#.4g}".rstrip("."))
        for key, name in _MEASURES.items()
        if key in measures
    ]


def _motifs(model: Model) -> str:
    if not model.motifs:
        return ""
    shown = model.classes[:_TOP]
    head = ["motif", "p", *([f"in {label}" for label in shown] or ["sequences"])]
    rows = [
        [f"{m.name} {m.consensus}", f"{m.p_value:.0e}", *(f"{s:.0%}" for s in m.shares[:_TOP])]
        for m in model.motifs
    ]
    return "\n\n" + _aligned([head, *rows])


def top_patterns(model: Model, count: int) -> list[Term]:
    """The strongest; where there are many classes, as many for each."""
    if len(model.classes) <= 2:
        return list(model.patterns[:count])
    own = ([t for t in model.patterns if t.label == label] for label in model.classes[:count])
    return [term for terms in own for term in terms[: max(1, count // len(model.classes))]]


def _patterns(model: Model) -> str:
    many, rows = len(model.classes) > 2, []
    for term in top_patterns(model, 2 * _TOP if many else _TOP):
        text = f'"{term.pattern}"' if model.alphabet == "chars" else term.pattern
        inside = term.support[model.output(term.label)]
        counts = [term.label, inside, sum(term.support) - inside] if many else term.support
        rows.append([text, f"{term.weight:+.3g}", *counts])
    head = [f"in {label}" for label in model.classes] or ["sequences"]
    head = ["pattern", "weight", *(["class", "in class", "in others"] if many else head)]
    return "\n\n" + _aligned([head, *rows]) if rows else ""


def _aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )

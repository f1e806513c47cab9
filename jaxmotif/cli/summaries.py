"""What `fit` and `evaluate` print for people."""

from collections.abc import Sequence
from typing import Any

from jaxmotif.data.files import printable
from jaxmotif.model import Model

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
    training, options = model.training, model.training["options"]
    read = f"{training['sequences']:,} sequences, {training['symbols']:,} symbols"
    if training["unknown_symbols"]:
        read += f" ({training['unknown_symbols']:,} unknown)"
    read += "".join(f"; {role} column {name!r}" for role, name in model.columns.items())
    sizes = zip(model.classes, training["class_sizes"], strict=True)
    classes = ", ".join(f"{label} ({size:,})" for label, size in sizes)
    if len(model.classes) == 2:
        classes += f"; a high score means {model.classes[1]}"
    names = ["alphabet", *["strands"] * (model.alphabet == "dna"), "features", "rescale", "loss"]
    chose = [
        f"{name} {options[name]}" for name in names if options[name] not in ("none", "presence")
    ]
    chose += [f"{name} {options[name]:.4g}" for name in ("penalty", "l1_ratio")]
    share = training["violation"] / (options["penalty"] * options["l1_ratio"])
    ending = "optimal" if training["converged"] else "stopped at the step limit"
    lines = [
        ("Read", read),
        ("Classes", classes or "none: the labels are measurements"),
        ("Chose", ", ".join(chose)),
        ("Solver", f"{ending} after {training['steps']} steps; violation left {share:.2%} of Cα"),
        ("Held out", _held_out(training["held_out"])),
        ("Patterns", f"{len(model.patterns):,}" if model.patterns else "none earned a weight"),
    ]
    return "\n".join(f"{name:<10}{printable(text)}" for name, text in lines) + _top_patterns(model)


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
        return "no rows; only --penalty=auto holds some out"
    scores = ", ".join(f"{name} {value}" for name, value in _formatted(measures))
    return f"{scores} on {measures['sequences']:,} rows"


def _formatted(measures: dict[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, "undefined" if measures[key] is None else f"{measures[key]:#.4g}".rstrip("."))
        for key, name in _MEASURES.items()
        if key in measures
    ]


def _top_patterns(model: Model) -> str:
    if not model.patterns:
        return ""
    shown = [f'"{t.pattern}"' if model.alphabet == "chars" else t.pattern for t in model.patterns]
    pairs = list(zip(shown, model.patterns, strict=True))
    if len(model.classes) <= 2:
        head = ["pattern", "weight", *([f"in {label}" for label in model.classes] or ["sequences"])]
        rows = [[text, f"{term.weight:+.3g}", *term.support] for text, term in pairs[:_TOP]]
    else:
        head, rows = ["pattern", "weight", "class", "in class", "in others"], []
        for number, label in enumerate(model.classes[: 2 * _TOP]):
            own = [(text, term) for text, term in pairs if term.label == label]
            for text, term in own[: max(1, 2 * _TOP // len(model.classes))]:
                inside = term.support[number]
                rows.append(
                    [text, f"{term.weight:+.3g}", label, inside, sum(term.support) - inside]
                )
    return "\n\n" + _aligned([head, *rows])


def _aligned(rows: Sequence[Sequence[object]]) -> str:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]) for row in cells
    )

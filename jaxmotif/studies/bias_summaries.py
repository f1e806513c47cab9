"""The bias study's table and figures, as file names and contents."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from jaxmotif.core.palette import COLOURS
from jaxmotif.sweep import figures, intervals
from jaxmotif.sweep.intervals import Estimates, Files, Runs

# Bodén and Hawkins' Table 1: motif fraction: (feed-forward, recurrent) for each wildcard fraction.
_WILDCARDS = ("0", "1/5", "1/3", "1/2")
_PAPER = {
    "1/5": ((0.87, 0.04), (0.89, 0.19), (0.90, 0.20), (0.92, 0.29)),
    "1/3": ((0.78, 0.04), (0.83, 0.04), (0.86, 0.11), (0.90, 0.14)),
    "1/2": ((0.61, 0.24), (0.71, 0.11), (0.75, 0.10), (0.82, 0.18)),
}
_PAPER_SETTING = {
    "alphabet_size": {2, 4, 20},
    "length": {50},
    "hidden": {5},
    "groups": {10},
    "motif_kind": {"position_dependent"},
}
_NETWORKS = {"feedforward": "feed-forward", "recurrent": "recurrent"}
_STROKES = {"feedforward": "-", "recurrent": "--", "gru": "-."}
_TITLE = "Entropy of K-means groups of untrained states, with 95% intervals (lower is purer)"


def table1_text(runs: Runs) -> str:
    """Table 1 in Markdown, beside the paper's numbers."""
    found = intervals.estimate(runs, "entropy", ["motif_fraction", "wildcard_fraction", "network"])
    rows, errors = [], {network: list[float]() for network in _NETWORKS}
    for cell in dict.fromkeys(cell[:2] for cell in found):
        motif, wildcards = (str(Fraction(value).limit_denominator(100)) for value in cell)
        published = dict(zip(_WILDCARDS, _PAPER.get(motif, ()), strict=False)).get(wildcards)
        rows.append([motif, wildcards])
        for number, network in enumerate(_NETWORKS):
            ours = found.get((*cell, network))
            rows[-1] += [str(ours or ""), f"{published[number]:.2f}" if published else ""]
            if ours and published:
                errors[network].append(abs(ours.mean - published[number]))
    head = ["Motif", "Wildcards", "Feed-forward", "Paper", "Recurrent", "Paper"]
    text = intervals.markdown(head, rows)
    if other := [name for name, values in _PAPER_SETTING.items() if set(runs[name]) != values] + [
        n for n in ("activation", "weight_scale") if n in runs
    ]:
        return f"{text}\nThis grid differs from the paper's table in {', '.join(other)}.\n"
    means = [f"{np.mean(errors[n]):.3f} {name}" for n, name in _NETWORKS.items() if errors[n]]
    return f"{text}\nMean absolute error: {', '.join(means)}.\n" if means else text


def _table1(runs: Runs) -> Files:
    _, files = _estimate(runs, ["motif_fraction", "wildcard_fraction", "network"])
    return files | {"table1.md": table1_text(runs)}


def _figure2(runs: Runs) -> Files:
    found, files = _estimate(runs, ["motif_kind", "alphabet_size", "network", "length"])
    kinds, sizes = (sorted({cell[at] for cell in found}) for at in range(2))
    figure, axes = figures.panels(1, len(kinds), sharey=True)
    for (kind, size, network), points in intervals.curves(found).items():
        axis, colour = axes[0, kinds.index(kind)], sizes.index(size) % len(COLOURS)
        label = f"{size} symbols, {_NETWORKS.get(network, network)}"
        figures.line(
            axis, points, label=label, color=COLOURS[colour], ls=_STROKES.get(network, ":")
        )
        axis.set(title=kind.replace("_", " "), xlabel="sequence length", ylim=(0, 1.02))
    axes[0, 0].set(ylabel="entropy, bits")
    return files | {"figure2.png": figures.png(figure, _TITLE)}


def _figure3(runs: Runs) -> Files:
    _, files = _estimate(runs, ["motif_kind", "network", "alphabet_size"])
    return files | {"figure3.png": _against(runs, ["alphabet_size"])}


def _full_grid(runs: Runs) -> Files:
    found, files = _estimate(runs, ["motif_kind", "network"])
    table = intervals.markdown(["Motif", "Network", "Entropy"], [(*c, e) for c, e in found.items()])
    axes = ["alphabet_size", "length", "motif_fraction", "wildcard_fraction", "hidden", "groups"]
    return files | {"full_grid.md": table, "full_grid.png": _against(runs, axes)}


def _robustness(runs: Runs) -> Files:
    count = len(runs["seed"])
    runs = {"activation": np.full(count, "sigmoid"), "weight_scale": np.ones(count), **runs}
    found, files = _estimate(runs, ["activation", "network", "weight_scale"])
    activations, networks = (
        list(dict.fromkeys(runs[name].tolist())) for name in ("activation", "network")
    )
    figure, [axes] = figures.panels(1, len(activations), size=(3.2, 3.2), sharey=True)
    for (activation, network), points in intervals.curves(found).items():
        axis, colour = axes[activations.index(activation)], networks.index(network) % len(COLOURS)
        figures.line(axis, points, label=_NETWORKS.get(network, network), color=COLOURS[colour])
        axis.set(title=activation, xlabel="weight scale", xscale="log", ylim=(0, 1.02))
        axis.set_xticks(list(points), [f"{scale:g}" for scale in points])
        axis.minorticks_off()
    axes[0].set(ylabel="entropy, bits")
    return files | {"robustness.png": figures.png(figure, _TITLE)}


def _against(runs: Runs, names: Sequence[str]) -> bytes:
    """A panel for each named column, averaged over all others."""
    columns = min(len(names), 3)
    size = (3.2, 2.8) if len(names) > 1 else (6.5, 3.8)
    figure, axes = figures.panels(-(-len(names) // columns), columns, size=size, sharey=True)
    for axis, name in zip(axes.flat, names, strict=False):
        found = intervals.estimate(runs, "entropy", ["motif_kind", "network", name])
        for (kind, network), points in intervals.curves(found).items():
            label = f"{kind.replace('_', ' ')}, {_NETWORKS.get(network, network)}"
            colour = COLOURS[kind == "shift_invariant"]
            figures.line(axis, points, label=label, color=colour, ls=_STROKES.get(network, ":"))
        axis.set(xlabel=name.replace("_", " "), ylim=(0, 1.02))
        axis.locator_params("x", integer=runs[name].dtype.kind == "i")
    for axis in axes[:, 0]:
        axis.set(ylabel="entropy, bits")
    return figures.png(figure, _TITLE)


def _estimate(runs: Runs, by: Sequence[str]) -> tuple[Estimates, Files]:
    found = intervals.estimate(runs, "entropy", by)
    return found, {"summary.csv": intervals.as_csv(found, "entropy", by)}


SUMMARIES: dict[str, Callable[[Runs], Files]] = {
    "table1": _table1,
    "figure2": _figure2,
    "figure3": _figure3,
    "full_grid": _full_grid,
    "robustness": _robustness,
}

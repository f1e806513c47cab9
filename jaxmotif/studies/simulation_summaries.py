"""The simulation's figure and tables."""

from typing import Any

import numpy as np

from jaxmotif.core.palette import COLOURS
from jaxmotif.sweep import figures, intervals
from jaxmotif.sweep.intervals import Files, Runs

_PANELS = (
    ("auc", "f1", "pearson", "recovered"),
    ("steps", "patterns"),
    ("pruning_ratio",),
    ("seconds",),
)
_MEASURES = [measure for panel in _PANELS for measure in panel]


def summarize(runs: Runs, base: dict[str, Any]) -> Files:
    """A column of panels for each dimension, and a table for loss, rescaling and task."""
    dimensions, choices = list(base)[:6], list(base)[6:]
    figure, axes = figures.panels(len(_PANELS), 6, size=(2, 1.9), sharex="col", sharey="row")
    for column, name in enumerate(dimensions):
        varied = intervals.where(runs, **{k: v for k, v in base.items() if k != name})
        for row, measures in enumerate(_PANELS):
            for measure in (m for m in measures if np.isfinite(varied[m]).any()):
                points = intervals.curves(intervals.estimate(varied, measure, [name]))[()]
                colour = (*COLOURS, "grey")[_MEASURES.index(measure)]
                figures.line(
                    axes[row, column], points, color=colour, label=measure.replace("_", " ")
                )
        axes[-1, column].set(xlabel=name.replace("_", " "))
    for axis, label in zip(
        axes[:, 0], ["quality", "count", "pruning ratio", "seconds"], strict=True
    ):
        axis.set(ylabel=label)
    at_base = intervals.where(runs, **{name: base[name] for name in dimensions})
    found = [intervals.estimate(at_base, measure, choices) for measure in _MEASURES]
    rows = [[*cell, *(str(each[cell]).replace("nan", "") for each in found)] for cell in found[0]]
    title = "Greedy SEQL on planted motifs, with 95% intervals"
    return {
        "simulation.png": figures.png(figure, title),
        "choices.md": intervals.markdown([*choices, *_MEASURES], rows),
    }

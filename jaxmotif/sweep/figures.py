"""Line charts of estimates. Matplotlib is imported only when one is drawn."""

import io
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def panels(
    rows: int, columns: int, *, size: tuple[float, float] = (4.6, 3.6), **shared: Any
) -> Any:
    """A figure and its axes [rows, columns], with no global Matplotlib state."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(size[0] * columns + 1.8, size[1] * rows), layout="constrained")
    axes = figure.subplots(rows, columns, squeeze=False, **shared)
    for axis in axes.flat:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(axis="y", alpha=0.25)
    return figure, axes


def line(axis: Any, points: Mapping[Any, Sequence[float]], **style: Any) -> None:
    """Draws {x: (mean, margin)} as a line in its band."""
    means, margins = np.array(list(points.values())).T
    [drawn] = axis.plot(list(points), means, **{"marker": "o", "markersize": 4} | style)
    band = means - margins, means + margins
    axis.fill_between(list(points), *band, color=drawn.get_color(), alpha=0.18, linewidth=0)


def png(figure: Any, title: str) -> bytes:
    """The finished picture, with one legend for all panels."""
    entries = {
        label: handle
        for axis in figure.axes
        for handle, label in zip(*axis.get_legend_handles_labels(), strict=True)
    }
    if entries:
        figure.legend(
            entries.values(), entries, loc="outside right center", frameon=False, fontsize=9
        )
    figure.suptitle(title, fontsize=11)
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=110)
    return content.getvalue()

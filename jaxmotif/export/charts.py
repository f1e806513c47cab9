"""Small charts as coordinates for the page's SVG. Matplotlib would cost a fit most of a second."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jaxmotif.core import metrics
from jaxmotif.core.palette import COLOURS
from jaxmotif.export import measures
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif

_LEFT, _RIGHT, _TOP, _BOTTOM = 62, 345, 12, 232
_QUANTITIES = {"gc": "GC content, %", "masked": "soft-masked bases, %"}


def held_out(model: Model) -> dict[str, Any]:
    """ROC curves, or measurements against predictions."""
    curves = model.training["curves"]
    if not model.classes:
        return _chart({"": curves[0]}, "predicted", "measured", dots=True)
    names = map(str, model.classes) if len(curves) > 1 else [""]
    series = dict(list(zip(names, curves, strict=True))[: 2 * len(COLOURS)])
    return _chart(series, "false positive rate", "true positive rate") | {"diagonal": True}


def precisions(model: Model) -> dict[str, Any] | None:
    """Where positives are rare."""
    if not (model.training.get("precisions") and measures.is_rare(model.training["held_out"])):
        return None
    return _chart({"": model.training["precisions"]}, "recall", "precision", span=[[0, 0], [1, 1]])


def sizes(model: Model) -> dict[str, Any] | None:
    """The held-out score against the number of terms. The model's own stands apart."""
    if not (curve := model.training.get("sizes")):
        return None
    whole = sum(len(kind.names()) for kind in model.kinds())
    score = model.training["held_out"][metrics.leading(model.classes)]
    points = [[math.log10(own["terms"]), own["score"]] for own in curve]
    own = [[math.log10(whole), score]] if whole and score is not None else []
    top = max(score for _, score in points)  # A closer axis would magnify noise.
    measure = f"held-out {measures.lead_name(model.classes)}"
    chart = _chart({"": points}, "terms", measure, log_x=True, span=[[0, top - 0.1], *own])
    titles = [f"{own['terms']} terms: {own['score']:.3f}" for own in curve]
    chart["marks"] = [
        {"at": at, "title": title}
        for at, title in zip(chart["series"][0]["points"], titles, strict=True)
    ] + [
        {"at": at, "chosen": True, "title": f"this model: {whole:,} terms"}
        for at in chart["span"][1:]
    ]
    return chart


def penalty_path(model: Model) -> dict[str, Any]:
    """The held-out loss as the L1 penalty falls, with the chosen stop marked."""
    stops, chosen = model.training["path"], model.training["options"]
    points = [[math.log10(s["penalty"] * s["l1_ratio"]), s["held_out_loss"]] for s in stops]
    chart = _chart({"": points}, "L1 penalty Cα", "held-out loss", log_x=True, falling=True)
    chart["marks"] = [
        {
            "at": at,
            "chosen": stop["penalty"] == chosen["penalty"],
            "title": f"{stop['patterns']:.0f} patterns",
        }
        for at, stop in zip(chart["series"][0]["points"], stops, strict=True)
    ]
    return chart


def background(model: Model) -> list[dict[str, Any]]:
    """How negatives from a genome match the peaks. A genome without repeats has one chart."""
    found = []
    for name, sides in model.training.get("background", {}).items():
        if any(side["mean"] for side in sides.values()):
            series = {side: _steps(own["histogram"]) for side, own in sides.items()}
            chart = _chart(series, _QUANTITIES[name], "% of the windows")
            chart["series"][1]["dashed"] = True  # It may lie exactly on the first.
            found.append(chart)
    return found


def _steps(shares: Sequence[float]) -> list[list[float]]:
    width = 100 / len(shares)
    return [[width * (at + end), 100 * share] for at, share in enumerate(shares) for end in (0, 1)]


def places(motif: Motif, unit: str) -> dict[str, Any]:
    """A histogram of where its sites lie, with places as shares of the width."""
    first, width = motif.axis or (0, 100 / len(motif.places))
    extent = width * len(motif.places)
    label = f"start of the site, in {unit}" if first > 0 else f"{unit} from the middle"
    ticks = _ticks(np.array([first, first + extent - 1]), whole=True)
    return {
        "heights": (np.array(motif.places) / (max(motif.places) or 1)).round(3).tolist(),
        "ticks": [
            (round((tick + 0.5 - first) / extent, 3), f"{tick:,.0f}")
            for tick in ticks
            if first - 1 <= tick < first + extent
        ],
        "label": label if motif.axis else "% of the sequence",  # Format 1 has no axis.
    }


def _chart(
    series: Mapping[str, Sequence[Sequence[float]]],
    x_label: str,
    y_label: str,
    *,
    dots: bool = False,
    log_x: bool = False,
    falling: bool = False,
    span: Sequence[Sequence[float]] = (),
) -> dict[str, Any]:
    """The axes also take in the points of `span`."""
    everything = np.vstack([*series.values(), *span])
    x_ticks, y_ticks = _ticks(everything[:, 0], whole=log_x), _ticks(everything[:, 1], whole=False)

    def place(values: np.ndarray, ticks: np.ndarray, ends: tuple[int, int]) -> list[float]:
        return np.interp(values, ticks[[0, -1]], ends).round(1).tolist()

    def placed(points: Sequence[Sequence[float]]) -> list[tuple[float, float]]:
        xs, ys = np.reshape(points, (-1, 2)).T
        return list(zip(place(xs, x_ticks, across), place(ys, y_ticks, up), strict=True))

    across, up = ((_RIGHT, _LEFT) if falling else (_LEFT, _RIGHT)), (_BOTTOM, _TOP)
    x_names = [f"{tick:g}" for tick in (10.0**x_ticks if log_x else x_ticks)]
    return {
        "frame": (_LEFT, _RIGHT, _TOP, _BOTTOM),
        "labels": (x_label, y_label),
        "x_ticks": list(zip(place(x_ticks, x_ticks, across), x_names, strict=True)),
        "y_ticks": list(zip(place(y_ticks, y_ticks, up), (f"{t:g}" for t in y_ticks), strict=True)),
        "dots": dots,
        "span": placed(span),
        "series": [
            {
                "name": name,
                "points": placed(points),
                "colour": COLOURS[at % len(COLOURS)],
                "dashed": at >= len(COLOURS),
            }
            for at, (name, points) in enumerate(series.items())
        ],
    }


def _ticks(values: np.ndarray, *, whole: bool) -> np.ndarray:
    """A few round numbers that span the values."""
    rough = (np.ptp(values) or abs(values[0]) or 1) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = max(next(unit * m for m in (1, 2, 5, 10) if unit * m >= rough * 0.999), whole)
    low, high = math.floor(values.min() / step + 1e-9), math.ceil(values.max() / step - 1e-9)
    return np.arange(low, max(high, low + 1) + 1) * step

"""Sequence logos, drawn by Logomaker."""

import base64
import io
from collections.abc import Sequence

import numpy as np
import scipy.special

_BASE_COLOURS = {"A": "#109648", "C": "#255c99", "G": "#f7b32b", "TU": "#d62839"}
_RESIDUE_COLOURS = {  # polar, amide, basic, acidic, hydrophobic
    "CGSTUY": "#109648",
    "NQ": "#7b3294",
    "HKOR": "#255c99",
    "DE": "#d62839",
    "AFILMPVW": "#221e22",
}
_VISIBLE = 0.03  # bits; each letter takes time to draw


def data_uri(probabilities: Sequence[Sequence[float]], symbols: Sequence[str]) -> str:
    """An SVG image of columns [width, symbols], each as tall as its information."""
    import logomaker
    import pandas
    from matplotlib.figure import Figure

    shares, is_protein = np.array(probabilities), len(symbols) > 4
    most = np.log2(20 if is_protein else 4)
    heights = shares * (most - scipy.special.entr(shares).sum(1, keepdims=True) / np.log(2))
    table = pandas.DataFrame(
        heights * (heights > _VISIBLE), range(1, len(shares) + 1), list(symbols)
    )
    width = 0.5 + 0.24 * len(shares)
    figure = Figure(figsize=(width, 1.3))
    axis = figure.add_axes((0.45 / width, 0.2, 1 - 0.5 / width, 0.74))
    kinds = _RESIDUE_COLOURS if is_protein else _BASE_COLOURS
    colours = {s: next(kinds[kind] for kind in kinds if s in kind) for s in symbols}
    logomaker.Logo(table, ax=axis, color_scheme=colours, baseline_width=0)
    axis.set(ylim=(0, most), yticks=[0, int(most)], xticks=[1, *range(5, len(shares) + 1, 5)])
    axis.set_ylabel("bits", fontsize=8, labelpad=0)
    axis.tick_params(labelsize=8, length=2)
    axis.spines[["top", "right"]].set_visible(False)
    image = io.BytesIO()
    figure.savefig(image, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(image.getvalue()).decode()

"""Sequence logos: as small SVG files, or on Matplotlib's axes."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.corpus import reverse_complement_columns
from jaxmotif.errors import InputError
from jaxmotif.export import cells
from jaxmotif.model.matrices import Table
from jaxmotif.system import files

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.path import Path

_BASE_COLOURS = {"A": "#109648", "C": "#255c99", "G": "#f7b32b", "TU": "#d62839"}
_RESIDUE_COLOURS = {  # polar, amide, basic, acidic, hydrophobic
    "CGSTUY": "#109648",
    "NQ": "#7b3294",
    "HKOR": "#255c99",
    "DE": "#d62839",
    "AFILMPVW": "#221e22",
}
_VISIBLE = 0.01  # bits
_MOST_TICKS = 180
COLUMN, _HEIGHT = 17, 60  # pixels
_LEFT, _TOP, _BELOW = 30, 6, 16


class Logo(NamedTuple):
    probabilities: np.ndarray  # [width, symbols]
    symbols: tuple[str, ...]

    @classmethod
    def of(cls, probabilities: Table, alphabet: str, *, reverse: bool = False) -> Logo:
        if reverse and alphabet == "protein":
            raise InputError("a protein has no reverse complement")
        shares = np.array(probabilities)
        symbols = alphabets.symbols_of(alphabet)
        return cls(reverse_complement_columns(shares) if reverse else shares, symbols)

    @property
    def most(self) -> float:
        """Bits."""
        return float(np.log2(min(len(self.symbols), 20)))

    @property
    def ticks(self) -> list[int]:
        return [1, *range(5, len(self.probabilities) + 1, 5)]

    def letters(self) -> Iterator[tuple[str, int, float, float]]:
        """Symbol, column, bottom and height. A column is as tall as its information."""
        shares = self.probabilities
        bits = self.most + np.sum(shares * np.log2(shares.clip(1e-12)), axis=1, keepdims=True)
        for column, heights in enumerate(shares * bits):
            bottom = 0.0
            for at in np.argsort(heights, kind="stable"):
                if heights[at] > _VISIBLE:
                    yield self.symbols[at], column, bottom, heights[at]
                    bottom += heights[at]


def svg(logo: Logo) -> str:
    """Written directly, as Matplotlib would take a tenth of a second for each."""
    width, floor = _LEFT + COLUMN * len(logo.probabilities) + 4, _TOP + _HEIGHT
    scale, letters = _HEIGHT / logo.most, list(logo.letters())
    shapes = [
        f'<path id="{symbol}" fill="{_colour(symbol, logo.symbols)}" d="{_outline(symbol)}"/>'
        for symbol in sorted({letter[0] for letter in letters})
    ]
    uses = [
        f'<use xlink:href="#{symbol}" transform="matrix({COLUMN} 0 0 {-scale * height:.2f} '
        f'{_LEFT + COLUMN * column} {floor - scale * bottom:.2f})"/>'
        for symbol, column, bottom, height in letters
    ]
    top = int(logo.most)
    marks: list[tuple[float, float, int]]
    marks = [(_LEFT + COLUMN * (tick - 0.5), floor + 12, tick) for tick in logo.ticks]
    marks += [(_LEFT - 9, floor + 3, 0), (_LEFT - 9, floor - scale * top + 4, top)]
    size = f'width="{width}" height="{floor + _BELOW}" viewBox="0 0 {width} {floor + _BELOW}"'
    parts = [
        f"<!-- {files.MARK} -->",
        '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"',
        f' {size} font-family="sans-serif" font-size="10" text-anchor="middle" fill="#56616a">',
        *["<defs>", *shapes, "</defs>", *uses],
        f'<path d="M{_LEFT - 2} {_TOP}V{floor + 0.5}H{width - 4}" fill="none" stroke="#56616a"/>',
        *(f'<text x="{x:g}" y="{y:g}">{mark}</text>' for x, y, mark in marks),
        f'<text transform="translate(11 {_TOP + _HEIGHT / 2}) rotate(-90)">bits</text>',
        "</svg>\n",
    ]
    return "\n".join(parts)


def plot(logo: Logo, ax: Axes | None) -> Axes:
    width = len(logo.probabilities)
    ax = _with_letters(ax, (0.8 + 0.3 * width, 1.6), logo.letters(), logo.symbols)
    ax.set(xlim=(0.5, width + 0.5), ylim=(0, logo.most), xticks=logo.ticks, ylabel="bits")
    return ax


def plot_shares(names: Sequence[str], heights: np.ndarray, alphabet: str, ax: Axes | None) -> Axes:
    """Letters for molecules, and for other symbols bars."""
    symbols, positions = alphabets.symbols_of(alphabet), np.arange(1, len(names) + 1)
    is_molecule = alphabet in alphabets.MOLECULES
    letters = [
        (n, at, 0.0, heights[at]) for at, n in enumerate(names) if is_molecule and n in symbols
    ]
    size = float(np.clip(0.13 * len(names), 6, 24)), 2.0 if is_molecule else 3.0
    ax = _with_letters(ax, size, letters, symbols)
    if not is_molecule:
        ax.bar(positions, heights, color=np.where(heights > 0, "#d55e00", "#0072b2"))
    if not is_molecule and len(names) <= _MOST_TICKS:
        ax.set_xticks(positions, map(cells.printable, names), rotation=90, parse_math=False)
    else:
        ax.set_xlabel("position")
    low, high = heights.min(initial=0), heights.max(initial=0)
    margin = 0.05 * (high - low) or 1
    ax.axhline(0, color="#56616a", linewidth=0.5)
    ax.set(xlim=(0.5, len(names) + 1), ylim=(low - margin, high + margin), ylabel="share of score")
    return ax


def _with_letters(
    ax: Axes | None,
    size: tuple[float, float],
    letters: Iterable[tuple[str, int, float, float]],
    symbols: Sequence[str],
) -> Axes:
    from matplotlib import pyplot
    from matplotlib.patches import PathPatch
    from matplotlib.transforms import Affine2D

    ax = ax or pyplot.subplots(figsize=size, layout="constrained")[1]
    for symbol, column, bottom, height in letters:
        shape = _glyph(symbol).transformed(
            Affine2D().scale(1, height).translate(column + 0.5, bottom)
        )
        ax.add_artist(PathPatch(shape, facecolor=_colour(symbol, symbols), linewidth=0))
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def _colour(symbol: str, symbols: Sequence[str]) -> str:
    kinds = _RESIDUE_COLOURS if len(symbols) > 4 else _BASE_COLOURS
    return next(colour for kind, colour in kinds.items() if symbol in kind)


@functools.cache
def _glyph(symbol: str) -> Path:
    """A letter that fills the unit square, but for a margin. An I would be a mere block."""
    from matplotlib.font_manager import FontProperties
    from matplotlib.textpath import TextPath
    from matplotlib.transforms import Bbox, BboxTransform

    font = FontProperties(family="DejaVu Sans Mono" if symbol == "I" else "DejaVu Sans", weight=700)
    shape = TextPath((0, 0), symbol, size=100, prop=font)
    return shape.transformed(BboxTransform(shape.get_extents(), Bbox([[0.03, 0], [0.97, 1]])))


@functools.cache
def _outline(symbol: str) -> str:
    commands = {1: "M", 2: "L", 3: "Q", 4: "C"}  # by Matplotlib's codes; the other one closes
    return "".join(
        commands[int(code)] + " ".join(f"{v:.3f}" for v in points) if code in commands else "Z"
        for points, code in _glyph(symbol).iter_segments()
    )

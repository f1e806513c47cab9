"""Target sequences beside their controls, and how many sites chance would give each."""

import dataclasses
import functools

import numpy as np

from jaxmotif.data.corpus import BREAK
from jaxmotif.motifs.tiles import FRAME, MIDDLE, Hits, Probe, Tiles

_PRIOR = 2  # symbols of each kind, by which a tile's composition leans to the sample's
_DENSE = 0.04  # sites' letters, for each symbol of the targets
_MOST_FAVOUR = 4  # nats; the odds that a tile's composition may give a motif, either way


@dataclasses.dataclass(frozen=True)
class Sample:
    """What is left to search. Copy it after erasing, as it keeps its counts."""

    tiles: Tiles
    targets: int  # The first this many tiles are those of the targets.
    groups: np.ndarray  # [tiles]; those of one group are not independent
    aligned: int | None  # the length that the sequences share, if they do
    is_dna: bool

    @functools.cached_property
    def is_target(self) -> np.ndarray:
        return np.arange(len(self.tiles.starts)) < self.targets

    def copy(self) -> "Sample":
        """With tokens of its own, and no counts yet."""
        return dataclasses.replace(self, tiles=self.tiles._replace(tokens=self.tiles.tokens.copy()))

    def stretch(self, first: int, length: int) -> "Sample":
        """One short tile of each row, from this position, for probes whose windows lie there."""
        tiles = self.tiles
        chosen = np.flatnonzero(tiles.offsets == first - first % tiles.length)
        cut = tiles._replace(
            starts=tiles.starts[chosen] + first % tiles.length,
            rows=tiles.rows[chosen],
            offsets=np.full(len(chosen), first),
            length=length,
        )
        targets = int(np.sum(chosen < self.targets))
        return dataclasses.replace(self, tiles=cut, targets=targets, groups=self.groups[chosen])

    def sides(self, values: np.ndarray) -> list[np.ndarray]:
        """A value for each token: those of the targets, and those of the controls."""
        return np.split(values, [self.tiles.starts[self.targets]])

    @functools.cached_property
    def pairs(self) -> np.ndarray:
        """[2, symbols, symbols] the neighbours in the targets and in the controls, plus one."""
        base, tokens = self.tiles.symbols + 1, self.tiles.tokens
        words = self.sides(tokens[:-1].astype(np.uint16) * base + tokens[1:])
        counts = np.array([np.bincount(own, minlength=base**2) for own in words])
        return counts.reshape(2, base, base)[:, 1:, 1:] + 1.0

    @functools.cached_property
    def compositions(self) -> np.ndarray:
        """[2, symbols] shares in the targets and in the controls."""
        counts = self._on_strands(self.pairs.sum(2))
        return counts / counts.sum(1, keepdims=True)

    @property
    def background(self) -> np.ndarray:
        """[symbols] what log-odds are against."""
        return self.compositions[0]

    @property
    def size_ratio(self) -> float:
        return float(self.pairs[0].sum() / self.pairs[1].sum())

    def holders(self, hits: Hits, scores: int | None = None) -> np.ndarray:
        """[2, scores] the targets and the controls with a site of at least each score from 0."""
        size = scores or max(int(hits.scores.max()), 0) + 2
        sides = np.split(hits.scores.clip(0, size - 1), [self.targets])
        return np.array([np.bincount(own, minlength=size)[::-1].cumsum()[::-1] for own in sides])

    def is_rare(self, holders: np.ndarray) -> np.ndarray:
        """Whether a site that so many controls hold is still rare enough to count as Poisson."""
        return holders <= (len(self.is_target) - self.targets) / 2

    def site_letters(self, probe: Probe) -> np.ndarray:
        """[width, symbols] the shares of letters in a site that chance has made."""
        odds = np.exp(probe.matrix[probe.span]) * self.compositions.mean(0)
        return odds / odds.sum(1, keepdims=True)

    def plain_ratio(self, probe: Probe) -> float:
        """Sites in the targets for each in the controls, going by their sizes."""
        return self.targets / (len(self.groups) - self.targets) if probe.window else self.size_ratio

    def chance_ratio(self, probe: Probe, sites: float = 0) -> float:
        """And by their compositions, which in the targets leaves out so many sites."""
        letters = self.site_letters(probe)
        rest = self.pairs[0].sum() * self.compositions[0] - sites * self._on_strands(letters.sum(0))
        shares = np.array([rest.clip(1) / rest.clip(1).sum(), self.compositions[1]])
        target, control = np.log((letters / self.compositions.mean(0)) @ shares.T).sum(0)
        return self.plain_ratio(probe) * float(np.exp(max(target - control, 0)))

    def around(self, probe: Probe, sites: Hits) -> "Sample":
        """Without these sites, if they are enough to shape the composition."""
        if len(sites.places) * probe.columns.sum() < _DENSE * self.pairs[0].sum():
            return self
        rest = self.copy()
        rest.tiles.erase(probe, sites)
        return rest

    def _on_strands(self, counts: np.ndarray) -> np.ndarray:
        return (counts + counts[..., ::-1]) / 2 if self.tiles.both_strands else counts

    def room(self, probe: Probe) -> np.ndarray:
        """[tiles] the places at which the probe has known symbols to read."""
        span = probe.span
        fits = self.tiles.table(np.roll(self._clear, MIDDLE - span.start) >= span.stop - span.start)
        if probe.window:
            positions = self.tiles.offsets[:, None] + np.arange(self.tiles.length)
            fits &= (probe.window[0] <= positions) & (positions <= probe.window[1])
        return fits.sum(1, dtype=np.uint16).astype(float)

    def favour(self, probe: Probe) -> np.ndarray:
        """[tiles] how much the tile's letters, and its side's pairs, raise the odds of a site."""
        letters = self.site_letters(probe)
        odds = self._tile_compositions @ (letters / self.compositions.mean(0)).T.astype(np.float32)
        by_pairs = np.log(np.einsum("ja,sab,jb->sj", letters[:-1], self._affinities, letters[1:]))
        logs = np.log(odds).sum(1).clip(-_MOST_FAVOUR, _MOST_FAVOUR)
        return np.exp(logs + np.where(self.is_target, *by_pairs.sum(1)))

    @functools.cached_property
    def _clear(self) -> np.ndarray:
        """[tokens] how many known symbols begin here, up to a frame's worth."""
        clear, reach = (self.tiles.tokens != BREAK).astype(np.uint8), 1
        while reach < FRAME:
            clear[:-reach] += clear[reach:] * (clear[:-reach] == reach)
            reach *= 2
        return clear

    @functools.cached_property
    def _tile_counts(self) -> np.ndarray:
        table = self.tiles.table(self.tiles.tokens)
        kinds = range(1, self.tiles.symbols + 1)
        return np.column_stack([(table == kind).sum(1, dtype=np.uint16) for kind in kinds])

    @functools.cached_property
    def _tile_compositions(self) -> np.ndarray:
        prior = _PRIOR * self.tiles.symbols * self.compositions.mean(0)
        counts = self._on_strands(self._tile_counts + prior)
        return (counts / counts.sum(1, keepdims=True)).astype(np.float32)

    @functools.cached_property
    def _affinities(self) -> np.ndarray:
        """[2, symbols, symbols] each side's pairs over those that its tiles' letters would make.

        In proteins, a motif's own pairs would be most of their kind.
        """
        if self.tiles.symbols > 4:
            return np.ones(self.pairs.shape)
        ratios = []
        sides = (np.split(a, [self.targets]) for a in (self._tile_counts, self._tile_compositions))
        for seen, counts, shares in zip(self.pairs, *sides, strict=True):
            expected = counts.T.astype(float) @ shares + 1
            if self.tiles.both_strands:
                seen, expected = (both + both[::-1, ::-1].T for both in (seen, expected))
            ratios.append(seen / seen.sum() / (expected / expected.sum()))
        return np.array(ratios)

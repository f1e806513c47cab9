"""Negatives from the genome that match the peaks in length, GC content and share of repeats."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxmotif.data.genome import loci
from jaxmotif.data.genome.loci import Locus
from jaxmotif.data.genome.reference import Genome
from jaxmotif.errors import InputError

_AMPLE, _MOST_COPIES = 4000, 4  # Fewer peaks than that get several negatives each.
_TRIES, _MOST_BASES = 200, 400_000_000  # candidates for each negative, and all of them together
_BLOCK = 64  # windows that are read at once
_TOLERANCES = (0.01, 0.02, 0.04, 0.08, 0.16, 0.32, 4)  # of GC content; repeats get five times that
_BINS = 20

_log = logging.getLogger(__name__)


class Background(NamedTuple):
    loci: list[Locus]  # in order, under the genome's names
    match: dict[str, Any]  # for a model's record


class _Windows(NamedTuple):
    stretches: np.ndarray  # the number of the stretch that it was cut from
    starts: np.ndarray
    lengths: np.ndarray
    gc: np.ndarray  # shares
    masked: np.ndarray

    def take(self, chosen: np.ndarray) -> "_Windows":
        return _Windows(*(field[chosen] for field in self))

    def kinds(self, tolerance: float) -> np.ndarray:
        """A number that windows share if they are alike."""
        gc, masked = np.rint(self.gc / tolerance), np.rint(self.masked / tolerance / 5)
        return (128 * self.lengths + gc.astype(int)) * 128 + masked.astype(int)


def draw(seed: int, genome: Genome, peaks: Sequence[Locus]) -> Background:
    """They overlap no peak, no unknown base and no other negative."""
    # Other peaks get other negatives, so that a test set doesn't repeat those of training.
    rng = np.random.default_rng([seed, sum(peak.start for peak in peaks)])
    sequences = (genome.bases(*peak[:3]) for peak in peaks)
    wanted = _joined(_measured(text, np.array([len(text)]))[0] for text in sequences if text)
    copies = int(np.clip(_AMPLE // len(peaks), 1, _MOST_COPIES))
    stretches = list(_free_stretches(genome, peaks, _BLOCK * int(wanted.lengths.mean() + 1)))
    bases = min(_TRIES * copies * int(wanted.lengths.sum()), _MOST_BASES)
    pool = _candidates(rng, genome, stretches, wanted.lengths, bases)
    copies = int(np.clip(len(pool.starts) // (4 * len(peaks)), 1, copies))  # to leave a choice
    chosen = _matched(pool, wanted.take(np.tile(np.arange(len(wanted.starts)), copies)))
    if 2 * len(chosen.starts) < len(peaks):
        raise InputError(
            f"{genome.path} has room for only {len(chosen.starts):,} negatives beside the "
            f"{len(peaks):,} peaks; give --negatives, or a smaller --width"
        )
    strands = rng.choice([peak.strand for peak in peaks], len(chosen.starts)).tolist()
    places = zip(*(field.tolist() for field in chosen[:3]), strands, strict=True)
    found = [Locus(stretches[n].chrom, at, at + size, strand) for n, at, size, strand in places]
    return Background(sorted(found), _record(wanted, chosen))


def _free_stretches(genome: Genome, peaks: Sequence[Locus], longest: int) -> Iterator[Locus]:
    """Of the chromosomes that hold peaks. The others may be absent from the sample, or decoys."""
    own = [peak.extent._replace(chrom=genome.name(peak.chrom) or "") for peak in peaks]
    sizes = {peak.chrom: genome.sizes[peak.chrom] for peak in own}
    reached = dict.fromkeys(sizes, 0)
    longest = max(longest, 2 * max(peak.end - peak.start for peak in peaks))
    for chrom, start, end, *_ in loci.merged([*own, *(Locus(c, n, n) for c, n in sizes.items())]):
        for begin in range(reached[chrom], start, longest):
            yield Locus(chrom, begin, min(begin + longest, start))
        reached[chrom] = end


def _candidates(
    rng: np.random.Generator,
    genome: Genome,
    stretches: Sequence[Locus],
    lengths: np.ndarray,
    bases: int,
) -> _Windows:
    """Windows of such lengths, end to end in random stretches, until so many bases are tried."""
    found = [_measured("", lengths[:0])[0]]
    for number in rng.permutation(len(stretches)).tolist():
        chrom, start, end, *_ = stretches[number]
        own = lengths[rng.integers(len(lengths), size=2 * _BLOCK)]
        own = own[own.cumsum() <= end - start]
        start += int(rng.integers(end - start - own.sum() + 1))
        windows, is_known = _measured(genome.bases(chrom, start, start + int(own.sum())), own)
        placed = windows._replace(stretches=0 * own + number, starts=windows.starts + start)
        found.append(placed.take(is_known))
        if (bases := bases - int(own.sum())) <= 0:
            break
    pool = _joined(found)
    return pool.take(rng.permutation(len(pool.starts)))


def _measured(text: str, lengths: np.ndarray) -> tuple[_Windows, np.ndarray]:
    """Of windows that lie end to end; and whether all bases of each are known."""
    letters, starts = np.frombuffer(text.encode(), np.uint8), lengths.cumsum() - lengths
    capitals = letters & ~np.uint8(32)
    is_gc = (capitals == ord("G")) | (capitals == ord("C"))
    is_known = is_gc | (capitals == ord("A")) | (capitals == ord("T"))
    flags = is_gc, letters != capitals, is_known
    gc, masked, known = (np.add.reduceat(own, starts, dtype=np.int32) for own in flags)
    shares = gc / np.maximum(known, 1), masked / lengths
    return _Windows(0 * starts, starts, lengths, *shares), known == lengths


def _joined(parts: Iterable[_Windows]) -> _Windows:
    return _Windows(*map(np.concatenate, zip(*parts, strict=True)))


def _matched(pool: _Windows, wanted: _Windows) -> _Windows:
    """A candidate for each that is wanted, as like it as those that are left allow."""
    is_free, is_open = np.ones(len(pool.starts), bool), np.ones(len(wanted.starts), bool)
    for tolerance in _TOLERANCES:
        demand, supply = wanted.kinds(tolerance), pool.kinds(tolerance)
        asking = np.flatnonzero(is_open)[np.argsort(demand[is_open], kind="stable")]
        offered = np.flatnonzero(is_free & np.isin(supply, demand[asking]))
        offered = offered[np.argsort(supply[offered], kind="stable")]
        demand, supply = demand[asking], supply[offered]
        # The n-th that asks for a kind gets the n-th that is offered.
        turns = np.arange(len(demand)) - np.searchsorted(demand, demand)
        at = np.searchsorted(supply, demand) + turns
        is_served = at < np.searchsorted(supply, demand, "right")
        is_open[asking[is_served]], is_free[offered[at[is_served]]] = False, False
    if is_open.any():
        _log.warning("the genome has no room for %d of the negatives", is_open.sum())
    return pool.take(~is_free)


def _record(peaks: _Windows, negatives: _Windows) -> dict[str, Any]:
    """For each quantity and side, the mean, and the share of windows in each twentieth."""

    def summary(shares: np.ndarray) -> dict[str, Any]:
        counts = np.bincount(np.minimum(shares * _BINS + 1e-9, _BINS - 1).astype(int), None, _BINS)
        return {
            "mean": round(float(shares.mean()), 4),
            "histogram": (counts / len(shares)).round(4).tolist(),
        }

    return {
        name: {
            "peaks": summary(getattr(peaks, name)),
            "negatives": summary(getattr(negatives, name)),
        }
        for name in ("gc", "masked")
    }

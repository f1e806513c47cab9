"""Scores along a genome, as bedGraph or bigWig."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import numpy as np

from jaxmotif.data.genome.reference import from_extra
from jaxmotif.errors import InputError
from jaxmotif.export import cells
from jaxmotif.system import files

Run = tuple[str, np.ndarray, np.ndarray, np.ndarray]  # a chromosome; starts, ends and scores

_BIGWIG = b"\x26\xfc\x8f\x88"


def bedgraph(runs: Iterable[Run]) -> Iterator[str]:
    """Blocks of lines."""
    for chrom, *fields in runs:
        name, rows = cells.inert(chrom), zip(*(own.tolist() for own in fields), strict=True)
        yield "".join([f"{name}\t{start}\t{end}\t{score:.6g}\n" for start, end, score in rows])


def write_bigwig(path: files.PathLike, sizes: Mapping[str, int], runs: Iterable[Run]) -> None:
    """Whole or not at all. It replaces only another bigWig."""
    library, target = from_extra("pyBigWig", "--bigwig"), Path(path)
    if target.exists() and not (target.is_file() and _is_bigwig(target)):
        raise InputError(f"{path}: this exists and is no bigWig; move it, or name another file")
    files.check_writable(target.parent)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".") as folder:
        try:
            with library.open(f"{folder}/track", "w") as track:
                track.addHeader(list(sizes.items()))
                for chrom, starts, ends, scores in runs:
                    chroms = [chrom] * len(starts)
                    track.addEntries(chroms, starts.tolist(), ends.tolist(), scores.tolist())
        except RuntimeError as error:
            raise InputError(f"{path}: can't write there: {error}") from None
        os.replace(f"{folder}/track", target)


def _is_bigwig(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(4) == _BIGWIG

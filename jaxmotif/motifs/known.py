"""Naming motifs after those of a database, by Tomtom's test."""

import contextlib
import functools
import io
import itertools
import tempfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jaxmotif.data.corpus import reverse_complement_columns
from jaxmotif.errors import InputError
from jaxmotif.model.matrices import Known, Motif, frozen
from jaxmotif.motifs import likeness
from jaxmotif.system import files

JASPAR = "jaspar"
_MATCHES, _LEVEL = 3, 0.1
_ENOUGH = 100  # motifs, whose columns are the test's background
_MATRICES = """
    SELECT ID, BASE_ID || '.' || VERSION, NAME, VAL FROM MATRIX JOIN MATRIX_ANNOTATION USING (ID)
    WHERE COLLECTION = 'CORE' AND TAG = 'tax_group'
    AND (BASE_ID, VERSION) IN (SELECT BASE_ID, MAX(VERSION) FROM MATRIX GROUP BY BASE_ID)
    GROUP BY ID ORDER BY BASE_ID"""
_COUNTS = "SELECT val FROM MATRIX_DATA WHERE ID = ? ORDER BY row, col"


class Entry(NamedTuple):
    id: str
    name: str
    probabilities: np.ndarray  # [width, 4]
    taxon: str


def read(source: files.PathLike) -> list[Entry]:
    """JASPAR's CORE collection, or a file in the MEME or JASPAR format."""
    if not all(map(find_spec, ["memelite", "pyjaspar"])):
        raise InputError('--known needs more packages; run `pip install "jaxmotif[known]"`')
    if str(source).lower() == JASPAR:
        return _jaspar()
    lines = [line.strip() for line in files.read_text(source, None).splitlines() if line.strip()]
    is_meme = any(line.startswith("MOTIF") for line in lines)
    heads = sum(line.startswith("MOTIF" if is_meme else ">") for line in lines)
    try:
        entries = (_from_meme if is_meme else _from_jaspar)("\n".join(lines) + "\n")
    except (ValueError, LookupError, AttributeError, TypeError):
        entries = []
    if not entries or len(entries) != heads:
        raise InputError(
            f"{source}: --known needs whole DNA or RNA motifs with distinct names, "
            "in the MEME or JASPAR format"
        )
    return entries


def named(motifs: Sequence[Motif], entries: Sequence[Entry], *, both_strands: bool) -> list[Motif]:
    """Each with its best matches. The q-values are over the database, for one motif at a time."""
    if not motifs:
        return []
    from memelite import tomtom
    from scipy.stats import false_discovery_control

    decoys = _jaspar() if len(entries) < _ENOUGH else []
    p_values, _, offsets, _, strands = tomtom(
        [np.array(motif.probabilities).T for motif in motifs],
        [entry.probabilities.T for entry in [*entries, *decoys]],
        reverse_complement=both_strands,
    )[..., : len(entries)]
    q_values = false_discovery_control(p_values.clip(0, 1), axis=1)

    def match(own: int, other: int) -> Known:
        entry = entries[other]
        shares = entry.probabilities
        shares = reverse_complement_columns(shares) if strands[own, other] else shares
        q_value = float(f"{max(q_values[own, other], 1e-300):.2e}")
        return Known(entry.name, entry.id, q_value, frozen(shares, 4), -int(offsets[own, other]))

    is_named = q_values <= _LEVEL
    for own, other in np.argwhere(is_named):
        pair = np.array(motifs[own].probabilities), entries[other].probabilities
        is_named[own, other] = _one_holds_the_other(*pair, both_strands=both_strands)
    ranks = p_values, ~_of_best_taxon(entries, p_values), ~is_named
    best = np.lexsort(np.broadcast_arrays(*ranks))[:, :_MATCHES]
    return [
        motif._replace(
            known=tuple(match(number, at) for at in best[number] if is_named[number, at])
        )
        for number, motif in enumerate(motifs)
    ]


def _one_holds_the_other(first: np.ndarray, second: np.ndarray, *, both_strands: bool) -> bool:
    """Tomtom also passes long motifs that share little more than their blank columns."""
    pairs = itertools.permutations([first - 0.25, second - 0.25])
    pieces = (likeness.cosines(*pair, both_strands=both_strands)[1] for pair in pairs)
    return max(pieces) >= likeness.ALIKE


def _of_best_taxon(entries: Sequence[Entry], p_values: np.ndarray) -> np.ndarray:
    """[entries] whether it is of the taxon that best explains all motifs. Its names go first."""
    taxa = np.array([entry.taxon for entry in entries])
    logs = np.log(p_values.clip(1e-8))  # One superb match must not outvote several good ones.
    best = min(np.unique(taxa), key=lambda taxon: logs[:, taxa == taxon].min(1).sum())
    return np.asarray(taxa == best)


@functools.cache
def _jaspar() -> list[Entry]:
    """The newest version of each CORE matrix. `fetch_motifs` would take seconds."""
    from pyjaspar import jaspardb

    with contextlib.closing(jaspardb().conn) as database:
        return [
            _entry(
                id, name, np.reshape(database.execute(_COUNTS, [key]).fetchall(), (4, -1)), taxon
            )
            for key, id, name, taxon in database.execute(_MATRICES).fetchall()
        ]


def _from_jaspar(text: str) -> list[Entry]:
    from Bio import motifs

    return [
        _entry(own.matrix_id, own.name, np.array([own.counts[base] for base in "ACGT"]))
        for own in motifs.parse(io.StringIO(text), "jaspar")
    ]


def _from_meme(text: str) -> list[Entry]:
    from memelite.io import read_meme

    with tempfile.TemporaryDirectory() as folder:  # It takes only the name of a plain file.
        (Path(folder) / "known").write_text(text, errors="replace")
        found = read_meme(str(Path(folder) / "known"))
    return [_entry(title.split()[0], title.split()[:2][-1], own) for title, own in found.items()]


def _entry(id: str, name: str, counts: np.ndarray, taxon: str = "") -> Entry:
    """From counts [4, width]."""
    if not (id and counts.size and np.isfinite(counts).all() and counts.min() >= 0):
        raise ValueError
    counts = counts + 1e-9  # A column without counts is uniform.
    return Entry(id, name, (counts / counts.sum(0)).T, taxon)

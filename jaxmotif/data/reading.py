"""Reading sequences and labels, in each of the ways that they can be given."""

import dataclasses
import math
from collections.abc import Iterator

from jaxmotif.core.settings import whole
from jaxmotif.data import formats, stored
from jaxmotif.data.dataset import Dataset
from jaxmotif.data.genome import background, loci, peaks
from jaxmotif.data.genome.peaks import Cutter
from jaxmotif.data.genome.reference import Genome
from jaxmotif.data.labels import NEGATIVE, POSITIVE
from jaxmotif.data.places import NO_LINE, Places
from jaxmotif.data.reader import Hints, Reader
from jaxmotif.errors import InputError
from jaxmotif.system import files, scratch
from jaxmotif.system.budget import Budget
from jaxmotif.system.files import PathLike


def read(
    path: PathLike | None = None,
    *,
    positives: PathLike | None = None,
    negatives: PathLike | None = None,
    labels: PathLike | None = None,
    genome: PathLike | None = None,
    width: int | str = "auto",
    seed: int = 0,
    sequence_column: str | None = None,
    label_column: str | None = None,
    weight_column: str | None = None,
    group_column: str | None = None,
    alphabet: str = "auto",
    encoding: str | None = None,
    labelled: bool = True,
    hints: Hints | None = None,
    memory: str | int | None = None,
) -> Dataset:
    """Reads a table, or FASTA, FASTQ or a folder with a `labels` table, or two files of classes.

    Args:
      genome: FASTA or 2bit, for files of intervals. Positives alone get negatives from it.
      width: of the windows around the intervals' summits or middles; "given" takes them whole.
      seed: decides which negatives are drawn.
      label_column: one name, or several between commas.
      alphabet: "bytes" takes a folder's files exactly as they are.
      encoding: of text files. The default is UTF-8, or what a byte-order mark says.
      labelled: False reads a table without looking for labels.
      memory: as for `fit`. Sequences that would take much of it go to scratch space.
    """
    given = {
        "sequence": sequence_column,
        "label": label_column,
        "weight": weight_column,
        "group": group_column,
    }
    cutter = _cutter(genome, width, needs_case=positives is not None and negatives is None)
    reader = Reader.of(given, hints or Hints(), alphabet, encoding, cutter, labels)
    held = math.inf if memory is None else Budget.of(memory).held
    if (size := files.size(path, positives, negatives)) > held:
        scratch.check_room(None, size)
    texts = stored.Texts(held)
    if positives is None and negatives is None:
        if path is None:
            raise InputError("no data: give a file, or --positives and --negatives")
        data = reader.read(path, texts, labelled=labelled and labels is None)
        return _grouped(data if labels is None else reader.join_labels(data, labels))
    if path is not None or labels is not None or label_column or weight_column or group_column:
        raise InputError("--positives and --negatives take no other file, and no column of labels")
    if positives is None:
        raise InputError("--negatives needs --positives")
    first = reader.read(positives, texts, labelled=False)
    if negatives is not None:
        second = reader.read(negatives, texts, labelled=False)
    elif cutter:
        second = _drawn(cutter.genome, first, texts, seed)
    else:
        return _grouped(first)
    if type(texts[0]) is not type(texts[-1]):
        raise InputError(
            f"of {positives} and {negatives}, one holds binary files and the other text; "
            "for two folders to be read alike, pass --alphabet=bytes"
        )
    both = Dataset(
        first.ids + second.ids,
        texts.finished(),
        Places.joined([first.places, second.places]),
        [POSITIVE] * len(first.ids) + [NEGATIVE] * len(second.ids),
        columns=first.columns,
        loci=[*first.loci, *second.loci],
        origin=second.origin | first.origin,
    )
    return _grouped(both)


def stream(
    path: PathLike,
    *,
    sequence_column: str | None,
    alphabet: str,
    encoding: str | None,
    hints: Hints,
    genome: PathLike | None = None,
    width: int | str = "auto",
) -> Iterator[Dataset]:
    """Unlabelled rows, in batches, so that their number is no limit."""
    cutter = _cutter(genome, width, needs_case=False)
    reader = Reader.of({"sequence": sequence_column}, hints, alphabet, encoding, cutter)
    return (batch.rows for batch in reader.batches(path, labelled=False))


def intervals(path: PathLike, genome: Genome, encoding: str | None) -> Iterator[loci.Locus]:
    """As they are given, without their sequences."""
    expected = Reader.of({}, Hints(), "auto", encoding, Cutter(genome, peaks.GIVEN)).expected
    for table in formats.read(path, expected):
        if not peaks.holds_intervals(table):
            raise InputError(f"{path}: this is not BED, whose lines begin with chrom, start, end")
        yield from (locus for locus, _ in peaks.intervals(peaks.named(table), genome))


def _cutter(genome: PathLike | None, width: int | str, *, needs_case: bool) -> Cutter | None:
    if width not in ("auto", peaks.GIVEN) and not whole(1).accepts(width):
        raise InputError(f"--width must be auto, given or a number of bases, not {width!r}")
    if genome is None and width != "auto":
        raise InputError("--width cuts windows from a genome, so it needs --genome")
    return None if genome is None else Cutter(Genome(genome, needs_case=needs_case), width)


def _drawn(genome: Genome, positives: Dataset, texts: stored.Texts, seed: int) -> Dataset:
    """Adds the negatives' sequences to `texts`."""
    found = []
    for locus, place in zip(positives.loci, positives.places, strict=True):
        if locus is None:
            raise InputError(
                f"{place}: negatives from --genome must avoid the positives, and this one has no "
                "place; give intervals, or titles such as chr1:50-150, or drop --genome"
            )
        if not genome.name(locus.chrom):
            raise InputError(f"{place}: {genome.lacks(locus.chrom)}")
        found.append(locus)
    drawn = background.draw(seed, genome, found)
    texts.extend(peaks.sequence(genome, locus) for locus in drawn.loci)
    ids = [locus.title for locus in drawn.loci]
    places = Places([f"{genome.path}, {name}" for name in ids], [NO_LINE] * len(ids))
    return Dataset(ids, (), places, loci=drawn.loci, origin={"background": drawn.match})


def _grouped(data: Dataset) -> Dataset:
    return dataclasses.replace(data, groups=data.groups or loci.overlap_groups(data.loci))

"""What the user left on `auto`: the kinds of pattern, the stages, and how the index is held."""

import dataclasses
import logging

import numpy as np

from jaxmotif.core.labels import Labels
from jaxmotif.data import alphabets
from jaxmotif.data.corpus import Corpus
from jaxmotif.errors import InputError
from jaxmotif.fitting import signals
from jaxmotif.fitting.options import Options
from jaxmotif.fitting.outputs import Output
from jaxmotif.motifs.tiles import LONGEST_TRAINED
from jaxmotif.seql.index.disk import windows
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.search import tree
from jaxmotif.system.budget import Budget, describe

_EVEN_RATIO_ROWS = 8000  # Held-out scores favour more L2 on fewer rows, and more L1 on more.
_WILDCARD_BYTES, _STAGE_BYTES = 60, 10  # for a symbol; neither works in parts
_SAMPLES_BYTES = 3e9  # for the samples of the later stages, and the process
_MOST_CLASSES = 50  # for stages that nobody asked for

_log = logging.getLogger(__name__)


def with_protein_gaps(options: Options, corpus: Corpus, budget: Budget) -> Options:
    """Short gapped patterns score better on every protein set tried. Greedy would crawl on them."""
    unset = options.max_gap is None and options.max_wildcards is None
    if options.alphabet != "protein" or options.solver == "greedy" or not unset:
        return options
    if not budget.holds(symbols=2 * len(corpus.tokens), each=_WILDCARD_BYTES):
        _log.warning("wildcards don't fit in %s, so patterns have none", describe(budget.total))
        return options
    return dataclasses.replace(options, max_gap=3, wildcard_length=options.wildcard_length or 6)


def with_signals(
    rng: np.random.Generator, options: Options, corpus: Corpus, evidence: signals.Evidence
) -> Options:
    """Settles the positions, the strands and the features."""
    positions, is_plain = options.positions is True, options.is_plain
    if options.positions == "auto" and signals.is_positional(corpus, evidence):
        positions = not is_plain and options.strands != "both"
        if not positions:
            _log.warning("the symbols at some positions predict the labels; try --positions")
    both = options.strands == "both"
    if options.strands == "auto" and options.alphabet == "dna" and not positions:
        both = not signals.is_stranded(rng, corpus, evidence)
    features = options.features
    if features == "auto":
        may_count = not is_plain and options.rescale != "l2"
        features = "counts" if may_count and signals.are_counted(corpus, evidence) else "presence"
    strands = "both" if both else "given"
    return dataclasses.replace(options, positions=positions, strands=strands, features=features)


def stages(
    options: Options, corpus: Corpus, truth: Labels, budget: Budget, *, parts: int
) -> list[str]:
    asked = options.asked_stages
    is_molecule = options.alphabet in alphabets.MOLECULES
    if "motifs" in asked and not is_molecule:
        raise InputError(f"motifs need DNA, RNA or protein, and the alphabet is {options.alphabet}")
    if options.known and options.alphabet == "protein":
        raise InputError("--known names motifs of DNA or RNA, and the alphabet is protein")
    possible = [name for name in options.possible_stages if name != "motifs" or is_molecule]
    extra = [name for name in possible if name not in asked]
    if not extra or not (obstacle := _obstacle(corpus, truth, budget, parts)):
        return possible
    _log.warning("%s, so the fit leaves out %s", obstacle, " and ".join(extra))
    return asked


def _obstacle(corpus: Corpus, truth: Labels, budget: Budget, parts: int) -> str | None:
    """To the stages that nobody asked for. They learn from samples, but hold all the tokens."""
    if len(truth.classes) > _MOST_CLASSES:
        return "there are many classes"
    if parts == 1:
        return None
    if _STAGE_BYTES * len(corpus.tokens) + _SAMPLES_BYTES > 0.75 * budget.total:
        return f"the data exceed {describe(budget.total)}"
    if np.median(corpus.lengths) > LONGEST_TRAINED:
        return "a sample would hold few of these long sequences"
    return None


def parts(corpus: Corpus, options: Options, budget: Budget, tasks: int) -> int:
    symbols = SearchText(corpus, options.strands == "both", options.positions is True).size
    if options.has_wildcards and symbols > tree.MOST_SYMBOLS:
        raise InputError(
            f"wildcards take up to {tree.MOST_SYMBOLS:,} symbols, both strands counted, "
            f"and there are {symbols:,}; use --max_gap=0"
        )
    unsplit = {"--max_gap=0": _WILDCARD_BYTES} if options.has_wildcards else {}
    unsplit |= {"patterns alone": _STAGE_BYTES} if options.asked_stages != ["patterns"] else {}
    return budget.parts(symbols=symbols, rows=len(corpus.lengths), tasks=tasks, unsplit=unsplit)


def with_length_limit(options: Options, corpus: Corpus, budget: Budget) -> Options:
    """Parts are sorted by their suffixes' first symbols alone."""
    usual = windows.usual_length(len(corpus.symbols)) + options.min_length - 1
    limit, cause = options.max_length or usual, f"the index doesn't fit in {describe(budget.total)}"
    if limit > windows.LONGEST:
        raise InputError(f"{cause}; raise --memory, or keep --max_length to {windows.LONGEST}")
    if options.max_length:
        return options
    _log.warning("%s, so it is built on disk, with --max_length=%d", cause, limit)
    gapped = options.limits.longest_gapped
    wildcard_length = gapped if options.has_wildcards else options.wildcard_length
    return dataclasses.replace(options, max_length=limit, wildcard_length=wildcard_length)


def l1_ratio(options: Options, corpus: Corpus, output: Output) -> float:
    """The default is set for standardised data, then carried to the data's own units."""
    if options.l1_ratio != "auto":
        return float(options.l1_ratio)
    truth, weights, rows = output.truth, output.weights, output.labelled.sum()
    ratio = np.clip(rows / (rows + _EVEN_RATIO_ROWS), 0.2, 0.9)
    unit = (
        1.0
        if truth.classes or options.loss == "poisson"
        else np.sqrt(np.cov(truth.values, aweights=weights, ddof=0))
    )
    if options.rescale == "length":
        unit *= corpus.lengths.mean()
    return float(ratio * unit / (ratio * unit + 1 - ratio))

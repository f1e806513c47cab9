"""Sequences and labels to a model."""

import contextlib
import dataclasses
import importlib
import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from typing import Any, overload

import jax
import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.alphabets import Text
from jaxmotif.errors import InputError
from jaxmotif.fitting import findings, mixing, preparing, signatures, sizes, thresholds
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.options import Options
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.fitting.stages import composition, makeup, motifs, patterns
from jaxmotif.model.fitted import Model
from jaxmotif.model.loading import from_json
from jaxmotif.model.panel import Panel
from jaxmotif.model.windows import Windows
from jaxmotif.motifs.discovery import Discovery
from jaxmotif.seql.search.space import Space
from jaxmotif.seql.solve import terms
from jaxmotif.system import files, runtime, threads
from jaxmotif.system.hosts import ALONE, Hosts, current, sharing

_UNRECORDED = ("memory", "index", "known")  # They describe the machine, not the model.
_PERFECT = 0.9995  # AUC, or Pearson's r
_WARMEST = 2.0  # Past this, the other windows would drown a true site.
_ROOM_FOR_BOTH = 10_000_000  # symbols; past them, discovery waits for the index's memory
_FAR_LONGER = 1.25  # than the longest row


@overload
def fit(  # type: ignore[overload-overlap]
    sequences: Iterable[Text], labels: Mapping[str, Iterable[object]], **options: Any
) -> Panel: ...


@overload
def fit(
    sequences: Iterable[Text], labels: Iterable[object] | None = None, **options: Any
) -> Model: ...


@jax.enable_x64(False)  # The kernels are written for 32 bits.
def fit(
    sequences: Iterable[Text],
    labels: Iterable[object] | None = None,
    *,
    sample_weight: Iterable[object] | None = None,
    groups: Iterable[object] | None = None,
    progress: Callable[[str], None] = lambda stage: None,
    hosts: Hosts = ALONE,
    **options: Any,
) -> Model | Panel:
    """Fits a sum of patterns, motifs and composition, each where the held-out rows ask for it.

    Args:
      sequences: strings, or bytes.
      labels: classes as any text or numbers, or measurements. Without them, the sequences are
        positives, and the negatives are shuffles of them that keep each pair of neighbours.
        A dict or table of several columns, which may have blanks, gives a `Panel`.
      sample_weight: how much each row counts.
      groups: rows of one group, such as a patient, are held out together, as relatives always are.
      progress: called with a few words as each stage begins.
      hosts: from `jaxmotif.connect`, to share the index. Each makes this call and gets the model.
      **options: the flags of `jaxmotif fit`, such as `alphabet="dna"` or `penalty=5`.

    Raises:
      InputError: if the data or an option is at fault.
    """
    given = Options.of(options)
    runtime.allow_cpu()
    with sharing(hosts), contextlib.ExitStack() as stack:
        if given.index:
            stack.enter_context(files.exclusive(given.index, f".lock-{hosts.number}", "fit"))
        columns = preparing.prepare(sequences, labels, sample_weight, groups, given)
        data = next(iter(columns.values()))
        if not hosts.leads:
            if "patterns" in data.stages:
                patterns.index(data, progress).index.serve()
            return from_json(hosts.receive(0), "host 0")
        if data.stages != ["patterns"]:
            importlib.import_module("scipy.linalg")  # It has a BLAS of its own.
            stack.enter_context(runtime.one_blas_thread())
        models = dict(zip(columns, _fit(columns, progress), strict=True))
        model = models.get("") or Panel(models)
        if hosts.followers:
            hosts.announce(model.to_json())
        return model


@dataclasses.dataclass(eq=False)
class _Work:
    """What the stages have found for one label column."""

    data: Prepared
    found: list[Findings]  # in the order in which they may take credit
    record: dict[str, Any]
    discovered: Discovery | None = None
    signatures: list[dict[str, Any]] | None = None

    @property
    def has_signal(self) -> bool:
        has_motif = bool(self.discovered and motifs.has_signal(self.discovered))
        return has_motif or any(own.has_signal for own in self.found)

    @property
    def is_perfect(self) -> bool:
        """Whether no later stage could show a gain on the held-out rows."""
        if self.data.stages == ["patterns"]:
            return False
        scores = (own.scores for own in self.found if own.has_signal)
        return any((findings.validation(self.data, own).lead() or 0) > _PERFECT for own in scores)


def _fit(columns: Mapping[str, Prepared], progress: Callable[[str], None]) -> list[Model]:
    """The label columns share one index, one list of motifs and one bank."""
    prepared = list(columns.values())
    first = prepared[0]
    with threads.pool(1) as spare:  # The patterns mostly keep one core busy.

        def discover() -> Future[list[Discovery]] | None:
            if "motifs" not in first.stages:
                return None
            progress("looking for motifs")
            return spare.submit(motifs.discover, prepared)

        found = discover() if len(first.corpus.tokens) < _ROOM_FOR_BOTH else None
        strings = [spare.submit(signatures.record, own) for own in prepared if _gets_rules(own)]
        bases = [makeup.fit(own) if "composition" in own.stages else None for own in prepared]
        runtime.release_memory()
        space = patterns.index(first, progress) if "patterns" in first.stages else None
        works = [
            _with_patterns(own, name, base, space, progress)
            for (name, own), base in zip(columns.items(), bases, strict=True)
        ]
        if not first.options.max_patterns:
            _dismiss(space)
            space = None  # The other stages can use its memory.
        runtime.release_memory()
        _add_motifs_and_composition(works, found or discover(), progress)
        for work, own in zip(works, strings, strict=False):
            work.signatures = own.result()
    models = [_small(w, space, progress) if space else _mixed(w) for w in works]
    _dismiss(space)
    return models


def _add_motifs_and_composition(
    works: Sequence[_Work],
    discovery: Future[list[Discovery]] | None,
    progress: Callable[[str], None],
) -> None:
    """Each mostly keeps one core busy, so composition is fitted beside the motifs."""
    prepared, stages = [work.data for work in works], works[0].data.stages
    unfinished = [work for work in works if not work.is_perfect]
    banks: Sequence[Findings | None] = [None] * len(works)

    def dense(data: Prepared) -> Findings | None:
        return composition.fit(data, "composition", composition.kinds(data))

    with threads.pool(1) as spare:
        pending = {
            work: spare.submit(dense, work.data) for work in unfinished if "composition" in stages
        }

        def could_use_bank(work: _Work) -> bool:
            """Without any signal, it would only learn noise."""
            if not work.found or work.has_signal:
                return True
            return bool(work in pending and (own := pending[work].result()) and own.has_signal)

        if discovery:
            discovered = motifs.named(discovery.result(), prepared[0], progress)
            for work, own in zip(works, discovered, strict=True):
                work.discovered = own
            if any(map(could_use_bank, unfinished)):
                banks = motifs.fit(prepared, discovered, progress)
        if pending:
            progress("fitting composition")
        for work, bank in zip(works, banks, strict=True):
            work.found += filter(None, [bank, pending[work].result() if work in pending else None])


def _gets_rules(data: Prepared) -> bool:
    return data.options.alphabet in alphabets.BINARY and bool(data.truth.classes)


def _dismiss(space: Space | None) -> None:
    if space and current().followers:
        space.index.dismiss()


def _with_patterns(
    data: Prepared,
    name: str,
    base: makeup.Makeup | None,
    space: Space | None,
    progress: Callable[[str], None],
) -> _Work:
    if name:
        progress(f"fitting {name!r}")
    found, record = list[Findings](), dict[str, Any]()
    if space:
        offsets = base.offsets(data) if base else np.zeros((len(data.truth.targets), 1))
        exact, record = patterns.fit(space, data, offsets, progress)
        found.append(exact)
    if base and all(base.goes_before(own, data) for own in found):
        return _Work(data, [base.findings, *found], record | {"makeup": base.record(data)})
    return _Work(data, found, record)


def _mixed(work: _Work) -> Model:
    data, discovered = work.data, work.discovered
    with threads.pool(1) as spare:
        curve = spare.submit(lambda: sizes.curve(work.found, data) if work.has_signal else [])
        model, scores, stages = mixing.mix(work.found, data)
        record = {"stages": stages, "sizes": curve.result()}
    if discovered and work.has_signal and not model.motifs:  # They are findings even so.
        model = dataclasses.replace(model, motifs=tuple(discovered.motifs))
    return _finished(work, model, scores, record)


def _small(work: _Work, space: Space, progress: Callable[[str], None]) -> Model:
    model, scores, curve = sizes.fit(space, work.found, work.data, progress)
    work = dataclasses.replace(work, record={})  # The lasso only gave candidates.
    return _finished(work, model, scores, {"stages": [], "sizes": curve})


def _finished(work: _Work, model: Model, scores: np.ndarray, record: dict[str, Any]) -> Model:
    """With its windows, its threshold and its record. The scores are held out."""
    data = work.data
    model = dataclasses.replace(model, windows=_windows(data, scores))
    if rate := data.options.target_fpr:
        model = model.with_threshold(_threshold(rate, model, data, scores[0]))
    record = _record(data, work.record) | {"found_nothing": not work.has_signal} | record
    record |= findings.validation(data, scores - model.threshold).record()
    if work.signatures is not None:
        record["signatures"] = work.signatures
    return dataclasses.replace(model, training=record)


def _threshold(rate: float, model: Model, data: Prepared, held_out: np.ndarray) -> float:
    weights, is_negative = data.validation.weights, data.truth.values == 0
    seen, counted = weights > 0, is_negative & data.validation.counted
    own = findings.scores_of(model, data, seen)[0]
    # Where scores tie, the folds' threshold could fall just under a tie of the model's own.
    threshold = max(
        thresholds.of(rate, held_out[counted], weights[counted]),
        thresholds.of(rate, own[is_negative[seen]], weights[seen & is_negative]),
    )
    if own.max() <= threshold:
        raise InputError(
            f"over {100 * rate:g}% of the negatives get the model's highest score, so it could "
            "flag nothing; raise --target_fpr, or allow more terms"
        )
    return threshold


def _windows(data: Prepared, scores: np.ndarray) -> Windows | None:
    """One part of a molecule or a file can decide its class. A text's parts all have a say.

    If false positives score t on average, n windows give one that scores t·log(n) more, which a
    temperature of t takes off again. So their rate doesn't grow with length.
    """
    if data.options.is_plain:
        return None
    truth, lengths = data.truth, data.corpus.lengths[data.weights > 0]
    width, blank = max(int(np.median(lengths)), 1), (truth.units[0],) * len(truth.targets)
    temperature = None
    if truth.classes and data.options.alphabet not in ("words", "chars"):
        false = scores[(truth.targets < 0) & (scores > 0) & data.validation.counted]
        temperature = float(np.clip(false.mean() if len(false) else _WARMEST, 1, _WARMEST))
    return Windows(width, math.ceil(_FAR_LONGER * lengths.max()), temperature, blank)


def _record(data: Prepared, stages: dict[str, Any]) -> dict[str, Any]:
    """With what the stages have recorded."""
    options = vars(data.options) | stages.get("options", {})
    options |= {"loss": data.loss.name, "stages": ",".join(data.stages)}
    if isinstance(listed := options["class_weight"], Mapping):  # JSON's keys are text.
        options["class_weight"] = {str(label): float(value) for label, value in listed.items()}
    groups, rows = data.validation.groups, np.flatnonzero(data.labelled)
    corpus = data.corpus if data.labelled.all() else data.corpus.take(rows)
    return (
        terms.data_record(corpus, data.truth._replace(values=data.truth.values[data.labelled]))
        | {"path": []}
        | stages
        | {
            "shuffled_negatives": data.shuffled,
            "groups": groups.size,
            "parted_relatives": groups.parted,
            "common_words": groups.common,
            "options": {name: value for name, value in options.items() if name not in _UNRECORDED},
        }
    )

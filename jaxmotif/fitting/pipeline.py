"""Sequences and labels to a model."""

import contextlib
import dataclasses
import importlib
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import jax
import numpy as np

from jaxmotif.data.alphabets import Text
from jaxmotif.fitting import findings, mixing, preparing
from jaxmotif.fitting.findings import Findings
from jaxmotif.fitting.options import Options
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.fitting.stages import composition, makeup, motifs, patterns
from jaxmotif.model.fitted import Model, from_json
from jaxmotif.model.windows import Windows
from jaxmotif.seql.solve import terms
from jaxmotif.system import files, runtime
from jaxmotif.system.hosts import ALONE, Hosts, current, sharing

_UNRECORDED = ("memory", "index", "known")  # They describe the machine, not the model.
_PERFECT = 0.9995  # AUC, or Pearson's r
_WARMEST = 2.0  # Past this, the other windows would drown a true site.
_FAR_LONGER = 1.25  # than the longest row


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
) -> Model:
    """Fits a sum of patterns, motifs and composition, each where the held-out rows ask for it.

    Args:
      sequences: strings, or bytes.
      labels: classes as any text or numbers, or measurements. Without them, the sequences are
        positives, and the negatives are shuffles of them that keep each pair of neighbours.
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
        data = preparing.prepare(sequences, labels, sample_weight, groups, given)
        if not hosts.leads:
            if "patterns" in data.stages:
                patterns.index(data, progress).index.serve()
            return from_json(hosts.receive(0), "host 0")
        if data.stages != ["patterns"]:
            importlib.import_module("scipy.linalg")  # It has a BLAS of its own.
            stack.enter_context(runtime.one_blas_thread())
        model = _fit(data, progress)
        if hosts.followers:
            hosts.announce(model.to_json())
        return model


def _fit(data: Prepared, progress: Callable[[str], None]) -> Model:
    """Runs the stages in the order in which they may take credit, and mixes them."""
    found, record = _first_stages(data, progress)
    runtime.release_memory()
    discovered = motifs.discover(data, progress) if "motifs" in data.stages else None
    has_motif = bool(discovered and motifs.has_signal(discovered))
    has_room = not any(_is_perfect(own, data) for own in found if own.has_signal)
    dense = bank = None
    if "composition" in data.stages and has_room:
        progress("fitting composition")
        dense = composition.fit(data, "composition", composition.kinds(data))
    # Where no other stage sees anything, a bank would only learn noise.
    is_hopeful = has_motif or not found or any(own and own.has_signal for own in [*found, dense])
    if discovered and has_room and is_hopeful:
        bank = motifs.fit(data, discovered, progress)
    found += filter(None, [bank, dense])

    model, scores, stages = mixing.mix(found, data)
    has_signal = has_motif or any(own.has_signal for own in found)
    if discovered and has_signal and not model.motifs:  # They are findings even without a weight.
        model = dataclasses.replace(model, motifs=tuple(discovered.motifs))
    record = _record(data, record) | {"found_nothing": not has_signal, "stages": stages}
    record |= findings.validation(data, scores).record()
    return dataclasses.replace(model, training=record, windows=_windows(data, scores))


def _first_stages(
    data: Prepared, progress: Callable[[str], None]
) -> tuple[list[Findings], dict[str, Any]]:
    """Makeup and patterns, with their record. The index is gone once they are done."""
    base = makeup.fit(data) if "composition" in data.stages else None
    found, record = list[Findings](), dict[str, Any]()
    if "patterns" in data.stages:
        space = patterns.index(data, progress)
        offsets = base.offsets(data) if base else np.zeros((len(data.truth.targets), 1))
        exact, record = patterns.fit(space, data, offsets, progress)
        found.append(exact)
        if current().followers:
            space.index.dismiss()
    if base and all(base.goes_before(own, data) for own in found):
        return [base.findings, *found], record | {"makeup": base.record(data)}
    return found, record


def _is_perfect(found: Findings, data: Prepared) -> bool:
    """Whether no later stage could show a gain on the held-out rows."""
    if data.stages == ["patterns"]:
        return False
    measures = findings.validation(data, found.scores).measures()
    return bool((measures.get("auc", measures.get("pearson")) or 0) > _PERFECT)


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
    groups = data.validation.groups
    return (
        terms.data_record(data.corpus, data.truth)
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

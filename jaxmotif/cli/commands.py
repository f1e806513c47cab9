"""The subcommands that use a model. Results go to standard output, all else to error."""

import argparse
import collections
import itertools
import json
import shutil
import sys
import tempfile
from typing import Any

import numpy as np

import jaxmotif
from jaxmotif import effects
from jaxmotif.cli import common
from jaxmotif.data import reading
from jaxmotif.data.genome.peaks import GIVEN
from jaxmotif.data.genome.reference import Genome
from jaxmotif.data.reader import Hints
from jaxmotif.effects import choices, symbols
from jaxmotif.effects.changes import Effect
from jaxmotif.errors import InputError
from jaxmotif.export import bed, by_symbol, cells, measures, summaries, tracks, yara
from jaxmotif.model.fitted import Model
from jaxmotif.model.panel import Panel

_BLOCK = 4096  # rows that are written at once


def predict(args: argparse.Namespace) -> None:
    fitted = _deciding(args)
    models = fitted.outputs if isinstance(fitted, Panel) else {"": fitted}
    scorers = {name: model.scorer() for name, model in models.items()}
    # Rows wait in a file, so that a fault late in the input leaves no partial table.
    with tempfile.SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as table:
        for data in reading.stream(**_reading(args, fitted)):
            columns: dict[str, list[Any]] = {"id": data.ids}
            for name, model in models.items():
                with data.located_errors():
                    scores = model.scores(data.sequences, scorers[name])
                columns |= _predictions(model, scores, prefix=name and f"{name}_")
            head = [] if table.tell() else [list(columns)]
            table.write(cells.format_tsv([*head, *zip(*columns.values(), strict=True)]))
        table.seek(0)
        shutil.copyfileobj(table, sys.stdout)


def _predictions(model: Model, scores: np.ndarray, prefix: str) -> dict[str, list[Any]]:
    columns = {"prediction": model.decide(scores).tolist()}
    if scores.shape[1] == 1:
        columns["score"] = scores[:, 0].tolist()
    if model.loss == "logistic":
        names = [f"p_{label}" for label in model.classes]
        columns |= zip(names, model.probabilities(scores).T.tolist(), strict=True)
    return {prefix + name: column for name, column in columns.items()}


def evaluate(args: argparse.Namespace) -> None:
    model = _deciding(args)
    data = jaxmotif.read(**_reading(args, model), memory="auto")
    labels = common.labels(args, data)
    if isinstance(model, Panel) and not isinstance(labels, dict):
        labels = {data.columns.get("label", ""): labels}
    with data.located_errors():
        found = model.evaluate(data.sequences, labels)
    if args.json:
        print(json.dumps(found))
    else:
        several = isinstance(model, Panel)
        print(measures.evaluated_outputs(found) if several else measures.evaluated(found))


def sites(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    if isinstance(model, Panel) or args.output:
        model = choices.output(model, args.output)
    motifs = model.enriched_motifs()
    terms = args.terms or ("enriched" if motifs or args.only_motifs else "patterns")
    if terms != "enriched":
        motifs = [] if terms == "patterns" else model.shown_motifs()
    if not motifs and terms in ("enriched", "motifs"):
        remedy = "try --terms=motifs" if model.other_motifs() else "try --terms=patterns"
        raise InputError(f"{args.model}: the model has no enriched motifs; {remedy}")
    patterns = model.patterns if terms in ("patterns", "all") else ()
    track = bed.Track(model, patterns, motifs, least=args.min_contribution, most=args.max_p_value)
    for data in reading.stream(**_reading(args, model, width=GIVEN)):
        with data.located_errors():
            sys.stdout.writelines(track.lines(data))


def explain(args: argparse.Namespace) -> None:
    fitted = jaxmotif.load(args.model)
    models = choices.outputs(fitted, args.output)
    find = symbols.substitutions if args.mutations else symbols.shares
    batches = reading.stream(**_reading(args, fitted))
    first = next(batches)
    table = by_symbol.Table(args.mutations, "" not in models, has_loci=any(first.loci))
    for data in itertools.chain([first], batches):
        for name, model in models.items():
            with data.located_errors():
                sys.stdout.writelines(table.lines(data, name, model, find(model, data.sequences)))


def variants(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    flags = {
        name: getattr(args, name) for name in ("genome", "alt", "strand", "output", "encoding")
    }
    found = effects.variants(model, args.path, **flags)
    outputs = choices.outputs(model, args.output)
    fields = len(Effect._fields) - ("" in outputs)  # The last is the output's name.
    rows: list[tuple] = [Effect._fields[:fields]]
    notes: collections.Counter[str] = collections.Counter()
    for effect in found:
        notes[effect.note.partition(":")[0]] += 1
        rows.append(effect[:fields])
        if len(rows) >= _BLOCK:
            sys.stdout.write(cells.format_tsv(rows))
            rows = []
    sys.stdout.write(cells.format_tsv(rows))
    common.show(summaries.scored({note: count // len(outputs) for note, count in notes.items()}))


def scan(args: argparse.Namespace) -> None:
    model, genome = choices.output(jaxmotif.load(args.model), args.output), Genome(args.genome)
    flags = {name: getattr(args, name) for name in ("regions", "step", "strand", "encoding")}
    runs = effects.scan(model, genome, **flags)
    if args.bigwig:
        tracks.write_bigwig(args.bigwig, genome.sizes, runs)
    else:
        sys.stdout.writelines(tracks.bedgraph(runs))


def export(args: argparse.Namespace) -> None:
    sys.stdout.write(yara.yara_rules(jaxmotif.load(args.model), clean=args.clean))


def _deciding(args: argparse.Namespace) -> Model | Panel:
    fitted = jaxmotif.load(args.model)
    return fitted if args.threshold is None else fitted.with_threshold(args.threshold)


def _reading(args: argparse.Namespace, fitted: Model | Panel, width: str = "") -> dict[str, Any]:
    """The data flags, with what the model knows. Intervals are cut as they were for its fit."""
    model = fitted.first if isinstance(fitted, Panel) else fitted
    columns = model.columns
    if isinstance(fitted, Panel):
        columns = columns | {"label": ",".join(fitted.outputs)}
    flags = common.data_flags(args)
    if args.genome and args.width == "auto":
        flags["width"] = width or model.training.get("width", GIVEN)
    hints = Hints(columns, [str(label) for label in model.classes])
    return flags | {"alphabet": model.alphabet, "hints": hints}

"""The subcommands. Results go to standard output, all else to error."""

import argparse
import dataclasses
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jaxmotif
from jaxmotif import budget, hosts, runtime
from jaxmotif.data import cells, dataset, files
from jaxmotif.data.dataset import Dataset, Hints
from jaxmotif.errors import InputError
from jaxmotif.model import Model
from jaxmotif.report import bed, summaries

_DATA_FLAGS = {"path", "positives", "negatives", "labels"}


def fit(args: argparse.Namespace) -> None:
    options = dict(args.options)
    runtime.use_compilation_cache()
    with hosts.connect(args.coordinator, args.num_processes, args.process_id) as together:
        for folder in filter(None, [args.out if together.leads else None, args.index]):
            files.check_writable(folder)
        if (size := files.size(args.path, args.positives, args.negatives)) > 1e8:
            _show(f"reading {budget.describe(size)}")
        data = jaxmotif.read(**_data_flags(args), alphabet=args.alphabet, memory=args.memory)
        labels = data.labels if args.positives else _labels(args, data)
        is_class = data.columns.get("label", "").lower() == "class"
        if is_class and all(label.lstrip("+-").isdecimal() for label in labels or ()):
            options["loss"] = args.loss or "logistic"  # The name says that these measure nothing.
        with data.located_errors():
            options |= {"sample_weight": data.weights, "groups": data.groups, "hosts": together}
            model = jaxmotif.fit(data.sequences, labels, progress=_show, **options)
    if not together.leads:
        return
    model = dataclasses.replace(model, columns=data.columns)
    extras = {}
    try:
        if args.report:
            runtime.release_memory()
            page = jaxmotif.html_report(model, data.sequences, labels, ids=data.ids)
            extras["report.html"] = page
    finally:  # The fit may have taken hours.
        model.save(args.out, extras)
    if not args.report:  # An earlier one quotes sequences, even if the model is the same.
        files.remove_if_ours(Path(args.out) / "report.html")
    print(f"\n{summaries.fitted(model)}\n\nWrote {args.out}", file=sys.stderr)


def predict(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    # Rows wait in a file, so that a fault late in the input leaves no partial table.
    with tempfile.SpooledTemporaryFile(1 << 24, "w+", encoding="utf-8") as table:
        for data in _stream(args, model):
            with data.located_errors():
                scores = model.scores(data.sequences)
            columns = {"id": data.ids, "prediction": model.decide(scores).tolist()}
            if scores.shape[1] == 1:
                columns["score"] = scores[:, 0].tolist()
            if model.loss == "logistic":
                names = [f"p_{label}" for label in model.classes]
                columns |= zip(names, model.probabilities(scores).T.tolist(), strict=True)
            head = [] if table.tell() else [list(columns)]
            table.write(cells.format_tsv([*head, *zip(*columns.values(), strict=True)]))
        table.seek(0)
        shutil.copyfileobj(table, sys.stdout)


def evaluate(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    known: dict[str, Any] = {"alphabet": model.alphabet, "hints": _hints(model)}
    data = jaxmotif.read(**_data_flags(args), **known, memory="auto")
    with data.located_errors():
        measures = model.evaluate(data.sequences, _labels(args, data))
    print(json.dumps(measures) if args.json else summaries.evaluated(measures))


def sites(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    if args.only_motifs:
        if not model.motifs:
            raise InputError(f"{args.model}: the model has no motifs; fit it with --motifs=16")
        model = dataclasses.replace(model, patterns=())
    for data in _stream(args, model):
        with data.located_errors():
            sys.stdout.writelines(
                bed.lines(model, data.ids, data.sequences, least=args.min_contribution)
            )


def _data_flags(args: argparse.Namespace) -> dict[str, Any]:
    return {k: v for k, v in vars(args).items() if k in _DATA_FLAGS or k.endswith("_column")}


def _hints(model: Model) -> Hints:
    return Hints(model.columns, [str(label) for label in model.classes])


def _stream(args: argparse.Namespace, model: Model) -> Iterator[Dataset]:
    return dataset.stream(**_data_flags(args), alphabet=model.alphabet, hints=_hints(model))


def _labels(args: argparse.Namespace, data: Dataset) -> list[str]:
    if data.labels is None and args.positives:
        raise InputError(f"`{args.command}` needs --negatives as well as --positives")
    if data.labels is None:
        raise InputError(
            f"{args.path}: no labels; add --labels=TABLE, or use --positives and --negatives"
        )
    return data.labels


def _show(stage: str) -> None:
    print(stage, file=sys.stderr, flush=True)

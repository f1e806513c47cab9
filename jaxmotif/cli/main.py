"""`jaxmotif fit`, `predict` and `evaluate`. Results go to standard output, all else to error."""

import argparse
import dataclasses
import json
import logging
import os
import sys
from collections.abc import Sequence

import jaxmotif
from jaxmotif import runtime
from jaxmotif.cli import flags, summaries
from jaxmotif.data import files
from jaxmotif.data.dataset import Dataset, Hints
from jaxmotif.errors import InputError
from jaxmotif.model import Model
from jaxmotif.options import Options

_DATA_FLAGS = {"path", "positives", "negatives", "labels"}


def main(argv: Sequence[str] | None = None) -> int:
    logging.basicConfig(format="jaxmotif: %(message)s")
    try:
        args = flags.parser().parse_args(argv)
        {"fit": _fit, "predict": _predict, "evaluate": _evaluate}[args.command](args)
        sys.stdout.flush()
    except BrokenPipeError:  # The reader has what it wanted. Python would flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (InputError, OSError) as error:
        print(f"jaxmotif: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("jaxmotif: interrupted", file=sys.stderr)
        return 130
    return 0


def _fit(args: argparse.Namespace) -> None:
    options = {field.name: getattr(args, field.name) for field in dataclasses.fields(Options)}
    Options(**options)  # A mistake in the flags shouldn't wait for the data to be read.
    files.check_writable(args.out)
    runtime.use_compilation_cache()
    data, labels = _read_labelled(args, None)
    with data.located_errors():
        model = jaxmotif.fit(
            data.sequences, labels, sample_weight=data.weights, progress=_show, **options
        )
    model = dataclasses.replace(model, columns=data.columns)
    model.save(args.out)
    print(f"\n{summaries.fitted(model)}\n\nWrote {args.out}", file=sys.stderr)


def _predict(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    data = _read(args, model, labelled=False)
    with data.located_errors():
        scores = model.scores(data.sequences)
    columns = {"id": data.ids, "prediction": model.decide(scores).tolist()}
    if scores.shape[1] == 1:
        columns["score"] = scores[:, 0].tolist()
    if model.loss == "logistic":
        names = [f"p_{label}" for label in model.classes]
        columns |= zip(names, model.probabilities(scores).T.tolist(), strict=True)
    sys.stdout.write(files.format_tsv([list(columns), *zip(*columns.values(), strict=True)]))


def _evaluate(args: argparse.Namespace) -> None:
    model = jaxmotif.load(args.model)
    data, labels = _read_labelled(args, model)
    with data.located_errors():
        measures = model.evaluate(data.sequences, labels)
    print(json.dumps(measures) if args.json else summaries.evaluated(measures))


def _read(args: argparse.Namespace, model: Model | None, *, labelled: bool) -> Dataset:
    given = {k: v for k, v in vars(args).items() if k in _DATA_FLAGS or k.endswith("_column")}
    if model is None:
        return jaxmotif.read(**given, alphabet=args.alphabet)
    hints = Hints(model.columns, [str(label) for label in model.classes])
    return jaxmotif.read(**given, alphabet=model.alphabet, labelled=labelled, hints=hints)


def _read_labelled(args: argparse.Namespace, model: Model | None) -> tuple[Dataset, list[str]]:
    data = _read(args, model, labelled=True)
    if data.labels is None:
        raise InputError(
            f"{args.path}: no labels; add --labels=TABLE, or use --positives and --negatives"
        )
    return data, data.labels


def _show(stage: str) -> None:
    print(stage, file=sys.stderr, flush=True)

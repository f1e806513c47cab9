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
from jaxmotif.data import dataset, outputs
from jaxmotif.data.dataset import Dataset, Hints
from jaxmotif.errors import InputError
from jaxmotif.export import bed, cells, summaries
from jaxmotif.fitting.options import Options
from jaxmotif.model.fitted import Model
from jaxmotif.system import budget, files, hosts, runtime

_DATA_FLAGS = {"path", "positives", "negatives", "labels", "encoding"}


def fit(args: argparse.Namespace) -> None:
    options = dict(args.options)
    runtime.use_compilation_cache()
    with hosts.connect(args.coordinator, args.num_processes, args.process_id) as together:
        if together.leads:
            _check_out(args)
        if args.index:
            files.check_writable(args.index)
        if (size := files.size(args.path, args.positives, args.negatives)) > 1e8:
            _show(f"reading {budget.describe(size)}")
        data = jaxmotif.read(**_data_flags(args), alphabet=args.alphabet, memory=args.memory)
        labels = data.labels if args.positives else _labels(args, data)
        options["loss"] = args.loss or data.implied_loss()
        with data.located_errors():
            options |= {"sample_weight": data.weights, "groups": data.groups, "hosts": together}
            model = jaxmotif.fit(data.sequences, labels, progress=_show, **options)
    if not together.leads:
        return
    model = dataclasses.replace(model, columns=data.columns)
    if args.report:
        model.save(args.out, {outputs.REPORT: _report(model, data, args.out)})
    else:
        model.save(args.out)
        # An earlier one quotes sequences, even if the model is the same.
        outputs.remove_if_ours(Path(args.out) / outputs.REPORT)
    _show(f"\n{summaries.fitted(model)}\n\nWrote {args.out}")


def _check_out(args: argparse.Namespace) -> None:
    written = [outputs.MODEL, outputs.PATTERNS]
    if args.report:
        written.append(outputs.REPORT)
    if "motifs" in Options(**args.options).possible_stages:
        written += [outputs.MOTIFS, outputs.MEME, outputs.LOGOS]
    inputs = filter(None, [args.path, args.positives, args.negatives, args.labels, args.known])
    outputs.check_replaceable(args.out, written, inputs)


def _report(model: Model, data: Dataset, out: str) -> str:
    """The fit may have taken hours, so a failure saves the model, and Ctrl-C does where it can."""
    runtime.release_memory()
    try:
        return jaxmotif.html_report(model, data.sequences, data.labels, ids=data.ids)
    except BaseException as error:
        if isinstance(error, Exception) or not (Path(out) / outputs.MODEL).exists():
            model.save(out)
            _show(f"Wrote {out}, without a report")
        raise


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
    motifs = model.enriched_motifs()
    terms = args.terms or ("enriched" if motifs or args.only_motifs else "patterns")
    if terms != "enriched":
        motifs = [] if terms == "patterns" else model.shown_motifs()
    if not motifs and terms in ("enriched", "motifs"):
        remedy = "try --terms=motifs" if model.other_motifs() else "try --terms=patterns"
        raise InputError(f"{args.model}: the model has no enriched motifs; {remedy}")
    patterns = model.patterns if terms in ("patterns", "all") else ()
    track = bed.Track(model, patterns, motifs, least=args.min_contribution, most=args.max_p_value)
    for data in _stream(args, model):
        with data.located_errors():
            sys.stdout.writelines(track.lines(data.ids, data.sequences))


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
            f"{args.path}: no labels; add --labels=TABLE, use --positives and --negatives, "
            "or name a field of the FASTA titles with --label_column"
        )
    return data.labels


def _show(stage: str) -> None:
    """The work goes on if nobody reads about it any more, as after `2>&1 | head`."""
    try:
        print(stage, file=sys.stderr, flush=True)
    except BrokenPipeError:
        files.discard(sys.stderr)

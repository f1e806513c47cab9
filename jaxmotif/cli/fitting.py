"""The subcommand `fit`."""

import argparse
import dataclasses
from pathlib import Path

import jaxmotif
from jaxmotif.cli import common
from jaxmotif.cli.common import show
from jaxmotif.data import outputs
from jaxmotif.data.dataset import Dataset
from jaxmotif.export import bed, summaries
from jaxmotif.fitting.options import Options
from jaxmotif.model.fitted import Model
from jaxmotif.model.panel import Panel
from jaxmotif.system import budget, files, hosts, runtime


def fit(args: argparse.Namespace) -> None:
    options = dict(args.options)
    runtime.use_compilation_cache()
    with hosts.connect(args.coordinator, args.num_processes, args.process_id) as together:
        if together.leads:
            _check_out(args)
        if args.index:
            files.check_writable(args.index)
        if (size := files.size(args.path, args.positives, args.negatives)) > 1e8:
            show(f"reading {budget.describe(size)}")
        reads = {"alphabet": args.alphabet, "memory": args.memory, "seed": args.seed}
        data = jaxmotif.read(**common.data_flags(args), **reads)
        labels = data.labels if args.positives else common.labels(args, data)
        options["loss"] = args.loss or data.implied_loss()
        if data.is_unstranded() and args.strands == "auto" and args.positions is not True:
            options["strands"] = "both" if args.alphabet in ("auto", "dna") else "auto"
        with data.located_errors():
            options |= {"sample_weight": data.weights, "groups": data.groups, "hosts": together}
            fitted = jaxmotif.fit(data.sequences, labels, progress=show, **options)
    if not together.leads:
        return
    model = _with_origin(fitted, data)
    extras = {outputs.BACKGROUND: bed.background(data)} if "background" in data.origin else {}
    if args.report:
        model.save(args.out, extras | {outputs.REPORT: _report(model, data, args.out, extras)})
    else:
        model.save(args.out, extras)
        # An earlier one quotes sequences, even if the model is the same.
        outputs.remove_if_ours(Path(args.out) / outputs.REPORT)
    show(f"\n{summaries.fitted(model)}\n\nWrote {args.out}")


def _with_origin(fitted: Model | Panel, data: Dataset) -> Model | Panel:
    def recorded(model: Model, label: dict[str, str]) -> Model:
        fields = {"columns": data.columns | label, "training": model.training | data.origin}
        return dataclasses.replace(model, **fields)  # type: ignore[arg-type]

    if isinstance(fitted, Panel):
        return Panel({name: recorded(own, {"label": name}) for name, own in fitted.outputs.items()})
    return recorded(fitted, {})


def _check_out(args: argparse.Namespace) -> None:
    written = [outputs.MODEL, outputs.PATTERNS]
    if args.report:
        written.append(outputs.REPORT)
    if "motifs" in Options(**args.options).possible_stages:
        written += [outputs.MOTIFS, outputs.MEME, outputs.LOGOS]
    if args.genome and args.positives and not args.negatives:
        written.append(outputs.BACKGROUND)
    inputs = [args.path, args.positives, args.negatives, args.labels, args.known, args.genome]
    outputs.check_replaceable(args.out, written, filter(None, inputs))


def _report(model: Model | Panel, data: Dataset, out: str, extras: dict[str, str]) -> str:
    """The fit may have taken hours, so a failure saves the model, and Ctrl-C does where it can."""
    runtime.release_memory()
    try:
        return jaxmotif.html_report(model, data.sequences, data.labels, ids=data.ids)
    except BaseException as error:
        if isinstance(error, Exception) or not (Path(out) / outputs.MODEL).exists():
            model.save(out, extras)
            show(f"Wrote {out}, without a report")
        raise

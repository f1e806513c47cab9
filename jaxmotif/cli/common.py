"""What the subcommands share: their data flags, and standard error."""

import argparse
import sys
from typing import Any

from jaxmotif.data.dataset import Dataset
from jaxmotif.errors import InputError
from jaxmotif.system import files

_DATA_FLAGS = {"path", "positives", "negatives", "labels", "encoding", "genome", "width"}


def data_flags(args: argparse.Namespace) -> dict[str, Any]:
    return {k: v for k, v in vars(args).items() if k in _DATA_FLAGS or k.endswith("_column")}


def labels(args: argparse.Namespace, data: Dataset) -> Any:
    if data.labels is not None:
        return data.labels
    if args.positives:
        raise InputError(f"`{args.command}` needs --negatives as well as --positives")
    if data.origin:
        raise InputError(
            f"{args.path}: no labels; give peaks as --positives={args.path}, "
            "or name a column, as in --label_column=signalValue"
        )
    raise InputError(
        f"{args.path}: no labels; add --labels=TABLE, use --positives and --negatives, "
        "or name a field of the FASTA titles with --label_column"
    )


def show(stage: str) -> None:
    """The work goes on if nobody reads about it any more, as after `2>&1 | head`."""
    try:
        print(stage, file=sys.stderr, flush=True)
    except BrokenPipeError:
        files.discard(sys.stderr)

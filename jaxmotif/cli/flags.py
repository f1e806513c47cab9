"""The command's subcommands and flags."""

import argparse
import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any, NoReturn

from absl.flags import argparse_flags

from jaxmotif.core.settings import SWITCH, Rule, whole
from jaxmotif.errors import InputError
from jaxmotif.fitting.options import Options
from jaxmotif.system import files, hosts

_SWITCHES = {"--report", "--json", "--only_motifs", "--mutations"}
_SWITCHES |= {f"--{f.name}" for f in dataclasses.fields(Options) if f.metadata["rule"] is SWITCH}
_EXPORT = "Print a rule for each class of a bytes or hex model."
_TRUTH = {"true": True, "false": False, "1": True, "0": False}


class _Parser(argparse_flags.ArgumentParser):
    def __init__(self, **settings: Any):
        super().__init__(**settings | {"inherited_absl_flags": None, "allow_abbrev": False})

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see `{self.prog} --help`")


def parse(words: Sequence[str]) -> argparse.Namespace:
    """Flags may stand anywhere. Those of `fit` are checked, and gathered in `options`."""
    # argparse would take the file after a switch for its value.
    pairs = itertools.pairwise([*words, ""])
    words = [
        f"{word}=true" if word in _SWITCHES and after.lower() not in (*_TRUTH, "auto") else word
        for word, after in pairs
    ]
    args, left = _parser().parse_known_args(words)
    if (
        left
        and getattr(args, "path", "") is None
        and (left[0] == "-" or not left[0].startswith("-"))
    ):
        args.path = left.pop(0)  # It loses an optional DATA that a flag parts from DIR.
    if left:
        shown = " ".join(left)
        raise InputError(f"unrecognized arguments: {shown}; see `jaxmotif {args.command} --help`")
    if args.command == "fit":
        given = {field.name: getattr(args, field.name) for field in dataclasses.fields(Options)}
        args.options = vars(Options(**given))
    return args


def _parser() -> argparse.ArgumentParser:
    root = _Parser(prog="jaxmotif", description="Which motifs tell these sequences apart?")
    commands = root.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=purpose, description=purpose)
        if name != "fit":
            sub.add_argument("model", metavar="DIR", help="the folder that `fit` wrote")
        if name not in ("fit", "predict", "evaluate"):
            sub.add_argument(
                "--output", metavar="NAME", help="one of several label columns, or of many classes"
            )
        if name not in ("variants", "scan"):
            _add_data(sub, labelled=name in ("fit", "evaluate"))
        sub.add_argument(
            "--encoding", metavar="NAME", help="of text, such as cp1252 (default: UTF-8)"
        )
        return sub

    fit = command("fit", "Fit a model to labelled sequences.")
    fit.add_argument("--weight_column", metavar="NAME", help="how much each row counts")
    fit.add_argument("--group_column", metavar="NAME", help="rows to hold out together")
    _add_switch(fit, "report", "write report.html (default: true)", default=True)
    fit.add_argument("--out", metavar="DIR", required=True, help="the folder for the model")
    for field in dataclasses.fields(Options):
        _add_option(fit, field)
    for name, (kind, purpose) in hosts.FLAGS.items():
        fit.add_argument(
            f"--{name}", type=kind, metavar="N" if kind is int else "ADDRESS", help=purpose
        )
    predict = command("predict", "Score sequences, as TSV.")
    evaluate = command("evaluate", "Measure a model on labelled sequences.")
    for deciding in (predict, evaluate):
        deciding.add_argument(
            "--threshold",
            metavar="SCORE",
            type=float,
            help="a higher score means the positive class; default: the model's own, or 0",
        )
    _add_switch(evaluate, "json", "print JSON")
    _add_sites(command("sites", "List the matches of motifs or patterns, as BED."))
    explain = command("explain", "List each symbol's share of the score, as TSV.")
    _add_switch(explain, "mutations", "list what each substitution changes instead")
    _add_variants(command("variants", "Score the alleles of a VCF or pairs of sequences, as TSV."))
    _add_scan(command("scan", "Score windows along a genome, as bedGraph or bigWig."))
    _add_export(commands.add_parser("export", help=_EXPORT, description=_EXPORT))
    return root


def _add_export(export: argparse.ArgumentParser) -> None:
    export.add_argument("model", metavar="DIR", help="the folder that `fit` wrote")
    export.add_argument("--format", choices=["yara"], default="yara", help="of the rules")
    export.add_argument("--clean", metavar="FOLDER", help="use no string that a file in it holds")


def _add_variants(variants: argparse.ArgumentParser) -> None:
    variants.add_argument(
        "path", metavar="DATA", help="VCF; or a table of sequences, with the columns ref and alt"
    )
    variants.add_argument("--genome", metavar="FILE", help="FASTA or 2bit, for VCF")
    variants.add_argument(
        "--alt", metavar="FILE", help="DATA's sequences again, with their changes"
    )
    _add_strand(variants)


def _add_scan(scan: argparse.ArgumentParser) -> None:
    scan.add_argument("genome", metavar="GENOME", help="FASTA or 2bit")
    scan.add_argument("--regions", metavar="BED", help="scan only these")
    scan.add_argument("--step", metavar="N", type=int, help="bases a bin; default: half a window")
    scan.add_argument("--bigwig", metavar="FILE", help="write this, in place of standard output")
    _add_strand(scan)


def _add_strand(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--strand",
        choices=["both", "+", "-"],
        default="both",
        help="for a model of one strand; both, the default, takes the higher score",
    )


def _add_sites(sites: argparse.ArgumentParser) -> None:
    sites.add_argument(
        "--terms",
        choices=["enriched", "motifs", "patterns", "all"],
        help="default: the enriched motifs, or the patterns if there are none",
    )
    _add_switch(sites, "only_motifs", "the same as --terms=enriched")
    sites.add_argument(
        "--max_p_value",
        metavar="P",
        type=_probability,
        help="list every site this rare; default: each motif's own threshold, and 1e-4",
    )
    sites.add_argument(
        "--min_contribution", metavar="N", type=float, default=0, help="leave out weaker sites"
    )


def _add_data(command: argparse.ArgumentParser, *, labelled: bool) -> None:
    command.add_argument(
        "path",
        metavar="DATA",
        nargs="?" if labelled else None,
        help="a table, workbook, FASTA, FASTQ, BED, or a folder of files; - is standard input",
    )
    command.add_argument("--sequence_column", metavar="NAME", help="a table's sequences")
    command.add_argument("--genome", metavar="FILE", help="FASTA or 2bit, for BED and peak files")
    command.add_argument(
        "--width",
        metavar="N|given",
        type=functools.partial(_parse, whole(1)),
        default="auto",
        help="of the windows around summits or middles; given takes the intervals whole",
    )
    if labelled:
        command.add_argument(
            "--label_column",
            metavar="NAME",
            help="a table's labels, or a field of FASTA titles; a,b,c fits several",
        )
        command.add_argument("--labels", metavar="TABLE", help="ids and labels for DATA")
        command.add_argument("--positives", metavar="FILE", help="one class, in place of DATA")
        command.add_argument(
            "--negatives",
            metavar="FILE",
            help="the other class; by default, windows of --genome or else shuffles",
        )


def _add_option(command: argparse.ArgumentParser, field: dataclasses.Field) -> None:
    rule, purpose, short = (field.metadata[key] for key in ("rule", "help", "short"))
    if rule is SWITCH:
        _add_switch(command, field.name, purpose, field.default)
        return
    command.add_argument(
        *([f"--{field.name}", f"-{short}"] if short else [f"--{field.name}"]),
        type=functools.partial(_parse, rule),
        default=field.default,
        metavar="|".join(rule.choices) or rule.metavar,
        help=purpose if field.default is None else f"{purpose} (default: {field.default})",
    )


def _add_switch(
    command: argparse.ArgumentParser, name: str, help: str, default: Any = False
) -> None:
    command.add_argument(
        f"--{name}",
        default=default,
        type=functools.partial(_truth, default),
        metavar="[true|false]",
        help=help,
    )


def _probability(text: str) -> float:
    if not (files.NUMBER.fullmatch(text) and 0 < float(text) <= 1):
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0 and at most 1")
    return float(text)


def _truth(default: bool | str, text: str) -> bool | str:
    if text == default:
        return text
    if text.lower() not in _TRUTH:
        raise argparse.ArgumentTypeError(f"{text!r} is not true or false")
    return _TRUTH[text.lower()]


def _parse(rule: Rule, text: str) -> Any:
    """Text that doesn't parse is passed on, for Options to accept as `auto` or to explain."""
    try:
        return text.lower() if rule.choices else rule.convert(text)
    except ValueError:
        return text

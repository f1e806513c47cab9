"""YARA rules, one for each class of files."""

import json
import logging
import re
from collections.abc import Iterator, Set
from pathlib import Path
from typing import Any

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.errors import InputError
from jaxmotif.export import cells
from jaxmotif.model.fitted import Model
from jaxmotif.model.panel import Panel
from jaxmotif.model.signatures import Rule, Strings
from jaxmotif.system import files, streams

_BLOCK = 1 << 24  # bytes of a clean file that are read at once
_NO_TEXT = re.compile(rb"[^\t\n\r -~]")

_log = logging.getLogger(__name__)


def yara_rules(fitted: Model | Panel, *, clean: files.PathLike | None = None) -> str:
    """The rules of a bytes or hex model, without any string that a file under `clean` holds."""
    classes = _classes(fitted)
    strings = {string for fits in classes.values() for fit in fits for string in fit.strings}
    banned, checked = _found_in(Path(clean), strings) if clean is not None else (set(), 0)
    written: dict[str, str] = {}
    for label, (whole, *folds) in classes.items():
        rule = whole.rule(banned)
        if not rule.strings:
            cause = "--clean rules out its strings" if whole.strings else "no long string marks it"
            _log.warning("class %r gets no rule: %s", label, cause)
            continue
        name = _identifier(label, written.keys())
        facts = {"class": label} | _counts(whole, folds, banned) | {"clean_files": checked}
        written[name] = _rule(name, rule, facts)
    if not written:
        left = f" that {clean} lacks" if banned else ""
        raise InputError(f"no class has long strings of its own{left}, so there are no rules")
    return "\n".join(written.values())


def _classes(fitted: Model | Panel) -> dict[str, list[Strings]]:
    """For each class, the strings from all files, and then those of each fold."""
    if fitted.alphabet not in alphabets.BINARY:
        raise InputError(
            f"YARA rules need a model of bytes or hex, and this is of {fitted.alphabet}"
        )
    found = {}
    for name, model in (fitted.outputs if isinstance(fitted, Panel) else {"": fitted}).items():
        if not model.classes:
            raise InputError("YARA rules need classes, and this model predicts measurements")
        if "signatures" not in model.training:
            raise InputError("this model holds no strings for rules; fit it again")
        for own in model.training["signatures"]:
            found[f"{name} {own['class']}".strip()] = [Strings(**fit) for fit in own["fits"]]
    return found


def _found_in(folder: Path, strings: Set[str]) -> tuple[set[str], int]:
    """The strings that any file holds, and the number of files."""
    paths = _files_under(folder, set()) if folder.is_dir() else []
    if not paths:
        raise InputError(f"{folder}: --clean must be a folder that holds files")
    by_start: dict[int, list[bytes]] = {}
    for string in map(bytes.fromhex, strings):
        by_start.setdefault(int(_starts(string)[0]), []).append(string)
    is_start = np.zeros(1 << 24, bool)
    is_start[list(by_start)] = True

    def search(block: bytes) -> set[str]:
        starts = _starts(block)
        places = np.flatnonzero(is_start.take(starts))
        pairs = zip(places.tolist(), starts[places].tolist(), strict=True)
        return {s.hex() for at, start in pairs for s in by_start[start] if block.startswith(s, at)}

    overlap = max(map(len, strings), default=0)
    blocks = (block for path in paths for block in _blocks(path, overlap))
    return set().union(*streams.mapped(search, blocks)), len(paths)


def _files_under(folder: Path, seen: set[Path]) -> list[Path]:
    """Through links too, but each only once."""
    found = []
    for path in (entry.resolve() for entry in folder.iterdir() if entry.exists()):
        if path not in seen:
            seen.add(path)
            if path.is_dir():
                found += _files_under(path, seen)
            elif path.is_file():
                found.append(path)
    return found


def _starts(content: bytes) -> np.ndarray:
    """24 bits for the eight bytes at each place, so that one pass looks for all strings."""
    words = np.ndarray(max(len(content) - 7, 0), "<u8", content, strides=1)
    return (words * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)).view(np.int64)


def _blocks(path: Path, overlap: int) -> Iterator[bytes]:
    """As the file is stored, which is what YARA scans."""
    with path.open("rb") as file:
        tail = b""
        while block := file.read(_BLOCK):
            yield tail + block
            tail = block[-overlap:]


def _counts(whole: Strings, folds: list[Strings], banned: Set[str]) -> dict[str, int]:
    """A held-out file is judged by the rule that was made without it."""
    tried = [(fold.rule(banned), fold) for fold in folds]
    hits = [rule.matches(fold.held_out) for rule, fold in tried]
    alarms = [rule.matches(fold.others) for rule, fold in tried]
    names = "training_hits", "training_files"
    counts = dict(zip(names, whole.rule(banned).matches(whole.training), strict=True))
    if folds:
        names_held = "held_out_hits", "held_out_files", "held_out_false_alarms", "held_out_others"
        counts |= zip(names_held, np.hstack([hits, alarms]).sum(0).tolist(), strict=True)
    return counts


def _identifier(label: str, taken: Set[str]) -> str:
    name = f"jaxmotif_{re.sub('[^A-Za-z0-9]+', '_', label)[:100]}"
    while name in taken:
        name += f"_{len(taken) + 1}"
    return name


def _rule(name: str, rule: Rule, facts: dict[str, Any]) -> str:
    lines = [f"rule {name}", "{", "    meta:"]
    for key, fact in facts.items():
        text = json.dumps(cells.printable(str(fact)), ensure_ascii=False)  # It escapes " and \.
        shown = text if isinstance(fact, str) else fact
        lines.append(f"        {key} = {shown}")
    lines.append("    strings:")
    for number, string in enumerate(map(bytes.fromhex, rule.strings), 1):
        is_text = len(_NO_TEXT.findall(string)) <= len(string) // 4
        shown = _quoted(string) if is_text else f"{{ {string.hex(' ').upper()} }}"
        lines.append(f"        $s{number} = {shown}")
    return "\n".join([*lines, "    condition:", f"        {rule.needed} of them", "}", ""])


def _quoted(text: bytes) -> str:
    escaped = re.sub(rb'[^ -~]|["\\]', lambda found: b"\\x%02x" % found[0][0], text)
    return f'"{escaped.decode()}"'

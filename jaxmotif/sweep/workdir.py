"""A sweep's folder: its config, and a runs.csv that is always a prefix of the finished one."""

import contextlib
import csv
import dataclasses
import functools
import hashlib
import importlib.metadata
import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from jaxmotif.errors import InputError
from jaxmotif.system import files

_LIBRARIES = ("jaxmotif", "jax", "jaxlib", "numpy")
_TRUTH = "U5"
_SUMMARIES = (".csv", ".md", ".png")


class Plan(NamedTuple):
    """What a sweep is to run."""

    config: dict[str, Any]
    columns: Sequence[str]
    jobs: Sequence[object]  # in the order of their rows
    rows_per_job: int
    since: str  # the release of jaxmotif from which its results have been the same
    upgrade: Callable[[dict[str, Any]], dict[str, Any]]  # an earlier release's config

    def digest(self) -> str:
        """Of the jobs' values, whatever their types are called."""

        def values(item: Any) -> Any:
            return vars(item) if dataclasses.is_dataclass(item) else name_of(item)

        listed = json.dumps([list(self.columns), self.rows_per_job, self.jobs], default=values)
        return hashlib.sha256(listed.encode()).hexdigest()


class Log:
    """Appends to a CSV file, after dropping any job that a kill left unfinished. `rows` stayed."""

    def __init__(self, file: BinaryIO, columns: Sequence[str], rows_per_job: int):
        self._file = file
        file.seek(0)
        line_ends = np.flatnonzero(np.frombuffer(file.read(), np.uint8) == ord("\n"))
        self.rows = max(len(line_ends) - 1, 0) // rows_per_job * rows_per_job
        file.seek(file.truncate(int(line_ends[self.rows]) + 1 if len(line_ends) else 0))
        if not len(line_ends):
            self.append(lines([columns]))

    def append(self, text: str) -> None:
        self._file.write(text.encode())
        self._file.flush()

    def text(self) -> str:
        self._file.seek(0)
        return self._file.read().decode()


def lines(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def parse(text: str, text_columns: Sequence[str]) -> dict[str, np.ndarray]:
    """The results by column. The first row decides which others hold text."""
    all_lines = text.splitlines()
    names, first = csv.reader(all_lines[:2])
    layout = [
        (n, "O" if n in text_columns else _kind(c)) for n, c in zip(names, first, strict=True)
    ]
    table = np.loadtxt(all_lines[1:], layout, comments=None, delimiter=",", quotechar='"', ndmin=1)
    return {name: table[name] == "True" if kind == _TRUTH else table[name] for name, kind in layout}


def _kind(cell: str) -> str:
    if cell in ("True", "False"):
        return _TRUTH
    if cell.lstrip("-").isdecimal():
        return "i8"
    return "f8" if files.NUMBER.fullmatch(cell) or cell in ("nan", "inf", "-inf") else "O"


@contextlib.contextmanager
def open_log(folder: files.PathLike | None, plan: Plan) -> Iterator[Log]:
    """The folder's log, if the folder is new or holds this plan's. With no folder, in memory."""
    if folder is None:
        yield Log(io.BytesIO(), plan.columns, plan.rows_per_job)
        return
    with files.exclusive(folder, ".lock", "sweep"):
        folder = Path(folder)
        if not (folder / "config.json").exists():
            _claim(folder, plan)
        held = _read_record(folder)
        _check_plan(folder, held, plan)
        with (folder / "runs.csv").open("a+b") as file:
            log = Log(file, plan.columns, plan.rows_per_job)
            total = len(plan.jobs) * plan.rows_per_job
            if log.rows > total:
                raise InputError(f"{folder}: its runs.csv has too many rows; use a new workdir")
            if log.rows < total:  # A finished sweep opens under any version.
                _check_versions(folder, held["versions"], plan.since)
            yield log


def _versions() -> dict[str, str]:
    return {name: importlib.metadata.version(name) for name in _LIBRARIES}


def _claim(folder: Path, plan: Plan) -> None:
    if taken := sorted(path.name for path in folder.iterdir() if path.suffix in _SUMMARIES):
        raise InputError(f"{folder}: it holds {taken[0]} but no config.json; use a new workdir")
    record = {"config": plan.config, "jobs": plan.digest(), "versions": _versions()}
    files.write_files(folder, {"config.json": json.dumps(record, indent=1) + "\n"})


def _read_record(folder: Path) -> dict[str, Any]:
    path = folder / "config.json"
    try:
        record = dict(json.loads(path.read_bytes()))
        return record | {part: dict(record[part]) for part in ("config", "versions")}
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: this is not a sweep's config; use a new workdir") from None


def _check_plan(folder: Path, record: dict[str, Any], plan: Plan) -> None:
    config, held = map(plan.upgrade, (json.loads(json.dumps(plan.config)), record["config"]))
    for field in config | held:
        if held.get(field) != config.get(field):
            raise InputError(
                f"{folder}: it holds another config, with {field} = {held.get(field)}, "
                f"not {config.get(field)}; use a new workdir"
            )
    if "jobs" in record and record["jobs"] != plan.digest():  # Release 0.2.0 didn't record them.
        raise InputError(f"{folder}: it holds another list of jobs; use a new workdir")


def _check_versions(folder: Path, held: dict[str, str], since: str) -> None:
    """Neither JAX nor NumPy promises the same draws from one minor release to the next."""
    for name, version in _versions().items():
        began, now = _release(str(held.get(name))), _release(version)
        is_same = _release(since) <= began <= now if name == "jaxmotif" else began[:2] == now[:2]
        if not is_same:
            raise InputError(
                f"{folder}: it was begun with {name} {held.get(name)}, whose results may differ "
                f"from {version}'s; finish it with that version, or use a new workdir"
            )


def _release(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)[:3]]


def name_of(value: Any) -> Any:
    """How a setting is written down: a number or text as it is, and a function by its name."""
    if isinstance(value, str | int | float):
        return value
    if isinstance(value, functools.partial):
        given = [
            *map(name_of, value.args),
            *(f"{k}={name_of(v)}" for k, v in value.keywords.items()),
        ]
        return f"{name_of(value.func)}({', '.join(map(str, given))})"
    return getattr(value, "__name__", type(value).__name__) if callable(value) else str(value)

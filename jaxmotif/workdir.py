"""A sweep's folder: its config, and a runs.csv that is always a prefix of the finished one."""

import contextlib
import csv
import importlib.metadata
import io
import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from jaxmotif.data import files
from jaxmotif.errors import InputError

_LIBRARIES = ("jaxmotif", "jax", "jaxlib", "numpy")
_TRUTH = "U5"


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
    return "f8" if files.NUMBER.fullmatch(cell) or cell in ("nan", "inf") else "O"


@contextlib.contextmanager
def open_log(
    folder: files.PathLike | None, config: dict[str, Any], columns: Sequence[str], rows_per_job: int
) -> Iterator[Log]:
    """The folder's log, if the folder is new or holds this config. With no folder, in memory."""
    if folder is None:
        yield Log(io.BytesIO(), columns, rows_per_job)
        return
    folder = Path(folder)
    with files.exclusive(folder, ".lock", "sweep"):
        _claim(folder, json.loads(json.dumps(config)))
        with (folder / "runs.csv").open("a+b") as file:
            yield Log(file, columns, rows_per_job)


def _claim(folder: Path, config: dict[str, Any]) -> None:
    path = folder / "config.json"
    if not path.exists():
        if (folder / "runs.csv").exists():
            raise InputError(f"{folder}: it holds a runs.csv but no config.json; use a new workdir")
        versions = {name: importlib.metadata.version(name) for name in _LIBRARIES}
        record = json.dumps({"config": config, "versions": versions}, indent=1)
        files.write_files(folder, {path.name: record + "\n"})
        return
    try:
        held = dict(json.loads(path.read_bytes())["config"])
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: this is not a sweep's config; use a new workdir") from None
    for field in config | held:
        if held.get(field) != config.get(field):
            raise InputError(
                f"{folder}: it holds another config, with {field} = {held.get(field)}, "
                f"not {config.get(field)}; use a new workdir"
            )

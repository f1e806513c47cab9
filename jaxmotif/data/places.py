"""Where rows were read, for messages."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

NO_LINE = 0  # for a row that is a whole file


class Places(Sequence[str]):
    """Each row's file and line. As strings, they would take more memory than short reads do."""

    def __init__(self, files: Sequence[object], lines: Sequence[int] | np.ndarray):
        self._files, self._lines = files, np.asarray(lines, np.int64)

    def __len__(self) -> int:
        return len(self._files)

    def __getitem__(self, row: Any) -> Any:
        if isinstance(row, slice):
            return Places(self._files[row], self._lines[row])
        return spelt(self._files[row], self._lines[row])

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Places({len(self)} rows)"

    def take(self, rows: Sequence[int]) -> "Places":
        return Places([self._files[row] for row in rows], self._lines.take(rows))

    @classmethod
    def joined(cls, parts: Sequence["Places"]) -> "Places":
        files = list(itertools.chain(*(part._files for part in parts)))
        return cls(files, np.concatenate([part._lines for part in parts]))


def spelt(file: object, line: int) -> str:
    return str(file) if line == NO_LINE else f"{file}, line {line}"

"""An open file, of which a format may look at the start before it reads the whole."""

import functools
import itertools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

from jaxmotif.data import places, table
from jaxmotif.system import files

_HEAD = 2000  # lines


class Expected(NamedTuple):
    """What the caller knows about a file."""

    labelled: bool = False  # whether it must hold labels
    classes: Collection[str] = ()  # labels that it may hold, if it needn't
    names: Collection[str] = ()  # of columns, in lower case; they mark a row as the header
    encoding: str | None = None
    alphabet: str = "auto"
    skipped: files.PathLike | None = None  # a labels table, which may lie in the folder it labels
    intervals: bool = False  # whether there is a genome to look them up in


class Source:
    def __init__(self, path: files.PathLike, file: Any, expected: Expected):
        self.path, self.file, self.expected = path, file, expected
        self._rest = files.lines(path, file, expected.encoding)

    @functools.cached_property
    def head(self) -> list[str]:
        """The first lines."""
        return files.take(itertools.islice(self._rest, _HEAD), len, table.BATCH, least=20)

    @functools.cached_property
    def content(self) -> list[str]:
        """Those of them that are neither blank nor comments."""
        return [line for line in self.head if line.strip() and line[0] not in "#;"]

    def lines(self) -> Iterator[tuple[int, str]]:
        """All lines, with their numbers. They can be read once."""
        return enumerate(itertools.chain(self.head, self._rest), 1)

    def lines_from(self, first: str) -> Iterator[tuple[int, str]]:
        return itertools.islice(self.lines(), self.head.index(first), None)

    def place(self, line: int) -> str:
        return places.spelt(self.path, line)

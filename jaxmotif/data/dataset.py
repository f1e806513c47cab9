"""Reading sequences and labels, in each of the ways that they can be given."""

import contextlib
import dataclasses
import itertools
import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from jaxmotif.budget import Budget
from jaxmotif.data import columns, files, records, scratch, stored, tables
from jaxmotif.data.alphabets import Text
from jaxmotif.data.files import PathLike
from jaxmotif.data.labels import NEGATIVE, POSITIVE
from jaxmotif.errors import InputError, LabelError, RowError

_HEAD = 2000  # lines that show whether a file is FASTA or FASTQ
_BATCH = 1 << 22  # characters

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, repr=False)
class Dataset:
    """Rows as they were read. `places` and `label_places` give each row's file and line."""

    ids: list[str]
    sequences: Sequence[Text]
    places: list[str]
    labels: list[str] | None = None
    label_places: list[str] | None = None
    weights: list[str] | None = None
    groups: list[str] | None = None
    columns: dict[str, str] = dataclasses.field(default_factory=dict)  # role: name in the header

    def __repr__(self) -> str:
        return f"Dataset({len(self.ids)} sequences, {'with' if self.labels else 'no'} labels)"

    @contextlib.contextmanager
    def located_errors(self) -> Iterator[None]:
        """Gives the errors raised inside a file and a line, in place of a row number."""
        try:
            yield
        except RowError as error:
            places = (isinstance(error, LabelError) and self.label_places) or self.places
            raise InputError(f"{places[error.row]}: {error.fault}") from None


@dataclasses.dataclass(frozen=True)
class Hints:
    """What a fitted model knows about the files that it will be given."""

    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    classes: Collection[str] = ()


def read(
    path: PathLike | None = None,
    *,
    positives: PathLike | None = None,
    negatives: PathLike | None = None,
    labels: PathLike | None = None,
    sequence_column: str | None = None,
    label_column: str | None = None,
    weight_column: str | None = None,
    group_column: str | None = None,
    alphabet: str = "auto",
    labelled: bool = True,
    hints: Hints | None = None,
    memory: str | int | None = None,
) -> Dataset:
    """Reads a table, or FASTA, FASTQ or a folder with a `labels` table, or two files of classes.

    Args:
      alphabet: "bytes" takes a folder's files exactly as they are.
      labelled: False reads a table without looking for labels.
      memory: as for `fit`. Sequences that would take much of it go to scratch space.
    """
    given = {
        "sequence": sequence_column,
        "label": label_column,
        "weight": weight_column,
        "group": group_column,
    }
    reader = _Reader(
        {k: v for k, v in given.items() if v}, hints or Hints(), alphabet == "bytes", labels
    )
    held = math.inf if memory is None else Budget.of(memory).held
    if (size := files.size(path, positives, negatives)) > held:
        scratch.check_room(None, size)
    texts = stored.Texts(held)
    if positives is None and negatives is None:
        if path is None:
            raise InputError("no data: give a file, or --positives and --negatives")
        data = reader.read(path, texts, labelled=labelled and labels is None)
        return data if labels is None else reader.join_labels(data, labels)
    if path is not None or labels is not None or label_column or weight_column or group_column:
        raise InputError("--positives and --negatives take no other file, and no column of labels")
    if positives is None:
        raise InputError("--negatives needs --positives")
    if negatives is None:
        return reader.read(positives, texts, labelled=False)
    first, second = (reader.read(part, texts, labelled=False) for part in (positives, negatives))
    return Dataset(
        first.ids + second.ids,
        texts.finished(),
        first.places + second.places,
        [POSITIVE] * len(first.ids) + [NEGATIVE] * len(second.ids),
        columns=first.columns,
    )


def stream(
    path: PathLike, *, sequence_column: str | None, alphabet: str, hints: Hints
) -> Iterator[Dataset]:
    """Unlabelled rows, in batches, so that their number is no limit."""
    given = {"sequence": sequence_column} if sequence_column else {}
    reader = _Reader(given, hints, alphabet == "bytes")
    return (batch for batch, _ in reader.batches(path, labelled=False))


class _Rest(NamedTuple):
    """A batch of a table, for its labels. Only the first batch still holds its sequences."""

    table: tables.Table
    taken: int  # the column of the sequences


@dataclasses.dataclass(frozen=True)
class _Reader:
    given: Mapping[str, str]  # role: column name
    hints: Hints
    raw: bool
    labels: PathLike | None = None  # It may lie in the folder that it labels.

    def read(self, path: PathLike, texts: stored.Texts, *, labelled: bool) -> Dataset:
        """Adds the file's sequences to `texts`."""
        ids, places, rests = [], [], []
        for batch, rest in self.batches(path, labelled=labelled):
            texts.extend(batch.sequences)
            ids += batch.ids
            places += batch.places
            rests += [rest] if rest and labelled else []
        data = Dataset(ids, texts.finished(), places, columns=batch.columns)
        if not rests or (len(rests[0].table.columns) == 1 and "label" not in self.given):
            return data
        table = tables.join([rest.table for rest in rests])
        return self._with_labels(data, table, range(len(ids)), taken={rests[0].taken})

    def batches(self, path: PathLike, *, labelled: bool) -> Iterator[tuple[Dataset, _Rest | None]]:
        found: Iterator[records.Record] | None
        if str(path) != "-" and Path(path).is_dir():
            found = records.read_folder(path, raw=self.raw, skipped=self.labels)
        else:
            lines = files.read_lines(path)
            head = files.take(itertools.islice(lines, _HEAD), len, _BATCH, least=8)
            if (found := records.parse(path, head, lines)) is None:
                parsed = self._parse(path, itertools.chain(head, lines), labelled)
                yield from self._table_batches(parsed, labelled)
                return
        while batch := files.take(found, lambda r: len(r.sequence) + files.ROW_COST, _BATCH):
            ids, sequences, places = zip(*batch, strict=True)
            yield Dataset(list(ids), sequences, list(places)), None

    def join_labels(self, data: Dataset, path: PathLike) -> Dataset:
        table = tables.join(list(self._parse(path, files.read_lines(path), labelled=True)))
        aliases = [_aliases(name) for name in data.ids]
        known = {alias for names in aliases for alias in names}
        cells = [[_first_word(cell, known) for cell in column] for column in table.columns]
        ids = max(range(len(cells)), key=lambda j: len(known.intersection(cells[j])))
        rows = _rows_by_id(data, aliases, table, cells[ids])
        return self._with_labels(data, table, rows, taken={ids})

    def _parse(
        self, path: PathLike, lines: Iterator[str], labelled: bool
    ) -> Iterator[tables.Table]:
        names = {name.lower() for name in (*self.given.values(), *self.hints.columns.values())}
        names |= columns.SEQUENCE_NAMES | columns.LABEL_NAMES | columns.ID_NAMES
        labels = None if labelled else self.hints.classes
        return tables.parse(path, lines, names=names, labels=labels)

    def _column(self, table: tables.Table, role: str) -> int | None:
        """The column that the user named for this role, now or when the model was fitted."""
        if role in self.given:
            return columns.named(table, self.given[role])
        hinted = [self.hints.columns[role]] if role in self.hints.columns else []
        return next(iter(columns.matching(table, hinted)), None)

    def _sequence_column(self, table: tables.Table, labelled: bool) -> int:
        if (column := self._column(table, "sequence")) is not None:
            return column
        if table.separator == " " and not table.has_header:
            return len(table.columns) - 1
        taken = {self._column(table, role) for role in ("label", "weight", "group") if labelled}
        return columns.guess_sequences(table, taken)

    def _table_batches(
        self, parsed: Iterator[tables.Table], labelled: bool
    ) -> Iterator[tuple[Dataset, _Rest]]:
        first = next(parsed)
        column, done = self._sequence_column(first, labelled), 0
        ids = columns.guess_ids(first, {column})
        for table in itertools.chain([first], parsed):
            rows = range(len(table.lines))
            data = Dataset(
                [str(done + row + 1) for row in rows] if ids is None else list(table.columns[ids]),
                table.columns[column],
                [table.place(row) for row in rows],
                columns={"sequence": table.names[column]} if table.has_header else {},
            )
            if done and labelled and column != self._column(first, "group"):
                table.columns[column] = [""] * len(rows)
            yield data, _Rest(table, column)
            done += len(rows)

    def _with_labels(
        self, data: Dataset, table: tables.Table, rows: Sequence[int], taken: set[int]
    ) -> Dataset:
        weight, group, label = (self._column(table, role) for role in ("weight", "group", "label"))
        if label is None:
            label = columns.guess_labels(table, {*taken, weight, group})

        def cells(column: int) -> list[str]:
            values = tables.numbers_with_points(table, column)
            return [values[row] for row in rows]

        return dataclasses.replace(
            data,
            labels=cells(label),
            label_places=[table.place(row) for row in rows],
            weights=None if weight is None else cells(weight),
            groups=None if group is None else [table.columns[group][row] for row in rows],
            columns=data.columns | ({"label": table.names[label]} if table.has_header else {}),
        )


def _aliases(name: str) -> list[str]:
    """A file may be listed without its endings: `a.fa.gz`, `a.fa` or `a`."""
    return [name.rsplit(".", endings)[0] for endings in range(3)]


def _first_word(cell: str, known: Collection[str]) -> str:
    """A table may hold the whole FASTA title, of which the id is the first word."""
    return cell if cell in known else cell.removeprefix(">").partition(" ")[0]


def _rows_by_id(
    data: Dataset, aliases: Sequence[Sequence[str]], table: tables.Table, ids: Sequence[str]
) -> list[int]:
    """For each sequence, its row in the labels table."""
    listed: dict[str, int] = {}
    for row, name in enumerate(ids):
        if listed.setdefault(name, row) != row:
            raise InputError(f"{table.place(row)}: the id {name!r} is listed twice; keep one")
    used: dict[int, str] = {}
    for names, place in zip(aliases, data.places, strict=True):
        match = next((listed[name] for name in names if name in listed), None)
        if match is None:
            raise InputError(f"{place}: the id {names[0]!r} is not in {table.path}; add its label")
        if match in used:
            raise InputError(
                f"{place}: the id {ids[match]!r} also names {used[match]}; labels need unique ids"
            )
        used[match] = place
    if unused := [row for row in range(len(ids)) if row not in used]:
        _log.warning(
            "%s: the id %r has no sequence; labels left unused: %d",
            *(table.place(unused[0]), ids[unused[0]], len(unused)),
        )
    return list(used)

"""Reading sequences and labels, in each of the ways that they can be given."""

import contextlib
import dataclasses
import itertools
import logging
import math
from collections.abc import Collection, Iterator, Mapping, Sequence

from jaxmotif import errors
from jaxmotif.data import columns, formats, joining, stored, titles
from jaxmotif.data import table as tables
from jaxmotif.data.alphabets import Text
from jaxmotif.data.formats import delimited
from jaxmotif.data.formats.source import Expected
from jaxmotif.data.labels import NEGATIVE, POSITIVE
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError, LabelError, RowError
from jaxmotif.system import files, scratch
from jaxmotif.system.budget import Budget
from jaxmotif.system.files import PathLike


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

    def implied_loss(self) -> str | None:
        """Whole numbers in a column named `class` measure nothing."""
        is_class = self.columns.get("label", "").lower() == "class"
        are_whole = all(label.lstrip("+-").isdecimal() for label in self.labels or ())
        return "logistic" if is_class and are_whole else None

    @contextlib.contextmanager
    def located_errors(self) -> Iterator[None]:
        """Gives the errors and warnings inside a file and a line, in place of a row number."""

        def located(error: RowError) -> str:
            places = (isinstance(error, LabelError) and self.label_places) or self.places
            return f"{places[error.row]}: {error.fault}"

        def relocate(record: logging.LogRecord) -> bool:
            record.msg = located(record.msg) if isinstance(record.msg, RowError) else record.msg
            return True

        errors.row_log.addFilter(relocate)
        try:
            yield
        except RowError as error:
            raise InputError(located(error)) from None
        finally:
            errors.row_log.removeFilter(relocate)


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
    encoding: str | None = None,
    labelled: bool = True,
    hints: Hints | None = None,
    memory: str | int | None = None,
) -> Dataset:
    """Reads a table, or FASTA, FASTQ or a folder with a `labels` table, or two files of classes.

    Args:
      alphabet: "bytes" takes a folder's files exactly as they are.
      encoding: of text files. The default is UTF-8, or what a byte-order mark says.
      labelled: False reads a table without looking for labels.
      memory: as for `fit`. Sequences that would take much of it go to scratch space.
    """
    given = {
        "sequence": sequence_column,
        "label": label_column,
        "weight": weight_column,
        "group": group_column,
    }
    reader = _Reader.of(given, hints or Hints(), alphabet, encoding, labels)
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
    if type(texts[0]) is not type(texts[-1]):
        raise InputError(
            f"of {positives} and {negatives}, one holds binary files and the other text; "
            "for two folders to be read alike, pass --alphabet=bytes"
        )
    return Dataset(
        first.ids + second.ids,
        texts.finished(),
        first.places + second.places,
        [POSITIVE] * len(first.ids) + [NEGATIVE] * len(second.ids),
        columns=first.columns,
    )


def stream(
    path: PathLike,
    *,
    sequence_column: str | None,
    alphabet: str,
    encoding: str | None,
    hints: Hints,
) -> Iterator[Dataset]:
    """Unlabelled rows, in batches, so that their number is no limit."""
    reader = _Reader.of({"sequence": sequence_column}, hints, alphabet, encoding)
    return (batch for batch, _, _ in reader.batches(path, labelled=False))


@dataclasses.dataclass(frozen=True)
class _Reader:
    given: Mapping[str, str]  # role: column name
    hints: Hints
    expected: Expected

    @classmethod
    def of(
        cls,
        given: Mapping[str, str | None],
        hints: Hints,
        alphabet: str,
        encoding: str | None,
        labels: PathLike | None = None,
    ) -> "_Reader":
        files.check_encoding(encoding)
        chosen = {role: name for role, name in given.items() if name}
        names = {name.lower() for name in (*chosen.values(), *hints.columns.values())}
        names |= columns.SEQUENCE_NAMES | columns.LABEL_NAMES | columns.ID_NAMES
        return cls(chosen, hints, Expected(False, hints.classes, names, encoding, alphabet, labels))

    def read(self, path: PathLike, texts: stored.Texts, *, labelled: bool) -> Dataset:
        """Adds the file's sequences to `texts`."""
        ids, places = [], []
        kept: list[Table] = []
        for batch, table, column in self.batches(path, labelled=labelled):
            texts.extend(batch.sequences)
            ids += batch.ids
            places += batch.places
            if kept and (table.notes or column != self._column(table, "group")):
                table.columns[column] = [""] * len(batch.ids)  # They may be too many to hold.
            kept += [table] if labelled else []
        data = Dataset(ids, texts.finished(), places, columns=batch.columns)
        return self._with_own_labels(data, tables.join(kept), column) if labelled else data

    def batches(self, path: PathLike, *, labelled: bool) -> Iterator[tuple[Dataset, Table, int]]:
        """Each batch, the table that it came from, and the column of its sequences."""
        parsed = formats.read(path, self.expected._replace(labelled=labelled))
        first, done = next(parsed), 0
        column, ids = self._sequences_and_ids(first, labelled)
        names = {"sequence": first.names[column]} if first.has_header else {}
        for table in itertools.chain([first], parsed):
            numbers = range(done + 1, done + 1 + len(table.places))
            own = list(map(str, numbers) if ids is None else table.columns[ids])
            sequences = table.columns[column]
            if not table.notes:
                sequences = [cell.strip() for cell in sequences]
            yield Dataset(own, sequences, list(table.places), columns=names), table, column
            done += len(own)

    def join_labels(self, data: Dataset, path: PathLike) -> Dataset:
        table = tables.join(list(formats.read(path, self.expected._replace(labelled=True))))
        if table.notes:
            raise InputError(f"{path}: --labels needs a table of ids and labels")
        column, rows = joining.rows_by_id(data.ids, data.places, table)
        return self._with_labels(data, table, rows, taken={column})

    def _column(self, table: Table, role: str) -> int | None:
        """The column that the user named for this role, now or when the model was fitted."""
        if role in self.given:
            return columns.named(table, self.given[role])
        hinted = [self.hints.columns[role]] if role in self.hints.columns else []
        return next(iter(columns.matching(table, hinted)), None)

    def _sequences_and_ids(self, table: Table, labelled: bool) -> tuple[int, int | None]:
        if table.notes:
            return tables.SEQUENCE, tables.ID
        taken = {self._column(table, role) for role in ("label", "weight", "group") if labelled}
        sides = {delimited.LABEL_FIRST: len(table.columns) - 1, delimited.LABEL_LAST: 0}
        if (column := self._column(table, "sequence")) is None:
            is_sided = table.separator in sides and not table.has_header
            column = sides[table.separator] if is_sided else columns.guess_sequences(table, taken)
        return column, columns.guess_ids(table, {column, *taken}, self.hints.classes)

    def _with_own_labels(self, data: Dataset, table: Table, sequences: int) -> Dataset:
        """From a table's other columns, records' titles or files' folders, if they have any."""
        rows = range(len(data.ids))
        if table.notes == "folder":
            return dataclasses.replace(data, labels=list(table.columns[tables.NOTE]))
        if table.notes == "title":
            fields = titles.as_table(table)
            label = self._column(fields, "label")
            if label is None and (label := titles.guess_labels(fields)) is None:
                return data
            return self._with_labels(data, fields, rows, taken=set(), label=label)
        idle = {sequences, *columns.matching(table, columns.ID_NAMES | columns.INDEX_NAMES)}
        if table.notes or (len(idle) == len(table.columns) and "label" not in self.given):
            return data
        return self._with_labels(data, table, rows, taken={sequences})

    def _with_labels(
        self,
        data: Dataset,
        table: Table,
        rows: Sequence[int],
        taken: set[int],
        label: int | None = None,
    ) -> Dataset:
        weight, group = self._column(table, "weight"), self._column(table, "group")
        if label is None and (label := self._column(table, "label")) is None:
            label = columns.guess_labels(table, {*taken, weight, group})

        def cells(column: int) -> list[str]:
            values = tables.numbers_with_points(table, column)
            return [values[row].strip() for row in rows]

        return dataclasses.replace(
            data,
            labels=cells(label),
            label_places=[table.places[row] for row in rows],
            weights=None if weight is None else cells(weight),
            groups=None if group is None else [table.columns[group][row] for row in rows],
            columns=data.columns | ({"label": table.names[label]} if table.has_header else {}),
        )

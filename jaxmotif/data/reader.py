"""One file's rows: which column is which, and what labels they have."""

import dataclasses
import itertools
import sys
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from jaxmotif.data import columns, formats, joining, stored, titles
from jaxmotif.data import table as tables
from jaxmotif.data.dataset import Dataset
from jaxmotif.data.formats import delimited
from jaxmotif.data.formats.source import Expected
from jaxmotif.data.genome import loci, peaks
from jaxmotif.data.genome.peaks import Cutter
from jaxmotif.data.places import Places
from jaxmotif.data.table import Table
from jaxmotif.errors import InputError
from jaxmotif.system import files
from jaxmotif.system.files import PathLike


@dataclasses.dataclass(frozen=True)
class Hints:
    """What a fitted model knows about the files that it will be given."""

    columns: Mapping[str, str] = dataclasses.field(default_factory=dict)
    classes: Collection[str] = ()


class Batch(NamedTuple):
    rows: Dataset
    table: Table  # that they came from
    column: int  # of their sequences


@dataclasses.dataclass(frozen=True)
class Reader:
    given: Mapping[str, str]  # role: column name
    hints: Hints
    expected: Expected
    cutter: Cutter | None

    @classmethod
    def of(
        cls,
        given: Mapping[str, str | None],
        hints: Hints,
        alphabet: str,
        encoding: str | None,
        cutter: Cutter | None,
        labels: PathLike | None = None,
    ) -> "Reader":
        files.check_encoding(encoding)
        chosen = {role: name for role, name in given.items() if name}
        names = {name.lower() for name in (*chosen.values(), *hints.columns.values())}
        names |= columns.SEQUENCE_NAMES | columns.LABEL_NAMES | columns.ID_NAMES
        names |= {part.strip() for name in names for part in name.split(",")}
        names |= peaks.NAMES["chrom"] if cutter else set()
        expected = Expected(
            classes=hints.classes,
            names=names,
            encoding=encoding,
            alphabet=alphabet,
            skipped=labels,
            intervals=bool(cutter),
        )
        return cls(chosen, hints, expected, cutter)

    def read(self, path: PathLike, texts: stored.Texts, *, labelled: bool) -> Dataset:
        """Adds the file's sequences to `texts`."""
        ids, places, found = [], [], list[loci.Locus | None]()
        kept: list[Table] = []
        for batch, table, column in self.batches(path, labelled=labelled):
            texts.extend(batch.sequences)
            ids += batch.ids
            places.append(batch.places)
            found += batch.loci
            if kept and (table.notes or column != self._column(table, "group")):
                table.columns[column] = [""] * len(batch.ids)  # They may be too many to hold.
            if labelled:
                kept.append(table)
        data = dataclasses.replace(
            batch, ids=ids, sequences=texts.finished(), places=Places.joined(places), loci=found
        )
        return self._with_own_labels(data, tables.join(kept), column) if labelled else data

    def batches(self, path: PathLike, *, labelled: bool) -> Iterator[Batch]:
        parsed = self._tables(path, labelled)
        first, done = next(parsed), 0
        column, ids = self._sequences_and_ids(first, labelled)
        names = {"sequence": first.names[column]} if first.has_header and not first.loci else {}
        origin = {"width": self.cutter.width} if self.cutter and first.loci else {}
        for table in itertools.chain([first], parsed):
            numbers = range(done + 1, done + 1 + len(table.places))
            own = list(map(str, numbers) if ids is None else table.columns[ids])
            sequences = table.columns[column]
            if not table.notes:
                sequences = [cell.strip() for cell in sequences]
            found: Sequence[loci.Locus | None] = table.loci
            if found:
                own = _interval_ids(table, ids)
            else:
                found = list(map(loci.from_title, own, map(len, sequences)))
            rows = Dataset(own, sequences, table.places, columns=names, loci=found, origin=origin)
            yield Batch(rows, table, column)
            done += len(own)

    def _tables(self, path: PathLike, labelled: bool) -> Iterator[Table]:
        for table in formats.read(path, self.expected._replace(labelled=labelled)):
            if self.cutter and peaks.holds_intervals(table):
                yield from self.cutter.with_sequences(table)
            else:
                yield table

    def join_labels(self, data: Dataset, path: PathLike) -> Dataset:
        expected = self.expected._replace(labelled=True, intervals=False)
        table = tables.join(list(formats.read(path, expected)))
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

    def _label_columns(self, table: Table) -> list[int]:
        """Those that the user named: one, or several between commas."""
        listed = self.given.get("label") or self.hints.columns.get("label", "")
        names = [name.strip() for name in listed.split(",") if name.strip()]
        if len(names) < 2 or columns.matching(table, [listed]):
            return [] if (only := self._column(table, "label")) is None else [only]
        return list(dict.fromkeys(columns.named(table, name) for name in names))

    def _taken(self, table: Table) -> set[int | None]:
        others = (self._column(table, role) for role in ("weight", "group"))
        return {*self._label_columns(table), *others}

    def _sequences_and_ids(self, table: Table, labelled: bool) -> tuple[int, int | None]:
        if table.notes:
            return tables.SEQUENCE, tables.ID
        if table.loci:
            return len(table.columns) - 1, next(
                iter(columns.matching(table, columns.ID_NAMES)), None
            )
        taken = self._taken(table) if labelled else set()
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
            return self._with_guess(data, fields, titles.guess_labels(fields))
        if table.loci and not table.has_header:
            return self._with_guess(data, table, peaks.guess_labels(table))
        taken = {sequences, *(peaks.coordinates(table) if table.loci else ())}
        idle = {*taken, *columns.matching(table, columns.ID_NAMES | columns.INDEX_NAMES)}
        if table.notes or (len(idle) == len(table.columns) and "label" not in self.given):
            return data
        return self._with_labels(data, table, rows, taken=taken)

    def _with_guess(self, data: Dataset, table: Table, guess: int | None) -> Dataset:
        """For formats that need have no labels."""
        if guess is None and not self._label_columns(table):
            return data
        return self._with_labels(data, table, range(len(data.ids)), taken=set(), guess=guess)

    def _with_labels(
        self,
        data: Dataset,
        table: Table,
        rows: Sequence[int],
        taken: set[int],
        guess: int | None = None,
    ) -> Dataset:
        weight, group = self._column(table, "weight"), self._column(table, "group")
        if not (found := self._label_columns(table)):
            found = [
                columns.guess_labels(table, {*taken, weight, group}) if guess is None else guess
            ]
        names = [table.names[column] for column in found]
        is_named = table.has_header or bool(table.loci)

        def cells(column: int) -> list[str]:
            values = tables.numbers_with_points(table, column)
            return [sys.intern(values[row].strip()) for row in rows]  # Most labels repeat.

        return dataclasses.replace(
            data,
            labels=dict(zip(names, map(cells, found), strict=True))
            if len(found) > 1
            else cells(found[0]),
            label_places=table.places.take(rows),
            weights=None if weight is None else cells(weight),
            groups=None if group is None else [table.columns[group][row] for row in rows],
            columns=data.columns | ({"label": ",".join(names)} if is_named else {}),
        )


def _interval_ids(table: Table, column: int | None) -> list[str]:
    """Their names, unless those are labels; or else the intervals as they were given."""
    names = [""] * len(table.loci) if column is None else table.columns[column]
    if column == peaks.guess_labels(table) and not table.has_header:
        names = [""] * len(table.loci)
    return [
        "{}:{}-{}".format(locus.chrom, *locus.peak or locus[1:3]) if name in ("", ".") else name
        for name, locus in zip(names, table.loci, strict=True)
    ]

"""Rows as they were read."""

import contextlib
import dataclasses
from collections.abc import Sequence
from typing import Any

from jaxmotif import errors
from jaxmotif.data.alphabets import Text
from jaxmotif.data.genome.loci import Locus
from jaxmotif.data.places import Places
from jaxmotif.errors import InputError, LabelError, RowError


@dataclasses.dataclass(frozen=True, repr=False)
class Dataset:
    """Sequences, with what their files say of them.

    Attributes:
      places, label_places: each row's file and line.
      labels: for several label columns, a dict of them by name.
      loci: where each row lies in a genome, if its interval or its title says so.
      origin: how intervals became rows: their `width`, and how a drawn `background` matches them.
    """

    ids: list[str]
    sequences: Sequence[Text]
    places: Places
    labels: Any = None
    label_places: Places | None = None
    weights: list[str] | None = None
    groups: list[str] | None = None
    columns: dict[str, str] = dataclasses.field(default_factory=dict)  # role: name in the header
    loci: Sequence[Locus | None] = ()
    origin: dict[str, Any] = dataclasses.field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Dataset({len(self.ids)} sequences, {'with' if self.labels else 'no'} labels)"

    def implied_loss(self) -> str | None:
        """Whole numbers in a column named `class` measure nothing."""
        if self.columns.get("label", "").lower() != "class":
            return None
        return "logistic" if all(label.lstrip("+-").isdecimal() for label in self.labels) else None

    def is_unstranded(self) -> bool:
        """Whether the rows are intervals with no strand, so that the genome's own means nothing."""
        return bool(self.origin) and all(own and own.strand == "." for own in self.loci)

    def located_errors(self) -> contextlib.AbstractContextManager[None]:
        """Gives the errors and warnings inside a file and a line, in place of a row number."""

        def located(error: RowError) -> InputError:
            places = (isinstance(error, LabelError) and self.label_places) or self.places
            return InputError(f"{places[error.row]}: {error.fault}")

        return errors.restating(located)

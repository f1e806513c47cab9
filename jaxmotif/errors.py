"""The errors that a user can put right."""

import contextlib
import logging
from collections.abc import Callable, Iterator

row_log = logging.getLogger(__name__)  # Each record's message is a RowError.


class InputError(ValueError):
    """Bad data or options. The message names the cause and the remedy."""


class RowError(InputError):
    """A fault in one sequence. Whoever read the rows can turn `row` into a file and a line."""

    def __init__(self, row: int, fault: str):
        super().__init__(row, fault)
        self.row = row
        self.fault = fault

    def __str__(self) -> str:
        return f"row {self.row + 1}: {self.fault}"


class LabelError(RowError):
    """A fault in one row's label or weight, which may stand in another file than its sequence."""


def warn(fault: RowError) -> None:
    """For a fault that the work can go on from."""
    row_log.warning(fault)


@contextlib.contextmanager
def restating(restate: Callable[[RowError], InputError]) -> Iterator[None]:
    """Passes each fault of a row inside through `restate`, be it raised or a warning."""

    def rewrite(record: logging.LogRecord) -> bool:
        record.msg = restate(record.msg) if isinstance(record.msg, RowError) else record.msg
        return True

    row_log.filters.insert(0, rewrite)  # The innermost comes first.
    try:
        yield
    except RowError as error:
        raise restate(error) from None
    finally:
        row_log.removeFilter(rewrite)

"""The errors that a user can put right."""

import logging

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

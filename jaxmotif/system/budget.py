"""`--memory`: what a fit may hold, and from that whether its index is cut into parts."""

import logging
import math
import numbers
import re
from typing import NamedTuple

from jaxmotif.errors import InputError
from jaxmotif.system import runtime

_SIZE = re.compile(r"(\d+\.?\d*|\.\d+) *([KMGT]?)(I?)B?", re.IGNORECASE)
_LEAST = 10_000
_DEFAULT_SHARE = 0.5  # of the machine's memory

# Bytes, as measured:
_PROCESS = 450e6  # Python, JAX, its compiler, and a batch of input
_ROW, _ROW_AND_TASK = 400, 80  # a row's id and label; its scores in one fold for one class
_WHOLE = 100  # a symbol, in a fit whose index is one part
_ENTRY = {True: 8, False: 30}  # a row that holds a pattern, if all values are 1 or not
_SUFFIX = 170  # at the peak of building one of many parts

_LARGEST_WHOLE = 500_000_000  # A part numbers its events in int32, up to four a symbol.
_SMALLEST_PART = 256
_CACHED_PART = 1 << 21  # Parts of this size are the fastest to build and to scan.
_MANY_PARTS, _MOST_PARTS = 1 << 12, 1 << 16

_log = logging.getLogger(__name__)


def parse(size: object) -> float | None:
    """Bytes, from a number of them or text such as `8GB` or `512MiB`. None if it is neither."""
    if size == "auto":
        return _DEFAULT_SHARE * runtime.memory()
    if isinstance(size, str) and (found := _SIZE.fullmatch(size.strip())):
        power = " KMGT".index(found[2].upper() or " ")
        size = float(found[1]) * (1024 if found[3] else 1000) ** power
    return float(size) if isinstance(size, numbers.Real) and _LEAST <= float(size) < 1e18 else None


def describe(size: float) -> str:
    power = min(max(int(math.log10(max(size, 1))) // 3, 1), 4)
    return f"{size / 1000**power:.3g} {' kMGT'[power]}B"


class Budget(NamedTuple):
    total: float

    @classmethod
    def of(cls, size: object) -> "Budget":
        if (total := parse(size)) is None:
            raise InputError(f"--memory must be a size such as 8GB or 500MB, not {size!r}")
        return cls(total)

    @property
    def held(self) -> int:
        """The bytes of input, or of tokens, from which they are kept on disk."""
        return int(self.total / 32)

    def holds(self, *, symbols: int, each: int) -> bool:
        """Whether a step that needs so many bytes for each symbol leaves room for the rest."""
        return symbols * each <= max(0.75 * (self.total - _PROCESS), _PROCESS / 4)

    def check_columns(self, entries: int, *, is_binary: bool) -> None:
        """Warns if the columns in use took more than the budget. No fit can foresee them."""
        if (needed := _PROCESS + entries * _ENTRY[is_binary]) > self.total > _PROCESS:
            _log.warning(
                "with its patterns, this fit may have taken %s, more than --memory; "
                "a larger --penalty or --min_length needs less",
                describe(needed),
            )

    def parts(self, *, symbols: int, rows: int, tasks: int, unsplit: dict[str, int]) -> int:
        """How many parts the index needs.

        Args:
          tasks: folds times classes.
          unsplit: for each step that works on all symbols at once: how to leave it out, and its
            bytes a symbol.
        """
        fixed = _PROCESS + rows * (_ROW + _ROW_AND_TASK * tasks)
        if fixed > 0.9 * self.total:
            _log.warning(
                "apart from its index, this fit may need %s, which leaves --memory little room",
                describe(fixed),
            )
        extra = symbols * sum(unsplit.values())
        spare = max(self.total - fixed, self.total / 4)
        if extra > max(0.75 * spare, _PROCESS / 4):
            raise InputError(
                f"this fit needs about {describe(fixed + extra / 0.75)}, and --memory is "
                f"{describe(self.total)}; raise it, or use {' and '.join(unsplit)}"
            )
        spare = max(spare - extra, spare / 4)
        if symbols <= min(spare / _WHOLE, _LARGEST_WHOLE):
            return 1
        size = min(spare / _SUFFIX / runtime.threads(), max(_CACHED_PART, symbols / _MANY_PARTS))
        count = math.ceil(symbols / max(size, _SMALLEST_PART))
        if count > _MOST_PARTS:
            raise InputError(
                f"{symbols:,} symbols need more than {describe(self.total)}; raise --memory"
            )
        return count

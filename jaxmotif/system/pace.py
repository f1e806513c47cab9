"""How long a loop of like steps has left."""

import time
from collections.abc import Iterator, Sequence
from typing import TypeVar

Step = TypeVar("Step")

_WORTH_SAYING = 10  # seconds


def paced(steps: Sequence[Step]) -> Iterator[tuple[Step, str]]:
    """Each step, with words to end its message, such as "; about 3 min left", or with none."""
    begin = time.monotonic()
    for done, step in enumerate(steps):
        left = done and (time.monotonic() - begin) / done * (len(steps) - done)
        amount = f"{left:.0f} s" if left < 100 else f"{left / 60:.0f} min"
        yield step, f"; about {amount} left" if left >= _WORTH_SAYING else ""

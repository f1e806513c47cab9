"""One run to many: `grid` for a pure function, and `run` for a whole `Study`."""

from jaxmotif.sweep.engine import Study, run
from jaxmotif.sweep.grids import grid

__all__ = ["Study", "grid", "run"]

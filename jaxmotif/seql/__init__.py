"""SEQL as pure functions. All but `build_index` and `to_model` are safe under jit and vmap."""

from jaxmotif.seql.functional import Info, Problem, State, init, problem, run, step, to_model
from jaxmotif.seql.indexing import Index, build_index

__all__ = [
    "Index",
    "Info",
    "Problem",
    "State",
    "build_index",
    "init",
    "problem",
    "run",
    "step",
    "to_model",
]

"""The values of a caller's column, whatever holds them."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxmotif.errors import InputError


def rows(given: Any, role: str) -> list[Any]:
    """From a list, array, series or one-column table. Iterating a table would give its names."""
    shape: tuple[int, ...] = getattr(given, "shape", ())
    if len(shape) == 2:
        if shape[1] != 1:
            raise InputError(f"the table has {shape[1]} columns; give the one with the {role}s")
        return np.asarray(given, object)[:, 0].tolist()
    if isinstance(given, Mapping):
        raise InputError(f"give the {role}s as a list, not a dict; list(d.values()) makes one")
    if isinstance(given, set | frozenset):
        raise InputError(f"give the {role}s as a list, since a set has no order")
    if isinstance(given, str | bytes | os.PathLike) or not isinstance(given, Iterable):
        raise InputError(f"give a list of {role}s; jaxmotif.read(path) reads a file")
    return list(given)


def columns(given: Any) -> dict[str, list[Any]] | None:
    """By name, from a dict of columns or a table of several. None for anything else."""
    if hasattr(given, "columns") and len(given.columns) > 1:
        if len(set(given.columns)) < len(given.columns):
            raise InputError("two columns of labels have one name")
        given = {name: given[name] for name in given.columns}
    if not isinstance(given, Mapping) or any(map(np.isscalar, given.values())):
        return None
    return {str(name): rows(cells, "label") for name, cells in given.items()}

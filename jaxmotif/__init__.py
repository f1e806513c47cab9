"""Which motifs tell these sequences apart? Readable models for DNA, protein, text and bytes."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxmotif.data.dataset import Dataset, read
from jaxmotif.errors import InputError
from jaxmotif.fitting import fit
from jaxmotif.model import Model, load

if TYPE_CHECKING:
    from jaxmotif.studies.bias import bias_sweep, state_entropy

__all__ = ["Dataset", "InputError", "Model", "bias_sweep", "fit", "load", "read", "state_entropy"]


def __getattr__(name: str) -> Any:
    """The studies import JAX, so they load on first use."""
    if name in ("bias_sweep", "state_entropy"):
        return getattr(importlib.import_module("jaxmotif.studies.bias"), name)
    raise AttributeError(f"module 'jaxmotif' has no attribute {name!r}")

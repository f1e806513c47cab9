"""Which motifs tell these sequences apart? Readable models for DNA, protein, text and bytes."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxmotif.errors import InputError

if TYPE_CHECKING:
    from jaxmotif.data.dataset import Dataset, read
    from jaxmotif.fitting import fit
    from jaxmotif.hosts import connect
    from jaxmotif.model import Model, load
    from jaxmotif.report.page import html_report
    from jaxmotif.studies.bias import bias_sweep, state_entropy

__all__ = [
    "Dataset",
    "InputError",
    "Model",
    "bias_sweep",
    "connect",
    "fit",
    "html_report",
    "load",
    "read",
    "state_entropy",
]

# These load on first use, so that prediction needn't wait for JAX, nor --help for SciPy.
_MODULES = {
    "Dataset": "data.dataset",
    "read": "data.dataset",
    "connect": "hosts",
    "Model": "model",
    "load": "model",
    "fit": "fitting",
    "html_report": "report.page",
    "bias_sweep": "studies.bias",
    "state_entropy": "studies.bias",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'jaxmotif' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxmotif.{_MODULES[name]}"), name)

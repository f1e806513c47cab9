"""Which motifs tell these sequences apart? Readable models for DNA, protein, text and bytes."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxmotif.errors import InputError

if TYPE_CHECKING:
    from jaxmotif.data.dataset import Dataset
    from jaxmotif.data.reading import read
    from jaxmotif.export.page import html_report
    from jaxmotif.export.yara import yara_rules
    from jaxmotif.fitting.pipeline import fit
    from jaxmotif.model.fitted import Model
    from jaxmotif.model.loading import load
    from jaxmotif.model.panel import Panel
    from jaxmotif.studies.bias import bias_sweep, state_entropy
    from jaxmotif.system.hosts import connect

__all__ = [
    "Dataset",
    "InputError",
    "Model",
    "Panel",
    "bias_sweep",
    "connect",
    "fit",
    "html_report",
    "load",
    "read",
    "state_entropy",
    "yara_rules",
]

# These load on first use, so that prediction needn't wait for JAX, nor --help for SciPy.
_MODULES = {
    "Dataset": "data.dataset",
    "read": "data.reading",
    "connect": "system.hosts",
    "Model": "model.fitted",
    "Panel": "model.panel",
    "load": "model.loading",
    "fit": "fitting.pipeline",
    "html_report": "export.page",
    "yara_rules": "export.yara",
    "bias_sweep": "studies.bias",
    "state_entropy": "studies.bias",
}


def __getattr__(name: str) -> Any:
    if name in ("bias", "effects", "seql", "sweep"):
        return importlib.import_module(f"jaxmotif.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'jaxmotif' has no attribute {name!r}")
    return getattr(importlib.import_module(f"jaxmotif.{_MODULES[name]}"), name)

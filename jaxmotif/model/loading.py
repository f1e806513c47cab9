"""Opening a stored model."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from jaxmotif.core.features import Features
from jaxmotif.data.alphabets import Reading
from jaxmotif.model import model_file
from jaxmotif.model.composition import Block
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Filter, Known, Motif
from jaxmotif.model.panel import Panel
from jaxmotif.model.terms import Term
from jaxmotif.model.windows import Windows
from jaxmotif.system import files


def load(folder: files.PathLike) -> Model | Panel:
    """Opens a model from its folder, or from the model.json itself."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "model.json"
    return from_json(files.read_bytes(path), str(path))


def from_json(content: str | bytes, source: str) -> Model | Panel:
    with model_file.opened(content, source) as outputs:
        models = {name: _model(fields) for name, fields in outputs.items()}
        return models[""] if "" in models else Panel(models)


def _model(fields: dict[str, Any]) -> Model:
    parts: dict[str, Any] = {
        "features": Features(**fields["features"]),
        "reading": Reading(**fields["reading"]),
        "patterns": tuple(Term(**term) for term in fields["patterns"]),
        "motifs": tuple(map(_motif, fields["motifs"])),
        "filters": tuple(Filter(**own) for own in fields["filters"]),
        "composition": tuple(Block(**block) for block in fields["composition"]),
        "windows": fields["windows"] and Windows(**fields["windows"]),
    }
    return Model(**fields | parts)


def _motif(fields: Mapping[str, Any]) -> Motif:
    return Motif(**fields)._replace(known=tuple(Known(**own) for own in fields.get("known", ())))

"""model.json: writing it, and checking it before a model is built from it."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from jaxmotif.data import alphabets
from jaxmotif.data.labels import Label
from jaxmotif.errors import InputError
from jaxmotif.features import RESCALINGS
from jaxmotif.losses import LOSSES

FORMAT = 1
_LISTS = ("motifs", "patterns")


def dumps(fields: Mapping[str, Any]) -> str:
    """One line a field, motif or pattern, so that the file can be read and compared."""

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    parts = [
        f' "{k}": {line(v)}' for k, v in {"format": FORMAT, **fields}.items() if k not in _LISTS
    ]
    for name in _LISTS:
        entries = ",".join(f"\n  {line(entry._asdict())}" for entry in fields[name])
        parts.append(f' "{name}": [{entries}\n ]')
    return "{\n" + ",\n".join(parts) + "\n}\n"


@contextlib.contextmanager
def opened(content: str | bytes, path: str) -> Iterator[dict[str, Any]]:
    """The checked fields, with lists as tuples. A failure inside the block also means damage."""
    try:
        stored = json.loads(content)
        version = stored.pop("format")
        if version > FORMAT:
            raise InputError(f"{path}: format {version} is newer than this jaxmotif; upgrade it")
        fields = _frozen(stored) | {"training": stored["training"]}
        if version != FORMAT or not _is_sound(fields):
            raise ValueError
        yield fields
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{path}: this is not a whole jaxmotif model; name the folder that `fit` wrote, "
            "or copy or fit it again"
        ) from None


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _frozen(inner) for name, inner in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _are_numbers(values: Any, count: int) -> bool:
    return len(values) == count and all(
        type(v) in (int, float) and math.isfinite(v) for v in values
    )


def _is_sound(fields: Mapping[str, Any]) -> bool:
    """Whether prediction can rely on every field."""
    classes, alphabet = fields["classes"], fields["alphabet"]
    outputs = len(classes) if len(classes) > 2 else 1
    stranded = fields["features"]["both_strands"]

    def is_pattern(term: Mapping[str, Any]) -> bool:
        tokens, position = term["tokens"], term["position"]
        return (
            _are_numbers([term["weight"]], 1)
            and isinstance(term["pattern"], str)
            and (term["label"] in classes if outputs > 1 else term["label"] is None)
            and (position is None or (type(position) is int and 0 < position < 2**62))
            and any(tokens)
            and all(token is None or (token and isinstance(token, str)) for token in tokens)
            and not (stranded and set(tokens) - {*"ACGT", None})
        )

    def is_motif(motif: Mapping[str, Any]) -> bool:
        symbols = len(alphabets.encode([], alphabet).symbols)
        return (
            alphabet in alphabets.MOLECULES
            and isinstance(motif["name"], str)
            and _are_numbers([*motif["weights"], motif["bias"], motif["threshold"]], outputs + 2)
            and len(motif["matrix"]) > 0
            and all(_are_numbers(column, symbols) for column in motif["matrix"])
        )

    return (
        alphabet in alphabets.ALPHABETS
        and fields["loss"] in LOSSES
        and fields["features"]["rescale"] in RESCALINGS
        and isinstance(stranded, bool)
        and (len(classes) >= 2 or (not classes and fields["loss"] == "squared"))
        and all(isinstance(label, Label) for label in classes)
        and _are_numbers(fields["intercepts"], outputs)
        and all(isinstance(name, str) for name in fields["columns"].values())
        and all(map(is_pattern, fields["patterns"]))
        and all(map(is_motif, fields["motifs"]))
    )

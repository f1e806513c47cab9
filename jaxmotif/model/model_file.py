"""model.json: writing it, and checking it before a model is built from it."""

import contextlib
import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from jaxmotif.core.features import RESCALINGS
from jaxmotif.core.labels import HALVES, Label
from jaxmotif.core.losses import CUSTOM, FOR_CLASSES, LOSSES
from jaxmotif.data import alphabets
from jaxmotif.errors import InputError
from jaxmotif.model.composition import KINDS

FORMAT = 2
_LISTS = ("motifs", "filters", "patterns", "composition")


def dumps(fields: Mapping[str, Any]) -> str:
    """One line a field, motif or pattern, so that the file can be read and compared."""
    fields = {"format": FORMAT, **fields}

    def line(value: object) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    parts = [f' "{k}": {line(v)}' for k, v in fields.items() if k not in _LISTS]
    for name in _LISTS:
        entries = ",".join(f"\n  {line(_plain(entry))}" for entry in fields[name])
        parts.append(f' "{name}": [{entries}\n ]')
    return "{\n" + ",\n".join(parts) + "\n}\n"


def _plain(entry: Any) -> dict[str, Any]:
    """A term's fields, without those that have their default."""
    defaults = entry._field_defaults
    fields = {k: v for k, v in entry._asdict().items() if k not in defaults or v != defaults[k]}
    return fields | ({"known": list(map(_plain, entry.known))} if "known" in fields else {})


def dumps_outputs(alphabet: str, texts: Mapping[str, str]) -> str:
    """Of several label columns, from each one's own text."""
    entries = ",\n".join(f"{json.dumps(name)}: {text.rstrip()}" for name, text in texts.items())
    return (
        f'{{\n "format": {FORMAT},\n "alphabet": "{alphabet}",\n "outputs": {{\n{entries}\n}}}}\n'
    )


@contextlib.contextmanager
def opened(content: str | bytes, path: str) -> Iterator[dict[str, dict[str, Any]]]:
    """The checked fields of each output, with lists as tuples. The only output has no name.

    A failure inside the block also means damage.
    """
    try:
        stored = json.loads(content)
        if (version := stored["format"]) > FORMAT:
            raise InputError(f"{path}: format {version} is newer than this jaxmotif; upgrade it")
        if not (outputs := stored.get("outputs", {"": stored})):
            raise ValueError
        yield {name: _checked(own) for name, own in outputs.items()}
    except InputError:
        raise
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError):
        raise InputError(
            f"{path}: this is not a whole jaxmotif model; name the folder that `fit` wrote, "
            "or copy or fit it again"
        ) from None


def _checked(stored: dict[str, Any]) -> dict[str, Any]:
    version = stored.pop("format")
    fields = _frozen(stored) | {"training": stored["training"]}
    if version == 1:
        fields["reading"] = {"keeps_gaps": False, "few_marks": fields["alphabet"] == "words"}
        fields |= {"filters": (), "composition": (), "windows": None, "threshold": 0.0}
    if version not in (1, FORMAT) or not _is_sound(fields):
        raise ValueError
    return fields


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _frozen(inner) for name, inner in value.items()}
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def _are_numbers(values: Any, count: int) -> bool:
    return len(values) == count and all(
        type(v) in (int, float) and math.isfinite(v) for v in values
    )


def _shape(term: Mapping[str, Any]) -> tuple[int, ...]:
    """Of its profile."""
    return tuple(map(len, term.get("profile", ())))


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

    def is_matrix(term: Mapping[str, Any]) -> bool:
        symbols, profile = len(alphabets.symbols_of(alphabet)), term.get("profile", [[0]])
        return (
            alphabet in alphabets.MOLECULES
            and isinstance(term["name"], str)
            and _are_numbers([*term["weights"], term["bias"]], outputs + 1)
            and len(term["matrix"]) > 0
            and all(_are_numbers(column, symbols) for column in term["matrix"])
            and 0 < len(profile) <= 1 + (alphabet == "dna")
            and all(strand and _are_numbers(strand, len(profile[0])) for strand in profile)
        )

    def is_motif(motif: Mapping[str, Any]) -> bool:
        return (
            is_matrix(motif)
            and _are_numbers([motif["threshold"], *motif.get("window", (1, 1))], 3)
            and motif.get("marks") in (None, *(classes or HALVES))
        )

    def is_block(block: Mapping[str, Any]) -> bool:
        count, rarities = len(block["names"]), block.get("rarities")
        return (
            all(isinstance(name, str) for name in block["names"])
            and len(block["weights"]) == outputs
            and all(_are_numbers(own, count) for own in block["weights"])
            and (KINDS[block["kind"]].power is not None or _are_numbers(rarities, count))
        )

    def are_windows(own: Mapping[str, Any]) -> bool:
        sizes = own["width"], own["longest"]
        is_whole = all(type(size) is int for size in sizes)
        is_warm = own["temperature"] is None or own["temperature"] > 0
        return (
            is_whole
            and is_warm
            and 0 < sizes[0] <= sizes[1]
            and _are_numbers(own["blank"], outputs)
        )

    return (
        alphabet in alphabets.ALPHABETS
        and fields["loss"] in (*LOSSES, CUSTOM)
        and fields["features"]["rescale"] in RESCALINGS
        and all(isinstance(flag, bool) for flag in (stranded, *fields["reading"].values()))
        and (len(classes) >= 2 or (not classes and fields["loss"] not in FOR_CLASSES))
        and all(isinstance(label, Label) for label in classes)
        and _are_numbers([*fields["intercepts"], fields["threshold"]], outputs + 1)
        and all(isinstance(name, str) for name in fields["columns"].values())
        and all(map(is_pattern, fields["patterns"]))
        and all(map(is_motif, fields["motifs"]))
        and all(map(is_matrix, fields["filters"]))
        and all(map(is_block, fields["composition"]))
        and (fields["windows"] is None or are_windows(fields["windows"]))
        and all(len({_shape(own) for own in fields[name]}) <= 1 for name in ("motifs", "filters"))
    )

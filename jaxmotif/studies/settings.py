"""Checked settings for studies. A fault is reported with the name of its field."""

import dataclasses
import numbers
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Self

from jaxmotif.errors import InputError


@dataclasses.dataclass(frozen=True)
class Domain:
    expected: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any]


def whole(least: int, most: int) -> Domain:
    def accepts(value: Any) -> bool:
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return is_whole and least <= value <= most

    return Domain(f"a whole number from {least} to {most:,}", accepts, int)


def real(least: float, most: float) -> Domain:
    def accepts(value: Any) -> bool:
        return isinstance(value, numbers.Real) and least <= float(value) <= most

    return Domain(f"a number from {least} to {most}", accepts, float)


def one_of(*choices: str) -> Domain:
    return Domain("one of " + ", ".join(choices), lambda value: value in choices, str)


SWITCH = Domain("True or False", lambda value: isinstance(value, bool), bool)


def setting(default: Any, domain: Domain) -> Any:
    """A field. With a tuple as its default it is a grid axis, and takes one value or many."""
    return dataclasses.field(default=default, metadata={"domain": domain})


@dataclasses.dataclass(frozen=True)
class Settings:
    @classmethod
    def of(cls, fields: Mapping[str, Any]) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]
        for name in fields:
            if name not in known:
                raise InputError(f"config.{name} is no field; there are {', '.join(known)}")
        return cls(**fields)

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            given, domain = getattr(self, field.name), field.metadata["domain"]
            is_axis = isinstance(field.default, tuple)
            many = is_axis and isinstance(given, Iterable) and not isinstance(given, str)
            values = list(given) if many else [given]
            for value in values:
                if not domain.accepts(value):
                    raise InputError(
                        f"config.{field.name} must be {domain.expected}, not {value!r}"
                    )
            if is_axis and (not values or len(set(values)) < len(values)):
                raise InputError(f"config.{field.name} must list at least one value, each once")
            converted = tuple(map(domain.convert, values))
            object.__setattr__(self, field.name, converted if is_axis else converted[0])


def around(base: Mapping[str, Any], axes: Mapping[str, Iterable[Any]]) -> list[dict[str, Any]]:
    """The base setting, and each that differs from it in one of the axes."""
    changed = [
        {**base, name: v} for name, values in axes.items() for v in values if v != base[name]
    ]
    return [dict(base), *changed]


def axis_of(settings: type[Settings], name: str, default: tuple[Any, ...]) -> Any:
    """A field that lists other values for the field `name`."""
    [field] = [field for field in dataclasses.fields(settings) if field.name == name]
    return dataclasses.field(default=default, metadata={**field.metadata, "axis_of": name})

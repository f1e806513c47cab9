"""Checked settings, for a fit's options and a study's config alike. A fault names its setting."""

import dataclasses
import math
import numbers
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np

from jaxmotif.errors import InputError


@dataclasses.dataclass(frozen=True)
class Rule:
    """What a setting accepts."""

    expected: str
    accepts: Callable[[Any], bool]
    convert: Callable[[Any], Any] = lambda value: value  # also from the text of a flag
    choices: tuple[str, ...] = ()
    metavar: str = "N"


def whole(least: int, most: int | None = None) -> Rule:
    def accepts(value: Any) -> bool:
        is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
        return is_whole and least <= value <= (most or 2**31 - 1)

    bound = f" to {most:,}" if most else ""
    return Rule(f"a whole number from {least}{bound}", accepts, int)


def real(least: float, most: float) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, numbers.Real) and least <= float(value) <= most

    return Rule(f"a number from {least} to {most}", accepts, float)


def positive(most: float = math.inf) -> Rule:
    def accepts(value: Any) -> bool:
        return isinstance(value, numbers.Real) and 0 < float(value) <= min(most, 1e30)

    bound = f" and at most {most}" if math.isfinite(most) else ""
    return Rule(f"a number above 0{bound}", accepts, float)


def one_of(*choices: str, or_function: bool = False) -> Rule:
    def accepts(value: Any) -> bool:
        return (isinstance(value, str) and value in choices) or (or_function and callable(value))

    more = ", or in Python a function" if or_function else ""
    return Rule(f"one of {', '.join(choices)}{more}", accepts, choices=choices)


SWITCH = Rule("true or false", lambda value: np.isscalar(value) and value in (True, False), bool)
TEXT = Rule("text", lambda value: isinstance(value, str), metavar="NAME")
MAPPING = Rule("a dict", lambda value: isinstance(value, Mapping), dict)


def setting(default: Any, rule: Rule, help: str = "", short: str | None = None) -> Any:
    """A field. With a tuple as its default it is a grid's axis, and takes one value or many.

    It also accepts its own default, if that is None or "auto".
    """
    metadata = {"rule": rule, "help": help, "short": short}
    if isinstance(default, dict):
        return dataclasses.field(default_factory=default.copy, metadata=metadata)
    return dataclasses.field(default=default, metadata=metadata)


@dataclasses.dataclass(frozen=True)
class Settings:
    PREFIX: ClassVar[str] = "config."  # before a name in a message
    UNKNOWN: ClassVar[str] = "config.{} is no field"

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> Self:
        known = [field.name for field in dataclasses.fields(cls)]
        if unknown := set(given) - set(known):
            raise InputError(f"{cls.UNKNOWN.format(min(unknown))}; there are {', '.join(known)}")
        return cls(**given)

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {
            field.name: field.default_factory()
            if callable(field.default_factory)
            else field.default
            for field in dataclasses.fields(cls)
        }

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            given = getattr(self, field.name)
            if not isinstance(field.default, tuple):
                object.__setattr__(self, field.name, self._checked(field, given))
                continue
            if isinstance(given, str) and field.metadata["rule"].choices:  # as a flag lists names
                given = re.findall(r"[^\s,()\[\]]+", given)
            is_many = isinstance(given, Iterable) and not isinstance(given, str)
            values = tuple(self._checked(field, value) for value in (given if is_many else [given]))
            if not values or len(set(values)) < len(values):
                name = self.PREFIX + field.name
                raise InputError(f"{name} must list at least one value, each once")
            object.__setattr__(self, field.name, values)

    def _checked(self, field: dataclasses.Field, value: Any) -> Any:
        rule = field.metadata["rule"]
        value = value.item() if isinstance(value, np.generic) else value
        if (
            field.default in (None, "auto")
            and isinstance(value, str | None)
            and value == field.default
        ):
            return value
        if not rule.accepts(value):
            auto = "auto or " if field.default == "auto" and not rule.choices else ""
            raise InputError(
                f"{self.PREFIX}{field.name} must be {auto}{rule.expected}, not {value!r}"
            )
        return rule.convert(value)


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

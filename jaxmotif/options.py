"""The options of a fit, declared once for Python and the command line."""

import dataclasses
import math
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from jaxmotif import budget
from jaxmotif.data.alphabets import ALPHABETS
from jaxmotif.data.files import PathLike
from jaxmotif.data.labels import Label
from jaxmotif.errors import InputError
from jaxmotif.features import RESCALINGS
from jaxmotif.losses import LOSSES
from jaxmotif.seql.candidates import Limits

_MAX_MOTIFS = 100
_WILDCARD_BITS = 62  # A search marks a pattern's wildcards in one integer.


@dataclasses.dataclass(frozen=True)
class Rule:
    """What an option means and accepts. Any option also accepts its own default."""

    help: str
    expected: str
    accepts: Callable[[Any], bool]
    parse: Callable[[str], Any] = str
    short: str | None = None
    choices: tuple[str, ...] | None = None
    metavar: str = "N"


def _option(default: Any, rule: Rule) -> Any:
    return dataclasses.field(default=default, metadata={"rule": rule})


def _choice(default: str | None, choices: tuple[str, ...], help: str) -> Any:
    rule = Rule(help, "one of " + ", ".join(choices), lambda v: v in choices, choices=choices)
    return _option(default, rule)


def _whole(default: int | None, short: str | None, help: str, least: int = 1) -> Any:
    def accepts(value: Any) -> bool:
        return isinstance(value, numbers.Integral) and least <= int(value) < 2**31

    return _option(default, Rule(help, f"a whole number from {least}", accepts, int, short))


def _positive(short: str, help: str, most: float = math.inf) -> Any:
    def accepts(value: Any) -> bool:
        return isinstance(value, numbers.Real) and 0 < float(value) <= min(most, 1e30)

    expected = "auto or a number above 0" + f" and at most {most}" * math.isfinite(most)
    return _option("auto", Rule(help, expected, accepts, float, short))


def _switch(help: str) -> Any:
    return _option(False, Rule(help, "true or false", lambda v: v in (True, False), bool))


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options:
    alphabet: str = _choice("auto", ("auto", *ALPHABETS), "how text becomes tokens")
    strands: str = _choice(
        "auto", ("auto", "both", "given"), "for DNA; auto reads both if they carry the same signal"
    )
    loss: str | None = _choice(
        None, tuple(LOSSES), "default: logistic for classes, squared for measurements"
    )
    penalty: float | str = _positive("C", "larger is sparser; auto chooses on held-out rows")
    l1_ratio: float | str = _positive("a", "the L1 share of the penalty", most=1)
    solver: str = _choice(
        "working_set", ("working_set", "greedy"), "greedy changes one weight a step"
    )
    max_steps: int | None = _whole(None, "T", "default: 200 for working_set, 5000 for greedy")
    min_support: int = _whole(2, "m", "the fewest sequences that must hold a pattern")
    min_length: int = _whole(1, "l", "the shortest pattern")
    max_length: int | None = _whole(None, "L", "the longest pattern; default: no limit")
    max_gap: int | None = _whole(
        None, "g", "the most wildcards in a row; default: 0, or 3 for protein", least=0
    )
    max_wildcards: int | None = _whole(None, None, "the most wildcards in a pattern", least=0)
    wildcard_length: int | None = _whole(
        None,
        None,
        "the longest pattern with a wildcard; default: --max_length or 16, or 6 for protein",
    )
    positions: bool = _switch("also use patterns tied to a position")
    features: str = _choice("presence", ("presence", "counts"), "the value of a pattern")
    rescale: str = _choice("none", RESCALINGS, "scale by rarity, column norm or sequence length")
    motifs: int = _whole(0, None, "also grow up to this many soft motifs", least=0)
    class_weight: str = _choice("none", ("none", "balanced"), "balanced weighs all classes alike")
    positive_class: Label | None = _option(
        None, Rule("the class that a high score means", "a label", lambda v: True, metavar="LABEL")
    )
    folds: int | None = _whole(
        None, None, "score this many folds, which hold out every row", least=2
    )
    seed: int = _whole(0, None, "decides which rows are held out", least=0)
    memory: str | int = _option(
        "auto",
        Rule(
            "the most to use; auto is half of the machine's",
            "a size such as 8GB or 500MB",
            lambda v: budget.parse(v) is not None,
            metavar="SIZE",
        ),
    )
    index: PathLike | None = _option(
        None,
        Rule(
            "keep the index in this folder, or use the one kept there",
            "a folder",
            lambda v: isinstance(v, str | os.PathLike) and v != "",
            metavar="DIR",
        ),
    )

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        known = [field.name for field in dataclasses.fields(cls)]
        if unknown := set(given) - set(known):
            raise InputError(f"{min(unknown)} is no option; there are {', '.join(known)}")
        return cls(**given)

    @property
    def limits(self) -> Limits:
        return Limits(*(getattr(self, name) for name in Limits._fields))

    @property
    def has_wildcards(self) -> bool:
        return self.limits.widest_gap > 0

    def __post_init__(self) -> None:
        for field in dataclasses.fields(self):
            value, rule = getattr(self, field.name), field.metadata["rule"]
            if value != field.default and not rule.accepts(value):
                raise InputError(f"--{field.name} must be {rule.expected}, not {value!r}")
            if isinstance(value, np.generic):
                object.__setattr__(self, field.name, value.item())
        if self.max_length is not None and self.max_length < self.min_length:
            raise InputError("--max_length must be at least --min_length")
        if self.has_wildcards and self.limits.longest_gapped > _WILDCARD_BITS:
            raise InputError(f"set --wildcard_length to at most {_WILDCARD_BITS}")
        if self.motifs > _MAX_MOTIFS:
            raise InputError(f"--motifs can be at most {_MAX_MOTIFS}")
        if self.positions and self.strands == "both":
            raise InputError("--positions reads the given strand; drop --strands=both")
        if self.features == "counts" and self.rescale == "l2":
            raise InputError("--rescale=l2 needs --features=presence; counts take idf or length")

"""The options of a fit, declared once for Python and the command line."""

import dataclasses
import numbers
import os
from collections.abc import Mapping
from typing import Any

from jaxmotif.core import losses
from jaxmotif.core.labels import Label
from jaxmotif.core.settings import SWITCH, Rule, one_of, positive, setting, whole
from jaxmotif.data.pattern_options import PatternOptions
from jaxmotif.errors import InputError
from jaxmotif.system import budget
from jaxmotif.system.files import PathLike

STAGES = ("patterns", "motifs", "composition")


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(w, numbers.Real) and 0 < float(w) < 1e30 for w in value.values())
    return value in (None, "none", "balanced")


def _listed(names: Any) -> list[str]:
    text = names if isinstance(names, str) else ",".join(map(str, names))
    return [name.strip() for name in text.lower().split(",")]


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and value != ""


_CLASS_WEIGHT = Rule(
    "none, balanced, or in Python a dict of weights above 0",
    _is_class_weight,
    choices=("none", "balanced"),
)
_STAGES = Rule(
    f"a list of {', '.join(STAGES)}",
    lambda value: isinstance(value, str | list | tuple) and {*_listed(value)} <= {*STAGES},
    lambda value: ",".join(_listed(value)),
    metavar="auto|LIST",
)
_LABEL = Rule("a label", lambda value: isinstance(value, Label), metavar="LABEL")
_SIZE = Rule(
    "a size such as 8GB or 500MB", lambda value: budget.parse(value) is not None, metavar="SIZE"
)
_RATE = Rule(
    "a number between 0 and 1",
    lambda value: isinstance(value, numbers.Real) and 0 < float(value) < 1,
    float,
    metavar="X",
)
_FOLDER = Rule("a folder", _is_path, metavar="DIR")
_KNOWN = Rule("jaspar or a file", _is_path, metavar="jaspar|FILE")


@dataclasses.dataclass(frozen=True, kw_only=True)
class Options(PatternOptions):
    positions: bool | str = setting(  # type: ignore[assignment]
        "auto", SWITCH, "tie terms to positions; auto does where that matters"
    )
    features: str = setting("auto", one_of("auto", "presence", "counts"), "the value of a pattern")
    stages: str = setting("auto", _STAGES, "what the model may hold; patterns is plain SEQL")
    loss: str | losses.Function | None = setting(
        None,
        one_of(*losses.LOSSES, or_function=True),
        "default: logistic for classes, squared for measurements",
    )
    penalty: float | str = setting(
        "auto", positive(), "larger is sparser; auto chooses on held-out rows", "C"
    )
    l1_ratio: float | str = setting("auto", positive(most=1), "the L1 share of the penalty", "a")
    solver: str = setting(
        "working_set", one_of("working_set", "greedy"), "greedy changes one weight a step"
    )
    max_steps: int | None = setting(
        None, whole(1), "default: 200 for working_set, 5000 for greedy", "T"
    )
    motifs: int | str = setting("auto", whole(0, 100), "the most motifs to report; 0 for none")
    known: PathLike | None = setting(
        None, _KNOWN, "name the motifs after JASPAR's, or after a MEME or JASPAR file's"
    )
    max_patterns: int | None = setting(
        None, whole(1, 1000), "the most terms in the model, patterns and motifs together"
    )
    stability: int | None = setting(
        None, whole(1, 1000), "count how often each pattern is selected in this many resamples"
    )
    target_fpr: float | None = setting(
        None, _RATE, "store the threshold that holds false positives to this share of negatives"
    )
    class_weight: str | Mapping[Label, float] | None = setting(
        "none", _CLASS_WEIGHT, "balanced weighs all classes alike"
    )
    positive_class: Label | None = setting(None, _LABEL, "the class that a high score means")
    keep_na: bool = setting(False, SWITCH, "the label NA is a class, not a missing value")
    folds: int | None = setting(None, whole(2), "score this many folds, which hold out every row")
    seed: int = setting(0, whole(0), "decides which rows are held out")
    memory: str | int = setting("auto", _SIZE, "the most to use; auto is half of the machine's")
    index: PathLike | None = setting(
        None, _FOLDER, "keep the index in this folder, or use the one kept there"
    )

    @property
    def is_plain(self) -> bool:
        """Whether they state one problem over patterns, to which `auto` then adds nothing."""
        is_stated = self.penalty != "auto" or self.solver == "greedy"
        is_stated |= self.loss not in (None, *losses.FOR_CLASSES, "squared")
        return self.stages == "patterns" or (self.stages == "auto" and is_stated)

    @property
    def asked_stages(self) -> list[str]:
        """Those that the user has named."""
        if self.stages != "auto":
            return self.stages.split(",")
        return (
            ["patterns", "motifs"] if self.known or self.motifs not in ("auto", 0) else ["patterns"]
        )

    @property
    def possible_stages(self) -> list[str]:
        if self.stages != "auto" or self.is_plain:
            return self.asked_stages
        unwanted = {"motifs": self.motifs == 0, "composition": self.max_patterns}
        return [name for name in STAGES if not unwanted.get(name)]

    def __post_init__(self) -> None:
        super().__post_init__()
        has_motifs = "motifs" in self.asked_stages
        if has_motifs and self.motifs == 0:
            raise InputError("--motifs=0 turns off the stage that --stages or --known asks for")
        if not has_motifs and (self.known or self.motifs not in ("auto", 0)):
            raise InputError("--motifs and --known need motifs among the --stages")
        if (self.max_patterns or self.stability) and "patterns" not in self.asked_stages:
            raise InputError("--max_patterns and --stability need patterns among the --stages")
        if self.max_patterns and "composition" in self.asked_stages:
            raise InputError("composition has thousands of terms; drop it, or --max_patterns")
        if self.max_patterns and (self.penalty != "auto" or self.solver == "greedy"):
            raise InputError("--max_patterns takes the place of --penalty and --solver; drop those")

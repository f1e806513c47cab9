"""Which of a model's scores is meant, and which strands it reads in a genome."""

from collections.abc import Callable

import numpy as np

from jaxmotif.data.corpus import Corpus, flipped
from jaxmotif.errors import InputError
from jaxmotif.model.fitted import Model
from jaxmotif.model.panel import Panel

STRANDS = ("both", "+", "-")


def outputs(model: Model | Panel, name: object | None) -> dict[str, Model]:
    """The one that is named, or else all. Each has one score."""
    found = model.by_output()
    if name is None:
        return found
    if "" in found:
        raise InputError("the model has one score, so drop --output")
    if str(name) not in found:
        raise InputError(f"the model has no output {name!r}; it has {_listed(found)}")
    return {str(name): found[str(name)]}


def output(model: Model | Panel, name: object | None) -> Model:
    found = outputs(model, name)
    if len(found) > 1:
        raise InputError(f"the model has several scores; name an --output of {_listed(found)}")
    return next(iter(found.values()))


def strands(model: Model, asked: str) -> str:
    """A model of both strands scores them alike, so one is enough."""
    if model.alphabet not in ("dna", "rna"):
        raise InputError(f"a genome needs a model of DNA or RNA, and this is of {model.alphabet}")
    if asked not in STRANDS:
        raise InputError(f"--strand must be one of {', '.join(STRANDS)}")
    return "+" if model.features.both_strands else asked.replace("both", "+-")


def by_strand(score: Callable[[Corpus], np.ndarray], corpus: Corpus, read: str) -> np.ndarray:
    """[strands, rows]"""
    scores = [score(corpus) if strand == "+" else score(flipped(corpus))[::-1] for strand in read]
    return np.array(scores)[..., 0]


def _listed(found: dict[str, Model]) -> str:
    return ", ".join(map(repr, list(found)[:20]))

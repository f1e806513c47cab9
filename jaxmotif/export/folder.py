"""The files that a model is saved as."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from jaxmotif.data import outputs
from jaxmotif.export import logos, meme, tables
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.panel import Panel
from jaxmotif.system import files

# In the order of writing. A writer gives None if the model has nothing for it.
WRITERS: dict[str, Callable[[Model | Panel], str | None]] = {
    outputs.PATTERNS: tables.patterns,
    outputs.MOTIFS: tables.motifs,
    outputs.MEME: lambda model: meme.text(model.overview()),
    outputs.MODEL: lambda model: model.to_json(),
}


def save(model: Model | Panel, folder: files.PathLike, extras: Mapping[str, str]) -> None:
    written = {name: text for name, write in WRITERS.items() if (text := write(model))}
    contents = {**extras, **_logos(model.overview()), **written}
    outputs.check_replaceable(folder, contents)
    is_same = files.holds(Path(folder) / outputs.MODEL, contents[outputs.MODEL])
    stale = [] if is_same else outputs.others(folder, contents)  # They describe an earlier model.
    files.write_files(folder, contents)
    for path in stale:
        outputs.remove_if_ours(path)


def _logos(model: Model) -> dict[str, str]:
    strands = {"": False, "_reverse": True} if model.alphabet == "dna" else {"": False}
    return {
        outputs.LOGOS.replace("*", f"{_number(motif)}{ending}"): logos.svg(
            logos.Logo.of(motif.probabilities, model.alphabet, reverse=reverse)
        )
        for motif in model.shown_motifs()
        for ending, reverse in strands.items()
    }


def _number(motif: Motif) -> str:
    """That in its name. A small model may lack some of those before it."""
    return re.sub(r"\D*(\d*).*", r"\1", motif.name, flags=re.DOTALL)

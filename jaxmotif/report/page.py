"""report.html: one file that needs no network and runs no script."""

from collections.abc import Iterable, Sequence

import jinja2

from jaxmotif.data import alphabets, cells, files
from jaxmotif.data.alphabets import Text
from jaxmotif.errors import InputError
from jaxmotif.model import Model
from jaxmotif.report import charts, examples, logos, summaries

_PATTERNS = 30


def html_report(
    model: Model,
    sequences: Iterable[Text] = (),
    labels: Iterable[object] | None = None,
    *,
    ids: Sequence[str] | None = None,
) -> str:
    """The page for a fitted model. It quotes a few of the sequences, if any are given."""
    texts, given = alphabets.as_list(sequences), None if labels is None else list(labels)
    names = [str(row + 1) for row in range(len(texts))] if ids is None else list(ids)
    if len(names) != len(texts) or (given is not None and len(given) != len(texts)):
        raise InputError("give one label and one id for each sequence")
    terms = summaries.top_patterns(model, _PATTERNS)
    symbols = alphabets.encode([], model.alphabet).symbols
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxmotif", "report"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = lambda value: cells.printable(str(value))
    return environment.get_template("page.html").render(
        mark=files.MARK,
        model=model,
        facts=summaries.facts(model),
        held_out=model.training["curves"] and charts.held_out(model),
        path=model.training["path"] and charts.penalty_path(model),
        logos=[logos.data_uri(motif.probabilities, symbols) for motif in model.motifs],
        terms=terms,
        contexts=examples.in_context(model, terms, texts)
        if model.alphabet in ("words", "chars")
        else {},
        examples=examples.marked(model, texts, given, names),
    )

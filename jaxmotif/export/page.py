"""report.html: one file that needs no network and runs no script."""

import dataclasses
import html
from collections.abc import Iterable, Sequence
from typing import Any

import jinja2

from jaxmotif.core.labels import HALVES
from jaxmotif.data import alphabets, containers
from jaxmotif.data.alphabets import Text
from jaxmotif.errors import InputError
from jaxmotif.export import cards, cells, charts, examples, summaries
from jaxmotif.model.fitted import Model
from jaxmotif.model.panel import Panel
from jaxmotif.system import files

_PATTERNS = 30


def html_report(
    model: Model | Panel,
    sequences: Iterable[Text] = (),
    labels: Iterable[object] | None = None,
    *,
    ids: Sequence[str] | None = None,
) -> str:
    """The page for a fitted model. It quotes a few of the sequences, if any are given."""
    if isinstance(model, Panel):
        return _of_panel(model)
    texts = alphabets.as_list(sequences)
    given = None if labels is None else containers.rows(labels, "label")
    names = (
        [str(row + 1) for row in range(len(texts))] if ids is None else containers.rows(ids, "id")
    )
    if len(names) != len(texts) or (given is not None and len(given) != len(texts)):
        raise InputError("give one label and one id for each sequence")
    enriched, others = model.enriched_motifs(), model.other_motifs()
    pieces = cards.pieces(model, model.shown_motifs())
    folded = {term for own in pieces.values() for term in own}
    unfolded = tuple(term for term in model.patterns if term not in folded)
    terms = summaries.top_patterns(dataclasses.replace(model, patterns=unfolded), _PATTERNS)
    is_text = model.alphabet in ("words", "chars")
    return _rendered(
        "page.html",
        model=model,
        headline=summaries.headline(model),
        facts=summaries.facts(model),
        held_out=model.training["curves"] and charts.held_out(model),
        precisions=charts.precisions(model),
        sizes=charts.sizes(model),
        path=model.training["path"] and charts.penalty_path(model),
        background=charts.background(model),
        enriched=[cards.of(model, motif, pieces[motif.name]) for motif in enriched],
        others=[cards.of(model, motif, pieces[motif.name]) for motif in others],
        terms=terms,
        remarks=summaries.remarks(model, terms),
        carried=examples.carried(model, terms, texts),
        contexts=examples.in_context(model, terms, texts) if is_text else {},
        examples=examples.marked(model, texts, given, names),
    )


def _of_panel(panel: Panel) -> str:
    return _rendered(
        "panel.html",
        headline=summaries.panel_headline(panel),
        sides=panel.overview().classes or HALVES,
        matrix=cards.matrix(panel),
        scores=summaries.output_rows(panel),
        outputs={
            name: {
                "model": model,
                "held_out": model.training["curves"] and charts.held_out(model),
                "precisions": charts.precisions(model),
                "sizes": charts.sizes(model),
                "terms": (terms := summaries.top_patterns(model, _PATTERNS // 3)),
                "remarks": summaries.remarks(model, terms),
                "facts": summaries.facts(model),
            }
            for name, model in panel.outputs.items()
        },
    )


def _rendered(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("jaxmotif", "export"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = lambda value: cells.printable(str(value))
    return environment.get_template(template).render(mark=files.MARK, **values)


def for_notebook(model: Model | Panel) -> str:
    """In a frame, so that the page's styles and the notebook's stay apart."""
    page = html.escape(html_report(model))
    return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 36em; border: 0"></iframe>'

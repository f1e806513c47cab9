"""A fit in words."""

import collections
from collections.abc import Sequence
from typing import Any

from jaxmotif.data import alphabets
from jaxmotif.export import measures, tables
from jaxmotif.export.cells import aligned, printable
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.model.panel import Panel
from jaxmotif.model.terms import Term

_TOP = 10
_WIDEST = 48  # characters of a longest form


def fitted(model: Model | Panel) -> str:
    if isinstance(model, Panel):
        return f"{panel_headline(model)}\n\n{aligned(output_rows(model))}{_panel_motifs(model)}"
    text = "\n".join(f"{name:<10}{printable(fact)}" for name, fact in facts(model))
    motifs = [_motifs(model, own) for own in (model.enriched_motifs(), model.other_motifs())]
    return f"{printable(headline(model))}\n\n".lstrip() + text + "".join(motifs) + _patterns(model)


def facts(model: Model) -> list[tuple[str, str]]:
    """What the fit read, chose and reached."""
    training, options = model.training, model.training["options"]
    read = f"{training['sequences']:,} sequences, {training['symbols']:,} symbols"
    if training["unknown_symbols"]:
        read += f" ({training['unknown_symbols']:,} unknown)"
    read += "".join(f"; {role} column {name!r}" for role, name in model.columns.items())
    sizes = zip(model.classes, training["class_sizes"], strict=True)
    classes = ", ".join(f"{label} ({size:,})" for label, size in sizes)
    if training["shuffled_negatives"]:
        classes += "; the negatives are shuffles of the positives"
    if len(model.classes) == 2:
        classes += f"; a high score means {model.classes[1]}"
    names = ["alphabet", "strands"] if model.alphabet == "dna" else ["alphabet"]
    names += [
        "loss",
        "features",
        "rescale",
        "max_gap",
        "max_wildcards",
        "wildcard_length",
        "positions",
        "class_weight",
        "max_patterns",
    ]
    chose = [
        f"{n} {options[n]}" for n in names if options.get(n) not in ("none", "presence", None, 0)
    ]
    if "auto" not in (options["penalty"], options["l1_ratio"]):
        chose += [f"{name} {options[name]:.4g}" for name in ("penalty", "l1_ratio")]
    lines = [
        ("Read", read),
        ("Classes", classes or "none: the labels are measurements"),
        *_origin(training),
        ("Chose", ", ".join(chose)),
        *_groups(training),
        ("Held out", measures.held_out(training["held_out"])),
    ]
    if training.get("stages"):
        lines.append(("Stages", _stages(model)))
    if rate := options.get("target_fpr"):
        fact = f"a score above {model.threshold:.4g} means {model.classes[1]}"
        fact += f"; of new rows, that flags at most about {100 * rate:g}% of the negatives"
        fact += f", and about {training['held_out']['recall'] or 0:.0%} of the positives"
        lines.append(("Threshold", fact))
    if curve := training.get("sizes"):
        scores = ", ".join(f"{own['terms']}: {own['score']:.3f}" for own in curve)
        lines.append(("By terms", f"{measures.lead_name(model.classes)} with {scores}"))
    if options.get("folds") and training["folds"]:
        lines.append(("Folds", measures.by_fold(training["folds"])))
    lines.append(
        ("Patterns", f"{len(model.patterns):,}" if model.patterns else "none earned a weight")
    )
    if model.motifs or "motifs" in options.get("stages", ""):
        lines.append(("Motifs", str(len(model.shown_motifs()) or "none is enriched beyond chance")))
    counts = [(len(model.filters), "filters")]
    counts += [(len(block.names), f"of {block.kind}") for block in model.composition]
    if others := ", ".join(f"{size:,} {name}" for size, name in counts if size):
        lines.append(("Others", others))
    if training["found_nothing"] and not model.motifs:
        lines.append(("Result", "found nothing that predicts the labels better than chance"))
    return lines + _solver(training)


def headline(model: Model) -> str:
    """The answer in a sentence or two."""
    training, held_out = model.training, model.training["held_out"]
    if training["found_nothing"] and not model.motifs:
        return "Found nothing that predicts the labels better than chance."
    sentences = _makeup(model)
    if model.motifs:
        count = len(model.enriched_motifs())
        subject = {0: "No motif is", 1: "One motif is"}.get(count, f"{count} motifs are")
        sentences.append(f"{subject} enriched in {_enriched_in(model)}.")
    if held_out:
        verb = "tells the classes apart" if model.classes else "predicts the measurements"
        sentences.append(f"On held-out rows, the model {verb} with {measures.lead(held_out)}.")
    if held_out and measures.is_rare(held_out) and not training["options"]["target_fpr"]:
        sentences.append("Positives are rare; --target_fpr trades precision for recall.")
    return " ".join(sentences)


def panel_headline(panel: Panel) -> str:
    told = sum(not model.training["found_nothing"] for model in panel.outputs.values())
    count = len(panel.overview().shown_motifs())
    motifs = {0: "", 1: " One motif marks them."}.get(count, f" {count} motifs mark them.")
    return (
        f"The sequences predict {told} of the {len(panel.outputs)} outputs beyond chance.{motifs}"
    )


def output_rows(panel: Panel) -> list[list[str]]:
    """A table, with its header."""
    rows = [["output", "rows", *(["positive"] if panel.first.classes else []), "held out", "model"]]
    for name, model in panel.outputs.items():
        training, held_out = model.training, model.training["held_out"]
        positives = [f"{c} ({training['class_sizes'][1]:,})" for c in model.classes[1:]]
        kept = [own["name"] for own in training["stages"] if own["score"] is not None]
        parts = "found nothing" if training["found_nothing"] else ", ".join(kept) or "patterns"
        lead = measures.lead(held_out) if held_out else "no rows"
        rows.append([name, f"{training['sequences']:,}", *positives, lead, parts])
    return rows


def _panel_motifs(panel: Panel) -> str:
    lines = []
    for motif in panel.overview().shown_motifs():
        versions = sorted(panel.versions(motif).items(), key=lambda item: item[1].p_value)
        marked = [
            f"{name} ({own.shares[1]:.0%} against {own.shares[0]:.0%})"
            for name, own in versions[:_TOP]
            if own.p_value < 1
        ]
        known = f" {motif.known[0].name}-like" if motif.known else ""
        lines.append(printable(f"{motif.name} {motif.consensus}{known}: {', '.join(marked)}"))
    return "\n\n" + "\n".join(lines) if lines else ""


def _makeup(model: Model) -> list[str]:
    """That length or composition explains the labels, if it does half as much as the whole."""
    makeup, stages = model.training.get("makeup"), model.training.get("stages", [])
    shares = [stage["explained"] for stage in stages if stage["explained"] is not None]
    if not makeup or shares[0] < shares[-1] / 2:
        return []
    quantity, form = makeup["quantity"], ",.0f" if makeup["quantity"] == "length" else ".0%"
    cause = {"length": "Length", "GC": "GC content"}.get(quantity, "Composition")
    sides = model.classes or ("the low half", "the high half")
    means = [f"{mean:{form}} in {side}" for side, mean in zip(sides, makeup["means"], strict=True)]
    figures = " against ".join(means[::-1]) if len(means) == 2 else ", ".join(means[:_TOP])
    score = f"{measures.lead_name(model.classes)} {makeup['score']:.3f}"
    subject = "the mean length" if quantity == "length" else quantity
    more = ["No pattern or motif adds to that."] if not (model.patterns or model.motifs) else []
    return [f"{cause} alone gives {score}: {subject} is {figures}.", *more]


def _enriched_in(model: Model) -> str:
    if model.training["shuffled_negatives"]:
        return "these sequences, against their shuffles"
    if "background" in model.training:
        return "these peaks, against matched windows of the genome"
    if len(model.classes) == 2:
        return f"{model.classes[1]}, against {model.classes[0]}"
    return "one of the classes" if model.classes else "the sequences with high values"


def _stages(model: Model) -> str:
    """The held-out score as each is added."""
    measure = measures.lead_name(model.classes)
    gains = [
        (own["name"], "no gain" if own["score"] is None else f"{measure} {own['score']:.4f}")
        for own in model.training["stages"]
    ]
    return "; + ".join(f"{name}: {gain}" for name, gain in gains)


def scored(notes: dict[str, int]) -> str:
    """From the number of alleles with each note. Those that were scored have an empty one."""
    text = f"Scored {notes.get('', 0):,} of {sum(notes.values()):,} alleles."
    if left := [f"\n{count:>9,}  {note}" for note, count in notes.items() if note]:
        text += " The others are listed with a note:"
    return text + "".join(left)


def _solver(training: dict[str, Any]) -> list[tuple[str, str]]:
    if "violation" not in training:  # `seql.to_model` leaves the steps to its caller.
        return []
    share = training["violation"] / (
        training["options"]["penalty"] * training["options"]["l1_ratio"]
    )
    ending = "optimal" if training["converged"] else "stopped at the step limit"
    left = f"the largest violation left is {share:.2%} of the L1 penalty"
    return [("Solver", f"{ending} after {training['steps']} steps; {left}")]


def _origin(training: dict[str, Any]) -> list[tuple[str, str]]:
    """How intervals became rows."""
    facts = []
    if width := training.get("width"):
        is_whole = isinstance(width, str)
        facts.append(
            "whole intervals" if is_whole else f"{width} bases around each summit or middle"
        )
    if match := training.get("background"):
        gc, masked = ([side["mean"] for side in match[name].values()] for name in ("gc", "masked"))
        fact = "the negatives are from the genome, with GC {1:.1%} against {0:.1%}".format(*gc)
        repeats = ", and soft-masked {1:.1%} against {0:.1%}".format(*masked) if any(masked) else ""
        facts.append(fact + repeats)
    return [("Windows", "; ".join(facts))] if facts else []


def _groups(training: dict[str, Any]) -> list[tuple[str, str]]:
    if "groups" not in training:  # A model from before 0.3.0 doesn't record them.
        return []
    count, parted = training["groups"], training["parted_relatives"]
    fact = f"{count:,}"
    if count < training["sequences"]:
        fact += "; related rows are held out together"
    if training["common_words"] > 0.5:
        fact += "; many rows share most of their text, and the score is for new ones that do too"
    elif parted:
        fact += (
            f"; a long chain was cut, so {parted:,} rows have a relative in another group, "
            "and the score is for new rows with as many relatives"
        )
    elif count == training["sequences"]:
        fact += "; no rows are related"
    return [("Groups", fact)]


def _motifs(model: Model, motifs: Sequence[Motif]) -> str:
    if not motifs:
        return ""
    title = "motifs" if len(model.classes) > 2 else f"motifs of {model.marked_by(motifs[0])}"
    columns: dict[str, list[str]] = {
        title: [f"{motif.name} {motif.consensus}" for motif in motifs],
        "known": [motif.known[0].name if motif.known else "" for motif in motifs],
        "start": list(map(tables.start, motifs)),
        "p": [f"{motif.p_value:.0e}" for motif in motifs],
        "stability": ["" if m.stability is None else f"{m.stability:.0%}" for m in motifs],
    }
    for number, side in enumerate(tables.sides(model, motifs[0])[:_TOP]):
        columns[f"in {side}"] = [f"{motif.shares[number]:.1%}" for motif in motifs]
    filled = [[name, *cells] for name, cells in columns.items() if any(cells)]
    return "\n\n" + aligned(list(zip(*filled, strict=True)))


def top_patterns(model: Model, count: int) -> list[Term]:
    """The strongest that are no fragments; where there are many classes, as many for each."""
    whole = [term for term in model.patterns if term.fragment_of is None]
    if len(model.classes) <= 2 or len(whole) <= count:
        return whole[:count]
    own = ([t for t in whole if t.label == label] for label in model.classes[:count])
    return [term for terms in own for term in terms[: max(1, count // len(model.classes))]]


def remarks(model: Model, terms: Sequence[Term]) -> dict[str, list[str]]:
    """Further columns for these patterns, by heading. Empty ones are left out."""
    fragments = collections.Counter((own.fragment_of, own.label) for own in model.patterns)
    is_binary = model.alphabet in alphabets.BINARY
    forms = [tables.text_view(t) if is_binary else _if_longer(t) for t in terms]
    columns = {
        "q": ["" if t.q_value is None else f"{t.q_value:.1g}" for t in terms],
        "stability": ["" if t.stability is None else f"{t.stability:.0%}" for t in terms],
        "fragments": [str(fragments[t.pattern, t.label] or "") for t in terms],
        "as text" if is_binary else "longest form": [
            form if len(form) <= _WIDEST else f"{form[:_WIDEST]}…" for form in forms
        ],
    }
    return {name: cells for name, cells in columns.items() if any(cells)}


def _if_longer(term: Term) -> str:
    return term.longest if term.longest and term.longest != term.pattern else ""


def _patterns(model: Model) -> str:
    many, rows = len(model.classes) > 2, []
    terms = top_patterns(model, 2 * _TOP if many or len(model.patterns) <= 2 * _TOP else _TOP)
    more = remarks(model, terms)
    for term, *cells in zip(terms, *more.values(), strict=True):
        text = f'"{term.pattern}"' if model.alphabet == "chars" else term.pattern
        counts: Sequence[object] = term.support
        if many:
            counts = term.label, *term.inside_and_outside(model.output(term.label))
        rows.append([text, f"{term.weight:+.3g}", *counts, *cells])
    head = [f"in {label}" for label in model.classes] or ["sequences"]
    head = ["pattern", "weight", *(["class", "in class", "in others"] if many else head), *more]
    return "\n\n" + aligned([head, *rows]) if rows else ""

"""Sequences for the page, with the evidence in them marked."""

import dataclasses
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jaxmotif.data import alphabets
from jaxmotif.data.alphabets import Text
from jaxmotif.model import explaining
from jaxmotif.model.fitted import Model
from jaxmotif.model.terms import Term

_SAMPLE = 200_000  # characters scored to choose from
_LONGEST = 200_000  # characters of a sequence that are worth the time to explain
_SHOWN = {"words": 60, "hex": 66, "bytes": 66}  # tokens
_HOTTEST = 10  # symbols
_CONTEXT = 5  # tokens on either side of a phrase


def marked(
    model: Model, sequences: Sequence[Text], labels: Sequence[object] | None, ids: Sequence[str]
) -> list[dict[str, Any]]:
    """Clear and typical cases of each class, or sequences from the whole range of scores."""
    rows = _sample(sequences)
    if not len(rows):
        return []
    scores = model.scores([sequences[row] for row in rows])
    if labels is None or not model.classes:
        ranked = rows[np.argsort(-scores[:, 0])]
        chosen = ranked[np.linspace(0, len(ranked) - 1, 6).astype(int)].tolist()
    else:
        classes, chosen = model.match_labels(labels[row] for row in rows).values, []
        two = len(model.classes) == 2
        for number in [1, 0] if two else range(min(len(model.classes), 12)):
            own = scores[classes == number, 0 if two else number] * (
                -1 if two and not number else 1
            )
            ranked = rows[classes == number][np.argsort(-own)]
            chosen += ranked[
                [len(ranked) * n // 4 for n in range(3 if two else 1) if len(ranked)]
            ].tolist()
    chosen = list(dict.fromkeys(chosen))
    texts = [sequences[row] for row in chosen]
    totals, heats, by_output = [], [], model.by_output()
    for text, own in zip(texts, model.scores(texts), strict=True):
        name, single = list(by_output.items())[own.argmax()]
        corpus = alphabets.encode([text], model.alphabet, model.reading)
        heats.append(explaining.symbol_shares(single.kinds(), single.windows, corpus)[:-1])
        totals.append({"score": own.max(), "output": name})
    # One stark mismatch must not make all else pale.
    hottest = np.sort(abs(np.concatenate([[1e-300], *heats])))[-_HOTTEST:].mean()
    return [
        {"id": ids[row], "label": None if labels is None else labels[row]}
        | total
        | _spans(_tokens(text, model), heat / hottest, model.alphabet)
        for row, text, total, heat in zip(chosen, texts, totals, heats, strict=True)
    ]


def carried(model: Model, listed: Sequence[Term], sequences: Sequence[Text]) -> dict[str, float]:
    """The share of the scores' variance that each kind of term carries, and the listed patterns.

    A share is the part's covariance with the whole, so those of the kinds sum to 1.
    """
    texts = [sequences[row] for row in _sample(sequences)]
    if len(texts) < 2:
        return {}
    bare = dataclasses.replace(
        model, patterns=(), motifs=(), filters=(), composition=(), windows=None
    )
    kinds = {
        name: getattr(model, name) for name in ("motifs", "filters", "patterns", "composition")
    }
    models = {name: dataclasses.replace(bare, **{name: own}) for name, own in kinds.items() if own}
    models["listed"] = dataclasses.replace(bare, patterns=tuple(listed))
    parts = {name: (scores := own.scores(texts)) - scores.mean(0) for name, own in models.items()}
    whole = sum(part for name, part in parts.items() if name != "listed")
    variance = np.sum(whole**2)
    return {n: np.sum(part * whole) / variance for n, part in parts.items()} if variance else {}


def in_context(
    model: Model, terms: Sequence[Term], sequences: Sequence[Text]
) -> dict[int, list[str]]:
    """For each term that a sample holds, by number: the text before, of and after one match."""
    texts = [sequences[row] for row in _sample(sequences)]
    contexts: dict[int, list[str]] = {}
    reach = _CONTEXT if model.alphabet == "words" else 4 * _CONTEXT
    for found in dataclasses.replace(model, patterns=tuple(terms), composition=()).find_sites(
        texts
    ):
        for number, at in zip(*np.unique(found.features, return_index=True), strict=True):
            if number not in contexts:
                tokens = _tokens(texts[found.rows[at]], model)
                start = found.starts[at]
                end = found.ends[at]
                edges = itertools.pairwise([max(start - reach, 0), start, end, end + reach])
                contexts[int(number)] = ["".join(tokens[a:b]) for a, b in edges]
    return contexts


def _sample(sequences: Sequence[Text]) -> np.ndarray:
    """Random rows. It reads no more than it needs, since the sequences may be on disk."""
    rows: list[int] = []
    kept = read = 0
    for row in np.random.default_rng(0).permutation(len(sequences)).tolist():
        length = len(sequences[row])
        read += length
        kept += length if length <= _LONGEST else 0
        if (kept >= _SAMPLE and len(rows) >= 6) or read > 500 * _SAMPLE:
            break
        if length <= _LONGEST:
            rows.append(row)
    return np.array(rows, int)


def _tokens(text: Text, model: Model) -> list[str]:
    """The symbols as the model sees them, each with any space that follows it."""
    corpus = alphabets.encode([text], model.alphabet, model.reading)
    space = " " if model.alphabet in _SHOWN else ""
    names = [symbol + space for symbol in alphabets.token_names(corpus, model.alphabet)]
    return [names[token] for token in corpus.tokens[:-1].tolist()]


def _spans(tokens: Sequence[str], heat: np.ndarray, alphabet: str) -> dict[str, Any]:
    """The stretch with most evidence, as runs of tokens that share a level from −5 to 5."""
    shown = min(_SHOWN.get(alphabet, 220), len(tokens))
    totals = np.append(0, abs(heat).cumsum())
    first = int(np.argmax(totals[shown:] - totals[: len(totals) - shown]))
    levels = np.rint(5 * np.clip(1.5 * heat, -1, 1)).astype(int)[first : first + shown].tolist()
    runs = itertools.groupby(zip(levels, tokens[first:], strict=False), lambda pair: pair[0])
    return {
        "runs": [(level, "".join(token for _, token in run)) for level, run in runs],
        "window": (first + 1, first + shown, len(tokens)),
    }

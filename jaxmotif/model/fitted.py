"""The fitted model: scoring, explaining and saving."""

from __future__ import annotations

import dataclasses
import functools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core import losses, metrics
from jaxmotif.core.features import Features
from jaxmotif.core.labels import HALVES, Label, Labels
from jaxmotif.data import alphabets
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Reading, Text
from jaxmotif.data.corpus import Corpus
from jaxmotif.errors import InputError
from jaxmotif.model import explaining, model_file, sites, terms
from jaxmotif.model.composition import Block
from jaxmotif.model.explaining import Explanation
from jaxmotif.model.matrices import Filter, Motif
from jaxmotif.model.terms import Term
from jaxmotif.model.windows import Windows
from jaxmotif.system import files, streams

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Scorer = Callable[[Corpus], np.ndarray]

BATCH = 1 << 18  # symbols that one core scores at a time
_OTHERS = "other classes"


@dataclasses.dataclass(frozen=True, repr=False)
class Model:
    """score = intercept + Σ weight × the value of a term in the sequence.

    Attributes:
      classes: none for regression. Of two, the positive comes last.
      intercepts: one, or one a class where there are more than two.
      patterns, motifs: the strongest first.
      filters: matrices for what the motifs leave.
      composition: blocks of many small terms.
      windows: how it scores sequences unlike those of training. A plain fit has none.
      threshold: of two classes, a score above it means the positive one.
      training: what the fit read and chose, and how it ended. Prediction doesn't use it.
      columns: the names of the table columns that the model was fitted on, by role.
    """

    alphabet: str
    features: Features
    loss: str
    classes: tuple[Label, ...]
    intercepts: tuple[float, ...]
    patterns: tuple[Term, ...]
    motifs: tuple[Motif, ...] = ()
    training: dict[str, Any] = dataclasses.field(default_factory=dict)
    columns: dict[str, str] = dataclasses.field(default_factory=dict)
    reading: Reading = alphabets.USUAL
    filters: tuple[Filter, ...] = ()
    composition: tuple[Block, ...] = ()
    windows: Windows | None = None
    threshold: float = 0.0

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        parts = f"{len(self.patterns)} patterns, {len(self.motifs)} motifs"
        return f"Model({self.alphabet}, {task}, {parts})"

    def _repr_html_(self) -> str:
        from jaxmotif.export import page

        return page.for_notebook(self)

    @property
    def symbols(self) -> tuple[str, ...]:
        """Of its alphabet, in order. Text has no fixed ones."""
        return alphabets.symbols_of(self.alphabet)

    @property
    def width(self) -> int:
        """The usual length of its training sequences."""
        if self.windows:
            return self.windows.width
        return max(round(self.training["symbols"] / self.training["sequences"]), 1)

    def by_output(self) -> dict[str, Model]:
        """A model for each score, by its class. The only score has no name."""
        if len(self.intercepts) == 1:
            return {"": self}
        patterns: dict[Label | None, list[Term]] = {label: [] for label in self.classes}
        for term in self.patterns:
            patterns[term.label].append(term._replace(label=None))
        return {str(label): self._against_others(label, patterns[label]) for label in self.classes}

    def overview(self) -> Model:
        """For what lists motifs, and takes a `Panel` too."""
        return self

    def _against_others(self, label: Label, patterns: Sequence[Term]) -> Model:
        own = slice(self.output(label), self.output(label) + 1)

        def narrowed(term: Any) -> Any:
            return term._replace(weights=term.weights[own])

        def marked(motif: Motif) -> Motif:
            return motif._replace(marks=label if self.marked_by(motif) == label else _OTHERS)

        return dataclasses.replace(
            self,
            classes=(_OTHERS, label),
            intercepts=self.intercepts[own],
            patterns=tuple(patterns),
            motifs=tuple(narrowed(marked(motif)) for motif in self.motifs),
            filters=tuple(map(narrowed, self.filters)),
            composition=tuple(map(narrowed, self.composition)),
            windows=self.windows and self.windows._replace(blank=self.windows.blank[own]),
        )

    def decision_function(self, sequences: Iterable[Text]) -> np.ndarray:
        """Scores [sequences], or [sequences, classes] for more than two classes."""
        scores = self.scores(sequences)
        return scores[:, 0] if len(self.intercepts) == 1 else scores

    def predict(self, sequences: Iterable[Text]) -> np.ndarray:
        """[sequences] classes, or measurements."""
        return self.decide(self.scores(sequences))

    def predict_proba(self, sequences: Iterable[Text]) -> np.ndarray:
        """[sequences, classes] probabilities, in the order of `classes`."""
        return self.probabilities(self.scores(sequences))

    def evaluate(self, sequences: Iterable[Text], labels: Iterable[object]) -> dict[str, Any]:
        """Accuracy, AUC, precision, recall, MCC, confusions and more; or correlations and RMSE."""
        truth, scores = self.match_labels(labels), self.scores(sequences)
        if len(truth.values) != len(scores) or not len(scores):
            raise InputError(f"there are {len(truth.values)} labels for {len(scores)} sequences")
        return metrics.summarize(truth, losses.predicted(self.loss, scores - self.threshold))

    def match_labels(self, labels: Iterable[object]) -> Labels:
        named = self.training.get("options", {}).get("positive_class") is not None
        return labelling.match(labels, self.classes, named=named)

    def scores(self, sequences: Iterable[Text], scorer: Scorer | None = None) -> np.ndarray:
        """[sequences, outputs] scores, from which `decide` and `probabilities` work.

        Args:
          scorer: this model's, which spares each of many calls its set-up.
        """
        batches = self.batches(sequences, BATCH)
        return np.vstack(list(streams.mapped(scorer or self.scorer(), batches)))

    def scorer(self) -> Scorer:
        """`scores` for corpora. It builds its tables once, and any thread may call it."""
        kinds = self.kinds()

        def plain(corpus: Corpus) -> np.ndarray:
            return sum(kind.scores(corpus) for kind in kinds) + np.array(self.intercepts)

        return functools.partial(self.windows.scores, score=plain) if self.windows else plain

    def transform(self, sequences: Iterable[Text]) -> scipy.sparse.csr_array:
        """[sequences, features] the values of the terms, as `feature_names` lists them."""
        parts = [terms.all_values(self.kinds(), corpus) for corpus in self.corpora(sequences)]
        return scipy.sparse.vstack(parts, format="csr")

    def feature_names(self) -> list[str]:
        return [name for kind in self.kinds() for name in kind.names()]

    def weights(self) -> scipy.sparse.csr_array:
        """[features, outputs]"""
        return scipy.sparse.vstack([kind.weights() for kind in self.kinds()], format="csr")

    def kinds(self) -> list[terms.Terms]:
        """Its terms by kind, in the order of the features."""
        numbers = {label: self.output(label) for label in {term.label for term in self.patterns}}
        outputs = [numbers[term.label] for term in self.patterns]
        exact = terms.Patterns(self.patterns, outputs, len(self.intercepts), self.features)
        both = self.features.both_strands
        banks = [bank for bank in (self.motifs, self.filters) if bank]
        return [
            exact,
            *(terms.Matrices(bank, both) for bank in banks),
            *(terms.Composition(block, both, self.symbols) for block in self.composition),
        ]

    def marked_by(self, motif: Motif) -> Label:
        """The class in which a motif is enriched, or "high" or "low"."""
        if motif.marks is not None:
            return motif.marks
        if len(motif.weights) > 1:  # Format 1 has only the weights to go by.
            return self.classes[int(np.argmax(motif.weights))]
        return (self.classes or HALVES)[motif.weights[0] > 0]

    def enriched_motifs(self) -> list[Motif]:
        """Those of the positive class or of high values; of many classes, all."""
        other = None if len(self.classes) > 2 else (self.classes or HALVES)[0]
        return [motif for motif in self._own_motifs() if self.marked_by(motif) != other]

    def other_motifs(self) -> list[Motif]:
        """Those of low values, or of a negative class that is no shuffle."""
        hidden = self.motifs if self.training.get("shuffled_negatives") else self.enriched_motifs()
        return [motif for motif in self._own_motifs() if motif not in hidden]

    def _own_motifs(self) -> list[Motif]:
        """One of several outputs also holds those that only the others have, with p = 1."""
        return [motif for motif in self.motifs if motif.p_value < 1 or motif.marks is None]

    def shown_motifs(self) -> list[Motif]:
        """The enriched ones, and then the others."""
        return [*self.enriched_motifs(), *self.other_motifs()]

    def plot_logo(self, motif: Motif, ax: Axes | None = None, *, reverse: bool = False) -> Axes:
        """Draws a motif, or its reverse complement, on these Matplotlib axes or on new ones."""
        from jaxmotif.export import logos

        return logos.plot(logos.Logo.of(motif.probabilities, self.alphabet, reverse=reverse), ax)

    def output(self, label: Label | None) -> int:
        """The number of the score that belongs to a class."""
        if len(self.intercepts) == 1:
            return 0
        if label not in self.classes:
            raise InputError(f"the model has no class {label!r}")
        return self.classes.index(label)

    def explain(self, sequence: Text, label: Label | None = None) -> Explanation:
        """Splits a score into its parts. Of many classes, `label`'s or the predicted one's."""
        [corpus] = self.corpora([sequence])
        [scores] = self.scorer()(corpus)
        output = int(scores.argmax()) if label is None else self.output(label)
        intercept = self.intercepts[output]
        whose = self.classes[output] if len(scores) > 1 else None
        parts = explaining.split(self.kinds(), output, intercept, self.windows, corpus)
        return Explanation(float(scores[output]), intercept, parts, whose)

    def find_sites(
        self, sequences: Iterable[Text], *, distinct: bool = False
    ) -> Iterator[sites.Sites]:
        """Every match of every term, in chunks, in order; or only the best of each place."""
        kinds, first = self.kinds(), 0
        for corpus in self.corpora(sequences):
            for found in terms.all_sites(kinds, corpus, distinct=distinct):
                yield found._replace(rows=found.rows + first)
            first += len(corpus.lengths)

    def corpora(self, sequences: Iterable[Text]) -> Iterator[Corpus]:
        """The sequences as tokens, a batch at a time."""
        texts = alphabets.as_list(sequences)
        alphabets.refuse_nucleotides_as_protein(texts, self.alphabet)
        return alphabets.encode_batches(texts, self.alphabet, self.reading)

    def batches(self, sequences: Iterable[Text], size: int) -> Iterator[Corpus]:
        """The same in smaller batches, of which there is at least one."""
        for corpus in self.corpora(sequences):
            yield from corpus.batches(size) if len(corpus.tokens) else [corpus]

    def decide(self, scores: np.ndarray) -> np.ndarray:
        if not self.classes:
            return losses.predicted(self.loss, scores[:, 0])
        mixed = len({type(label) for label in self.classes}) > 1
        numbers = metrics.predicted_classes(scores - self.threshold)
        return np.array(self.classes, object if mixed else None)[numbers]

    def with_threshold(self, threshold: float) -> Model:
        """The same scores, of which those above this one mean the positive class."""
        if len(self.classes) != 2:
            raise InputError("a threshold needs a model of two classes")
        if not math.isfinite(threshold):
            raise InputError(f"a threshold must be a finite score, not {threshold}")
        return dataclasses.replace(self, threshold=float(threshold))

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        """Each class's own sigmoid, scaled so that they sum to 1."""
        if self.loss != "logistic":
            raise InputError(f"probabilities need the logistic loss; this model has {self.loss}")
        logs = -np.logaddexp(0, np.hstack([scores, -scores]) if scores.shape[1] == 1 else -scores)
        shares = np.exp(logs - logs.max(1, keepdims=True))
        return shares / shares.sum(1, keepdims=True)

    def save(self, folder: files.PathLike, extras: Mapping[str, str] | None = None) -> None:
        """Writes model.json, patterns.tsv, the files of any motifs, and any `extras`."""
        from jaxmotif.export import folder as writers  # They take a Model.

        writers.save(self, folder, extras or {})

    def to_json(self) -> str:
        records = {"features": vars(self.features), "reading": self.reading._asdict()}
        return model_file.dumps(
            vars(self) | records | {"windows": self.windows and self.windows._asdict()}
        )

"""The fitted model: scoring, explaining and saving."""

from __future__ import annotations

import dataclasses
import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif.core import losses, metrics
from jaxmotif.core.features import Features
from jaxmotif.core.labels import Label, Labels
from jaxmotif.data import alphabets
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Reading, Text
from jaxmotif.data.corpus import Corpus
from jaxmotif.errors import InputError
from jaxmotif.model import explaining, model_file, sites, terms
from jaxmotif.model.composition import Block
from jaxmotif.model.explaining import Explanation
from jaxmotif.model.matrices import Filter, Known, Motif
from jaxmotif.model.terms import Term
from jaxmotif.model.windows import Windows
from jaxmotif.system import files

if TYPE_CHECKING:
    from matplotlib.axes import Axes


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

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        parts = f"{len(self.patterns)} patterns, {len(self.motifs)} motifs"
        return f"Model({self.alphabet}, {task}, {parts})"

    def _repr_html_(self) -> str:
        from jaxmotif.export import page

        return page.for_notebook(self)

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
        """Accuracy, AUC, average precision, F1, MCC and confusions; or correlations and RMSE."""
        truth, scores = self.match_labels(labels), self.scores(sequences)
        if len(truth.values) != len(scores) or not len(scores):
            raise InputError(f"there are {len(truth.values)} labels for {len(scores)} sequences")
        return metrics.summarize(truth, losses.predicted(self.loss, scores))

    def match_labels(self, labels: Iterable[object]) -> Labels:
        named = self.training.get("options", {}).get("positive_class") is not None
        return labelling.match(labels, self.classes, named=named)

    def scores(self, sequences: Iterable[Text]) -> np.ndarray:
        """[sequences, outputs] scores, from which `decide` and `probabilities` work."""
        return np.vstack(list(map(self.corpus_scores, self._corpora(sequences))))

    def corpus_scores(self, corpus: Corpus) -> np.ndarray:
        def plain(own: Corpus) -> np.ndarray:
            return sum(kind.scores(own) for kind in self.kinds()) + np.array(self.intercepts)

        return self.windows.scores(corpus, plain) if self.windows else plain(corpus)

    def transform(self, sequences: Iterable[Text]) -> scipy.sparse.csr_array:
        """[sequences, features] the values of the terms, as `feature_names` lists them."""
        parts = [terms.all_values(self.kinds(), corpus) for corpus in self._corpora(sequences)]
        return scipy.sparse.vstack(parts, format="csr")

    def feature_names(self) -> list[str]:
        return [name for kind in self.kinds() for name in kind.names()]

    def weights(self) -> scipy.sparse.csr_array:
        """[features, outputs]"""
        return scipy.sparse.vstack([kind.weights() for kind in self.kinds()], format="csr")

    def kinds(self) -> list[terms.Terms]:
        """Its terms by kind, in the order of the features."""
        outputs = [self.output(term.label) for term in self.patterns]
        exact = terms.Patterns(self.patterns, outputs, len(self.intercepts), self.features)
        banks = [bank for bank in (self.motifs, self.filters) if bank]
        return [
            exact,
            *(terms.Matrices(bank, self.features.both_strands) for bank in banks),
            *(terms.Composition(block, self.features.both_strands) for block in self.composition),
        ]

    def marked_by(self, motif: Motif) -> Label:
        """The class in which a motif is enriched, or "high" or "low"."""
        if motif.marks is not None:
            return motif.marks
        if len(motif.weights) > 1:  # Format 1 has only the weights to go by.
            return self.classes[int(np.argmax(motif.weights))]
        return (self.classes or ("low", "high"))[motif.weights[0] > 0]

    def enriched_motifs(self) -> list[Motif]:
        """Those of the positive class or of high values; of many classes, all."""
        other = None if len(self.classes) > 2 else (self.classes or ["low"])[0]
        return [motif for motif in self.motifs if self.marked_by(motif) != other]

    def other_motifs(self) -> list[Motif]:
        """Those of low values, or of a negative class that is no shuffle."""
        hidden = self.motifs if self.training.get("shuffled_negatives") else self.enriched_motifs()
        return [motif for motif in self.motifs if motif not in hidden]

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
        return self.explain_each([sequence], [label])[0]

    def explain_each(
        self, sequences: Sequence[Text], labels: Sequence[Label | None]
    ) -> list[Explanation]:
        given, explanations = iter(labels), []
        for corpus in self._corpora(sequences):
            for label, scores, parts in zip(
                itertools.islice(given, len(corpus.lengths)),
                self.corpus_scores(corpus),
                explaining.split(self.kinds(), self.intercepts, self.windows, corpus),
                strict=True,
            ):
                output = int(scores.argmax()) if label is None else self.output(label)
                whose = self.classes[output] if len(self.intercepts) > 1 else None
                totals = float(scores[output]), self.intercepts[output]
                explanations.append(Explanation(*totals, parts(output), whose))
        return explanations

    def find_sites(
        self, sequences: Iterable[Text], *, distinct: bool = False
    ) -> Iterator[sites.Sites]:
        """Every match of every term, in chunks, in order; or only the best of each place."""
        kinds, first = self.kinds(), 0
        for corpus in self._corpora(sequences):
            for found in terms.all_sites(kinds, corpus, distinct=distinct):
                yield found._replace(rows=found.rows + first)
            first += len(corpus.lengths)

    def _corpora(self, sequences: Iterable[Text]) -> Iterator[Corpus]:
        """The sequences as tokens, a batch at a time."""
        texts = alphabets.as_list(sequences)
        alphabets.refuse_nucleotides_as_protein(texts, self.alphabet)
        return alphabets.encode_batches(texts, self.alphabet, self.reading)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        if not self.classes:
            return losses.predicted(self.loss, scores[:, 0])
        mixed = len({type(label) for label in self.classes}) > 1
        return np.array(self.classes, object if mixed else None)[metrics.predicted_classes(scores)]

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


def load(folder: files.PathLike) -> Model:
    """Opens a model from its folder, or from the model.json itself."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "model.json"
    return from_json(files.read_bytes(path), str(path))


def from_json(content: str | bytes, source: str) -> Model:
    with model_file.opened(content, source) as fields:
        parts: dict[str, Any] = {
            "features": Features(**fields["features"]),
            "reading": Reading(**fields["reading"]),
            "patterns": tuple(Term(**term) for term in fields["patterns"]),
            "motifs": tuple(map(_motif, fields["motifs"])),
            "filters": tuple(Filter(**own) for own in fields["filters"]),
            "composition": tuple(Block(**block) for block in fields["composition"]),
            "windows": fields["windows"] and Windows(**fields["windows"]),
        }
        return Model(**fields | parts)


def _motif(fields: Mapping[str, Any]) -> Motif:
    return Motif(**fields)._replace(known=tuple(Known(**own) for own in fields.get("known", ())))

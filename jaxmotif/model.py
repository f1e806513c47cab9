"""The fitted model: scoring, explaining and saving."""

from __future__ import annotations

import collections
import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy  # Its `sparse` loads on first use, which a plain fit never makes.

from jaxmotif import metrics, model_file, patterns, sites
from jaxmotif.data import alphabets, cells, files
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Corpus, Text
from jaxmotif.data.labels import Label, Labels
from jaxmotif.errors import InputError
from jaxmotif.features import Features
from jaxmotif.motifs import meme, scoring
from jaxmotif.motifs.scoring import Motif
from jaxmotif.patterns import Pattern


class Term(NamedTuple):
    """One pattern of a model."""

    pattern: str
    weight: float
    label: Label | None  # the class whose score it adds to, where there are more than two
    support: tuple[int, ...]  # training sequences that hold it, by class if there are classes
    tokens: tuple[str | None, ...]  # None is a wildcard
    position: int | None


class Contribution(NamedTuple):
    """What one pattern or motif adds to one sequence's score."""

    name: str
    contribution: float
    sites: tuple[tuple[int, int, str], ...]  # start from 0, exclusive end, strand


class Explanation(NamedTuple):
    """score = intercept + Σ contributions, of which the largest come first."""

    score: float
    intercept: float
    contributions: list[Contribution]
    label: Label | None  # whose score it is, where there are more than two classes


@dataclasses.dataclass(frozen=True, repr=False)
class Model:
    """score = intercept + Σ weight × the value of a pattern or motif in the sequence.

    Attributes:
      classes: none for regression. Of two, the positive comes last.
      intercepts: one, or one a class where there are more than two.
      patterns, motifs: the strongest first.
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

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        parts = f"{len(self.patterns)} patterns, {len(self.motifs)} motifs"
        return f"Model({self.alphabet}, {task}, {parts})"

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
        """Accuracy, AUC, average precision, F1 and confusions; or Pearson, Spearman and RMSE."""
        truth, scores = self.match_labels(labels), self.scores(sequences)
        if len(truth.values) != len(scores) or not len(scores):
            raise InputError(f"there are {len(truth.values)} labels for {len(scores)} sequences")
        return metrics.summarize(truth, scores)

    def match_labels(self, labels: Iterable[object]) -> Labels:
        named = self.training.get("options", {}).get("positive_class") is not None
        return labelling.match(labels, self.classes, named=named)

    def scores(self, sequences: Iterable[Text]) -> np.ndarray:
        """[sequences, outputs] scores, from which `decide` and `probabilities` work."""
        # Many classes may use one pattern, which is then matched once.
        distinct = {(t.tokens, t.position): t for t in self.patterns}
        numbers = {key: number for number, key in enumerate(distinct)}
        rows = [numbers[t.tokens, t.position] for t in self.patterns]
        rows += range(len(numbers), len(numbers) + len(self.motifs))
        entries, weights = self.weights().tocoo(), np.zeros((len(set(rows)), len(self.intercepts)))
        np.add.at(weights, (np.array(rows, int)[entries.row], entries.col), entries.data)
        lean = dataclasses.replace(self, patterns=tuple(distinct.values()))
        parts = [lean._values(corpus) @ weights for corpus in self._corpora(sequences)]
        return np.vstack(parts) + self.intercepts

    def transform(self, sequences: Iterable[Text]) -> scipy.sparse.csr_array:
        """[sequences, features] the values of the patterns, then of the motifs."""
        return scipy.sparse.vstack(
            [self._values(c) for c in self._corpora(sequences)], format="csr"
        )

    def feature_names(self) -> list[str]:
        return [term.pattern for term in self.patterns] + [motif.name for motif in self.motifs]

    def weights(self) -> scipy.sparse.csr_array:
        """[features, outputs]"""
        count, outputs = len(self.patterns), len(self.intercepts)
        entries = [t.weight for t in self.patterns], [self.output(t.label) for t in self.patterns]
        exact = scipy.sparse.csr_array((*entries, range(count + 1)), shape=(count, outputs))
        soft = np.reshape([motif.weights for motif in self.motifs], (-1, outputs))
        return scipy.sparse.vstack([exact, scipy.sparse.csr_array(soft)], format="csr")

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
        places = collections.defaultdict(list)
        for found in self.find_sites(sequences):
            for row, start, end, flipped, feature in zip(
                *(f.tolist() for f in found[:5]), strict=True
            ):
                places[row, feature].append((start, end, "+-"[flipped]))
        values, weights, names = self.transform(sequences), self.weights(), self.feature_names()
        scores, explanations = (values @ weights).toarray() + self.intercepts, []
        for row, label in enumerate(labels):
            output = int(scores[row].argmax()) if label is None else self.output(label)
            parts = (values[[row]].toarray() * weights[:, [output]].toarray().T)[0]
            order = np.argsort(-abs(parts), kind="stable")[: np.count_nonzero(parts)].tolist()
            listed = [Contribution(names[j], float(parts[j]), tuple(places[row, j])) for j in order]
            whose = self.classes[output] if len(self.intercepts) > 1 else None
            explanations.append(
                Explanation(float(scores[row, output]), self.intercepts[output], listed, whose)
            )
        return explanations

    def find_sites(self, sequences: Iterable[Text]) -> Iterator[sites.Sites]:
        """Every match of every pattern and motif, in chunks, in order."""
        first = 0
        for corpus in self._corpora(sequences):
            for found in sites.find(self._patterns(), self.motifs, self.features, corpus):
                yield found._replace(rows=found.rows + first)
            first += len(corpus.lengths)

    def _patterns(self) -> list[Pattern]:
        return [Pattern(term.tokens, term.position) for term in self.patterns]

    def _values(self, corpus: Corpus) -> scipy.sparse.csr_array:
        exact = patterns.values(self._patterns(), corpus, self.features)
        if not self.motifs:
            return exact
        bank = scoring.Bank.of(self.motifs)
        soft = scoring.values(bank, corpus, both_strands=self.features.both_strands)
        return scipy.sparse.hstack([exact, scipy.sparse.csr_array(soft)], format="csr")

    def _corpora(self, sequences: Iterable[Text]) -> Iterator[Corpus]:
        """The sequences as tokens, a batch at a time."""
        texts = alphabets.as_list(sequences)
        alphabets.refuse_nucleotides_as_protein(texts, self.alphabet)
        return alphabets.encode_batches(texts, self.alphabet)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        if not self.classes:
            return scores[:, 0]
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
        """Writes model.json, patterns.tsv, motifs.meme if there are motifs, and any `extras`."""
        contents = {**(extras or {}), "patterns.tsv": self._table()}
        if self.motifs:
            strands = self.features.both_strands
            contents["motifs.meme"] = meme.text(self.motifs, self.alphabet, both_strands=strands)
        contents["model.json"] = self.to_json()
        is_same = files.holds(Path(folder) / "model.json", contents["model.json"])
        files.write_files(folder, contents)
        for name in () if is_same else {"motifs.meme", "report.html"} - set(contents):
            files.remove_if_ours(Path(folder) / name)  # It describes an earlier model.

    def to_json(self) -> str:
        return model_file.dumps(vars(self) | {"features": vars(self.features)})

    def _table(self) -> str:
        many = len(self.classes) > 2
        supports = [f"support_{label}" for label in self.classes] or ["support"]
        rows = [
            (cells.as_text(t.pattern), t.weight, *[t.label] * many, *t.support)
            for t in self.patterns
        ]
        return cells.format_tsv([("pattern", "weight", *["class"] * many, *supports), *rows])


def load(folder: files.PathLike) -> Model:
    """Opens a model from its folder, or from the model.json itself."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "model.json"
    return from_json(files.read_bytes(path), str(path))


def from_json(content: str | bytes, source: str) -> Model:
    with model_file.opened(content, source) as fields:
        parts: dict[str, Any] = {
            "features": Features(**fields["features"]),
            "patterns": tuple(Term(**term) for term in fields["patterns"]),
            "motifs": tuple(Motif(**motif) for motif in fields["motifs"]),
        }
        return Model(**fields | parts)

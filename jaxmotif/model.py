"""The fitted model and its file."""

import dataclasses
import itertools
import json
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse

from jaxmotif import metrics
from jaxmotif.data import alphabets, files
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Text
from jaxmotif.data.labels import Label
from jaxmotif.errors import InputError, RowError
from jaxmotif.features import RESCALINGS, Features
from jaxmotif.losses import LOSSES
from jaxmotif.patterns import Pattern

FORMAT = 1
_BATCH = 1 << 22  # characters scored at once


class Term(NamedTuple):
    """One pattern of a model."""

    pattern: str
    weight: float
    label: Label | None  # the class whose score it adds to, where there are more than two
    support: tuple[
        int, ...
    ]  # training sequences that hold it, by class; one number without classes
    tokens: tuple[str | None, ...]  # None is a wildcard
    position: int | None


@dataclasses.dataclass(frozen=True, repr=False)
class Model:
    """score = intercept + Σ weight × the pattern's value in the sequence.

    Attributes:
      classes: none for regression. Of two, the positive comes last.
      intercepts: one, or one a class where there are more than two.
      patterns: the strongest first.
      training: what the fit read and chose, and how it ended. Prediction doesn't use it.
      columns: the names of the table columns that the model was fitted on, by role.
    """

    alphabet: str
    features: Features
    loss: str
    classes: tuple[Label, ...]
    intercepts: tuple[float, ...]
    patterns: tuple[Term, ...]
    training: dict[str, Any]
    columns: dict[str, str] = dataclasses.field(default_factory=dict)

    def __repr__(self) -> str:
        task = f"{len(self.classes)} classes" if self.classes else "regression"
        return f"Model({self.alphabet}, {task}, {len(self.patterns)} patterns)"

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
        truth, scores = labelling.match(labels, self.classes), self.scores(sequences)
        if len(truth.values) != len(scores) or not len(scores):
            raise InputError(f"there are {len(truth.values)} labels for {len(scores)} sequences")
        return metrics.summarize(truth, scores)

    def scores(self, sequences: Iterable[Text]) -> np.ndarray:
        """[sequences, outputs] scores, from which `decide` and `probabilities` work."""
        texts = alphabets.as_list(sequences)
        alphabets.refuse_nucleotides_as_protein(texts, self.alphabet)
        patterns = [Pattern(term.tokens, term.position) for term in self.patterns]
        outputs = [0 if t.label is None else self.classes.index(t.label) for t in self.patterns]
        weights = scipy.sparse.csr_array(
            ([term.weight for term in self.patterns], outputs, range(len(patterns) + 1)),
            shape=(len(patterns), len(self.intercepts)),
        )
        scores = np.tile(self.intercepts, (len(texts), 1))
        for batch in _batches(texts):
            try:
                corpus = alphabets.encode(texts[batch], self.alphabet)
            except RowError as error:
                raise RowError(batch.start + error.row, error.fault) from None
            scores[batch] += (self.features.matrix(patterns, corpus) @ weights).toarray()
        return scores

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

    def save(self, folder: files.PathLike) -> None:
        """Writes model.json and patterns.tsv."""
        files.write_files(folder, {"patterns.tsv": self._table(), "model.json": self._json()})

    def _table(self) -> str:
        many = len(self.classes) > 2
        supports = [f"support_{label}" for label in self.classes] or ["support"]
        rows = [(t.pattern, t.weight, *[t.label] * many, *t.support) for t in self.patterns]
        return files.format_tsv([("pattern", "weight", *["class"] * many, *supports), *rows])

    def _json(self) -> str:
        """One line a field, and one a pattern, so that the file can be read and compared."""
        fields = {"format": FORMAT} | vars(self) | {"features": vars(self.features)}
        del fields["patterns"]
        head = "".join(f' "{name}": {_dumps(value)},\n' for name, value in fields.items())
        terms = ",\n".join(f"  {_dumps(term._asdict())}" for term in self.patterns)
        return f'{{\n{head} "patterns": [\n{terms}\n ]\n}}\n'


def load(folder: files.PathLike) -> Model:
    """Opens a model from its folder, or from the model.json itself."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "model.json"
    content = files.read_bytes(path)
    try:
        fields = json.loads(content)
        version = fields.pop("format")
        if version == FORMAT:
            return _checked(_from_fields(fields))
        if version > FORMAT:
            raise InputError(f"{path}: format {version} is newer than this jaxmotif; upgrade it")
    except InputError:
        raise
    except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
        pass
    raise InputError(f"{path}: this is not a whole jaxmotif model; copy or fit it again")


def _from_fields(fields: dict[str, Any]) -> Model:
    def frozen(record: dict[str, Any]) -> dict[str, Any]:
        return {name: tuple(v) if isinstance(v, list) else v for name, v in record.items()}

    terms = [Term(**frozen(term)) for term in fields["patterns"]]
    return Model(**frozen(fields | {"patterns": terms, "features": Features(**fields["features"])}))


def _checked(model: Model) -> Model:
    """Raises ValueError unless prediction can rely on every field."""
    many = len(model.classes) > 2
    numbers = [*model.intercepts, *(term.weight for term in model.patterns)]
    stranded = model.features.both_strands
    sound = (
        model.alphabet in alphabets.ALPHABETS
        and model.loss in LOSSES
        and model.features.rescale in RESCALINGS
        and (len(model.classes) >= 2 or (not model.classes and model.loss == "squared"))
        and all(isinstance(label, Label) for label in model.classes)
        and len(model.intercepts) == (len(model.classes) if many else 1)
        and all(isinstance(number, float) and math.isfinite(number) for number in numbers)
        and all(isinstance(name, str) for name in model.columns.values())
        and all(
            (term.label in model.classes if many else term.label is None)
            and (
                term.position is None or (type(term.position) is int and 0 < term.position < 2**62)
            )
            and all(token is None or isinstance(token, str) for token in term.tokens)
            and any(term.tokens)
            and not (stranded and set(term.tokens) - {*"ACGT", None})
            for term in model.patterns
        )
    )
    if not sound:
        raise ValueError("unsound model")
    return model


def _dumps(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _batches(texts: Sequence[Text]) -> Iterator[slice]:
    batch_numbers = np.cumsum([len(text) + 1 for text in texts]) // _BATCH
    edges = [0, *(np.flatnonzero(np.diff(batch_numbers)) + 1).tolist(), len(texts)]
    return (slice(begin, end) for begin, end in itertools.pairwise(edges))

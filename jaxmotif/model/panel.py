"""The models of several label columns, which were fitted together."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from jaxmotif.core.labels import HALVES
from jaxmotif.data import alphabets, containers
from jaxmotif.data import labels as labelling
from jaxmotif.data.alphabets import Text
from jaxmotif.data.labels import NEGATIVE, POSITIVE
from jaxmotif.errors import InputError
from jaxmotif.model import model_file
from jaxmotif.model.fitted import Model
from jaxmotif.model.matrices import Motif
from jaxmotif.system import files


@dataclasses.dataclass(frozen=True, repr=False)
class Panel:
    """Each output is an ordinary model with one score. A motif has one name in all of them."""

    outputs: dict[str, Model]

    def __repr__(self) -> str:
        return f"Panel({self.alphabet}, {', '.join(self.outputs)})"

    def _repr_html_(self) -> str:
        from jaxmotif.export import page

        return page.for_notebook(self)

    def __getitem__(self, name: str) -> Model:
        return self.outputs[name]

    def by_output(self) -> dict[str, Model]:
        return self.outputs

    @property
    def first(self) -> Model:
        """For what all outputs share: their alphabet, rows and kind of label."""
        return next(iter(self.outputs.values()))

    @property
    def alphabet(self) -> str:
        return self.first.alphabet

    def scores(self, sequences: Iterable[Text]) -> np.ndarray:
        """[sequences, outputs]"""
        texts = alphabets.as_list(sequences)
        return np.hstack([model.scores(texts) for model in self.outputs.values()])

    def predict(self, sequences: Iterable[Text]) -> dict[str, np.ndarray]:
        texts = alphabets.as_list(sequences)
        return {name: model.predict(texts) for name, model in self.outputs.items()}

    def evaluate(self, sequences: Iterable[Text], labels: Any) -> dict[str, dict[str, Any]]:
        """For a dict or table of columns, each on the rows that it labels."""
        texts, measures = alphabets.as_list(sequences), {}
        columns = containers.columns(labels)
        if not columns or not columns.keys() <= self.outputs.keys():
            raise InputError(f"give labels in columns named {', '.join(self.outputs)}")
        for name, cells in columns.items():
            if len(cells) != len(texts):
                raise InputError(f"there are {len(cells)} labels for {len(texts)} sequences")
            with labelling.filled_rows(name, cells) as rows:
                own = [texts[row] for row in rows], [cells[row] for row in rows]
                measures[name] = self[name].evaluate(*own)
        return measures

    def with_threshold(self, threshold: float) -> Panel:
        return Panel({name: own.with_threshold(threshold) for name, own in self.outputs.items()})

    def versions(self, motif: Motif) -> dict[str, Motif]:
        """By output, the motif of this name with that output's figures."""
        pairs = ((name, own) for name, model in self.outputs.items() for own in model.motifs)
        return {name: own for name, own in pairs if own.name == motif.name}

    def overview(self) -> Model:
        """For listing, not for scoring. Each motif comes from the output that it marks best."""
        sides = (NEGATIVE, POSITIVE) if self.first.classes else ()

        def marked(model: Model, motif: Motif) -> Motif:
            side = model.classes.index(model.marked_by(motif)) if sides else None
            return motif if side is None else motif._replace(marks=sides[side])

        def rank(motif: Motif) -> tuple[bool, bool, float]:
            return motif.p_value == 1, motif.marks in (NEGATIVE, HALVES[0]), motif.p_value

        by_name: dict[str, list[Motif]] = {}
        for model in self.outputs.values():
            for motif in model.motifs:
                by_name.setdefault(motif.name, []).append(marked(model, motif))
        motifs = tuple(min(versions, key=rank) for versions in by_name.values())
        return dataclasses.replace(self.first, classes=sides, patterns=(), motifs=motifs)

    def save(self, folder: files.PathLike, extras: Mapping[str, str] | None = None) -> None:
        from jaxmotif.export import folder as writers

        writers.save(self, folder, extras or {})

    def to_json(self) -> str:
        texts = {name: model.to_json() for name, model in self.outputs.items()}
        return model_file.dumps_outputs(self.alphabet, texts)

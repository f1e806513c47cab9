"""Fits and scores real data sets: a folder each, holding `train.*` and `test.*`."""

import dataclasses
import itertools
from pathlib import Path
from typing import Any

import numpy as np

from jaxmotif.core import metrics
from jaxmotif.core.palette import COLOURS
from jaxmotif.core.settings import MAPPING, TEXT, Rule, Settings, setting, whole
from jaxmotif.data import labels, reading
from jaxmotif.data.dataset import Dataset
from jaxmotif.errors import InputError
from jaxmotif.fitting import pipeline
from jaxmotif.fitting.options import Options
from jaxmotif.sweep import engine, figures, intervals

COLUMNS = ("dataset", "seed", "measure", "score", "low", "high", "patterns", "seconds")
_RESAMPLES = 200
_FOLDER = Rule("a folder", lambda value: bool(value) and Path(str(value)).is_dir(), str)


@dataclasses.dataclass(frozen=True)
class Config(Settings):
    data: str = setting("", _FOLDER)
    datasets: tuple[str, ...] = setting((), TEXT)
    options: dict[str, dict[str, Any]] = setting({}, MAPPING)  # `label_column`, or of `fit`
    seeds: int = setting(1, whole(1, 1000))


def arguments(folder: Path, split: str) -> dict[str, Any]:
    """Those of `read`, for SPLIT.pos.* with SPLIT.neg.*, or SPLIT.* with any SPLIT.labels.*."""
    roles = {"pos": "positives", "neg": "negatives", "labels": "labels"}
    found = {roles.get(p.name.split(".")[1], "path"): p for p in sorted(folder.glob(f"{split}.*"))}
    if not found:
        raise InputError(f"config.datasets: {folder} holds no {split}.* file")
    return found


def study(config: Config) -> engine.Study:
    folders = {name: Path(config.data) / name for name in config.datasets}
    for name, folder in folders.items():
        arguments(folder, "train"), arguments(folder, "test")
        given = dict(config.options.get(name, {}))
        given.pop("label_column", None)
        try:
            Options.of(given)
        except InputError as error:
            raise InputError(f"config.options of {name}: {error}") from None

    def fit(job: tuple[str, int]) -> tuple[Any, Dataset]:
        options: dict[str, Any] = {**config.options.get(job[0], {}), "seed": job[1]}
        column = options.pop("label_column", None)
        train, test = (
            reading.read(**arguments(folders[job[0]], s), label_column=column)
            for s in ("train", "test")
        )
        options = {"loss": train.implied_loss(), "groups": train.groups} | options
        with train.located_errors():
            return pipeline.fit(train.sequences, train.labels, **options), test

    def rows(job: tuple[str, int], outputs: tuple[Any, Dataset]) -> list[engine.Row]:
        model, test = outputs
        with test.located_errors():
            truth, scores = model.match_labels(test.labels or ()), model.scores(test.sequences)
        is_ranking = len(model.classes) == 2 and model.alphabet != "words"
        measure = "auc" if is_ranking else "accuracy" if model.classes else "pearson"
        return [(*job, measure, *_bootstrap(truth, scores, measure), len(model.patterns))]

    jobs = list(itertools.product(config.datasets, range(config.seeds)))
    return engine.Study(
        engine.record("applications", config),
        COLUMNS,
        jobs,
        rows_per_job=1,
        shape=lambda job: None,
        on_host=fit,
        inputs=lambda job: None,
        run=None,
        rows=rows,
        summarize=lambda runs: _summarize(runs, config.datasets),
        timed=True,
        text_columns=["dataset"],
        since="0.3.0",
    )


run_sweep = engine.sweeper(Config, study)


def _bootstrap(truth: labels.Labels, scores: np.ndarray, measure: str) -> list[float]:
    """The score, and its 95% interval over resampled test rows."""

    def score(rows: np.ndarray) -> float:
        if measure == "pearson":  # Ranking 40,000 rows for each resample would be wasted.
            found = metrics.pearson(truth.values[rows], scores[rows, 0])
        else:
            drawn = truth._replace(values=truth.values[rows])
            found = metrics.summarize(drawn, scores[rows])[measure]
        return np.nan if found is None else found

    rng, count = np.random.default_rng(0), len(scores)
    resampled = [score(rng.integers(count, size=count)) for _ in range(_RESAMPLES)]
    return np.round(
        [score(np.arange(count)), *np.nanquantile(resampled, [0.025, 0.975])], 6
    ).tolist()


def _summarize(runs: intervals.Runs, names: tuple[str, ...]) -> intervals.Files:
    figure, [[axis]] = figures.panels(1, 1, size=(5, 1 + 0.25 * len(names)))
    rows = []
    for number, name in enumerate(names):
        own = intervals.where(runs, dataset=name)
        score, low, high, patterns, seconds = (own[column].mean() for column in COLUMNS[3:])
        measure = own["measure"][0]
        rows.append(
            [
                name,
                measure,
                f"{score:.3f}",
                f"{low:.3f} to {high:.3f}",
                f"{patterns:,.0f}",
                f"{seconds:.1f}",
            ]
        )
        colour = COLOURS[["auc", "accuracy", "pearson"].index(measure)]
        axis.plot([low, high], [number] * 2, color=colour)
        axis.plot(score, number, "o", color=colour, label=measure)
    axis.set(
        yticks=range(len(names)),
        yticklabels=names,
        ylim=(len(names) - 0.5, -0.5),
        xlabel="test score",
    )
    head = ["Set", "Measure", "Test score", "95% interval", "Patterns", "Seconds"]
    picture = figures.png(figure, "Real data, with 95% bootstrap intervals")
    return {"applications.md": intervals.markdown(head, rows), "applications.png": picture}

"""SEQL on your own data: penalties, L1 ratios, losses and resamples, over one index."""

import collections
import dataclasses
import functools
import hashlib
import itertools
import json
import logging
import os
from typing import Any, NamedTuple

import jax
import numpy as np
from jax import lax

from jaxmotif import seql
from jaxmotif.core import losses, metrics
from jaxmotif.core.labels import Labels
from jaxmotif.core.settings import MAPPING, TEXT, Rule, Settings, one_of, positive, setting, whole
from jaxmotif.data import reading
from jaxmotif.data.pattern_options import PatternOptions
from jaxmotif.errors import InputError
from jaxmotif.export import cells
from jaxmotif.fitting import outputs, preparing
from jaxmotif.fitting.options import Options
from jaxmotif.fitting.preparing import Prepared
from jaxmotif.seql import indexing
from jaxmotif.sweep import engine, figures, intervals
from jaxmotif.sweep.workdir import name_of

SETTINGS = ("loss", "l1_ratio", "penalty")
COLUMNS = (*SETTINGS, "resample", "seed", "score", "patterns", "steps", "converged", "selected")
_KEPT = 0.8  # of the groups, in a subsample
_PATH = Rule("a file or folder", lambda value: isinstance(value, str | os.PathLike), os.fspath)
_READING = ["positives", "negatives", "labels", "encoding"]
_READING += [f"{role}_column" for role in ("sequence", "label", "weight", "group")]
_OPTIONS = {field.name for field in dataclasses.fields(PatternOptions)}
_OPTIONS |= {"positive_class", "class_weight", "keep_na"}

_log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True)
class Config(Settings):
    """The data are named as for `jaxmotif fit`, with `data` for its first argument."""

    data: str = setting("", _PATH)
    positives: str = setting("", _PATH)
    negatives: str = setting("", _PATH)
    labels: str = setting("", _PATH)
    encoding: str = setting("", TEXT)
    sequence_column: str = setting("", TEXT)
    label_column: str = setting("", TEXT)
    weight_column: str = setting("", TEXT)
    group_column: str = setting("", TEXT)
    options: dict[str, Any] = setting({}, MAPPING)  # those of `fit` for patterns and classes
    penalty: tuple[float, ...] = setting(tuple(2.0**n for n in range(8)), positive())
    l1_ratio: tuple[float, ...] = setting((1.0,), positive(most=1))
    loss: tuple[Any, ...] = setting(("auto",), one_of("auto", *losses.LOSSES, or_function=True))
    seeds: int = setting(5, whole(1, 100_000))
    resample: str = setting("bootstrap", one_of("bootstrap", "subsample"))
    max_steps: int = setting(3000, whole(1, 100_000))


class Job(NamedTuple):
    loss: Any
    l1_ratio: float
    penalty: float
    seed: int


class Shape(NamedTuple):
    loss: Any
    max_steps: int


class Fitted(NamedTuple):
    """Each field has a row for each output: one, or one a class."""

    scores: Any  # [rows]
    nodes: Any  # [max_steps] those with the largest weights
    weights: Any  # [max_steps]
    info: seql.Info


def run(shape: Shape, inputs: Any, index: seql.Index, targets: jax.Array) -> Fitted:
    """One job, for targets [outputs, rows]."""
    penalty, l1_ratio, weights = inputs

    def one(labels: jax.Array) -> Fitted:
        problem = seql.problem(index, labels, penalty, l1_ratio, weights)
        state = seql.init(index, problem, loss=shape.loss)
        state, info = seql.run(index, problem, state, shape.max_steps, loss=shape.loss)
        nodes = lax.top_k(abs(state.weights), min(shape.max_steps, len(state.weights)))[1]
        return Fitted(state.scores, nodes, state.weights[nodes], info)

    return lax.map(one, targets)


def draws(data: Prepared, resample: str, seed: int) -> np.ndarray:
    """[rows] how often each is drawn. Whole groups are, class by class."""
    groups, truth = data.validation.groups.numbers, data.truth
    rng, counts = np.random.default_rng(seed), np.zeros(groups.max() + 1)
    strata = np.zeros(len(counts), int)
    if truth.classes:
        np.maximum.at(strata, groups, truth.values)
    for stratum in np.unique(strata):
        own = np.flatnonzero(strata == stratum)
        if resample == "bootstrap":
            np.add.at(counts, rng.choice(own, len(own)), 1)
        else:
            counts[rng.choice(own, max(int(_KEPT * len(own)), 1), replace=False)] = 1 / _KEPT
    return counts[groups]


def study(config: Config) -> engine.Study[Job]:
    data = _prepare(config)
    truth, index = data.truth, indexing.of_corpus(data.corpus, data.options, data.reading)
    named = [data.loss.name if loss == "auto" else loss for loss in config.loss]
    for loss in named:
        outputs.check_loss(truth, losses.of(loss).name)
    settings = itertools.product(
        dict.fromkeys(named), config.l1_ratio, config.penalty, range(config.seeds)
    )
    drawn = functools.lru_cache(64)(functools.partial(draws, data, config.resample))
    names = functools.cache(lambda node: index.text.patterns(np.array([node]))[0])

    def inputs(job: Job) -> Any:
        return (
            np.float32(job.penalty),
            np.float32(job.l1_ratio),
            (data.weights * drawn(job.seed)).astype(np.float32),
        )

    def rows(job: Job, fitted: Fitted) -> list[engine.Row]:
        left_out = (drawn(job.seed) == 0) & (data.weights > 0)
        score = _score(
            truth, losses.predicted(job.loss, fitted.scores), data.validation.weights, left_out
        )
        selected = sorted(map(names, np.unique(fitted.nodes[fitted.weights != 0]).tolist()))
        effort = len(selected), int(fitted.info.steps.max()), bool(fitted.info.converged.all())
        own = name_of(job.loss), job.l1_ratio, job.penalty, config.resample, job.seed
        return [(*own, score, *effort, json.dumps(selected))]

    return engine.Study(
        config=engine.record("seql", config) | {"contents": _digest(data)},
        columns=COLUMNS,
        jobs=list(map(Job._make, settings)),
        rows_per_job=1,
        shape=lambda job: Shape(job.loss, config.max_steps),
        inputs=inputs,
        shared=(index, truth.targets.astype(np.float32)),
        run=run,
        rows=rows,
        summarize=lambda runs: _summarize(runs, "AUC" if truth.classes else "Pearson's r"),
        text_columns=["loss", "selected"],
        since="0.3.0",
    )


run_sweep = engine.sweeper(Config, study)


def _prepare(config: Config) -> Prepared:
    if unknown := set(config.options) - _OPTIONS:
        raise InputError(
            f"config.options can't hold {min(unknown)}; it takes {', '.join(sorted(_OPTIONS))}"
        )
    if not (config.data or config.positives):
        raise InputError("give the sequences as --config.data=FILE, or as --config.positives=FILE")
    given: dict[str, Any] = {name: getattr(config, name) or None for name in _READING}
    read = reading.read(
        config.data or None, **given, alphabet=config.options.get("alphabet", "auto")
    )
    if read.labels is None and not config.positives:
        raise InputError(f"{config.data}: no labels; add --config.labels=TABLE")
    # The losses say whether numbers are classes. No rows are held out for a fixed penalty.
    loss = None if "auto" in config.loss else config.loss[0]
    if set(config.loss) & set(losses.FOR_CLASSES):
        loss = "logistic"
    options = Options.of(
        {"max_gap": 0} | config.options | {"loss": loss or read.implied_loss(), "penalty": 1}
    )
    with read.located_errors():
        if isinstance(read.labels, dict):
            raise InputError("config.label_column must name one column")
        columns = preparing.prepare(read.sequences, read.labels, read.weights, read.groups, options)
    [data] = columns.values()
    return data._replace(corpus=data.corpus._replace(tokens=data.corpus.tokens[:]))


def _digest(data: Prepared) -> str:
    """A workdir must not go on with a file that has changed."""
    arrays = data.corpus.tokens, data.truth.values, data.weights, data.validation.groups.numbers
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def _score(truth: Labels, scores: np.ndarray, weights: np.ndarray, rows: np.ndarray) -> float:
    if not rows.any():
        return np.nan
    found = metrics.summarize(
        truth._replace(values=truth.values[rows]), scores.T[rows].astype(float), weights[rows]
    )
    score = found[metrics.leading(truth.classes)]
    return np.nan if score is None else round(score, 6)


def _summarize(runs: intervals.Runs, measure: str) -> intervals.Files:
    figure, [axes] = figures.panels(1, 2, sharex=True)
    written: intervals.Files = {"selection.tsv": _selection(runs)}
    for axis, column, title in zip(
        axes, ["score", "patterns"], [f"{measure} on the rows left out", "patterns"], strict=True
    ):
        found = intervals.estimate(runs, column, SETTINGS)
        written[f"{column}.csv"] = intervals.as_csv(found, column, SETTINGS)
        for (loss, ratio), points in intervals.curves(found).items():
            figures.line(axis, points, label=f"{loss}, L1 ratio {ratio:g}")
        axis.set(xscale="log", xlabel="penalty C", ylabel=title)
    axes[1].set_yscale("symlog", linthresh=1)
    axes[1].set_ylim(bottom=0)
    title = "Score and size against the penalty, with 95% intervals over resamples"
    if stopped := np.count_nonzero(~runs["converged"]):
        remark = f"{stopped} of {len(runs['converged'])} runs stopped at config.max_steps"
        _log.warning(remark)
        title += f"\n{remark}"
    return written | {"seql.png": figures.png(figure, title)}


def _selection(runs: intervals.Runs) -> str:
    """For each setting, the share of its resamples that selected each pattern."""
    counts: dict[tuple, collections.Counter[str]] = collections.defaultdict(collections.Counter)
    for *own, selected in zip(
        *(runs[name].tolist() for name in (*SETTINGS, "selected")), strict=True
    ):
        counts[tuple(own)].update(json.loads(selected))
    seeds = len(set(runs["seed"].tolist()))
    rows = [
        (*own, cells.as_text(pattern), count / seeds)
        for own, patterns in counts.items()
        for pattern, count in patterns.most_common()
    ]
    return cells.format_tsv([(*SETTINGS, "pattern", "share"), *rows])

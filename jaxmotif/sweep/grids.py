"""Any pure function over a grid of settings and seeds."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable, Iterable, Mapping
from typing import Any

import jax
import numpy as np

from jaxmotif.core.settings import whole
from jaxmotif.errors import InputError
from jaxmotif.sweep import engine, intervals
from jaxmotif.sweep.workdir import name_of
from jaxmotif.system.files import PathLike
from jaxmotif.system.hosts import ALONE, Hosts

_Job = tuple[tuple[Any, ...], int]  # a value of each axis, and the seed


def grid(
    function: Callable[..., Mapping[str, Any]],
    axes: Mapping[str, Iterable[Any]],
    *,
    seeds: int = 1,
    workdir: PathLike | None = None,
    batch_size: int | None = None,
    hosts: Hosts = ALONE,
) -> intervals.Runs:
    """Runs `function(key, **settings)` for every combination and seed, and returns the columns.

    Args:
      function: pure; it returns a dict of scalars.
      axes: the values of each setting. An axis of floats is traced, so its values share
        one compilation. Any other is static, and may set a shape or choose a branch.
      workdir: gets runs.csv, and for each result its means with intervals. A stopped grid goes on.
    """
    listed = {name: _values(name, values) for name, values in axes.items()}
    if (
        not whole(1).accepts(seeds)
        or math.prod(map(len, listed.values())) * seeds > engine.MAX_RUNS
    ):
        raise InputError(f"seeds must be from 1, and make at most {engine.MAX_RUNS:,} runs")
    traced = [name for name, values in listed.items() if set(map(type, values)) == {float}]
    jobs = list(itertools.product(itertools.product(*listed.values()), range(seeds)))

    def shape(job: _Job) -> tuple[tuple[str, Any], ...]:
        return tuple(pair for pair in zip(listed, job[0], strict=True) if pair[0] not in traced)

    def inputs(job: _Job) -> tuple[np.ndarray, dict[str, np.float32]]:
        settings = dict(zip(listed, job[0], strict=True))
        identity = sorted((name, name_of(value)) for name, value in settings.items())
        return engine.key_data(identity, job[1]), {n: np.float32(settings[n]) for n in traced}

    def run(
        static: tuple[tuple[str, Any], ...], own: tuple[jax.Array, dict[str, jax.Array]]
    ) -> Any:
        return function(engine.key(own[0]), **dict(static), **own[1])

    firsts = {shape(job): job for job in jobs[::seeds]}
    outlines = [
        jax.eval_shape(functools.partial(run, own), inputs(job)) for own, job in firsts.items()
    ]
    results = _result_types(outlines, listed)

    def rows(job: _Job, found: Mapping[str, np.ndarray]) -> list[engine.Row]:
        return [
            (
                *map(name_of, job[0]),
                job[1],
                *(kind(found[name]) for name, kind in results.items()),
            )
        ]

    def summarize(runs: intervals.Runs) -> intervals.Files:
        by = list(listed)
        means = {name: intervals.estimate(runs, name, by) for name in results}
        return {f"mean_{name}.csv": intervals.as_csv(own, name, by) for name, own in means.items()}

    named = {name: list(map(name_of, values)) for name, values in listed.items()}
    study = engine.Study(
        config={"study": name_of(function), "axes": named, "seeds": seeds},
        columns=(*listed, "seed", *results),
        jobs=jobs,
        rows_per_job=1,
        shape=shape,
        inputs=inputs,
        run=run,
        rows=rows,
        summarize=summarize,
        text_columns=[name for name, values in named.items() if str in map(type, values)],
    )
    return engine.run(study, workdir, batch_size=batch_size, hosts=hosts)


def _values(name: str, given: Any) -> list[Any]:
    is_many = isinstance(given, Iterable) and not isinstance(given, str)
    values = [
        v.item() if getattr(v, "shape", None) == () else v for v in (given if is_many else [given])
    ]
    if not all(isinstance(value, Hashable) and not hasattr(value, "shape") for value in values):
        raise InputError(
            f"the axis {name} takes numbers, text, functions or tuples, not lists or arrays"
        )
    if {type(value) for value in values} == {int, float}:
        values = list(map(float, values))
    if not values or len(set(map(name_of, values))) < len(values):
        raise InputError(
            f"the axis {name} must list at least one value, each once and by its own name"
        )
    return values


def _result_types(outlines: list[Any], axes: Iterable[str]) -> dict[str, type]:
    """By name: bool or int if it is that under every static setting, and else float."""
    names = outlines[0] if isinstance(outlines[0], Mapping) else {}
    are_plain = all(name.isidentifier() and name not in (*axes, "seed") for name in names)
    are_alike = all(isinstance(own, Mapping) and own.keys() == names.keys() for own in outlines)
    if not (are_plain and are_alike) or any(
        getattr(v, "shape", None) != () for own in outlines for v in own.values()
    ):
        raise InputError(
            "the function must return a dict of scalars, always under the same plain names, "
            "other than `seed` and those of the axes"
        )
    kinds = {name: "".join(sorted({own[name].dtype.kind for own in outlines})) for name in names}
    return {name: {"b": bool, "i": int, "u": int}.get(kind, float) for name, kind in kinds.items()}

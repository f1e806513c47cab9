"""Every feature, and the processes that use it through each interface."""

import json
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jaxmotif
from benchmarks import datasets, generated
from jaxmotif.data.genome.reference import Genome

_NEW_OPTIONS = ("max_patterns", "stability", "target_fpr")
_PEER_LIMIT = 60  # seconds


class Job(NamedTuple):
    """One case at one size. `{out}` in an argument stands for a new folder."""

    interfaces: dict[str, list[str]]  # the arguments of `python`, the main interface first
    peers: Callable[[], dict[str, tuple[float, float | None]]] = dict  # seconds and score
    score: Callable[[Path], float] | None = None  # of what the main interface wrote
    earlier: Sequence[list[str]] = ()  # release 0.2.0's commands for the job; the last is timed


Case = Callable[[Path, int], Job]  # a folder for inputs, and the scale


def _inputs(root: Path, kind: str, scale: int) -> Path:
    folder = root / f"{list(generated.KINDS).index(kind)}-{scale}"
    if not folder.exists():
        generated.write(folder, generated.KINDS[kind], scale)
    return folder


def _call(function: str, **arguments: Any) -> list[str]:
    return ["-m", "benchmarks.calls", function, json.dumps(arguments, default=str)]


def _flags(options: dict[str, Any], prefix: str = "") -> list[str]:
    return [f"--{prefix}{name}={value}" for name, value in options.items()]


def _peer(name: str, folder: Path, alphabet: str, measure: str) -> tuple[float, float | None]:
    splits = {split: datasets.arguments(folder, split) for split in ("train", "test")}
    command = _call("peer", name=name, **splits, alphabet=alphabet, measure=measure)
    try:
        done = subprocess.run(
            [sys.executable, *command], capture_output=True, check=True, timeout=_PEER_LIMIT
        )
    except subprocess.TimeoutExpired:
        return _PEER_LIMIT, None
    seconds, score, _ = json.loads(done.stdout.splitlines()[-1])
    return seconds, score


def fit(kind: str, peers: tuple[str, ...] = (), report: bool = False, **options: Any) -> Case:
    """The plain fit, unless the options name stages."""
    shape, options = generated.KINDS[kind], {"stages": "patterns"} | options
    measure = {0: "pearson", 2: "auc"}.get(len(shape.shares), "accuracy")

    def job(root: Path, scale: int) -> Job:
        folder = _inputs(root, kind, scale)
        data = datasets.arguments(folder, "train")
        flags = [*datasets.flags(folder, "train"), *_flags(options | {"report": report})]
        interfaces = {"command": ["-m", "jaxmotif", "fit", *flags, "--out={out}"]}
        if not report:
            interfaces["Python"] = _call("fit", data=data, options=options, out="{out}")
            interfaces["estimator"] = _call(
                "estimator", data=data, options=options, measurements=not shape.shares
            )

        def score(out: Path) -> float:
            test = datasets.read(folder, "test")
            return jaxmotif.load(out).evaluate(test.sequences, test.labels)[measure]

        earlier = [flag for flag in interfaces["command"] if not flag.startswith("--stages")]
        is_new = options.get("loss") == "huber" or {*options} & {*_NEW_OPTIONS}
        return Job(
            interfaces,
            lambda: {name: _peer(name, folder, shape.alphabet, measure) for name in peers},
            score,
            [] if is_new else [earlier],
        )

    return job


def _model(root: Path, kind: str, options: dict[str, Any]) -> Path:
    """Of the usual size."""
    model = _inputs(root, kind, 1) / "-".join(["model", *options])
    if not model.exists():
        train = datasets.read(model.parent, "train")
        jaxmotif.fit(train.sequences, train.labels, **options).save(model)
    return model


def use(verb: str, kind: str, **options: Any) -> Case:
    """On test rows. For a default model of DNA, release 0.2.0 uses one with 16 motifs."""

    def job(root: Path, scale: int) -> Job:
        model = _model(root, kind, options)
        data = datasets.arguments(_inputs(root, kind, scale), "test")
        interfaces = {"Python": _call("use", data=data, verb=verb, model=model)}
        if verb == "report":
            return Job(interfaces)
        old, train = f"{model}-earlier", datasets.flags(model.parent, "train")
        earlier = [
            [
                "-m",
                "jaxmotif",
                "fit",
                *train,
                f"--out={old}",
                *([] if options else ["--motifs=16"]),
            ],
            ["-m", "jaxmotif", verb, old, str(data["path"])],
        ]
        command = {"command": ["-m", "jaxmotif", verb, str(model), str(data["path"])]}
        return Job(command | interfaces, earlier=[] if verb == "explain" else earlier)

    return job


def on_genome(verb: str) -> Case:
    """At the usual size, 2 million bases with 1,000 peaks or 10,000 variants."""

    def job(root: Path, scale: int) -> Job:
        genome = generated.write_genome(root / f"genome-{scale}.fa", 2_000_000 * scale)
        if verb == "fit":
            peaks = generated.write_peaks(root / f"{scale}.bed", Genome(genome), 1000 * scale)
            data = {"positives": peaks, "genome": genome}
            call = _call("fit", data=data, options={"strands": "both"}, out="{out}")
            return Job(
                {"command": ["-m", "jaxmotif", "fit", *_flags(data), "--out={out}"], "Python": call}
            )
        model, path, more = _model(root, "dna", {}), genome, {}
        if verb == "variants":
            path = generated.write_variants(root / f"{scale}.vcf", Genome(genome), 10_000 * scale)
            more = {"genome": genome}
        command = ["-m", "jaxmotif", verb, str(model), str(path), *_flags(more)]
        return Job(
            {
                "command": command,
                "Python": _call("effects", verb=verb, model=model, path=path, **more),
            }
        )

    return job


def launch(launcher: str, study: str, config: str, seeds: int, **fields: Any) -> Case:
    def job(root: Path, scale: int) -> Job:
        chosen = fields | {"seeds": seeds * scale}
        if study == "applications":
            chosen |= {"data": str(root), "datasets": (_inputs(root, "dna", 1).name,)}
        if study == "seql":  # Here the data grow, not the seeds.
            chosen |= {
                "seeds": seeds,
                "data": str(datasets.arguments(_inputs(root, "dna", scale), "train")["path"]),
            }
        flags = [f"--config=configs/{config}.py", "--workdir={out}", *_flags(chosen, "config.")]
        call = _call("sweep", study=study, config=config, fields=chosen, workdir="{out}")
        command = ["-m", f"launch.{launcher}", *flags]
        earlier = [command] if study in ("bias", "simulation", "trained") else []
        return Job({"launcher": command, "Python": call}, earlier=earlier)

    return job


SKLEARN, BOTH = ("scikit-learn",), ("scikit-learn", "C++")
_SIMULATION = {"alphabet_sizes": (4,), "lengths": (50,), "sizes": (1000,), "motif_lengths": (8,)}
_SIMULATION |= {
    "sparsities": (1,),
    "noises": (0.05,),
    "losses": ("logistic",),
    "tasks": ("classes",),
}
_COMPARISON = {"lengths": (20,), "alphabet_sizes": (4,), "sizes": (500,)}

CASES = {
    **{kind: fit(kind, BOTH) for kind in ("dna", "protein", "many short", "few long", "1:100")},
    "heavy repeats": fit("heavy repeats", BOTH),
    **{kind: fit(kind, SKLEARN) for kind in ("chars", "50,000 words", "bytes", "30 classes")},
    "squared loss": fit("measurements", SKLEARN),
    "rna": fit("rna"),
    "hex": fit("hex"),
    "squared hinge": fit("dna", loss="squared_hinge"),
    "huber": fit("measurements", loss="huber"),
    "greedy": fit("dna", solver="greedy", max_steps=300),
    "both strands": fit("dna", strands="both"),
    "wildcards": fit("dna", max_gap=1),
    "positions": fit("aligned", positions=True),
    "counts, idf": fit("dna", features="counts", rescale="idf"),
    "default dna": fit("dna", stages="auto"),
    "default protein": fit("protein", stages="auto"),
    "default words": fit("50,000 words", stages="auto"),
    "20 terms": fit("dna", stages="auto", max_patterns=20),
    "50 resamples": fit("dna", stability=50),
    "threshold": fit("dna", target_fpr=0.01),
    "peaks": on_genome("fit"),
    "scan": on_genome("scan"),
    "variants": on_genome("variants"),
    "explain": use("explain", "dna"),
    "with the report": fit("dna", report=True),
    "predict": use("predict", "dna", stages="patterns"),
    "predict words": use("predict", "50,000 words", stages="patterns"),
    "predict default": use("predict", "dna"),
    "evaluate": use("evaluate", "30 classes", stages="patterns"),
    "sites": use("sites", "dna"),
    "report of motifs": use("report", "dna"),
    "launch.bias": launch("bias", "bias", "bias_table1", 10),
    "launch.seql": launch("seql", "seql", "seql", 5, max_steps=300),
    "launch.simulate": launch("simulate", "simulation", "simulation", 5, **_SIMULATION),
    "launch.train": launch("train", "trained", "trained", 1),
    "launch.compare": launch("compare", "comparison", "comparison", 1, **_COMPARISON),
    "launch.applications": launch("applications", "applications", "applications", 1),
}

"""The index and the matcher on generated text: python -m benchmarks.kernels"""

import concurrent.futures
import multiprocessing
import re
import time
from pathlib import Path

import numpy as np

from benchmarks import timing
from jaxmotif.core import features
from jaxmotif.core.features import Features
from jaxmotif.data import alphabets, corpus
from jaxmotif.model.fitted import Model
from jaxmotif.model.terms import Term
from jaxmotif.seql.index import building, part, text

_BASES = np.frombuffer(b"ACGT", np.uint8)


def generate(kind: str, symbols: int) -> list[str] | list[bytes]:
    rng = np.random.default_rng(1)
    if kind == "random bytes":
        return [rng.bytes(10_000) for _ in range(symbols // 10_000)]
    if kind == "one repeated symbol":
        return ["A" * symbols]
    if kind == "300 near-identical genomes":
        rows = np.tile(rng.choice(_BASES, symbols // 300), (300, 1))
        rows = np.where(rng.random(rows.shape) < 0.001, rng.choice(_BASES, rows.shape), rows)
    else:
        rows = rng.choice(_BASES, (symbols // 100, 100))
    return [row.tobytes().decode() for row in rows]


def _resident(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0])


def index_cost(kind: str, symbols: int) -> tuple[float, float]:
    """Seconds once compiled, and the rise in resident bytes at the first build's peak."""

    def build(corpus: corpus.Corpus) -> float:
        begin = time.perf_counter()
        rules = part.Rules.of(Features(), features.Limits(), corpus.lengths)
        building.whole(text.SearchText(corpus), rules)
        return time.perf_counter() - begin

    build(alphabets.encode(["ACGT"], "dna"))  # Starts JAX and its compiler.
    corpus = alphabets.encode(generate(kind, symbols), "bytes" if "bytes" in kind else "dna")
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _resident("VmRSS")
    build(corpus)
    peak = _resident("VmHWM") - before
    return build(corpus), peak


def predict_rate(*, both_strands: bool) -> float:
    """Symbols a second, for 1,000 patterns of 3 to 10 bases cut from the data."""
    rng, sequences = np.random.default_rng(2), generate("random DNA", 10_000_000)
    texts = {str(sequence[: rng.integers(3, 11)]): None for sequence in sequences[:3000]}
    terms = tuple(Term(t, 1.0, None, (1,), tuple(t), None) for t in list(texts)[:1000])
    model = Model("dna", Features(both_strands), "squared", (), (0.0,), terms)
    begin = time.perf_counter()
    model.predict(sequences)
    return 10_000_000 / (time.perf_counter() - begin)


if __name__ == "__main__":
    timing.header("Text", "Symbols", "s per million", "Peak bytes a symbol")
    cases = [("random DNA", 10**7), ("random bytes", 10**7), ("random DNA", 10**6)]
    cases += [("one repeated symbol", 10**6), ("300 near-identical genomes", 10**6)]
    for kind, size in cases:
        with concurrent.futures.ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn")
        ) as pool:
            seconds, peak = pool.submit(index_cost, kind, size).result()
        timing.row(kind, f"{size:,}", f"{seconds / size * 1e6:.2f}", f"{peak / size:.0f}")
    timing.header("`predict`, 1,000 patterns", "Million symbols a second")
    for both in (False, True):
        rate = predict_rate(both_strands=both)
        timing.row("both strands" if both else "one strand", f"{rate / 1e6:.1f}")

"""Seeded sequences for tests."""

import numpy as np


def random_text(rng, length, symbols="ACGT"):
    return "".join(rng.choice(list(symbols), length))


def awkward(seed, rows=14, longest=16, symbols="ACGT"):
    """Repeats, copies, empty sequences and unknown symbols."""
    rng = np.random.default_rng(seed)
    sequences = []
    for _ in range(rows):
        text = random_text(rng, rng.integers(1, longest), symbols)
        cut = rng.integers(len(text))
        earlier = sequences[rng.integers(len(sequences))] if sequences else text
        kinds = [text, text, text, "", earlier, (earlier[cut:] + text)[:longest]]
        kinds += [(text[: rng.integers(1, 4)] * longest)[:longest], text[:cut] + "N" + text[cut:]]
        sequences.append(kinds[rng.integers(len(kinds))])
    return sequences


def planted(seed, motif="GATTACAG", rows=300, length=40, symbols="ACGT", at=None):
    """Sequences sorted by class, the first half with the motif, and their 1/0 labels."""
    rng = np.random.default_rng(seed)
    sequences = [random_text(rng, length, symbols) for _ in range(rows)]
    for row in range(rows // 2):
        site = "".join(rng.choice(list(symbols)) if s == "*" else s for s in motif)
        start = rng.integers(length - len(motif) + 1) if at is None else at
        sequences[row] = sequences[row][:start] + site + sequences[row][start + len(motif) :]
    return sequences, [1] * (rows // 2) + [0] * (rows - rows // 2)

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


def genome(seed, motif="TGACCGTAAG", sizes=(60_000, 40_000), sites=150):
    """Chromosomes by name, and the summits (chromosome, place) at which the motif lies.

    GC content drifts along them, and every fifth kilobase is soft-masked.
    """
    rng, chromosomes, summits = np.random.default_rng(seed), {}, []
    for number, size in enumerate(sizes, 1):
        is_gc = rng.random(size) < 0.5 + 0.15 * np.sin(np.arange(size) / 3000)
        bases = np.array(list("ATGC"))[2 * is_gc + rng.integers(2, size=size)]
        slots = rng.choice(size // 200 - 2, sites * size // sum(sizes), replace=False)
        for start in (200 * np.sort(slots) + 200).tolist():
            forms = motif, motif[::-1].translate(str.maketrans("ACGT", "TGCA"))
            bases[start : start + len(motif)] = list(forms[rng.integers(2)])
            summits.append((f"chr{number}", start + int(rng.integers(-10, 20))))
        is_masked = np.arange(size) // 1000 % 5 == 0
        chromosomes[f"chr{number}"] = "".join(np.where(is_masked, np.char.lower(bases), bases))
    return chromosomes, summits


def fasta(records, width=60):
    return "".join(
        f">{name}\n" + "".join(f"{text[at : at + width]}\n" for at in range(0, len(text), width))
        for name, text in records.items()
    )


def narrow_peaks(summits):
    return "".join(
        f"{chrom}\t{at - 70 - n % 50}\t{at + 90}\tpeak{n}\t0\t.\t{n}.5\t-1\t-1\t{70 + n % 50}\n"
        for n, (chrom, at) in enumerate(summits)
    )

"""Motifs in the MEME suite's minimal text format."""

import numpy as np

from jaxmotif.model.fitted import Model
from jaxmotif.system import files


def text(model: Model) -> str | None:
    """The enriched motifs. E holds the corrected p-value."""
    motifs, alphabet = model.enriched_motifs(), model.alphabet
    if not motifs:
        return None
    symbols = model.symbols
    kept = [at for at, symbol in enumerate(symbols) if alphabet != "protein" or symbol not in "OU"]
    letters = [symbols[at] for at in kept]
    blocks = ["MEME version 4", files.MARK, f"ALPHABET= {''.join(letters)}"]
    if alphabet != "protein":
        blocks.append("strands: + -" if model.features.both_strands else "strands: +")
    chances = np.mean([motif.chances for motif in motifs], axis=0)[kept]
    pairs = zip(letters, chances / chances.sum(), strict=True)
    background = " ".join(f"{letter} {chance:.6f}" for letter, chance in pairs)
    blocks.append(f"Background letter frequencies\n{background}")
    for motif in motifs:
        shares = np.array(motif.probabilities)[:, kept]
        rows = [" ".join(f"{p:.6f}" for p in row) for row in shares / shares.sum(1, keepdims=True)]
        sizes = f"alength= {len(letters)} w= {len(rows)} nsites= {motif.sites}"
        head = f"letter-probability matrix: {sizes} E= {motif.p_value:.2e}"
        blocks.append("\n".join([f"MOTIF {motif.name} {motif.consensus}", head, *rows]))
    return "\n\n".join(blocks) + "\n\n"

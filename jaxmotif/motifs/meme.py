"""Motifs in the MEME suite's minimal text format."""

from collections.abc import Sequence

import numpy as np

from jaxmotif.data import alphabets, files
from jaxmotif.motifs.scoring import Motif


def text(motifs: Sequence[Motif], alphabet: str, *, both_strands: bool) -> str:
    """The background is uniform, as the matrices' log-odds are. E holds the corrected p-value."""
    symbols = alphabets.encode([], alphabet).symbols
    kept = [at for at, symbol in enumerate(symbols) if alphabet != "protein" or symbol not in "OU"]
    letters = [symbols[at] for at in kept]
    blocks = ["MEME version 4", files.MARK, f"ALPHABET= {''.join(letters)}"]
    if alphabet != "protein":
        blocks.append("strands: + -" if both_strands else "strands: +")
    background = " ".join(f"{letter} {1 / len(letters):.4f}" for letter in letters)
    blocks.append(f"Background letter frequencies\n{background}")
    for motif in motifs:
        shares = np.array(motif.probabilities)[:, kept]
        rows = [" ".join(f"{p:.6f}" for p in row) for row in shares / shares.sum(1, keepdims=True)]
        sizes = f"alength= {len(letters)} w= {len(rows)} nsites= {motif.sites}"
        head = f"letter-probability matrix: {sizes} E= {motif.p_value:.2e}"
        blocks.append("\n".join([f"MOTIF {motif.name} {motif.consensus}", head, *rows]))
    return "\n\n".join(blocks) + "\n\n"

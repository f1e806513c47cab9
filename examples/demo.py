"""Plants a motif in random DNA and finds it again, then runs a quick Table 1."""

import numpy as np

import jaxmotif
from jaxmotif.export import summaries
from jaxmotif.studies.bias_summaries import table1_text

rng = np.random.default_rng(0)
motif = "".join(rng.choice(list("ACGT"), 8))
sequences = ["".join(row) for row in rng.choice(list("ACGT"), (1000, 60))]
labels = ["planted"] * 300 + ["background"] * 700
for row, start in enumerate(rng.integers(0, 53, 300)):
    sequences[row] = sequences[row][:start] + motif + sequences[row][start + 8 :]

print(f"Planted motif: {motif}\n")
print(summaries.fitted(jaxmotif.fit(sequences, labels)))

print("\nEntropy of untrained networks' states, beside Bodén and Hawkins' Table 1:\n")
print(table1_text(jaxmotif.bias_sweep(seeds=10)))

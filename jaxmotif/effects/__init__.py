"""What a model says of single symbols, of variants, and along a genome. Nothing here needs JAX."""

from jaxmotif.effects.changes import variants
from jaxmotif.effects.symbols import contributions, mutations, one_hot, plot
from jaxmotif.effects.tracks import scan

__all__ = ["contributions", "mutations", "one_hot", "plot", "scan", "variants"]

"""Which motifs tell these sequences apart? Readable models for DNA, protein, text and bytes."""

from jaxmotif.data.dataset import Dataset, read
from jaxmotif.errors import InputError
from jaxmotif.fitting import fit
from jaxmotif.model import Model, load

__all__ = ["Dataset", "InputError", "Model", "fit", "load", "read"]

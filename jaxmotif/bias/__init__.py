"""Bodén and Hawkins' experiment as pure functions, each for one run and safe under jit and vmap."""

from jaxmotif.bias.clustering import Clustering, entropy, kmeans, seed_centres
from jaxmotif.bias.networks import (
    FeedForward,
    Recurrent,
    feedforward_states,
    random_feedforward,
    random_recurrent,
    recurrent_states,
)
from jaxmotif.data.synthetic import (
    EMPTY,
    WILDCARD,
    labelled_sequences,
    matches_anywhere,
    matches_at,
    random_motif,
)

__all__ = [
    "EMPTY",
    "WILDCARD",
    "Clustering",
    "FeedForward",
    "Recurrent",
    "entropy",
    "feedforward_states",
    "kmeans",
    "labelled_sequences",
    "matches_anywhere",
    "matches_at",
    "random_feedforward",
    "random_motif",
    "random_recurrent",
    "recurrent_states",
    "seed_centres",
]

"""Bodén and Hawkins' experiment as pure functions, each for one run and safe under jit and vmap."""

from jaxmotif.bias.clustering import Clustering, entropy, kmeans, seed_centres
from jaxmotif.bias.generators import (
    EMPTY,
    WILDCARD,
    labelled_sequences,
    matches_anywhere,
    matches_at,
    random_motif,
)
from jaxmotif.bias.networks import (
    GRU,
    FeedForward,
    Recurrent,
    feedforward_states,
    gru_states,
    random_feedforward,
    random_gru,
    random_recurrent,
    recurrent_states,
)

__all__ = [
    "EMPTY",
    "GRU",
    "WILDCARD",
    "Clustering",
    "FeedForward",
    "Recurrent",
    "entropy",
    "feedforward_states",
    "gru_states",
    "kmeans",
    "labelled_sequences",
    "matches_anywhere",
    "matches_at",
    "random_feedforward",
    "random_gru",
    "random_motif",
    "random_recurrent",
    "recurrent_states",
    "seed_centres",
]

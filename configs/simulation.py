"""The slides' simulation: a base setting, and one field changed at a time."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return ConfigDict(
        {
            "seeds": 20,
            "positive_share": 0.1,
            "target_noise": 0.3,
            "penalty_share": 0.05,
            "max_steps": 300,
            # The base setting.
            "alphabet_size": 4,
            "length": 50,
            "size": 1000,
            "motif_length": 8,
            "sparsity": 1,
            "noise": 0.05,
            "loss": "logistic",
            "rescale": "none",
            "task": "classes",
            # The other values of each.
            "alphabet_sizes": (2, 8, 20),
            "lengths": (25, 100, 200),
            "sizes": (250, 500, 4000),
            "motif_lengths": (4, 6, 12, 16),
            "sparsities": (2, 4, 8, 16),
            "noises": (0.0, 0.1, 0.2, 0.3),
            "losses": ("squared_hinge", "squared"),
            "rescales": ("idf", "l2", "length"),
            "tasks": ("regression",),
        }
    )

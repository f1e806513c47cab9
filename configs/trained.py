"""Four networks trained on one setting of the paper's grid."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return ConfigDict(
        {
            "seeds": 10,
            "alphabet_size": 4,
            "length": 20,
            "size": 500,
            "motif_fraction": 1 / 3,
            "wildcard_fraction": 1 / 5,
            "motif_kind": ("position_dependent", "shift_invariant"),
            "hidden": 10,
            "steps": 300,
            "learning_rate": 0.03,
            "network": ("feedforward", "recurrent", "bidirectional", "lstm"),
            "groups": 10,
            "rounds": 10,
        }
    )

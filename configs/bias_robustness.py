"""Does the paper's result survive other activations, weight scales and a GRU?"""

from ml_collections import ConfigDict

from configs import bias_table1


def get_config() -> ConfigDict:
    config = bias_table1.get_config()
    config.summary = "robustness"
    config.alphabet_size = (4,)
    config.motif_fraction = (1 / 3,)
    config.wildcard_fraction = (1 / 5,)
    config.seeds = 30
    config.network = ("feedforward", "recurrent", "gru")
    config.activation = ("sigmoid", "tanh", "relu")
    config.weight_scale = (0.25, 0.5, 1.0, 2.0, 4.0, 8.0)
    config.size_weighted = (
        True  # Saturated states leave groups empty, which must not count as pure.
    )
    return config

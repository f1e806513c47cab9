"""Every method, as length, alphabet and sample size vary around the training study's setting."""

from ml_collections import ConfigDict

from configs import trained


def get_config() -> ConfigDict:
    config = trained.get_config()
    config.method = ("seql", "untrained_feedforward", "untrained_recurrent", *config.network)
    del config.network, config.groups, config.rounds
    config.seeds = 3
    config.lengths = (10, 40)
    config.alphabet_sizes = (2, 20)
    config.sizes = (100, 1500)
    config.max_gap = 1
    config.wildcard_length = 8
    return config

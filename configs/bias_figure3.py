"""Figure 3: both kinds of motif, by the number of symbols."""

from ml_collections import ConfigDict

from configs import bias_figure2


def get_config() -> ConfigDict:
    config = bias_figure2.get_config()
    config.summary = "figure3"
    config.alphabet_size = tuple(range(2, 21, 2))
    return config

"""Every setting of the paper: 576,000 runs."""

from ml_collections import ConfigDict

from configs import bias_figure3


def get_config() -> ConfigDict:
    config = bias_figure3.get_config()
    config.summary = "full_grid"
    config.motif_fraction = (1 / 5, 1 / 3, 1 / 2)
    config.wildcard_fraction = (0.0, 1 / 5, 1 / 3, 1 / 2)
    config.hidden = (5, 10, 20)
    config.groups = (4, 6, 8, 10, 12)
    return config

"""Figure 2: both kinds of motif, by sequence length."""

from ml_collections import ConfigDict

from configs import bias_table1


def get_config() -> ConfigDict:
    config = bias_table1.get_config()
    config.summary = "figure2"
    config.length = (6, 10, 20, 30, 40, 50, 75, 100)
    config.motif_fraction = (1 / 2,)
    config.wildcard_fraction = (1 / 3,)
    config.motif_kind = ("position_dependent", "shift_invariant")
    return config

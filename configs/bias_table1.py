"""Table 1: position-dependent motifs, by their length and share of wildcards."""

from ml_collections import ConfigDict

from jaxmotif.studies.bias import Config


def get_config() -> ConfigDict:
    return ConfigDict(Config.defaults())

"""The slides' simulation: a base setting, and one field changed at a time."""

from ml_collections import ConfigDict

from jaxmotif.studies.simulation import Config


def get_config() -> ConfigDict:
    return ConfigDict(Config.defaults())

"""Four networks trained on one setting of the paper's grid."""

from ml_collections import ConfigDict

from jaxmotif.studies.trained import Config


def get_config() -> ConfigDict:
    return ConfigDict(Config.defaults())

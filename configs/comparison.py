"""Every method, as length, alphabet and sample size vary around the training study's setting."""

from ml_collections import ConfigDict

from jaxmotif.studies.comparison import Config


def get_config() -> ConfigDict:
    return ConfigDict(Config.defaults() | {"seeds": 3})

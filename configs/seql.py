"""SEQL on your own data. Give them as --config.data."""

from ml_collections import ConfigDict
from ml_collections.config_dict import placeholder

from jaxmotif.data.pattern_options import PatternOptions
from jaxmotif.studies.seql import Config


def get_config() -> ConfigDict:
    config = ConfigDict(Config.defaults())
    # Listed so that flags can set them, as in --config.options.strands=both.
    config.options = PatternOptions.defaults() | {"max_gap": 0, "max_length": placeholder(int)}
    config.options.wildcard_length = placeholder(int)
    config.options.max_wildcards = placeholder(int)
    config.options.positive_class = placeholder(str)
    config.options.class_weight = "none"
    config.options.keep_na = False
    return config

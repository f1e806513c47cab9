"""Table 1: position-dependent motifs, by their length and share of wildcards."""

from ml_collections import ConfigDict


def get_config() -> ConfigDict:
    return ConfigDict(
        {
            "summary": "table1",
            "seeds": 10,
            "sequences": 500,
            # The grid: every combination is run.
            "alphabet_size": (2, 4, 20),
            "length": (50,),
            "motif_fraction": (1 / 5, 1 / 3, 1 / 2),
            "wildcard_fraction": (0.0, 1 / 5, 1 / 3, 1 / 2),
            "hidden": (5,),
            "groups": (10,),
            "motif_kind": ("position_dependent",),
            "network": ("feedforward", "recurrent"),
            # Where the paper can be read in two ways.
            "first_symbol_last": True,
            "motif_offset": 0,
            "wildcard_first": False,
            "size_weighted": False,
            "motif_per_seed": True,
        }
    )

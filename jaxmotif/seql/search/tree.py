"""What the wildcard search needs of the text."""

import numpy as np

from jaxmotif.core.features import Features, Limits
from jaxmotif.data.corpus import BREAK
from jaxmotif.seql.index import part
from jaxmotif.seql.index.text import SearchText
from jaxmotif.seql.search import tables
from jaxmotif.seql.search.nodes import Nodes, changes, chunks

MOST_SYMBOLS = 2_000_000_000  # Places are int32.


class Tree:
    """Its top is either `tables`, or the occurrence lists of the `symbols`."""

    def __init__(self, text: SearchText, features: Features, limits: Limits):
        self.text, self.features, self.limits = text, features, limits
        self.hashes = part.row_hashes(len(text.corpus.lengths))
        whole = text.whole()
        tokens, rows = whole.tokens, whole.rows[whole.of_tokens()]
        self.width = int(tokens.max()) + 1
        # following[place, gap]: the symbol after that many wildcards, which match no BREAK.
        following = [tokens]
        for _ in range(limits.widest_gap):
            following.append(np.roll(following[-1], -1) * (tokens != BREAK))
        self.following = np.stack(following, axis=1)
        may_start = tokens != BREAK if features.counts else self._distinct_starts(tokens, rows)
        self.tables, self.symbols = None, list[Nodes]()
        if len(tokens) >= tables.LEAST_PLACES and tables.most_symbols(tokens) > 1:
            self.tables = tables.Tables(tokens, rows, may_start, counts=features.counts)
            return
        places = np.flatnonzero(may_start)
        places = places[np.lexsort((rows[places], tokens[places]))].astype(np.int32)
        sizes = np.diff(np.flatnonzero(changes(tokens[places])), append=len(places))
        self.symbols = list(chunks(Nodes(places, rows[places], sizes, 0 * sizes + 1, 0 * sizes)))

    def _distinct_starts(self, tokens: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Presence needs a row's equal windows only once, which empties out long repeats."""
        windows = rows.astype(np.uint64)
        for offset in range(self.limits.longest_gapped):
            windows ^= windows >> np.uint64(29)
            windows *= np.uint64(0x9E3779B97F4A7C15)
            windows += np.roll(tokens, -offset).astype(np.uint64) << np.uint64(32)
        kept, twins = tokens != BREAK, part.possible_twins(windows, tokens != BREAK)
        kept[twins] = False
        kept[twins[np.unique(windows[twins], return_index=True)[1]]] = True
        return kept

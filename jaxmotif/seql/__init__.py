"""A linear model over all substrings: the index, the gradient scan and the solvers."""

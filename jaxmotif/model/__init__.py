"""The fitted model, its file and its matchers. Nothing here imports JAX."""

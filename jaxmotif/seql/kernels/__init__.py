"""Pure JAX, written for one run: the scan, the greedy step, descent and tree building."""

"""The solvers, and the path that chooses their penalty."""

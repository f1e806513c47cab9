"""The machine: cores and memory, threads, other hosts, files and scratch space."""

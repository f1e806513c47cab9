"""Experiments: one run of each, and its summaries."""

"""Sequences that are given as places in a genome."""

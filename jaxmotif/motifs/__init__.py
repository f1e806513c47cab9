"""Soft motifs: weight matrices grown from a model's strongest patterns."""

"""Sequences and labels to a model."""

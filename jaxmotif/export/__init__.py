"""A model as text, tables, tracks and a page."""

"""One config a table or figure."""

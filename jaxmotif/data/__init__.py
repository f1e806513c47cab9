"""Files and strings to token arrays."""

"""The `jaxmotif` command."""

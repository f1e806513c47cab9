"""Launchers: flags and a config to a study and its workdir."""

"""Every distinct substring of the training text, in memory or in parts."""

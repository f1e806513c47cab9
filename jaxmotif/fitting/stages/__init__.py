"""The stages of a fit. Each gives `Findings`."""

"""An index that doesn't fit in memory."""

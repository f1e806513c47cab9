"""What every other part uses: arrays, labels, losses, measures and settings."""

"""Where a formula holds: as a condition, as a set, or as tiles of a rectangle."""

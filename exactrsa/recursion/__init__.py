"""Fixed points, recurrences and induction over the depth."""

"""The strategy table, and the search for a proof or a counterexample."""

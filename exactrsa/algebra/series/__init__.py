"""Asymptotic series, as interpreters of expression graphs."""

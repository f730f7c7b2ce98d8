"""Interpreters of expression graphs: rationals, balls, intervals and Taylor models; rounding."""

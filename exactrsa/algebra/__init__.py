"""Rational functions, power products, simplification, series, and export to sympy."""

"""Proofs as text and formulas."""

"""Roots and sign charts in one parameter."""

"""Floating-point array programs and their gradients. Their results are not proved."""

"""Limits and series on a domain."""

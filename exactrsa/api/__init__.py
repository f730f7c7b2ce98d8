"""The public classes and functions for quantities, factors, claims, documents and plots."""

"""Budgets, caches, labels, parameters, and scalar expression graphs with their derivatives."""

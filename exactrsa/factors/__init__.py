"""Tensor expressions, sparse storage, contraction and iteration."""

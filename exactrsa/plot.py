"""Figures of sweeps, tables and claims. They need the `plot` extra."""

from exactrsa.api.plot import bars, curves, heatmap, region, surface

__all__ = ["bars", "curves", "heatmap", "region", "surface"]

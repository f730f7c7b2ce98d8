"""Timings against plain baselines, as ratios within one run. See docs/performance.md."""

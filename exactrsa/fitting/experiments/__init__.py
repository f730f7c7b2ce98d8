"""The two analyses of Frank et al. (2009)."""

"""Model arguments, noise channels, utilities, the RSA equations and the papers' models."""

"""Parameter domains, and decisions about signs on them."""

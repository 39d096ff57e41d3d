"""Training a boundary network."""

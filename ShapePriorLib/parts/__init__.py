"""Several structures in one prior, fitted together."""

"""The `shapeprior` command."""

"""Where the image says that the boundary is, and how far to trust it."""

"""Every case as the same mesh."""

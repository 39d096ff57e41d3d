"""Where the image says that the boundary and the landmarks are."""

"""Web pages that need no other file: one for a prior, and one for a shape analysis."""

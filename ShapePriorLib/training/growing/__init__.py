"""A prior that grows one case at a time, without the scans that it has already learned."""

"""Questions put to a prior about one held-out case. Each answers with named numbers."""

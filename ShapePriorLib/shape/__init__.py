"""Shape methods: each infers a shape from landmarks and regularises a whole shape."""

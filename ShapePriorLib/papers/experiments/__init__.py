"""The experiments of the ShapeForest and SSC papers, cross-validated by subject."""

"""Meshes, volumes and transforms, written once for two and three dimensions."""

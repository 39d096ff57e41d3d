"""A prior as one web page: its model card, pictures of its shapes, and its curves."""

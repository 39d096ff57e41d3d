"""The shape methods that the two papers compare their own with."""

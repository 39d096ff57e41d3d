"""Every accuracy figure of the manual and of the shipped model cards, and how it is measured."""

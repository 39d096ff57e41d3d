"""Cohorts that the experiments need and that no archive holds ready-made."""

"""Initialise, refine, correct and judge a fit."""

"""Measuring priors: robustness studies, experiments and reports."""

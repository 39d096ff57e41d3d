"""Building the shipped priors from the public cohorts."""

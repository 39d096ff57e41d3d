"""What the two papers compare with, their experiments, and the cohorts that those need."""

"""Learning a prior of several parts from label maps."""

"""From a cohort of segmentations to a prior."""

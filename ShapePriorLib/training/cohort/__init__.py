"""From the files of a cohort to clean surfaces of one organ and one side."""

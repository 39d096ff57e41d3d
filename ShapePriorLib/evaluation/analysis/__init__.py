"""Shape analysis: where on an organ's surface two groups differ, or a variable has an effect."""

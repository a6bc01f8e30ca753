"""Legal inputs at the stated limits, sent through the public API and commands alone."""

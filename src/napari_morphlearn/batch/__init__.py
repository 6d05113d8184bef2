"""Many files: running a model on them, measuring, and writing tables."""

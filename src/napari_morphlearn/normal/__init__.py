"""Learning from good images alone."""

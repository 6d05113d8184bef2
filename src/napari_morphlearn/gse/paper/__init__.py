"""GSEs as Kar and Chandran published them."""

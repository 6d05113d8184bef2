"""What a results folder keeps, and where."""

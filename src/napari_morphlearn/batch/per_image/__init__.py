"""The work on one image, from reading it to writing its result."""

"""The steps of a procedure. Each is one class."""

"""A results folder, open for correction."""

"""Operators on arrays. They know nothing of models, files or learning."""

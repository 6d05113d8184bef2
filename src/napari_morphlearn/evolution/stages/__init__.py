"""The default search, one module a stage."""

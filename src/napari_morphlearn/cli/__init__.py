"""The `morphlearn` command."""

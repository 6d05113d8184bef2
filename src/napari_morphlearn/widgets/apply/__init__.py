"""The Apply Procedure dock."""

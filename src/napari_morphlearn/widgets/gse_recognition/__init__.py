"""The GSE Recognition dock."""

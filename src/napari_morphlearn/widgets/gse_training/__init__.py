"""The GSE Training dock."""

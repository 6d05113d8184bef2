"""The Gold Sample Optimizer dock."""

"""The Review Results dock."""

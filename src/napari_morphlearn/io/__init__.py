"""Files: images, and versioned JSON written atomically. Knows no model."""

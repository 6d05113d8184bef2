"""Files: images, masks, labels, tables and versioned documents. Knows no model."""

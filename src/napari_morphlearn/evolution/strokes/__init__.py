"""From a painting of strokes to a gold: labels for every pixel of the painted image."""

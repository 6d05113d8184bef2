"""What the search learns from: samples, strokes and their variations."""

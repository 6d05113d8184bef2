"""Grey structuring elements: training, recognition and scanning."""

"""What a run is given: its input files, its settings and its rule."""

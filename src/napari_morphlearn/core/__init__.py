"""Images, paintings, settings, threads and tiles. Knows no model and no file format."""

"""A module for each family of image files. Each yields the `Stored` images of a file."""

"""The docks. This is the only package that knows napari or Qt."""

"""The release."""

from importlib.metadata import version

__version__ = version("napari-morphlearn")

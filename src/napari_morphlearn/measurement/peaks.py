"""How the strongest marks of clean images vary from one image to the next."""

from ..core.arrays import Array

_LEAST_SPREAD = 0.05  # of a peak's logarithm, however alike the images are
_FEW_IMAGES = 0.2  # more for one image, and a quarter of that for two, which show little variety


def mean_and_spread(log_peaks: Array) -> tuple[Array, Array]:
    """Of each column. There is a row for each image."""
    spread = log_peaks.std(axis=0) + _LEAST_SPREAD + _FEW_IMAGES / len(log_peaks) ** 2
    return log_peaks.mean(axis=0), spread

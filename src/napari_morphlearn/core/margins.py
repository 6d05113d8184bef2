"""The strip along a part's rim in which no defect is sought."""

from .errors import MorphLearnError

MARGIN = 3  # pixels. A rim's own blur is about this wide.
MAX_MARGIN = 1000


def check_margin(margin: float) -> None:
    if not 0 <= margin <= MAX_MARGIN:
        raise MorphLearnError(f"The margin must be from 0 to {MAX_MARGIN} pixels.")

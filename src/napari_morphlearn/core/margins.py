"""The strip along a parent's rim in which no object is sought."""

from .errors import MorphLearnError

MARGIN = -1  # the default, which stands for an automatic one
MAX_MARGIN = 1000
_BLUR = 3  # pixels. A rim's own blur is about this wide.
_SHARE = 0.075  # of the parent's radius: in a small one, such as a nucleus, the rim is much of it


def check_margin(margin: float) -> None:
    if margin != MARGIN and not 0 <= margin <= MAX_MARGIN:
        raise MorphLearnError(f"The margin must be from 0 to {MAX_MARGIN} pixels.")


def margin_for(radius: float, margin: float) -> float:
    return min(_BLUR, _SHARE * radius) if margin == MARGIN else margin

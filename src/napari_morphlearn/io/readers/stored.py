"""An image as its file stores it, and putting its axes in order.

Exported scripts carry this module, so it uses standard libraries alone.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

from ...core.arrays import Lazy
from ...core.axes import UNNAMED, channels_last
from ...core.channels import COLOUR_NAMES, are_named
from ...core.errors import MorphLearnError
from ...core.orientation import UPRIGHT, turned_pair, upright

EAGER_BYTES = 256 * 2**20  # a larger image is read a part at a time
POSITIONS = "r"  # the axis of stage positions, each of which is an image of its own
_PLACEHOLDER = r"default|(channel|ch|c)[ :_-]*[\d:]*"  # what programs call a lone channel
_MOST_SAMPLES = 4  # an unnamed last axis this short holds channels: no picture is so narrow


class Stored(NamedTuple):
    """`axes` has a letter for each axis of `shape`: those of `Image`, `POSITIONS`, or `s` for the
    samples of a colour.

    `load` gives the pixels at each resolution, finest first, with palette and polarity applied.
    Call it before asking the reader for its next image. `spacing` is that of the stored axes.
    `files` hold the pixels, where there are several. `colours_or_planes` marks a first axis that
    could be either.
    """

    name: str
    axes: str
    shape: tuple[int, ...]
    load: Callable[[], list[Lazy]]
    spacing: dict[str, float]
    channels: Sequence[str | None] = ()
    orientation: int = UPRIGHT
    files: Sequence[Any] = ()
    colours_or_planes: bool = False
    software: str = ""
    given_axes: str = ""


def unnamed_axes(shape: tuple[int, ...]) -> str:
    if len(shape) < 2:
        raise MorphLearnError(f"its shape is {shape}, with no rows and columns")
    if len(shape) > 2 and shape[-1] <= _MOST_SAMPLES:
        return UNNAMED * (len(shape) - 3) + ("yxs" if shape[-1] == 3 else "yxc")
    return UNNAMED * (len(shape) - 2) + "yx"


def with_axes(stored: Stored, axes: str) -> Stored:
    """With the axes that a user gives, if the file does not name its own."""
    if not axes or not (stored.colours_or_planes or UNNAMED in stored.axes):
        return stored
    if len(axes) != len(stored.shape):
        raise MorphLearnError(f"the axes '{axes}' do not fit its shape, {stored.shape}")
    return stored._replace(axes=axes.lower(), given_axes=axes, colours_or_planes=False)


def positions_of(stored: Stored) -> Iterator[Stored]:
    """Each stage position as an image of its own."""
    if POSITIONS not in stored.axes:
        yield stored
        return
    at = stored.axes.index(POSITIONS)
    for number in range(stored.shape[at]):
        index = (slice(None),) * at + (number,)
        name = f"{stored.name} position {number}".strip() if stored.shape[at] > 1 else stored.name
        yield from positions_of(
            stored._replace(
                name=name,
                axes=stored.axes[:at] + stored.axes[at + 1 :],
                shape=stored.shape[:at] + stored.shape[at + 1 :],
                load=lambda index=index: [level[index] for level in stored.load()],  # type: ignore[misc]
            )
        )


def arranged(stored: Stored, data: Lazy) -> tuple[Lazy, str]:
    """Upright, as (..., row, column, channel), and the leading axes. Those of length 1 go."""
    axes = stored.axes.replace("s", "c")
    if axes.count("y") != 1 or axes.count("x") != 1:
        raise MorphLearnError(f"its axes are '{stored.axes}', with no rows and columns")
    data = channels_last(data, axes)
    stack = [name for name in axes if name not in "yxc"]
    names = "".join(name for name, size in zip(stack, data.shape) if size > 1)
    data = data[tuple(slice(None) if size > 1 else 0 for size in data.shape[:-3])]
    return upright(data, stored.orientation, -3), names


def upright_spacing(stored: Stored) -> dict[str, float]:
    spacing = dict(stored.spacing)
    if "y" in spacing:
        spacing["y"], spacing["x"] = turned_pair((spacing["y"], spacing["x"]), stored.orientation)
    return spacing


def channel_names(stored: Stored, count: int) -> list[str]:
    """The file's names, if they tell its channels apart; else their colours or their numbers."""
    sizes = dict(zip(stored.axes, stored.shape))
    if count == 3 and "s" in stored.axes and sizes.get("c", 1) == 1:
        return list(COLOUR_NAMES)
    names = [str(name or "").strip() or str(number) for number, name in enumerate(stored.channels)]
    placeholder = count == 1 and re.fullmatch(_PLACEHOLDER, "".join(names), re.IGNORECASE)
    usable = len(names) == count and are_named(names) and not placeholder
    return names if usable else [str(number) for number in range(count)]


def check_axes_are_clear(stored: Stored, data: Lazy) -> None:
    if stored.colours_or_planes and bool((data[1:3] != data[:1]).any()):
        raise MorphLearnError(
            f"its first axis, of length {stored.shape[0]}, could hold planes or colours. Say which "
            "with the axes option (--axes): zyx for planes, cyx for channels, or syx for colours"
        )

"""The names of an image's axes: a letter for each."""

from typing import Literal, TypeAlias

from .arrays import Lazy
from .errors import MorphLearnError

UNNAMED = "q"  # the name of a stack's axis whose meaning is not known
StackMeaning: TypeAlias = Literal["auto", "planes", "z", "t"]


def axes_of(shape: tuple[int, ...], channel_axis: int | None, name: str, given: str | None) -> str:
    """Those that are `given` may leave out the channels' axis, if `channel_axis` names it."""
    if given is None:
        return _default_axes(shape, channel_axis, name)
    if channel_axis is None or len(given) == len(shape):
        return given.lower()
    at = _default_axes(shape, channel_axis, name).index("c")
    return f"{given[:at]}c{given[at:]}".lower()


def reinterpreted(axes: str, meaning: StackMeaning) -> str:
    """A stack's axes, as a user says they are. Of several, z is the last and t the first."""
    if meaning == "planes":
        return axes.replace("z", UNNAMED)
    if meaning == "auto" or not axes or meaning in axes:
        return axes
    free = [at for at, name in enumerate(axes) if name not in "zt"] or [0]
    at = free[-1] if meaning == "z" else free[0]
    return axes[:at] + meaning + axes[at + 1 :]


def channels_last(data: Lazy, axes: str) -> Lazy:
    """With the axes (..., row, column, channel). Several axes of channels become one."""
    stack = [at for at, name in enumerate(axes) if name not in "yxc"]
    channels = [at for at, name in enumerate(axes) if name == "c"]
    data = data.transpose([*stack, axes.index("y"), axes.index("x"), *channels])
    if not channels:
        return data[..., None]
    return data if len(channels) == 1 else data.reshape((*data.shape[: len(stack) + 2], -1))


def _default_axes(shape: tuple[int, ...], channel_axis: int | None, name: str) -> str:
    count = len(shape)
    if channel_axis is None and count > 2 and shape[-1] == 1:
        channel_axis = -1
    if channel_axis is None:
        if count > 2 and shape[-1] <= 4:
            raise MorphLearnError(
                f"The {name} has the shape {shape}. If its last axis holds colours, "
                "pass channel_axis=-1."
            )
        return UNNAMED * (count - 2) + "yx"
    if count < 3 or channel_axis not in range(-count, count):
        raise MorphLearnError(
            f"channel_axis={channel_axis} does not fit the {name}, whose shape is {shape}."
        )
    others, at = UNNAMED * (count - 3) + "yx", channel_axis % count
    return others[:at] + "c" + others[at:]


def check_axes(axes: str, shape: tuple[int, ...]) -> None:
    if len(axes) != len(shape) or not axes.isalpha():
        raise MorphLearnError(f"The axes '{axes}' are not one letter for each axis of {shape}.")
    if "y" not in axes or "x" not in axes or any(axes.count(name) > 1 for name in "tzyxc"):
        raise MorphLearnError(f"The axes '{axes}' need y and x, and t, z or c at most once.")

"""Which of an image's channels a model works on. Exported scripts carry these functions."""

from collections.abc import Sequence

import numpy as np

from .arrays import Lazy
from .colour import colours, sum_of_channels
from .errors import MorphLearnError

COLOUR_NAMES = "red", "green", "blue"
_HOW = "Choose with the channel option (--channel)."


def are_named(names: Sequence[str]) -> bool:
    """Whether these tell the channels apart by more than their order."""
    distinct = len({name.casefold() for name in names}) == len(names)
    return distinct and not all(name.isdigit() for name in names)


def chosen_channels(choice: str, own: Sequence[str]) -> list[int]:
    """The numbers of the channels in a user's choice: names or numbers, with commas between."""
    folded, numbers = [name.casefold() for name in own], []
    for part in [choice] if choice.casefold() in folded else map(str.strip, choice.split(",")):
        if part.isdecimal() and int(part) < len(own):
            numbers.append(int(part))
        elif part.casefold() in folded:
            numbers.append(folded.index(part.casefold()))
        else:
            raise MorphLearnError(f"The image has no channel '{part}', only: {', '.join(own)}.")
    return numbers


def _by_name(wanted: Sequence[str], own: Sequence[str]) -> list[int]:
    folded = [name.casefold() for name in own]
    if lacking := [name for name in wanted if name.casefold() not in folded]:
        raise MorphLearnError(
            f"The model was learnt on the channel '{lacking[0]}', but the image has only: "
            f"{', '.join(own)}. {_HOW}"
        )
    return [folded.index(name.casefold()) for name in wanted]


def channels_for(
    pixels: Lazy, own: Sequence[str], count: int, learnt: Sequence[str], choice: str = ""
) -> tuple[Lazy, Sequence[str]]:
    """The pixels and names of the channels for a model that was learnt on `count` of them.

    `own` names the image's channels and `learnt` the model's, if it knows them. Where either has
    no names, the order counts.
    """
    is_colour = tuple(own) == COLOUR_NAMES
    if len(own) == 1 and (choice.isdecimal() or not are_named(own)):
        if count > 1 and are_named(learnt) and tuple(learnt) != COLOUR_NAMES:
            _by_name(learnt, own)
        return pixels, own
    if choice:
        numbers = chosen_channels(choice, own)
    elif is_colour and count == 1 and not set(learnt) & set(own):
        return sum_of_channels(pixels), ["0"]
    elif are_named(learnt) and are_named(own):
        grey_for_colour = len(own) == 1 and tuple(learnt) == COLOUR_NAMES
        numbers = [0] if grey_for_colour else _by_name(learnt, own)
    elif len(own) in (1, count):
        return pixels, own
    elif count == len(learnt) and not are_named(own) and set(learnt) <= set(own):
        numbers = _by_name(learnt, own)  # learnt on some of the channels of files like this one
    elif count == 1 and isinstance(pixels, np.ndarray) and colours(pixels).shape[-1] == 1:
        numbers = [0]
    else:
        raise MorphLearnError(
            f"The image has {len(own)} channels ({', '.join(own)}), and the model was learnt on "
            f"{count}. {_HOW}"
        )
    return picked(pixels, numbers), [own[number] for number in numbers]


def picked(pixels: Lazy, numbers: Sequence[int]) -> Lazy:
    """Without a copy, where that is possible: the pixels may be a file on disk."""
    if list(numbers) == list(range(pixels.shape[-1])):
        return pixels
    step = numbers[1] - numbers[0] if len(numbers) > 1 else 1
    if step and list(numbers) == list(range(numbers[0], numbers[-1] + step, step)):
        return pixels[..., numbers[0] :: step][..., : len(numbers)]
    return pixels[..., list(numbers)]

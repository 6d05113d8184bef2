"""Training a bank from the marks on a project's images."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..core.annotation import Label, Mark
from ..core.arrays import Array
from ..core.colour import brightness
from ..core.errors import MorphLearnError
from ..core.image import Image
from ..core.records import PixelSize
from ..core.resampling import resampled, shape_for
from ..core.tiles import read_window
from ..gse.bank import Bank
from ..gse.patches import centred, corner_of, cut
from ..gse.training import training
from .records import BankRecipe, MarkedPlace, ProjectImage

_REACH = 2000  # pixels from an image's first mark, as far as which it serves as background
WRONG_MARGIN = 1.2  # of a false hit's side, so that its window of background lets a GSE move
Shape = tuple[int, int]


@dataclass(frozen=True)
class Example:
    """A mark on an image, or else the example with this `number` in the base bank. `shape` is in
    the image's pixels."""

    label: Label
    key: Label  # what its class was called before any renaming
    shape: Shape
    image: ProjectImage | None = None
    mark: Mark | None = None
    number: int = 0


def place_of(image: ProjectImage, mark: Mark) -> MarkedPlace:
    return image.id, mark.plane, mark.centre


def examples_of(recipe: BankRecipe, base: Bank | None) -> list[Example]:
    """One for each GSE that the recipe gives, in order."""
    options = recipe.options
    names, left_out = dict(options.names), set(options.left_out)
    examples = [
        Example(names.get(gse.label, gse.label), gse.label, gse.example.shape, number=number)
        for number, gse in enumerate(base.gses if base else ())
        if number not in options.base_left_out
    ]
    for image in recipe.images:
        for mark in image.marks:
            if place_of(image, mark) not in left_out:
                key = "object" if mark.key is None else mark.key
                label = names.get(key, f"class {key}" if isinstance(key, int) else key)
                examples.append(Example(label, key, mark.shape or (options.side,) * 2, image, mark))
    for image, mark in ((each, own) for each in recipe.images for own in each.missed):
        if place_of(image, mark) not in left_out:
            like = next((each for each in examples if str(each.label) == str(mark.key)), None)
            like = like or Example(str(mark.key), str(mark.key), (options.side,) * 2)
            examples.append(replace(like, image=image, mark=mark))
    if options.settings.method != "paper" or not examples:
        return examples
    # The paper method needs one shape: a base bank's, or else the largest.
    height, width = np.max([each.shape for each in examples], axis=0).tolist()
    shape = examples[0].shape if examples[0].image is None else (height, width)
    return [replace(example, shape=shape) for example in examples]


def grey_of(image: Image, base: Bank | None, channel: str) -> Image:
    """What GSEs are cut from: a base bank's channel, or the chosen one, or the colours."""
    if len(image.channels) == 1 or (image.rgb and channel not in image.channels):
        return image
    if base is not None and base.channel_names:
        return base.channels_of(image)
    return image.chosen(channel or "0")


def patch_of(image: Image, mark: Mark, shape: Shape, pixel_size: PixelSize | None) -> Array:
    """At the bank's pixel size."""
    image.shape_at(pixel_size)  # which refuses a size that is too far off
    patch = cut(image.pixels[mark.plane], mark.centre, shape)
    scaled = shape_for(shape, image.pixel_size, pixel_size)
    return resampled(patch, 0, scaled) if scaled else patch


def _unmarked_parts(image: Image, examples: Sequence[Example]) -> Iterator[Array]:
    """Each marked plane, with the patches made missing."""
    marks = [(each.mark, each.shape) for each in examples if each.mark]
    for index in dict.fromkeys(mark.plane for mark, _ in marks):
        own = [(mark, shape) for mark, shape in marks if mark.plane == index]
        first = np.maximum(np.array(own[0][0].centre, int) - _REACH, 0)
        rows, columns = (slice(at, at + 2 * _REACH) for at in first)
        plane = brightness(read_window(image.pixels[index], (rows, columns))).astype(float)
        for mark, shape in own:
            top, left = corner_of(mark.centre, shape) - first
            plane[max(0, top) : max(0, top + shape[0]), max(0, left) : max(0, left + shape[1])] = (
                np.nan
            )
        yield plane


def train(
    recipe: BankRecipe, base: Bank | None, read: Callable[[ProjectImage], Image]
) -> Iterator[Bank | None]:
    """Yield None while at work, and last the bank."""
    options, examples = recipe.options, examples_of(recipe, base)
    if not examples:
        raise MorphLearnError("There are no examples yet: mark some on an image.")
    patches = [
        base.gses[each.number].example.array() for each in examples if base and not each.mark
    ]
    background = [picture.array() for picture in base.background] if base else []
    size, sources = base.pixel_size if base else None, list[Image]()
    by_mark: dict[int, Array] = {}
    for entry in recipe.images:
        own = [each for each in examples if each.image is entry]
        if not own and not entry.wrong:
            continue
        image = grey_of(read(entry), base, options.channel)
        size = size if base or sources else image.pixel_size
        by_mark |= {
            id(each): patch_of(image, each.mark, each.shape, size) for each in own if each.mark
        }
        background += [
            patch_of(image, mark, mark.shape or (options.side,) * 2, size) for mark in entry.wrong
        ]
        if options.clean and entry.marks:
            background += _unmarked_parts(image, own)
        sources.append(image)
        yield None
    patches += [by_mark[id(each)] for each in examples if each.mark]
    if options.settings.method == "paper":  # rescaling may have changed a side by a pixel
        patches = [centred(patch, patches[0].shape) for patch in patches]
    yield from training(
        patches, [each.label for each in examples], options.settings,
        background=background, pixel_size=size, sources=sources, earlier=base,
    )  # fmt: skip

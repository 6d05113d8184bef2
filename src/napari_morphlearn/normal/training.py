"""From good images to a procedure that reports whatever they do not show."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core.arrays import Array
from ..core.errors import MorphLearnError
from ..core.image import Image, ImageLike, as_image, common_pixel_size, learnt_names
from ..core.margins import MARGIN
from ..core.records import PixelSizeLike
from ..core.threads import spread, thread_count
from ..evolution.data.samples import Patch, same_channels
from ..evolution.data.summary import summarise
from ..io.provenance import Provenance
from ..measurement.unusual import Familiar, why_unusual
from ..morphology.exposure import sample_blocks
from ..morphology.labelling import usable_pixels
from ..procedure.chain import Chain
from ..procedure.lowering import lower
from ..procedure.model import Procedure
from ..procedure.plan import PIXELS, REGION, Node
from ..procedure.relations import inside
from ..procedure.run import execute
from ..procedure.steps import grey as g
from ..procedure.steps.calibration import Calibrate
from ..procedure.steps.mask import KeepSeeded
from ..procedure.steps.rule import Probe, Strongest
from .pieces import PLACES, learn_gses, sampled
from .probes import PATTERNS_RISE, in_relative_light, probe, shape_probes, with_limits

MAX_PLANES, MAX_PLANE, MAX_PIXELS = 200, 30_000_000, 500_000_000
MIN_SIDE = 32
_DARKER = 10  # times a sound surface's own range of levels. A flaw can be far darker than it.
_SPACINGS = 2, 5  # of the GSEs' entries, in pixels
_OUTLINE = 0.75  # the response down to which a faint flaw extends
_FLANKS = g.TrimFlanks(radius=32, share=0.375)  # or a strong flaw would get a wide halo


def _chain(probes: Sequence[Probe]) -> Chain:
    cut = g.Threshold(low=_OUTLINE - _FLANKS.share, high=1 - _FLANKS.share)
    last = Strongest(), _FLANKS, cut, KeepSeeded()
    return Chain(label=1, name="defect", steps=(*probes, *last))


def _patch(plane: Image, name: str) -> Patch:
    plane = plane.computed()
    usable = usable_pixels(plane.pixels, plane.valid)
    blocks, shape = sample_blocks(plane.pixels, usable), plane.label_shape
    if not blocks.shape[1]:
        raise MorphLearnError(f"{name} shows no surface to learn from. Are its parts found?")
    if why_unusual(plane, None, Familiar(clipped=1)):
        raise MorphLearnError(f"{name} is flat, so it shows no good part. Leave it out.")
    known = np.broadcast_to(True, shape) if usable is None else usable
    return Patch(plane.pixels, usable, blocks, np.broadcast_to(np.uint8(0), shape), known)


def _check_sizes(images: Sequence[Image]) -> None:
    shapes = [image.label_shape[-2:] for image in images for _ in image.indices()]
    areas = [height * width for height, width in shapes]
    if not 0 < len(shapes) <= MAX_PLANES:
        raise MorphLearnError(
            f"Give 1 to {MAX_PLANES} good images, not {len(shapes)}. Ten will do."
        )
    if min(map(min, shapes)) < MIN_SIDE or max(areas) > MAX_PLANE or sum(areas) > MAX_PIXELS:
        raise MorphLearnError(
            f"Good images must be at least {MIN_SIDE} pixels across, and have up to {MAX_PLANE:,} "
            f"pixels each and {MAX_PIXELS:,} in all."
        )


def _looking(
    calibration: Calibrate,
    probes: Sequence[Probe],
    look: Callable[[Probe, Array, Array | None], Any],
) -> Callable[[Patch], list[Any]]:
    """A function that gives each probe's `look` at its filters' result and the usable pixels."""

    def at(patch: Patch) -> list[Any]:
        plan, seen = lower(calibration, [_chain(probes)], None, patch.pixels.shape[-1], "uint8"), {}

        def run(node: Node, inputs: list[Any]) -> Array | None:
            if not isinstance(node.step, Probe):
                return node.step.run(*inputs)
            seen[node.step] = look(node.step, inputs[0], patch.usable)
            return None

        joined = next(n for n in plan.nodes.values() if isinstance(n.step, Strongest))
        nodes = plan.leading_to(joined.output)[:-1]
        execute(nodes, {PIXELS: patch.pixels, REGION: patch.usable}, run)
        return [seen[each] for each in probes]

    return at


def _pattern_probes(calibration: Calibrate, patches: Sequence[Patch], seed: int) -> list[Probe]:
    light, probes = in_relative_light(calibration), []
    for spacing in _SPACINGS:
        blur = g.Smooth(radius=spacing + 1)

        def sample(_: Probe, levels: Array, usable: Array | None, spacing: int = spacing) -> Array:
            return sampled(levels, usable, spacing, PLACES // len(patches), seed)

        samples = spread(_looking(calibration, [probe("pieces", light, blur)], sample), patches)
        if gses := learn_gses([each[0] for each in samples], spacing, seed):
            probes.append(probe("unknown patterns", light, blur, gses, blur, rise=PATTERNS_RISE))
    return probes


def _peak(_: Probe, levels: Array, usable: Array | None) -> int:
    return int((levels if usable is None else levels[usable]).max())


def training(
    images: Sequence[Image], within: Procedure | None = None, margin: float = MARGIN,
    seed: int = 0, choice: str = "",
) -> Iterator[Procedure | None]:  # fmt: skip
    """Yield None while at work, and last the procedure. `choice` names channels."""
    _check_sizes(images)
    if not 0 <= seed < 2**31:
        raise MorphLearnError("The seed must be a whole number from 0.")
    pixel_size, patches, names = common_pixel_size(images), [], tuple[str, ...]()
    for number, whole in enumerate(images, 1):
        image = inside(whole, within, margin).chosen(choice)
        image = image.for_model(len(names), names) if names and not image.rgb else image
        names = names if number > 1 else learnt_names(image, len(image.channels))
        name = whole.source.name if whole.source else f"Image {number}"
        patches += [
            replace(_patch(image.plane(index), name), sample=number, plane=index)
            for index in image.indices()
        ]
        yield None
    patches = same_channels(patches)
    calibration, channels = summarise(patches, _DARKER), patches[0].pixels.shape[-1]
    probes = [*shape_probes(calibration, channels), *_pattern_probes(calibration, patches, seed)]
    peaks = list[list[int]]()
    while rest := patches[len(peaks) : len(peaks) + thread_count()]:
        yield None
        peaks += spread(_looking(calibration, probes, _peak), rest)
    yield Procedure(
        chains=(_chain(with_limits(probes, np.array(peaks))),),
        calibration=calibration,
        channels=channels,
        channel_names=names if len(names) == channels else (),
        pixel_size=pixel_size,
        settings={"seed": seed},
        provenance=Provenance.of(images),
    )


def train_normal(
    good_images: Sequence[ImageLike],
    *,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    within: Procedure | None = None,
    margin: float = MARGIN,
    seed: int = 0,
) -> Procedure:
    """Learn a sound surface from good images alone. Whatever they do not show is a defect.

    Parameters
    ----------
    good_images : list of Image or array
        About ten, which between them show all that is allowed.
    channel_axis : int, optional
        The axis of each array that holds colours or channels.
    pixel_size : float or (height, width), optional
        In micrometres, in place of the images' own. The procedure stores it.
    within : Procedure, optional
        One that finds parts. Only their insides are learnt, so apply the result within them too.
    margin : float
        The pixels along each part's rim that are left out.
    seed : int
        The same seed gives the same procedure.

    Returns
    -------
    Procedure
        Its one class is called "defect".

    Examples
    --------
    >>> normal = ml.train_normal([samples.pellet(seed, 0, 0)[0] for seed in range(5)])
    >>> normal.response(samples.pellet(9, cracks=1, pits=0)[0]) > 1
    True
    """
    given: Any = good_images if isinstance(good_images, list | tuple) else [good_images]
    images = [as_image(each, channel_axis, pixel_size) for each in given]
    procedure = deque(training(images, within, margin, seed), maxlen=1)[0]
    assert procedure is not None
    return procedure

"""The optimizer's public functions."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Literal

from ..core.arrays import Array
from ..core.image import ImageLike
from ..core.records import PixelSizeLike
from ..measurement.scores import Overall, overall
from ..procedure.model import Procedure
from .data.samples import are_several, as_samples
from .held_out import held_out_folds
from .search import Snapshot, search_samples
from .settings import SearchSettings
from .strokes.golds import Golds

_DEFAULT = SearchSettings()


def evolve(
    image: ImageLike | Sequence[ImageLike],
    gold: ImageLike | Sequence[ImageLike],
    *,
    where: ImageLike | Sequence[ImageLike | None] | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    start: Procedure | Sequence[Procedure] = (),
    instances: bool = _DEFAULT.instances,
    gold_values: Literal["auto", "classes", "objects"] = _DEFAULT.gold_values,
    background: int = _DEFAULT.background,
    method: Literal["robust", "paper"] = _DEFAULT.method,
    seed: int = _DEFAULT.seed,
    time_limit: float = _DEFAULT.time_limit,
    patience: int = _DEFAULT.patience,
    population: int = _DEFAULT.population,
    generations: int = _DEFAULT.generations,
    mutation: float = _DEFAULT.mutation,
    crossover: float = _DEFAULT.crossover,
    element_size: int = _DEFAULT.element_size,
    max_erosions: int = _DEFAULT.max_erosions,
    max_dilations: int = _DEFAULT.max_dilations,
    max_filters: int = _DEFAULT.max_filters,
) -> Procedure:
    """Learn a procedure that turns `image` into `gold`, and carries over to images like it.

    Parameters
    ----------
    image, gold : Image or array, or two lists of them
        In `gold`, 0 is background and every other value is a class. Of a stack, only the planes
        with some gold count.
    where : array, or a list with one (or None) for each image
        Only these pixels of `gold` count. If they are strokes, `complete` fills in the rest.
        Without `where`, the painting is complete: whatever is unpainted is background.
    axes : str, optional
        The axes of each array, such as "zyx". The planes of a z-stack share one exposure.
    channel_axis : int, optional
        The axis of an array that holds colours or channels.
    pixel_size : float or (height, width), optional
        In micrometres, in place of the images' own. The procedure stores it.
    start : Procedure, or several
        Earlier results, whose filters the search tries among its first candidates.
    instances : bool
        Number each object, and split touching ones. The gold may then number its objects, too.
    gold_values : {"auto", "classes", "objects"}
        What the gold's values are. Numbered objects are learnt with `instances`.
    background : int
        The value of the background, in a gold that has no 0. Give 0 if every value is a class.
    method : {"robust", "paper"}
        The default works on real images; "paper" is the published search.
    seed : int
        The same seed gives the same procedure.
    time_limit : float
        Stop after this many seconds; 0 means no limit. A search cut by time does not repeat.
    patience : int
        The default method stops after this many tries without a gain.
    population, generations : int
        The candidates in a generation, and the most generations.
    mutation, crossover : float
        Paper method: the chance that a bit flips, and that two parents swap their tails.
    element_size : int
        Paper method: the side of an element, odd.
    max_erosions, max_dilations, max_filters : int
        Paper method: the largest K1, K2 and K3.

    Returns
    -------
    Procedure

    Examples
    --------
    >>> image, gold = samples.pellet(seed=0, cracks=0)
    >>> procedure = ml.evolve(image, gold)
    >>> other, truth = samples.pellet(seed=1, cracks=0)
    >>> ml.score(procedure.apply(other), truth).dice > 0.9
    True
    """
    settings = SearchSettings.among(locals())
    samples = as_samples(image, gold, where, channel_axis, pixel_size, axes)
    return deque(search_samples(samples, settings, start), maxlen=1)[0].procedure


def search(
    image: ImageLike | Sequence[ImageLike],
    gold: ImageLike | Sequence[ImageLike],
    *,
    where: ImageLike | Sequence[ImageLike | None] | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    start: Procedure | Sequence[Procedure] = (),
    instances: bool = _DEFAULT.instances,
    gold_values: Literal["auto", "classes", "objects"] = _DEFAULT.gold_values,
    background: int = _DEFAULT.background,
    method: Literal["robust", "paper"] = _DEFAULT.method,
    seed: int = _DEFAULT.seed,
    time_limit: float = _DEFAULT.time_limit,
    patience: int = _DEFAULT.patience,
    population: int = _DEFAULT.population,
    generations: int = _DEFAULT.generations,
    mutation: float = _DEFAULT.mutation,
    crossover: float = _DEFAULT.crossover,
    element_size: int = _DEFAULT.element_size,
    max_erosions: int = _DEFAULT.max_erosions,
    max_dilations: int = _DEFAULT.max_dilations,
    max_filters: int = _DEFAULT.max_filters,
) -> Iterator[Snapshot]:
    """Learn as `evolve` does, with the same parameters, and report along the way.

    Returns
    -------
    iterator of Snapshot
        The best procedure so far, after each generation. Stop whenever it is good enough.

    Examples
    --------
    >>> for snapshot in ml.search(*samples.subjective("rectangle")):
    ...     if snapshot.score.dice > 0.95:
    ...         break
    >>> snapshot.procedure.classes
    [1]
    """
    settings = SearchSettings.among(locals())
    samples = as_samples(image, gold, where, channel_axis, pixel_size, axes)
    return search_samples(samples, settings, start)


def complete(
    image: ImageLike | Sequence[ImageLike],
    gold: ImageLike | Sequence[ImageLike],
    *,
    where: ImageLike | Sequence[ImageLike | None] | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    instances: bool = _DEFAULT.instances,
    gold_values: Literal["auto", "classes", "objects"] = _DEFAULT.gold_values,
    background: int = _DEFAULT.background,
) -> Array | list[Array]:
    """Fill in a painted image from its strokes. This is the gold that `evolve` learns from.

    The parameters are those of `evolve`. The same painting always gives the same labels.

    Returns
    -------
    array, or a list with one for each image
        Each pixel's class or, with `instances`, its object's number. In a stack, the planes without
        any paint are 0.

    Examples
    --------
    >>> image, truth = samples.alloy()
    >>> where = np.zeros(truth.shape, bool)
    >>> where[::80] = True
    >>> gold = ml.complete(image, truth * where, where=where)
    >>> ml.score(gold, truth, by_class=True).dice > 0.85
    True
    """
    meaning = {"instances": instances, "gold_values": gold_values, "background": background}
    samples = as_samples(image, gold, where, channel_axis, None, axes)
    golds = Golds(samples, SearchSettings.checked(meaning))
    labels = [golds.labels(number) for number in range(len(samples))]
    return labels if are_several(image) else labels[0]


def held_out_score(
    images: Sequence[ImageLike],
    golds: Sequence[ImageLike],
    *,
    where: ImageLike | Sequence[ImageLike | None] | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    pixel_size: PixelSizeLike | None = None,
    start: Procedure | Sequence[Procedure] = (),
    instances: bool = _DEFAULT.instances,
    gold_values: Literal["auto", "classes", "objects"] = _DEFAULT.gold_values,
    background: int = _DEFAULT.background,
    method: Literal["robust", "paper"] = _DEFAULT.method,
    seed: int = _DEFAULT.seed,
    time_limit: float = _DEFAULT.time_limit,
    patience: int = _DEFAULT.patience,
    population: int = _DEFAULT.population,
    generations: int = _DEFAULT.generations,
    mutation: float = _DEFAULT.mutation,
    crossover: float = _DEFAULT.crossover,
    element_size: int = _DEFAULT.element_size,
    max_erosions: int = _DEFAULT.max_erosions,
    max_dilations: int = _DEFAULT.max_dilations,
    max_filters: int = _DEFAULT.max_filters,
) -> Overall:
    """What to expect on new images: each sample's score from a search that did not see it.

    The parameters are those of `evolve`. `start` is not used, since an earlier procedure has seen
    every sample.

    Returns
    -------
    Overall
        The mean over the samples that hold objects.

    Examples
    --------
    >>> images, golds = zip(*(samples.pellet(seed, cracks=0) for seed in (0, 1)))
    >>> ml.held_out_score(images, golds, patience=8).dice > 0.9
    True
    """
    settings = SearchSettings.among(locals())
    samples = as_samples(images, golds, where, channel_axis, pixel_size, axes)
    return overall(filter(None, held_out_folds(samples, settings)))

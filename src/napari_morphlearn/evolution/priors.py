"""The default search's tuned numbers, each with its reason.

`benchmarks/one_gold.py --priors NAME=VALUE` shows what a change does. From seed to seed, the mean
Dice of the sets moves by about 0.01, so a smaller difference needs many seeds.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Priors:
    # Variations of the gold samples
    variations: int = 12
    """Eight lose about 0.005, and more cost too much time."""
    variation_side: int = 224
    """Pixels. Wide enough for the largest filters to see some context."""
    sample_weight: float = 2
    """A sample as it was painted counts this many variations, since it alone is real."""
    octaves_of_size: float = 0.8
    """Objects may be 0.6 to 1.7 times as large."""
    octaves_of_fine: float = 0.55
    """A narrower range for thin objects and flat phases: a wide one loses their fine detail."""
    thin_objects: float = 4
    """Pixels of half-width under which objects are thin."""
    octaves_of_gain: float = 0.5
    """Calibration leaves about this error in the contrast."""
    octaves_of_glow: float = 1.3
    """And this on a dark field, which shows the camera's exposure but not the stain's strength."""
    haze: float = 2
    """On a dark field: the most stray light, against the objects'. It grows as they crowd."""
    crowding: float = 0.3
    """On a dark field, two variations are filled to this share with smaller copies of objects."""
    octaves_of_hue: float = 0.3
    """Of each channel against the others: stains and white balance drift a little."""
    offset: float = 0.12
    """Of the range: the error that calibration leaves in the black level. With more, the search
    prefers local contrast, which fails in a field that is full of one phase."""
    shading: float = 0.3
    """Uneven light, as a share of the level."""
    seams: float = 0.3
    """Of the range: a background glow that is shaded too, where a mosaic's tiles meet."""
    thin_radius: float = 3
    """Thinner objects are also shown thickened, or their mask would have the filter's width."""
    bent_radius: float = 6
    """Beside clean samples, thinner objects are shown bent. The seeds then lie so high that a
    filter for straight lines would miss the next crack altogether."""
    bend: float = 4
    """Pixels by which they wander."""
    bend_length: int = 12
    """Pixels between two bends."""
    crops: int = 10
    """Small crops, in which a filter that depends on the frame goes wrong."""
    crop_side: int = 64
    """Pixels: about the smallest field that anyone would analyse."""
    crop_rim: int = 6
    """Pixels at its frame that do not count, since every filter needs some context."""
    crop_weight: float = 1
    """Together they count about as much as the variations."""
    extremes_weight: float = 0.15
    """Of a field that is all one label. So low, it only decides between equal branches."""
    flat_extremes_weight: float = 1
    """The same for flat phases, one of which may well fill the next image."""
    clean_weight: float = 1.5
    """Of a clean sample in other light. Without it, a third of other clean images raise alarms."""

    # A single chain
    step_price: float = 0.004
    """Dice that each step must gain, so that idle ones are dropped."""
    luck_price: float = 0.03
    """And this much more, times the error, where little is painted: gains are then mostly luck."""
    luck_area: int = 2000
    """Painted object pixels up to which that holds in full. It falls with the root of more."""
    far_prices: float = 0.5
    """Prices for each `far_share` that a chain looks away, unless its objects are sparse."""
    raw_prices: float = 1
    """Prices for not smoothing first: filters on raw pixels fit one image's noise."""
    damping_share: float = 0.05
    """Objects that cover less are sparse. Others are themselves the texture that damping sees."""
    adaptive_rebate: float = 2
    """Prices for a logarithm on dark objects, and for damping sparse ones by texture. Both let a
    threshold carry over to darker or rougher surfaces, which one sample cannot show."""
    line_elongation: float = 2.5
    """Objects so many times as long as wide are lines, whose length is a matter of luck."""
    length_limit: float = 6
    """Prices, beside clean samples, for a filter that drops longer lines, or those that are shorter
    than `short_line`."""
    short_line: int = 17
    """Pixels."""
    screening: float = 0.1
    """A candidate with this share more error than the leader, on one view, is dropped."""

    # Thresholds. A step is one of 8 % between two levels.
    low_blur: float = 1.5
    """Steps over which the best outline level varies from image to image."""
    seed_blur: float = 3
    """The same for seeds. A seed is one strong spot, and the next image's may be half as strong."""
    least_area_share: float = 0.1
    """Of a usual object's area: nothing larger is dropped as a speck."""
    clutter_blur: float = 3
    """Steps over which the strongest clutter varies from image to image."""
    clean_margin: float = 5
    """Steps by which unseen clutter may exceed a clean sample's."""
    spare_steps: int = 3
    """With clean samples, seeds rise this much further, since the search has fitted those few."""
    spare_loss: float = 0.1
    """But only while the first sample loses less than this share of its Dice."""
    clean_floor: float = 0.2
    """A candidate that marks a clean sample keeps this share of its score, and so can improve."""

    # A rule
    clue_price: float = 0.0007
    """Dice that each clue must gain."""
    clue_luck_price: float = 0.012
    """And this much more where objects are few and thin, since clues then fit only the sample."""
    flat_spread: float = 0.2
    """Phases are flat if their levels vary by less than this share of the gap between them."""
    flat_spread_if_dark: float = 0.08
    """On a dark field the next image's stain will vary more than this one's, so less is flat."""
    flat_clue_price: float = 0.025
    """Their clues must gain more. A plain chain follows faint objects, shows its doubt, and keeps
    the area fraction of a full field."""
    flat_clues: int = 3
    """So many clues are then enough, whatever more would gain on the variations,"""
    flat_weight: float = 7
    """Times its usual weight, for the gold itself: few clues cannot fit every variation too."""
    flat_loss: float = 0.02
    """unless they lose more Dice than this on the gold itself."""
    branches: int = 10
    """More gain under 0.01, and take longer to apply and to read."""
    branches_per_class: int = 2
    """More, for each further class."""
    least_gain: float = 0.002
    """Of the loss with no branches: a branch that saves less ends the rule."""
    far_share: float = 0.08
    """A branch that looks this share of the sample's side away must gain twice as much. The sample
    holds few examples of so wide a context, and a crop holds none."""
    far_side: int = 512
    """Pixels. A larger sample does not make wide branches cheaper still."""
    parents: int = 12
    """The best branches of a round, from which the next are bred."""
    children: int = 4
    """In a brood. More fit the gold better, and new images no better."""
    tries_a_brood: int = 60
    """Of the patience, for each brood that is bred for a branch. With none, Dice is 0.02 lower."""
    knots: int = 5
    """Of a branch's curve: enough for "neither darker nor brighter"."""
    ridge: float = 2e-4
    """Holds the curves back where the sample is separated perfectly."""
    class_balance: float = 0.2
    """0 weighs every pixel alike, and 1 every class. Near 1, rare classes raise false alarms."""
    pixels_per_view: int = 3000
    """Sampled of a variation, and four times as many of a sample. Half as many lose 0.01."""
    score_smoothing: int = 2
    """Pixels. More blurs thin objects. Flat phases need only one, which keeps their specks."""
    rule_drops: int = 5
    """Steps by which the outline may lie under the best single threshold, if little is painted."""
    most_shift: float = 2
    """Points by which a class's bias is tuned. One that is never found would take everything."""

    # Golds that are completed from strokes
    guess_weight: float = 2
    """Of the completed objects together, against the strokes. From 1.5 to 100, Dice is the same,
    but with more the procedure obeys fewer of the strokes."""

    # Drawings
    drawing_step_price: float = 0.001
    """A drawing is exact, so there a small gain counts."""
    template_price: float = 0.01
    """For each other size at which a hit-or-miss cannot be scored."""

    # Objects
    seam_branches: int = 5
    """Eight fit the sample's own seams, and split worse."""
    outline_weight: float = 0.6
    """Of an outline against a seam. Outlines show what an edge looks like if no objects touch."""
    seam_rims: tuple[float, ...] = (0, 0.35)
    """Shares of an object's depth that count as seam, for each seam rule. The second rule finds
    cores, which part large cells that have no visible border."""
    split_variations: int = 6
    """On which splitting is learnt and scored, beside the gold."""
    split_octaves: float = 1.1
    """Their range of sizes. With 0.7, a gold of large nuclei fails on small ones."""
    split_patience: float = 0.25
    """Of the search's patience: few genes soon settle."""
    split_screening: float = 0.16
    """A candidate that is so far behind the leader on the gold is dropped."""
    split_price: float = 0.2
    """For each step, over the root of the gold's number of objects, which is its score's noise. It
    is less where they touch, since the gold then shows what the step is for."""
    stated_trust: float = 10
    """The seams of objects that strokes have joined or parted count so many ordinary ones."""
    stated_weight: float = 0.5
    """And missing all those objects costs this much of the score on objects."""
    object_ridge: float = 0.01
    """Objects are few, so the weights for their classes are held back more than pixels'."""


PRIORS = Priors()

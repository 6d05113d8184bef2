"""Choosing a filter across the planes of a z-stack."""

from collections.abc import Sequence
from dataclasses import replace

from ...procedure.across import AcrossPlanes
from ...procedure.model import Procedure
from ..data.samples import GoldSample, Patch, read_patches, score_on


def filtered(samples: Sequence[GoldSample], across: AcrossPlanes) -> list[GoldSample]:
    return [replace(sample, image=across.filtered(sample.image)) for sample in samples]


def most_promising(
    procedure: Procedure, samples: Sequence[GoldSample], patches: Sequence[Patch]
) -> AcrossPlanes | None:
    """The filter with which a procedure that was learnt without any does best.

    There is none unless all samples are z-stacks, with objects painted in several planes.
    """
    several = len({patch.plane for patch in patches if patch.gold.any()}) > 1
    if not (several and procedure.calibration and all(s.image.is_volume for s in samples)):
        return None
    reach = round(samples[0].image.aspect, 3) or 0.001
    options = [AcrossPlanes(kind=kind, reach=reach) for kind in ("mean", "opening", "closing")]
    return max(
        options, key=lambda each: score_on(procedure, read_patches(filtered(samples, each))).dice
    )

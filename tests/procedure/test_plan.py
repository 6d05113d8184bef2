import numpy as np
import pytest
from procedures import EVERY_STEP, texture

from napari_morphlearn.procedure.run import execute, run_steps


@pytest.mark.parametrize("name", EVERY_STEP)
def test_every_step_has_a_stage(name):
    procedure = EVERY_STEP[name]
    stages = [(part, step) for part, step, _ in procedure.stages(texture(0, name))]
    assert stages == [(part, step) for part in procedure.parts for step in part.steps]


@pytest.mark.parametrize("name", ["paper", "close", "classes", "binarise"])
def test_each_stage_is_the_result_of_the_steps_so_far(name):
    procedure, image = EVERY_STEP[name], texture(0, name)
    stages = iter(procedure.stages(image))
    for chain in procedure.chains:
        start = image[..., None] if chain.steps[0].takes == "channels" else image
        for count, step in enumerate(chain.steps, 1):
            *facts, after = next(stages)
            assert facts == [chain, step]
            assert np.array_equal(after, run_steps(chain.steps[:count], start))
    assert next(stages, None) is None


def test_chains_share_their_common_steps():
    kinds = [node.step.step for node in EVERY_STEP["classes"]._plan.nodes.values()]
    assert (kinds.count("normalise"), kinds.count("threshold")) == (1, 2)


def test_a_run_keeps_only_what_is_still_needed():
    plan = EVERY_STEP["classes"]._plan
    values = {"pixels": texture(0)[..., None], "region": None}
    execute(plan.leading_to(plan.result), values)
    assert list(values) == [plan.result]

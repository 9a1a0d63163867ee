"""The scheduler, and what cores of one shape share."""

import numpy as np
from helpers import floats, gm, launch, ub

import ascendlab as asc
from ascendlab.analysis.program import programs_of
from ascendlab.machine.core import enter


def test_cores_can_wait_for_a_condition_and_learn_of_a_deadlock():
    turn, order = np.array([2], np.int32), []

    def kernel():
        core = enter()
        if core.block_until(lambda: turn[0] == core.index):
            turn[0] -= 1
            order.append(core.index)
        else:
            order.append(f"{core.index} is stuck")

    launch(kernel, cores=5)
    assert order == [2, 1, 0, "3 is stuck", "4 is stuck"]


def test_cores_of_one_shape_share_their_timing_program():
    trace = asc.kernels.cos.run(floats(8 * 1003), cores=40, tile=64).trace
    shapes = [program.shape for program in programs_of(trace)]
    assert trace.twins == [0] * 3 + [3] * 37 and len(set(shapes)) == 2


def test_cores_that_differ_in_any_cost_or_wait_are_not_twins():
    def kernel(x):
        core = asc.get_block_idx()
        asc.data_copy(ub(), gm(x, 64 * core), 16 if core == 2 else 8)
        asc.pipe_barrier(asc.PipeID.PIPE_V if core == 3 else asc.PipeID.PIPE_ALL)
        asc.duplicate(ub(1024)[8 if core == 4 else 0], float(core), 8)

    assert launch(kernel, floats(512), cores=5).trace.twins == [0, 0, 2, 3, 4]


def test_time_goes_on_past_two_sync_alls_with_no_copy_between():
    def kernel(x):
        asc.sync_all()
        asc.sync_all()
        asc.data_copy(ub(), gm(x), 64)

    assert launch(kernel, floats(64), cores=2).timing.pipe_us["MTE2"] > 0.1


def test_a_core_is_not_blamed_for_a_sync_all_that_it_has_no_part_in():
    def kernel():
        if asc.get_block_idx() == 0:
            asc.sync_all()
        elif asc.get_block_idx() == 1:
            asc.sync_all(used_cores=2)

    messages = [finding.message for finding in launch(kernel, cores=3).findings]
    assert "cores 1 to 2 will never come" in messages[0] and "core 0 will never come" in messages[1]

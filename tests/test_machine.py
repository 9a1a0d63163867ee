"""The machine on its own, with the pipes, memories and waits that the kernel language does not reach yet."""

import numpy as np
import pytest
from helpers import codes, floats, gm, launch, ub

import ascendlab as asc
from ascendlab.analysis.program import programs_of
from ascendlab.launch import Run
from ascendlab.launch.arguments import Allocations
from ascendlab.machine import execute
from ascendlab.machine.dtypes import float32
from ascendlab.machine.grid import Grid
from ascendlab.machine.hardware import CMPMASK, FIX, GM, L0A, L0C, L1, MTE1, MTE2, MTE3, UB, M, S
from ascendlab.machine.isa import LOAD, NOTE, SET, STORE, VECTOR, WAIT, Flag, Instruction, Op, Span
from ascendlab.machine.trace import Region

CHIP = asc.Chip()
IN, OUT = Op("in", LOAD, execute.load), Op("out", STORE, execute.store)
MOVE = Op("move", VECTOR, execute.calculate, np.copy)


def run_on(kinds, body, *arrays):
    allocations = Allocations()
    for number, array in enumerate(arrays):
        allocations.add(f"array{number}", array)
    cores = [CHIP.kinds[kind] for kind in kinds]
    grid = Grid("test", cores, allocations.infos, allocations.gm, CHIP, auto_sync=True, warm=False, limit=1000)

    def at_one_line(core):
        core.site = core.sites.at(__file__, 1)
        body(core)

    return Run(grid.trace, grid.run(at_one_line), allocations.outputs())


def tile(core, space):
    (buffer,) = core.add_region(Region("fixed", "", core.site, 0, 256, 1, "tile", space=space))
    return Span(space, 0, 256, float32, buffer=buffer.span.buffer)


def in_gm(array):
    return Span(GM, 0, 256, float32, array=array)


def copy(core, dst, src):
    op = IN if src.space == GM else OUT if dst.space == GM else MOVE
    core.issue(Instruction(op, core.routes[src.space, dst.space], core.site, dst, (src,)))


def flag_pair(core, source, target):
    core.issue(Instruction(Op("set", SET), source, core.site, flag=Flag(source, target, 0)))
    core.issue(Instruction(Op("wait", WAIT), target, core.site, flag=Flag(source, target, 0)))


def through_the_cube(core, left_out=None):
    path = [in_gm(0), *(tile(core, space) for space in (L1, L0A, L0C)), in_gm(1)]
    for src, dst, event in zip(path, path[1:], [(MTE2, MTE1), (MTE1, M), (M, FIX), None]):
        copy(core, dst, src)
        if event and event != left_out:
            flag_pair(core, *event)


def test_a_cube_core_is_only_rows_of_the_tables():
    x, y = floats(64), np.zeros(64, np.float32)
    run = run_on(["cube"], through_the_cube, x, y)
    assert not run.findings and (y == x).all()
    assert list(run.timing.pipe_us) == ["S", "MTE2", "MTE3", "MTE1", "M", "FIX"]
    bars = run.timing.bars(0, [MTE2, MTE1, M, FIX])
    assert [bar.pipe for bar in bars] == [MTE2, MTE1, M, FIX]
    assert all(earlier.end <= later.start for earlier, later in zip(bars, bars[1:]))


@pytest.mark.parametrize("event, name", [((MTE2, MTE1), "MTE2_MTE1"), ((MTE1, M), "MTE1_M"), ((M, FIX), "M_FIX")])
def test_its_races_are_found_by_the_same_clocks(event, name):
    run = run_on(["cube"], lambda core: through_the_cube(core, event), floats(64), floats(64))
    assert codes(run) == ["pipe-race"] and f"HardEvent.{name} " in run.findings[0].hint


def test_each_kind_of_core_has_only_its_own_memories_and_routes():
    seen = {}
    run_on(["vector", "cube"], lambda core: seen.update({core.index: (set(core.memory.stores), set(core.routes))}))
    assert seen[0] == ({UB, CMPMASK}, {(GM, UB), (UB, UB), (UB, GM)})
    assert UB not in seen[1][0] and (L0C, GM) in seen[1][1] and (GM, UB) not in seen[1][1]


@pytest.mark.parametrize("sender, found", [(FIX, []), (MTE3, ["core-race"]), (S, ["core-race"])])
def test_a_signal_between_cores_orders_only_what_its_pipe_has_finished(sender, found):
    signals = []

    def body(core):
        if core.index == 1:
            through_the_cube(core)
            core.issue(Instruction(Op("signal", NOTE), sender, core.site))
            signals.append(core.ordering.signal(sender, len(core.rows) - 1))
        else:
            assert core.block_until(lambda: bool(signals))
            core.ordering.hear(signals[0])
            copy(core, tile(core, UB), in_gm(1))

    run = run_on(["vector", "cube"], body, floats(64), floats(64, 1))
    assert codes(run) == found and [core for core, _ in run.trace.turns] == [0, 1, 0]


def test_cores_can_wait_for_a_value_in_gm_and_learn_of_a_deadlock():
    turn, order = np.array([2], np.int32), []

    def body(core):
        if core.block_until(lambda: turn[0] == core.index):
            turn[0] -= 1
            order.append(core.index)
        else:
            order.append(f"{core.index} is stuck")

    run_on(["vector"] * 5, body, turn)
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

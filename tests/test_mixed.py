"""Cube and vector cores in one launch: their numbers, their flags, their meetings and their polls."""

import numpy as np
import pytest
from cube_helpers import PIPE, launch, loaded, matrix, only_finding, product, write_out
from helpers import E, blank, drain, gm, pair, ub

import ascendlab as asc

READY, FREE = 2, 3


@pytest.mark.parametrize(
    ("kind", "cubes", "vectors"),
    [
        ("AIV_ONLY", [], [(0, 0, 1), (1, 0, 1)]),
        ("MIX_AIC_1_0", [(0, 0, 1), (1, 0, 1)], []),
        ("MIX_AIC_1_1", [(0, 0, 1), (1, 0, 1)], [(0, 0, 1), (1, 0, 1)]),
        ("MIX_AIC_1_2", [(0, 0, 1), (1, 0, 1)], [(0, 0, 2), (1, 1, 2), (2, 0, 2), (3, 1, 2)]),
    ],
)
def test_block_indices(kind, cubes, vectors):
    seen = [], []

    def kernel():
        assert asc.get_block_num() == 2 and asc.ascend_is_aic() != asc.ascend_is_aiv()
        seen[asc.ascend_is_aiv()].append((asc.get_block_idx(), asc.get_sub_block_idx(), asc.get_task_ratio()))

    launch(kernel, kind=kind, blocks=2)
    assert seen == (cubes, vectors)


def handover(a, b, slots, y, tiles, fault):
    """The cube core passes each tile through one of two places in GM, and each vector core takes half of it."""
    if asc.ascend_is_aic():
        a2, b2, sums = loaded(a, b, 16, 16, 16)
        asc.mmad(sums, a2, b2, asc.MmadParams(16, 16, 16))
        pair(E.M_FIX)
        for tile in range(tiles + 2):
            if tile >= 2 and fault != "no way back":
                asc.cross_core_wait_flag(FREE, 2, PIPE.PIPE_S)
            if tile < tiles:
                write_out(gm(slots, tile % 2 * 256), sums, 16, 16)
                asc.cross_core_set_flag(READY, 2, PIPE.PIPE_M if fault == "wrong pipe" else PIPE.PIPE_FIX)
        return
    half, local = asc.get_sub_block_idx() * 128, ub()
    for tile in range(tiles):
        idle = half and tile == tiles - 1
        if not (idle and fault in ("skips both", "skips the wait")):
            asc.cross_core_wait_flag(READY, 2, PIPE.PIPE_S)
            asc.data_copy(local, gm(slots, tile % 2 * 256 + half), 128)
        if fault != "no way back" and not (idle and fault == "skips both"):
            asc.cross_core_set_flag(FREE, 2, PIPE.PIPE_MTE2)
        drain()
        asc.data_copy(gm(y, tile * 256 + half), local, 128)
        drain()


def hand_over(fault, tiles=8):
    a, y = matrix(16, 16), blank((tiles, 16, 16))
    run = launch(handover, a, a, blank(512), y, tiles, fault, kind="MIX_AIC_1_2")
    assert run.timing.task_us > 0
    return run, np.array_equal(y[-1], product(a, a))


def test_a_handover_with_a_flag_each_way():
    run, right = hand_over("", tiles=40)
    assert right and not run.findings
    assert "1 cube core and 2 vector cores" in str(run)
    cube, vector = run.timing.bars(0, [6]), run.timing.bars(1, [2])
    assert all(wrote.end < read.start for wrote, read in zip(cube, vector, strict=True))
    assert all(read.end < again.start for read, again in zip(vector, cube[2:]))


def test_a_place_used_again_with_no_flag_back():
    found = only_finding(hand_over("no way back")[0], "core-race", "data_copy(local")
    assert "fixpipe" in found.other.site.text and "in each direction" in found.hint
    assert "have vector core 0 set one on PIPE_MTE2" in found.hint and "PIPE_FIX" not in found.hint


def test_a_flag_on_the_wrong_pipe():
    assert "PIPE_FIX" in only_finding(hand_over("wrong pipe", tiles=2)[0], "core-race", "data_copy(local").hint


def test_an_idle_vector_core_must_still_wait_and_set():
    found = only_finding(hand_over("skips both")[0], "deadlock", "wait_flag(FREE")
    assert "cube core 0 waits for flag 3" in found.message and "vector core 1" in found.message
    found = only_finding(hand_over("skips the wait")[0], "flag-misuse", "set_flag(READY")
    assert "vector core 1 ends with 1 set of flag 2" in found.message


@pytest.mark.parametrize(
    ("sets", "slow", "severity"), [(15, "cube", None), (32, "cube", "error"), (32, "vector", "warning")]
)
def test_a_counter_stops_at_15(sets, slow, severity):
    def kernel(x):
        for _ in range(sets):
            for _ in range(50 * (asc.ascend_is_aic() == (slow == "cube"))):
                gm(x).get_value(0)
            if asc.ascend_is_aiv():
                asc.cross_core_set_flag(0, 2, PIPE.PIPE_MTE3)
            else:
                asc.cross_core_wait_flag(0, 2, PIPE.PIPE_S)

    run = launch(kernel, np.zeros(8, np.int32), kind="MIX_AIC_1_2")
    assert only_finding(run, "flag-misuse", "set_flag").severity == severity if severity else not run.findings


def test_a_hang_names_every_waiting_core_and_line():
    def kernel():
        if asc.ascend_is_aic():
            asc.cross_core_wait_flag(1)
            asc.cross_core_set_flag(0, 2, PIPE.PIPE_FIX)
        else:
            asc.cross_core_wait_flag(0)
            asc.cross_core_set_flag(1, 2, PIPE.PIPE_MTE3)

    found = only_finding(launch(kernel, kind="MIX_AIC_1_2"), "deadlock", "wait_flag(1)")
    assert f"line {found.line} for flag 1: cube core 0" in found.detail
    assert f"line {found.line + 3} for flag 0: vector core 0 and vector core 1" in found.detail


def by_flag(mode):
    asc.cross_core_set_flag(5, mode, PIPE.PIPE_MTE3)
    asc.cross_core_wait_flag(5)


@pytest.mark.parametrize(
    ("meet", "far", "races"),
    [
        (lambda: by_flag(0), 2, False), (lambda: by_flag(1), 1, False), (lambda: by_flag(1), 2, True),
        (asc.sync_all, 2, False), (lambda: by_flag(0), 0, False), (lambda: None, 1, True),
    ],
)  # fmt: skip
def test_vector_cores_meet(meet, far, races):
    def kernel(x, y):
        if asc.ascend_is_aiv():
            me, local = asc.get_block_idx(), ub()
            asc.duplicate(local, float(me), 8)
            drain()
            asc.data_copy(gm(x, me * 8), local, 8)
            meet()
            far or asc.data_copy(ub(1024), gm(x, me * 8), 8)
            drain()
            asc.data_copy(local, gm(x, (me ^ far) * 8), 8)
            drain()
            asc.data_copy(gm(y, me * 8), local, 8)

    y = blank(32)
    run = launch(kernel, np.zeros(32, np.float32), y, kind="MIX_AIC_1_2", blocks=2)
    assert {each.code for each in run.findings} == ({"core-race"} if races else set())
    assert races or list(y[::8]) == [me ^ far for me in range(4)]


@pytest.mark.parametrize("everyone", [True, False])
def test_sync_all_can_include_the_cube_cores(everyone):
    def kernel(a, c):
        if asc.ascend_is_aic():
            a2, b2, sums = loaded(a, a, 16, 16, 16)
            asc.mmad(sums, a2, b2, asc.MmadParams(16, 16, 16))
            drain()
            write_out(gm(c, asc.get_block_idx() * 256), sums, 16, 16)
        asc.sync_all(is_aiv_only=not everyone)
        if asc.ascend_is_aiv():
            asc.data_copy(ub(count=768), gm(c), 768)

    run = launch(kernel, matrix(16, 16), blank(768), kind="MIX_AIC_1_2", blocks=3)
    assert [each.code for each in run.findings] == ([] if everyone else ["core-race"])


def test_more_blocks_than_the_chip_holds_cannot_meet():
    run = launch(lambda: asc.sync_all(is_aiv_only=False), kind="MIX_AIC_1_2", blocks=21)
    assert "only 20 at a time" in only_finding(run, "deadlock", "sync_all").message
    few, many = (launch(lambda: None, kind="MIX_AIC_1_2", blocks=blocks).timing.core_us for blocks in (20, 21))
    assert many == pytest.approx(2 * few)


def relay(x, done, fault):
    """Each core adds 1 to what the next one has written, so the first to start is the last to finish."""
    me, local = asc.get_block_idx(), ub()
    if me < asc.get_block_num() - 1:
        while asc.read_gm_by_pass_dcache(done + (me + 1) * 16) != 1:
            pass
    asc.data_copy(local, gm(x), 8)
    drain()
    asc.adds(local, local, 1.0, 8)
    drain()
    asc.data_copy(gm(x), local, 8)
    fault == "early" or drain()
    asc.write_gm_by_pass_dcache(done + me * 16, 2 if fault == "value" else 1)


def test_cores_that_poll_gm():
    x = np.zeros(8, np.float32)
    runs = {
        fault: launch(relay, x.copy() if fault else x, np.zeros(64, np.int32), fault, kind="MIX_AIV_1_0", blocks=4)
        for fault in ("", "early", "value")
    }
    assert not runs[""].findings and (x == 4).all()
    ends = [runs[""].timing.finish_us(core) for core in range(4)]
    assert ends == sorted(ends, reverse=True)
    assert {each.code for each in runs["early"].findings} == {"core-race"}
    assert "done[" in only_finding(runs["value"], "deadlock", "while").message


def test_a_loop_that_proves_to_be_a_poll_was_one_from_its_first_read():
    def kernel(flags):
        me = asc.get_block_idx()
        asc.write_gm_by_pass_dcache(flags + me * 16, 1)
        waiting = me == 0
        while waiting:
            seen = [asc.read_gm_by_pass_dcache(flags + core * 16) for core in range(2)]
            waiting = not all(seen)

    assert not launch(kernel, np.zeros(32, np.int32), kind="MIX_AIV_1_0", blocks=2).findings


def add_in_turn(x, words, order, how):
    me, last, local, work = asc.get_block_idx(), asc.get_block_num() - 1, ub(), ub(1024, dtype=asc.int32)
    if how == "rounds":
        asc.init_determine_compute_workspace(gm(words), work)
    for _ in range(2 if how == "rounds" else 1):
        if how == "rounds":
            asc.wait_pre_block(gm(words), work)
        elif me < last:
            asc.ib_wait(gm(words), work, me + 1, 0)
        order(me)
        asc.data_copy(local, gm(x), 8)
        drain()
        asc.data_copy(gm(x), local, 8)
        if how == "rounds":
            asc.notify_next_block(gm(words), work)
        elif me:
            asc.ib_set(gm(words), work, me, how == "wrong event")


@pytest.mark.parametrize(("how", "expected"), [("rounds", [0, 1, 2] * 2), ("words", [2, 1, 0]), ("wrong event", [2])])
def test_the_librarys_turns(how, expected):
    order, x, words = [], np.ones(8, np.float32), np.zeros(64, np.int32)
    run = launch(lambda x, words: add_in_turn(x, words, order.append, how), x, words, kind="AIV_ONLY", blocks=3)
    assert order == expected and run.timing.task_us
    assert "ib_wait" in only_finding(run, "deadlock", "ib_wait").message if len(order) == 1 else not run.findings

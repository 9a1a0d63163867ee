"""A finding speaks of the kernel as it is written: its helpers, its names, and the calls that it has already."""

import pickle

import numpy as np
import pytest
from helpers import F32, VECCALC, VECIN, VECOUT, E, blank, codes, drain, floats, gm, launch, only, pair, queue, ub

import ascendlab as asc


def load(target, source, count):
    asc.data_copy(target, source, count)  # here


def load_twice(first, second, source):
    load(first, source, 64)
    load(second, source, 64)  # middle


def test_a_finding_in_a_helper_gives_the_calling_line_and_the_callers_name():
    def kernel(x):
        wide = ub(0, 64)
        narrow = ub(256, 32)
        load(wide, gm(x), 64)
        load(narrow, gm(x), 64)  # caller

    finding = only(launch(kernel, floats(64), cores=2), "buffer-overrun")
    assert ["# caller" in site.text for site in finding.callers] == [True]
    assert f"line {finding.callers[0].line}, where `target` is `narrow`" in str(finding)
    assert str(pickle.loads(pickle.dumps(finding))) == str(finding)


def test_nested_helpers_give_each_calling_line():
    def kernel(x):
        wide = ub(0, 64)
        narrow = ub(256, 32)
        load_twice(wide, narrow, gm(x))  # caller

    finding = only(launch(kernel, floats(64)), "buffer-overrun")
    assert [site.text.split("# ")[1] for site in finding.callers] == ["middle", "caller"]
    assert finding.passed == (("target", "narrow"),)


def test_the_far_end_of_a_race_and_a_leak_have_their_calling_lines():
    def take(source):
        return source.alloc_tensor(F32)

    def kernel(x):
        pipe = asc.TPipe()
        tile = take(queue(pipe, VECIN, 256))  # takes
        load(tile, gm(x), 64)  # loads
        asc.abs(tile, tile, 64)

    race, leak = launch(kernel, floats(64)).findings
    assert not race.callers and "# loads" in race.other.callers[0].text and "# loads" in str(race)
    assert "# takes" in leak.callers[0].text


def names(kernel):
    return [region.name for region in launch(kernel).trace.cores[0].regions]


def test_buffers_are_named_as_the_kernel_names_them():
    def unnamed():
        asc.TPipe().init_buffer(asc.TQue(VECIN, 1), 1, 256)

    def unpacked():
        memory = asc.LocalMemAllocator()
        tile, bits = (memory.alloc(VECCALC, F32, 64) for _ in range(2))  # noqa: RUF059

    def shorter_tail():
        for count in (64, 32):
            bits = asc.LocalTensor(asc.uint8, VECCALC, 0, count)  # noqa: F841

    def only_tensors():
        def scratch(pipe):
            space = asc.TBuf(VECCALC)
            pipe.init_buffer(space, 256)
            return space.get(F32)

        pipe = asc.TPipe()
        work, bits = scratch(pipe), scratch(pipe)  # noqa: F841

    assert names(unnamed) == ["VECIN buffer 0"]
    assert names(unpacked) == ["tile", "bits"]
    assert names(shorter_tail) == ["bits", "bits"]
    assert names(only_tensors) == ["work", "bits"]


def ordered(steps):
    """A load and an `abs` of the same tile, with flag calls where `steps` has them."""

    def kernel(x):
        tile = ub(0, 64)
        calls = {
            "load": lambda: asc.data_copy(tile, gm(x), 64),
            "use": lambda: asc.abs(tile, tile, 64),
            "set": lambda: asc.set_flag(E.MTE2_V, 0),
            "wait": lambda: asc.wait_flag(E.MTE2_V, 0),
            "wait_1": lambda: asc.wait_flag(E.MTE2_V, 1),
            "backwards": lambda: pair(E.V_MTE2),
        }
        for step in steps.split():
            calls[step]()

    return launch(kernel, floats(64))


@pytest.mark.parametrize(
    ("steps", "code", "words"),
    [
        ("load use", "pipe-race", "put set_flag and wait_flag of HardEvent.MTE2_V"),
        ("set load wait use", "pipe-race", "sets the flag too early: move it after data_copy"),
        ("set wait load use", "pipe-race", "too early: move it after data_copy on line"),
        ("load set use wait", "pipe-race", "comes too late: move it before abs"),
        ("load use set wait", "pipe-race", "and its wait come too late"),
        ("load set use", "pipe-race", "nothing waits for the flag of set_flag"),
        ("load backwards use", "pipe-race", "orders the other way: use HardEvent.MTE2_V"),
        ("load wait use", "deadlock", "MTE2 must call set_flag"),
        ("load set wait_1 use", "deadlock", "give the set and the wait the same event and id"),
        ("load set wait use wait", "deadlock", "only 1 set for 2 waits"),
    ],
)
def test_a_hint_fits_the_flags_that_are_there(steps, code, words):
    run = ordered(steps)
    assert codes(run) == [code] and words in run.findings[0].hint, run


@pytest.mark.parametrize("missing", [None, E.MTE2_V, E.V_MTE3, E.V_MTE2, E.MTE3_V])
@pytest.mark.parametrize("buffers", [1, 2])
def test_a_missing_wait_in_a_loop_is_one_finding(missing, buffers):
    def wait(event, slot):
        if event is not missing:
            asc.wait_flag(event, slot)

    def kernel(x, y):
        start = asc.get_block_idx() * 384
        for slot in range(buffers):
            asc.set_flag(E.V_MTE2, slot)
            asc.set_flag(E.MTE3_V, slot)
        for tile in range(6):
            slot = tile % buffers
            values, result = ub(512 * slot, 64), ub(512 * slot + 256, 64)
            wait(E.V_MTE2, slot)
            asc.data_copy(values, gm(x, start + 64 * tile), 64)
            asc.set_flag(E.MTE2_V, slot)
            wait(E.MTE2_V, slot)
            wait(E.MTE3_V, slot)
            asc.abs(result, values, 64)
            asc.set_flag(E.V_MTE2, slot)
            asc.set_flag(E.V_MTE3, slot)
            wait(E.V_MTE3, slot)
            asc.data_copy(gm(y, start + 64 * tile), result, 64)
            asc.set_flag(E.MTE3_V, slot)
        for slot in range(buffers):
            asc.wait_flag(E.V_MTE2, slot)
            asc.wait_flag(E.MTE3_V, slot)

    run = launch(kernel, floats(768), blank(768), cores=2)
    assert codes(run) == ([] if missing is None else ["pipe-race"]), run
    assert missing is None or f"put wait_flag(HardEvent.{missing.name}, 0)" in run.findings[0].hint, run


def test_a_flag_that_is_set_twice_with_no_race_is_still_reported():
    assert codes(ordered("load set set wait use")) == ["flag-misuse"]


def test_a_tensor_of_a_queue_is_not_told_to_go_through_that_queue():
    def kernel(y):
        pipe = asc.TPipe()
        outbox = queue(pipe, VECOUT, 256)
        tile = outbox.alloc_tensor(F32)
        outbox.enque(tile)
        tile = outbox.deque(F32)
        asc.duplicate(tile, 1.0, 64)
        asc.data_copy(gm(y), tile, 64)  # here
        outbox.free_tensor(tile)

    assert only(launch(kernel, blank(64)), "pipe-race").hint.startswith("enque on line")


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("read copy read", "call data_cache_clean_and_invalid before this read"),
        ("read copy other_line read", "drops the wrong cache line, y[0:16]: give it a view that starts in y[16:32]"),
        ("flush read copy read", "comes too early: move it after get_value"),
        ("read copy read flush", "comes too late: move it before get_value"),
        ("read copy flush read", None),
    ],
)
def test_a_hint_fits_the_flush_that_is_there(steps, words):
    def kernel(y):
        tile, one_line = ub(0, 64), asc.CacheLine.SINGLE_CACHE_LINE
        asc.duplicate(tile, 1.0, 64)
        calls = {
            "read": lambda: gm(y).get_value(20),
            "copy": lambda: asc.data_copy(gm(y), tile, 64),
            "flush": lambda: asc.data_cache_clean_and_invalid(one_line, gm(y, 20)),
            "other_line": lambda: asc.data_cache_clean_and_invalid(one_line, gm(y)),
        }
        for step in steps.split():
            drain()
            calls[step]()

    hints = [finding.hint for finding in launch(kernel, floats(64)).findings]
    assert [words in hint for hint in hints] == ([True] if words else []), hints


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ("write read", "put sync_all() between"),
        ("meet write read", "comes before both accesses"),
        ("write read meet", "comes after both accesses"),
        ("write two_meet read", "is for the first 2 cores only"),
    ],
)
def test_a_hint_fits_the_sync_all_that_is_there(steps, words):
    def kernel(y):
        me, tile = asc.get_block_idx(), ub(0, 64)
        asc.duplicate(tile, 1.0, 64)
        calls = {
            "write": lambda: asc.data_copy(gm(y, 64 * me), tile, 64),
            "read": lambda: asc.data_copy(tile, gm(y, 64 * (2 - me)), 64),
            "meet": asc.sync_all,
            "two_meet": lambda: asc.sync_all(used_cores=2),
        }
        for step in steps.split():
            drain()
            calls[step]()

    run = launch(kernel, floats(192), cores=3)
    assert codes(run) == ["core-race"] and words in run.findings[0].hint, run


def test_a_slice_of_an_address_is_told_to_add():
    def kernel(x, start):
        asc.GlobalTensor().set_global_buffer(x[start:], 8)

    with pytest.raises(TypeError, match=r"write x \+ start for"):
        launch(kernel, np.zeros(16, np.float32), 8)

"""Rules of the sanitizer at their edges: group barriers, one finding for one cause, and overlaps across repeats."""

import ml_dtypes
import numpy as np
import pytest
from helpers import F32, VECIN, VECOUT, E, blank, codes, drain, floats, gm, launch, pair, queue, tbuf, ub

import ascendlab as asc

# Correct kernels stay silent


def test_each_core_has_its_own_self():
    class Op:
        @asc.jit
        def run(self, y):
            self.core, self.pipe = asc.get_block_idx(), asc.TPipe()
            self.out = queue(self.pipe, VECOUT, 32)
            asc.sync_all()
            t = self.out.alloc_tensor(F32)
            asc.duplicate(t, self.core, 8)
            self.out.enque(t)
            t = self.out.deque(F32)
            asc.data_copy(gm(y, 8 * self.core), t, 8)
            self.out.free_tensor(t)

    y = blank(32)
    with asc.Device(strict=False):
        assert codes(Op().run[4](y)) == []
    assert y.tolist() == np.repeat(np.arange(4), 8).tolist()


def test_a_group_barrier_then_a_full_one():
    def kernel(w):
        if asc.get_block_idx() < 2:
            asc.sync_all(gm(w), ub(0, 64, asc.int32), 2)
        asc.sync_all()

    run = launch(kernel, np.zeros(64, np.int32), cores=4)
    assert codes(run) == []
    assert run.timing.task_us > 0


def test_a_group_barrier_does_not_order_other_cores():
    def kernel(y, w):
        core, a = asc.get_block_idx(), ub()
        asc.duplicate(a, core, 8)
        drain()
        if core < 2:
            asc.sync_all(gm(w), ub(2048, 64, asc.int32), 2)
        if core in (0, 3):
            asc.data_copy(gm(y), a, 8)

    assert codes(launch(kernel, blank(8), np.zeros(64, np.int32), cores=4)) == ["core-race"]


def test_buffers_given_back_by_reset_do_not_collide_with_select():
    def kernel():
        pipe = asc.TPipe()
        tbuf(pipe, 190_000)
        pipe.reset()
        a, bits = tbuf(pipe, 256).get(F32), tbuf(pipe, 32).get(asc.uint8)
        asc.duplicate(a, 1.0, 64)
        asc.compare_scalar(bits, a, 0.0, asc.CMPMODE.GT, 64)
        asc.select(a, bits, a, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)

    assert codes(launch(kernel)) == []


def test_a_scalar_read_that_needs_nothing_held():
    def kernel(x):
        a, c = ub(0, 64), ub(256, 8)
        asc.duplicate(c, 8.0, 8)
        asc.wait_flag(E.MTE2_V, 0)
        c.get_value(0)
        asc.data_copy(a, gm(x), 64)
        asc.set_flag(E.MTE2_V, 0)

    run = launch(kernel, floats(64))
    assert codes(run) == []
    assert run.timing.pipe_us["MTE2"] > 0


# One cause gives one finding


@pytest.mark.parametrize(
    "mistake, code",
    [
        ("no deque", "queue-misuse"),
        ("early enque", "queue-misuse"),
        ("free before use", "use-after-free"),
        ("free before store", "use-after-free"),
    ],
)
def test_one_queue_mistake_is_one_finding(mistake, code):
    def kernel(x, y):
        pipe = asc.TPipe()
        inbox, outbox = queue(pipe, VECIN, 256, 2), queue(pipe, VECOUT, 256, 2)
        for i in range(4):
            a = inbox.alloc_tensor(F32)
            asc.data_copy(a, gm(x, 64 * i), 64)
            inbox.enque(a)
            if mistake != "no deque":
                a = inbox.deque(F32)
            if mistake == "free before use":
                inbox.free_tensor(a)
            b = outbox.alloc_tensor(F32)
            if mistake == "early enque":
                outbox.enque(b)
            asc.muls(b, a, 2.0, 64)
            asc.add(b, b, a, 64)
            if mistake != "free before use":
                inbox.free_tensor(a)
            if mistake != "early enque":
                outbox.enque(b)
            b = outbox.deque(F32)
            if mistake == "free before store":
                outbox.free_tensor(b)
            asc.data_copy(gm(y, 64 * i), b, 64)
            if mistake != "free before store":
                outbox.free_tensor(b)

    assert codes(launch(kernel, floats(256), blank(256))) == [code]


def test_a_copy_of_the_wrong_type_is_not_also_uninitialized():
    def kernel(x, y):
        a, b = ub(0, 128, asc.half), ub(256, 128, asc.half)
        asc.data_copy(a, gm(x), 64)
        pair(E.MTE2_V)
        asc.muls(b, a, 0.0, 64)
        pair(E.V_MTE3)
        asc.data_copy(gm(y), b, 64)

    assert set(codes(launch(kernel, np.ones(64, np.float32), blank(64)))) == {"bad-dtype"}


# Mistakes that are easy to miss


def test_a_library_call_does_not_order_s_against_v():
    def kernel():
        a = ub(0, 8)
        for i in range(8):
            a.set_value(i, 1.0)
        asc.adv.cos(ub(32, 8), a, 8)

    assert codes(launch(kernel, auto_sync=False)) == ["pipe-race"]


def test_overflow_in_an_atomic_add():
    def kernel(y):
        a = ub(0, 16, asc.half)
        asc.duplicate(a, 20000.0, 16)
        pair(E.V_MTE3)
        asc.set_atomic_add(asc.half)
        asc.data_copy(gm(y), a, 16)
        asc.set_atomic_none()

    y = np.zeros(16, np.float16)
    run = launch(kernel, y, cores=4)
    assert np.isinf(y).all()
    assert codes(run) == ["non-finite"]


def test_overflow_in_a_cast_to_bfloat16():
    def kernel(y):
        a, b = ub(0, 16), ub(256, 16, asc.bfloat16)
        asc.duplicate(a, float(np.finfo(np.float32).max), 16)
        asc.cast(b, a, asc.RoundMode.CAST_RINT, 16)
        pair(E.V_MTE3)
        asc.data_copy(gm(y), b, 16)

    y = np.zeros(16, ml_dtypes.bfloat16)
    run = launch(kernel, y)
    assert np.isinf(y.astype(np.float32)).all()
    assert codes(run) == ["non-finite"]


def test_an_infinite_input_is_not_blamed_on_scalar_arithmetic():
    def kernel(x, y):
        v = gm(x).get_value(0)
        asc.duplicate(ub(), v - v, 8)
        pair(E.V_MTE3)
        asc.data_copy(gm(y), ub(), 8)

    assert codes(launch(kernel, np.full(8, np.inf, np.float32), blank(8))) == []


@pytest.mark.parametrize(
    "call",
    [
        lambda a: asc.cast(a[8].reinterpret_cast(asc.half), a, asc.RoundMode.CAST_NONE, 64),
        lambda a: asc.compare_scalar(a[64].reinterpret_cast(asc.uint8), a, 0.0, asc.CMPMODE.GT, 256),
        lambda a: asc.whole_reduce_sum(a[64], a, 64, 4, 1, 1, 8),
    ],
    ids=["shifted narrowing cast", "compare", "whole_reduce_sum"],
)
def test_overlap(call):
    def kernel():
        asc.duplicate(ub(), 1.0, 256)
        call(ub())

    assert codes(launch(kernel)) == ["overlap"]


def test_a_dirty_line_undoes_the_same_cores_later_copy():
    def kernel(y):
        asc.duplicate(ub(), 1.0, 8)
        gm(y).set_value(0, 5.0)
        drain()
        asc.data_copy(gm(y), ub(), 8)

    assert codes(launch(kernel, blank(16))) == ["cache-line-race"]


# Scalars behave as in pyasc


def test_a_float_argument_is_float32():
    def kernel(y, big, zero):
        gm(y).set_value(0, (big + 1.0) - big)
        gm(y).set_value(1, 1.0 / zero)

    y = blank(2)
    launch(kernel, y, 2.0**24, 0.0)
    assert y.tolist() == [0.0, np.inf]


def test_ceildiv_of_an_unsigned_number():
    with np.errstate(all="ignore"):
        assert asc.ceildiv(np.uint32(5), 2) == 3


def _in_place(x, n):
    inbox, t = queue(asc.TPipe(), VECIN, 256, depth=0), asc.LocalTensor(F32)
    inbox.alloc_tensor(tensor=t)
    inbox.enque(tensor=t)
    inbox.deque(tensor=t)
    inbox.free_tensor(tensor=t)


PYASC_CALLS = {
    "tensor=": _in_place,
    "ConstExpr(8)": lambda x, n: asc.duplicate(ub(), 1.0, asc.ConstExpr(8)),
    "array": lambda x, n: asc.array(asc.int32, length_or_values=[1, 2]),
    "static_assert": lambda x, n: asc.static_assert(test=True, message="m"),
}


@pytest.mark.parametrize("name", PYASC_CALLS)
def test_calls_that_pyasc_translates(name):
    assert codes(launch(PYASC_CALLS[name], floats(8), 5)) == []


# A beginner's slips get the right advice


@pytest.mark.parametrize("name, advice", [("cos", "adv.cos"), ("PIPE_ALL", "PipeID.PIPE_ALL"), ("subs", "adds")])
def test_a_name_in_the_wrong_place(name, advice):
    with pytest.raises(AttributeError, match=f"Did you mean '{advice}'"):
        getattr(asc, name)


@pytest.mark.parametrize(
    "slip, advice",
    [
        (lambda x, a: asc.mul(ub(), ub(), a, 8), "muls"),
        (lambda x, a: asc.abs(ub(), asc.abs(ub(), ub(), 8), 8), "returns nothing"),
        (lambda x, a: (asc.data_copy(ub(), gm(x), 8), asc.data_copy(gm(x, 8), ub(), 8)), "PIPE_ALL"),
        (lambda x, a: (asc.duplicate(ub(), a, 8), drain(), [asc.data_copy(gm(x), ub(), 8) for _ in "12"]), "offset"),
    ],
)
def test_the_hint_suits_the_slip(slip, advice):
    assert advice in launch(slip, floats(16), 2.0).findings[0].hint


def test_buffers_made_in_a_loop_are_named_after_their_list():
    def kernel():
        pipe, inboxes = asc.TPipe(), [asc.TQue(VECIN, 1) for _ in range(2)]
        for inbox in inboxes:
            pipe.init_buffer(inbox, 1, 32)

    assert [region.name for region in launch(kernel).trace.cores[0].regions] == ["inboxes[0]", "inboxes[1]"]


USES = {
    "V": lambda tile, x, y: asc.abs(ub(1024, 8), tile, 8),
    "MTE2": lambda tile, x, y: asc.data_copy(tile, gm(x), 8),
    "MTE3": lambda tile, x, y: asc.data_copy(gm(y), tile, 8),
}


@pytest.mark.parametrize("pipe", USES)
def test_data_sync_barrier_finishes_a_scalar_write_and_no_other_pipes_work(pipe):
    def kernel(x, y, scalar_first, between):
        tile = ub(0, 8)
        asc.duplicate(tile, 1.0, 8)
        drain()
        steps = [lambda: tile.set_value(0, 2.0), between, lambda: USES[pipe](tile, x, y)]
        for step in steps if scalar_first else reversed(steps):
            step()

    def found(scalar_first, between):
        return codes(launch(kernel, floats(8), floats(8), scalar_first, between, auto_sync=False))

    def barrier():
        asc.data_sync_barrier(asc.MemDsbT.ALL)

    assert found(True, lambda: None) == ["pipe-race"]
    assert found(True, barrier) == []
    assert found(False, barrier) == ["pipe-race"]

"""The small calls that ask about, or adjust, a queue, a tensor or a register."""

import numpy as np
from helpers import F32, VECIN, VECOUT, codes, drain, floats, gm, in_ub, launch, queue, tbuf, ub

import ascendlab as asc


def test_a_queue_says_what_it_holds():
    seen = []

    def kernel():
        inbox = queue(asc.TPipe(), VECIN, 32, buffers=1, depth=1)

        def look():
            seen.append(
                (inbox.has_idle_buffer(), inbox.vacant_in_que(), inbox.has_tensor_in_que())
                + (inbox.get_tensor_count_in_que(),)
            )

        look()
        tile = inbox.alloc_tensor(F32)
        look()
        inbox.enque(tile)
        look()
        inbox.free_tensor(inbox.deque(F32))
        look()

    assert not launch(kernel).findings
    assert seen == [(True, True, False, 0), (False, True, False, 0), (False, False, True, 1), (True, True, False, 0)]


def test_free_all_event_makes_room_for_a_ninth_queue():
    def kernel(release):
        pipe = asc.TPipe()
        for _ in range(9):
            outbox = queue(pipe, VECOUT, 32)
            outbox.free_tensor(outbox.alloc_tensor(F32))
            if release:
                outbox.free_all_event()

    assert (codes(launch(kernel, False)), codes(launch(kernel, True))) == (["event-limit"], [])


def test_views_of_a_tbuf_know_their_place_and_size():
    def kernel():
        pipe = asc.TPipe()
        tbuf(pipe, 40)
        part = tbuf(pipe, 256).get_with_offset(16, 64, F32)
        assert (part.get_phy_addr(), part.get_size(), part[8:].get_length()) == (128, 16, 32)
        assert part.get_position() == asc.TPosition.VECCALC
        other = asc.LocalTensor(F32)
        other.set_addr_with_offset(part, 8)
        other.set_size(4)
        assert (other.get_phy_addr(), other.get_size()) == (160, 4)
        asc.duplicate(part, 0.0, 24)

    assert codes(launch(kernel)) == ["buffer-overrun"]


def test_set_pad_value_fills_the_padding_of_a_load_without_is_pad():
    def kernel(x, y):
        asc.set_pad_value(7.0)
        tile = ub()
        asc.data_copy_pad(tile, gm(x), asc.DataCopyExtParams(1, 12), asc.DataCopyPadExtParams(F32, False, 1, 2, 0))
        drain()
        asc.data_copy(gm(y), tile, 8)

    x, y = floats(3), floats(8)
    assert not launch(kernel, x, y).findings
    assert y.tolist() == [7, *x, 7, 7, 7, 7]


def test_the_last_sum_can_be_read_as_a_scalar():
    seen = []

    def body(total, values, work):
        asc.reduce_sum(total, values, work, 100)
        seen.append(asc.get_reduce_repeat_sum_spr(F32))

    in_ub(body, floats(8), np.arange(128, dtype=np.float32), floats(8))
    assert seen == [4950]


def test_repeat_reduce_sum_takes_its_arguments_in_its_own_order():
    values = np.arange(256, dtype=np.float32)
    run, (sums, _) = in_ub(lambda d, s: asc.repeat_reduce_sum(d, s, 2, 10, 0, 1, 3, 16), np.zeros(8, "f"), values)
    assert not run.findings and sums.tolist() == [values[:10].sum(), 0, 0, values[128:138].sum(), 0, 0, 0, 0]

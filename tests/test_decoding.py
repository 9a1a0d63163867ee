"""A call is decoded once, and nothing that it depends on may be missed when it is made again."""

import numpy as np
import pytest
from helpers import F32, VECCALC, VECIN, codes, exact, floats, gm, in_ub, launch, queue, same, ub

import ascendlab as asc
from ascendlab import kernels
from ascendlab.language import decoding


def test_tiles_and_cores_share_instructions_and_each_is_still_recorded():
    trace = kernels.cos.run(floats(4096), cores=4, tile=64).trace
    vector = [row for core in trace.cores for row in core.rows if row.op.kind == "vector"]
    assert len(vector) == 64 * 34 and len(set(vector)) <= 2 * 34  # two buffers a queue


@pytest.mark.parametrize("operator", ["cos", "hypot_grad", "layernorm", "rmsnorm"])
def test_a_run_is_the_same_without_it(operator, monkeypatch):
    x = floats((24, 200))
    args = {"cos": [x], "hypot_grad": [x, x + 1, x * (x > 0), x], "layernorm": [x, x[0], x[1]], "rmsnorm": [x, x[0]]}

    def facts():
        run = getattr(kernels, operator).run(*args[operator], cores=3)
        rows = [(row.op.name, row.site, row.dst and row.dst.runs()) for core in run.trace.cores for row in core.rows]
        return rows, run.timing.task_us, [output.tobytes() for output in run.outputs.values()]

    with_it = facts()
    monkeypatch.setattr(decoding, "_MOST_KEPT", 0)
    assert facts() == with_it


def test_the_sign_of_zero_counts():
    def body(t):
        for zero in (0.0, -0.0):
            asc.duplicate(t, zero, 8)

    assert np.signbit(in_ub(body, floats(8))[1][0]).all()


def test_a_changed_parameter_object_counts():
    def body(t):
        params = asc.UnaryRepeatParams()
        for params.dst_blk_stride in (1, 2):
            asc.adds(t, t[64:], 1.0, 16, 1, params)

    _, (result,) = in_ub(body, np.zeros(128, np.float32))
    same(result[:32], [1] * 24 + [0] * 8)


def test_the_modes_count_and_are_left_as_the_first_call_left_them():
    def body(t):
        for lanes, saturate in ((1, False), (1, False), (2, False), (3, True), (3, True)):
            asc.set_saturation_flag(asc.SaturationMode.FLOAT, saturate)
            asc.reset_mask()
            asc.duplicate(t, 300.0, lanes, 1, 1, 8)
            asc.muls(t, t, 300.0, asc.MASK_PLACEHOLDER, 1, asc.UnaryRepeatParams(), False)
            seen.append([float(t.get_value(i)) for i in range(4)])

    seen, inf = [], np.inf
    in_ub(body, np.ones(16, np.float16))
    assert seen == [[inf, 1, 1, 1]] * 2 + [[inf, inf, 1, 1]] + [[65504] * 3 + [1]] * 2


def test_the_deq_scale_counts():
    def body(halves, ints):
        for scale in (1, 2):
            asc.set_deq_scale(scale)
            asc.cast(halves, ints, asc.RoundMode.CAST_NONE, 16)

    same(in_ub(body, np.zeros(16, np.float16), np.arange(16, dtype=np.int32))[1][0], 2 * np.arange(16))


def test_a_tensor_that_was_freed_in_between_is_found():
    def kernel():
        inbox = queue(asc.TPipe(), VECIN, 256)
        tensor = inbox.alloc_tensor(F32)
        for turn in range(2):
            asc.duplicate(tensor, 0.0, 64)
            if turn == 0:
                inbox.free_tensor(tensor)

    assert codes(launch(kernel)) == ["use-after-free"]


def test_a_finding_is_counted_each_time():
    def kernel():
        for _ in range(3):
            asc.duplicate(ub(0, 8), 0.0, 16)

    (finding,) = launch(kernel, cores=2).findings
    assert (finding.code, finding.count) == ("buffer-overrun", 6)


def test_a_buffer_that_reaches_the_reserved_top_later_is_found():
    def kernel():
        t, bits = ub(0, 64), ub(256, 32, asc.uint8)
        for _ in range(2):
            asc.select(t, bits, t, 0.0, asc.SelMode.VSEL_TENSOR_SCALAR_MODE, 64)
            asc.LocalTensor(F32, VECCALC, 196_000, 8)

    assert codes(launch(kernel)) == ["no-scratch"]


def test_the_padding_register_counts():
    def kernel(x):
        for value in (1.0, 2.0):
            asc.set_pad_value(value)
            asc.data_copy_pad(ub(0, 8), gm(x), exact(7), asc.DataCopyPadExtParams(F32, False, 0, 1, 0))
            seen.append(ub(0, 8).get_value(7))

    seen = []
    launch(kernel, floats(8))
    assert seen == [1, 2]

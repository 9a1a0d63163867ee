import csv
import struct
from dataclasses import asdict

import numpy as np
import pytest

from ascendlab import tiling
from ascendlab.tiling import TilingError


def golden(shared, name):
    with open(shared / "golden" / f"{name}_tiling.csv") as file:
        rows = list(csv.DictReader(file))
    assert len(rows) > 200
    return rows


def ints(row, names):
    return [int(row[name]) for name in names.split()]


def assert_fields(result, row):
    for name, value in asdict(result).items():
        if isinstance(value, list):
            assert value == [int(word) for word in row[name].split()], row
        else:
            assert value == (np.float32(row[name]) if isinstance(value, float) else int(row[name])), (name, row)


def assert_gives(row, defined, rule, *args):
    if row[defined] == "1":
        assert_fields(rule(*args), row)
    else:
        with pytest.raises(TilingError):
            rule(*args)


def test_rmsnorm_equals_the_vendors(shared):
    for row in golden(shared, "rmsnorm"):
        shape, origin = ints(row, "b s h"), ints(row, "origin_b origin_s origin_h")
        size, stack, basic = ints(row, "type_size stack_buffer_byte_size is_basic_block")
        if row["max_min_ok"] == "1":
            assert list(tiling.rmsnorm_tmp_size(shape, size, basic)) == ints(row, "min_value max_value")
        else:
            with pytest.raises(TilingError):
                tiling.rmsnorm_tmp_size(shape, size, basic)
        assert_gives(row, "tiling_ok", tiling.rmsnorm, shape, origin, stack, size, basic)


def test_layernorm_equals_the_vendors(shared):
    for row in golden(shared, "layernorm"):
        shape, (size, reuse, stack) = (
            ints(row, "b s h origin_h"),
            ints(row, "type_size is_reuse_source stack_buffer_size"),
        )
        assert list(tiling.layernorm_tmp_size(shape, size, reuse)) == ints(row, "min_value max_value")
        assert_gives(row, "tiling_written", tiling.layernorm, shape, stack, size, reuse)


def test_hypot_grad_equals_the_vendors(shared):
    for row in golden(shared, "hypot_grad"):
        assert_fields(tiling.hypot_grad(*ints(row, "total_length core_num ub_size")), row)


def test_sscal_equals_the_vendors(shared):
    for row in golden(shared, "sscal"):
        assert_gives(row, "defined", tiling.sscal, *ints(row, "n core_num"), float(row["alpha"]))


def test_worked_examples():
    t = tiling.rmsnorm((2, 32, 16), (2, 32, 16), 1024, 4)
    assert (t.main_bs_length, t.main_bs_length_align, t.loop_round, t.tail_bs_length, t.input_tail_pos) == (
        15,
        16,
        4,
        4,
        960,
    )
    assert tiling.rmsnorm((1, 512, 64), (1, 512, 64), 10**6, 4).main_bs_length == 255
    assert tiling.rmsnorm((1, 512, 64), (1, 512, 64), 10**6, 4, True).main_bs_length == 512
    assert tiling.layernorm_tmp_size((2, 32, 16, 16), 4) == (704, 12800)
    t = tiling.layernorm((2, 32, 16, 16), 704, 4)
    assert (t.bs_cur_length, t.loop_round, t.mean_var_tail_size) == (3, 21, 1)
    t = tiling.hypot_grad(1_000_003, 40, 196_352)
    assert (t.former_num, t.former_length, t.tail_length, t.former_tile_length, t.tail_remain_tile_length) == (
        1,
        25008,
        25000,
        3576,
        3544,
    )
    assert tiling.sscal(1003, 8, 2).cal_num == [128] * 5 + [120, 120, 123]
    assert tiling.sscal(5, 0, 2).cal_num == [5]
    assert tiling.function_tmp_size("cos", 1000, 4) == (768, 12000)


@pytest.mark.parametrize(
    "call, words",
    [
        (lambda: tiling.rmsnorm((0, 4, 8), (0, 4, 8), 1024, 4), "no rows"),
        (lambda: tiling.rmsnorm((4, 8), (4, 8), 1024, 4), "rank 3"),
        (lambda: tiling.rmsnorm((1, 4, 9), (1, 4, 9), 1024, 4), "pad it to 16"),
        (lambda: tiling.rmsnorm((1, 4, 8), (1, 4, 8), 63, 4), "at least 64 bytes"),
        (lambda: tiling.rmsnorm((1, 4, 8), (1, 4, 8), 1024, 8), "type_size"),
        (lambda: tiling.layernorm((2, 32, 16, 16), 256, 2), "one row"),
        (lambda: tiling.hypot_grad(89_478_481, 1, 196_608), "32 bits"),
        (lambda: tiling.hypot_grad(0, 1, 196_608), "at least 1"),
        (lambda: tiling.hypot_grad(8.5, 1, 196_608), "whole number"),
        (lambda: tiling.sscal(4800, 48, 2), "40 slots"),
        (lambda: tiling.sscal(-1, 8, 2), "at least 0"),
        (lambda: tiling.rows_that_fit(100, 200_000, 196_608), "exceed UB by 3,392 bytes"),
    ],
)
def test_refusals_name_the_rule(call, words):
    with pytest.raises(TilingError, match=words):
        call()


def test_packed_layouts():
    packed = tiling.sscal(1003, 8, 2.5).pack()
    assert len(packed) == 332 and struct.unpack_from("f", packed, 328) == (2.5,)
    assert struct.unpack_from("IIQ", tiling.hypot_grad(1_000_003, 40, 196_352).pack()) == (1, 39, 25008)
    assert len(tiling.layernorm((2, 32, 16, 16), 704, 4).pack()) == 26 * 4

"""Where a typed integer wraps, or would on the chip, its line says so."""

import numpy as np
import pytest
from helpers import blank, gm, launch, only, ub

import ascendlab as asc


class Shape(asc.Struct):
    rows = asc.Field(asc.int32)
    length = asc.Field(asc.uint16)


@pytest.mark.parametrize(
    ("value", "dtype", "kept"), [(300, asc.uint8, 44), (-2, asc.uint16, 65_534), (2**31, asc.int32, -(2**31))]
)
def test_a_conversion_that_wraps_warns_and_gives_the_chips_value(value, dtype, kept):
    seen = []

    def kernel():
        seen.append(asc.number(value, dtype))  # here

    assert f"wraps to {kept:,}" in only(launch(kernel), "bad-parameter", "warning").message
    assert seen == [kept]


def test_values_that_fit_and_patterns_of_bits_are_silent():
    def kernel():
        asc.number(255, asc.uint8), asc.number(-1, asc.uint32), asc.number(-128.9, asc.int8)
        asc.duplicate(ub(0, 16, asc.int16), 0xAAAA, 16)

    assert not launch(kernel).findings


def test_a_scalar_operand_that_does_not_fit_warns():
    def kernel():
        asc.duplicate(ub(0, 16, asc.int16), 70_000, 16)  # here

    assert "the scalar of duplicate is 70,000" in only(launch(kernel), "bad-parameter", "warning").message


def test_a_field_that_wraps_on_the_host_warns_at_the_hosts_line():
    with pytest.warns(RuntimeWarning, match=r"Shape\.length is 70,000.*wraps to 4,464") as caught:
        assert Shape(rows=1, length=70_000).length == 4464
    assert caught[0].filename == __file__


@pytest.fixture(scope="module")
def huge():
    return np.zeros(2**31 + 64, np.int8)  # its pages are never touched


@pytest.mark.parametrize("by_address", [False, True])
def test_an_offset_past_32_bits_warns_unless_it_was_widened(huge, by_address):
    def reach(x, offset):
        (gm(x, offset) if by_address else gm(x)[offset:]).get_value(0)

    def narrow(x, rows, length):
        reach(x, rows * length)

    def wide(x, rows, length):
        reach(x, rows.cast(asc.int64) * length)

    (finding,) = launch(narrow, huge, 65_536, 32_768).findings
    assert "would wrap to -2,147,483,648" in finding.message and finding.severity == "warning"
    assert not launch(wide, huge, 65_536, 32_768).findings
    assert not launch(narrow, huge, 65_535, 32_768).findings


def test_a_product_that_leaves_32_bits_on_the_way_warns():
    def kernel(y, total):
        share = total * asc.get_block_idx() // asc.get_block_num()  # here
        assert share < total

    assert "2,200,000,000" in only(launch(kernel, blank(8), 10**8, cores=40), "bad-parameter", "warning").message
    assert not launch(kernel, blank(8), 10**8, cores=20).findings

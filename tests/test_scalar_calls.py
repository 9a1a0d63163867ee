"""Counts of bits, and the calls that only help to debug or profile."""

import numpy as np
import pytest
from helpers import gm, launch, needs_compiler, only

import ascendlab as asc
from ascendlab import cpp

COUNTS = {  # ones, lowest one, lowest zero, leading zeros, copies of the sign
    0: [0, -1, 0, 64, -1],
    -1: [64, 0, -1, 0, -1],
    0b101100: [3, 2, 0, 58, 57],
    -6: [62, 1, 0, 0, 60],
    2**63 - 1: [63, 0, 63, 1, 0],
}


@pytest.mark.parametrize("x", COUNTS)
def test_bits_are_counted_in_64(x):
    found = []

    def kernel():
        found.extend([asc.scalar_get_count_of_value(x, 1), *(asc.scalar_get_sff_value(x, bit) for bit in (1, 0))])
        found.extend([asc.scalar_count_leading_zero(x), asc.count_bits_cnt_same_as_sign_bit(x)])

    assert not launch(kernel).findings and found == COUNTS[x]


def test_a_bit_is_zero_or_one():
    only(launch(lambda: asc.scalar_get_sff_value(4, 2)), "bad-parameter")  # here


def test_a_dump_may_start_within_a_tensor(capsys):
    launch(lambda x: asc.dump_acc_chk_point(gm(x), 7, 8, 2), np.arange(16, dtype=np.float32))
    assert "[8, 9]" in capsys.readouterr().out


@needs_compiler
def test_the_same_in_cpp():
    kernel = cpp.load("""using namespace AscendC;
    __global__ void k(int64_t* y, int64_t x) {
        MetricsProfStart(), ICachePreLoad(2);
        GlobalTensor<int64_t> all;
        all.SetGlobalBuffer(y);
        DumpAccChkPoint(all, 1, 4, 1);
        y[0] = GetBitCount<1>(x), y[1] = GetSFFValue<1>(x), y[2] = ScalarGetSFFValue<0>(x);
        y[3] = CountLeadingZero(x), y[4] = CountBitsCntSameAsSignBit(x);
        MetricsProfStop();
    }""").k
    y = np.zeros(5, np.int64)
    assert not kernel[1](y, -6).findings and list(y) == COUNTS[-6]

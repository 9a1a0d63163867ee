"""The cube core and mixed kernels in C++."""

import numpy as np
import pytest
from cube_helpers import matrix, only_finding, product
from helpers import blank, needs_compiler

import ascendlab as asc
from ascendlab import cpp

pytestmark = needs_compiler
SOURCE = """
#include "kernel_operator.h"
#include "utils/debug/asc_dump.h"
using namespace AscendC;

template <HardEvent event> __aicore__ void Then() { SetFlag<event>(0); WaitFlag<event>(0); }
template <typename T> __aicore__ GlobalTensor<T> At(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}
__aicore__ void Square(GM_ADDR a, GM_ADDR c, int pitch) {
    LocalMemAllocator<Hardware::L1> l1;
    LocalTensor<half> near = l1.Alloc<half>(1024), left(TPosition::A2, 0, 1024), right(TPosition::B2, 0, 1024);
    LocalTensor<float> sums(TPosition::CO1, 0, 4096);
    DataCopy(near, At<half>(a), Nd2NzParams{1, 32, 32, 0, 32, 32, 1, 0});
    Then<HardEvent::MTE2_MTE1>();
    LoadData3DParamsV2<half> tile;
    tile.l1H = 1, tile.l1W = tile.channelSize = tile.kExtension = tile.mExtension = 32;
    LoadData(left, near, tile);
    LoadData(right, near, tile);
    Then<HardEvent::MTE1_M>();
    Mmad(sums, left, right, MmadParams(32, 32, 32, 0, false, true));
    Then<HardEvent::M_FIX>();
    FixpipeParamsV220 whole(32, 32, pitch, 32, false);
    Fixpipe<float, float, CFG_ROW_MAJOR>(At<float>(c)[GetBlockIdx() * 1024], sums, whole);
}
__aicore__ void Fused(GM_ADDR a, GM_ADDR c) {
    if ASCEND_IS_AIC {
        Square(a, c, 32);
        CrossCoreSetFlag<2, PIPE_FIX>(3);
    }
    if constexpr (g_coreType == AIV) {
        int share = 1024 / GetTaskRatio();
        LocalTensor<float> rows(TPosition::VECCALC, 0, share);
        CrossCoreWaitFlag(3);
        DataCopy(rows, At<float>(c)[block_idx * share], share);
        Then<HardEvent::MTE2_V>();
        Relu(rows, rows, share);
        Then<HardEvent::V_MTE3>();
        DataCopy(At<float>(c)[block_idx * share], rows, share);
    }
}
__global__ __cube__ void square(GM_ADDR a, GM_ADDR c, int pitch) { Square(a, c, pitch); }
__global__ __cube__ void peek(GM_ADDR a) {
    LocalTensor<half> near(TPosition::A1, 1024, 16);
    DataCopy(near, At<half>(a), 16);
    asc_dump_l1buf<half>((__cbuf__ half*)near.GetPhyAddr(), 7, 3);
}
__global__ __vector__ void misplaced(GM_ADDR a, GM_ADDR c) { Square(a, c, 32); }
__global__ __mix__(1, 2) void by_qualifier(GM_ADDR a, GM_ADDR c) { Fused(a, c); }
__global__ __aicore__ void by_itself(GM_ADDR a, GM_ADDR c) { Fused(a, c); }
__global__ __aicore__ void by_macro(GM_ADDR a, GM_ADDR c) {
    KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_MIX_AIC_1_1);
    Fused(a, c);
}
"""
A = matrix(32, 32)


@pytest.fixture(scope="module")
def module():
    with asc.Device(strict=False):
        yield cpp.load(SOURCE)


def test_a_product_and_its_mistakes(module):
    c = blank((32, 32))
    assert not module.square[1](A, c, 32).findings and np.array_equal(c, product(A, A))
    assert "srcStride" in only_finding(module.square[1](A, c, 64), "layout", "Fixpipe").hint
    assert "DataCopy" in only_finding(module.misplaced[1](A, c), "bad-route", "Nd2NzParams").message


@pytest.mark.parametrize(("kernel", "cores"), [("by_qualifier", 6), ("by_itself", 6), ("by_macro", 4)])
def test_each_way_to_a_mixed_kernel(module, kernel, cores):
    c = blank((2, 32, 32))
    run = getattr(module, kernel)[2](A, c)
    assert not run.findings and len(run.trace.cores) == cores
    assert (c == product(A, A).clip(0)).all()


def test_a_dump_by_address(module, capfd):
    module.peek[1](np.arange(16, dtype=np.float16))
    assert "7 (cube core 0, float16, L1): [0, 1, 2]" in "".join(capfd.readouterr())


def test_a_choice_by_the_preprocessor_is_refused():
    with pytest.raises(asc.NotModelledError, match="__DAV_C220_CUBE__"):
        cpp.load(f"#ifdef __DAV_C220_CUBE__\n#endif\n{SOURCE}")

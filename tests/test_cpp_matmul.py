"""Matmul and its host tiling in C++."""

import numpy as np
from helpers import needs_compiler
from test_matmul import WORKSPACE, operands, tiled

import ascendlab as asc
from ascendlab import cpp
from ascendlab.cpp import declarations, idioms

pytestmark = needs_compiler
SOURCE = """
#include "kernel_operator.h"
#include "lib/matmul_intf.h"
using namespace AscendC;

template <typename T> __aicore__ GlobalTensor<T> At(GM_ADDR address) {
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor;
}
using Half = MatmulType<TPosition::GM, CubeFormat::ND, half>;
using Float = MatmulType<TPosition::VECIN, CubeFormat::ND, float>;
constexpr auto FIXED = [] {
    auto t = GetMatmulApiTiling<Half, Half, Float, Float>(
        GetMMConfig<MatmulConfigMode::CONFIG_MDL>(MatmulShapeParams{32, 32, 64, 16, 32, 16}));
    t.stepKb = t.depthB1 = 508;  // L1 is then exactly full
    return t;
}();

#ifdef ASCENDC_CUBE_ONLY
__global__ __cube__ void doubled()
#else
__global__ __aicore__ void doubled(GM_ADDR a, GM_ADDR b, GM_ADDR c, __kfc_workspace__ GM_ADDR user,
                                   TCubeTiling t, bool turn)
#endif
{
    TPipe pipe;
    Matmul<Half, Half, Float, Float, CFG_MDL> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, &t);
    TQue<TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, 1, t.baseM * t.N * 4);
    int row = GetBlockIdx() * t.singleCoreM;
    mm.SetTensorA(At<half>(a)[row * t.Ka]);
    mm.SetTensorB(At<half>(b), turn);
    for (; mm.Iterate(); row += t.baseM) {
        auto tile = queue.AllocTensor<float>();
        mm.GetTensorC(tile, 0, true);
        tile = tile + tile;
        queue.EnQue(tile);
        DataCopy(At<float>(c)[row * t.N], queue.DeQue<float>(), t.baseM * t.N);
        queue.FreeTensor(tile);
    }
    mm.End();
}
__aicore__ void CopyA(const LocalTensor<int8_t>& to, const __gm__ void* a, int row, int column, int m, int k,
                      uint64_t length, uint64_t) {
    auto from = At<half>((GM_ADDR)a)[row * 16 * length + column * 16];
    DataCopy(to.ReinterpretCast<half>(), from, Nd2NzParams(1, m, k, 0, length, 16, 1, 0));
}
__global__ __cube__ void fixed(GM_ADDR a, GM_ADDR b, GM_ADDR c) {
    TPipe pipe;
    Matmul<Half, Half, Float, Float, FIXED, MatmulCallBackFunc<nullptr, CopyA>> mm;
    REGIST_MATMUL_OBJ(&pipe, GetSysWorkSpacePtr(), mm, (TCubeTiling*)nullptr);
    mm.SetOrgShape(32, 32, 64);
    mm.SetUserDefInfo(64);
    mm.SetTensorA(At<half>(a));
    mm.SetTensorB(At<half>(b));
    mm.IterateAll(At<float>(c));
}
"""


def test_mixed_mode_and_its_mistakes_in_cpp_words():
    doubled, (a, b, c, expected) = cpp.load(SOURCE).doubled, operands(64, 32, 32)
    t = tiled(64, 32, 32, 2, base=(16, 32, 16), single_core_m=32, single_core_n=32)
    run = doubled[1](a, b, c, WORKSPACE, t, False)
    assert not run.findings and run.trace.task.name == "MIX_AIC_1_2"
    np.testing.assert_array_equal(c, 2 * expected)
    with asc.Device(strict=False):
        (turned,) = doubled[1](a, b, c, WORKSPACE, t, True).findings
        t.depth_a1 = 10
        (edited,) = doubled[1](a, b, c, WORKSPACE, t, False).findings
    assert "isTrans = false" in turned.message and "SetTensorB" in turned.site.text
    assert "depthA1 is 10" in edited.message and "stepM * stepKa" in edited.hint and "REGIST" in edited.site.text


def test_a_constant_tiling_with_a_copy_callback():
    a, b, c, expected = operands(32, 32, 64)
    assert not cpp.load(SOURCE).fixed[1](a, b, c).findings
    np.testing.assert_array_equal(c, expected)


HOST = """
#include "tiling/tiling_api.h"
using namespace matmul_tiling;
__global__ void show() {
    MultiCoreMatmulTiling tiler(*platform_ascendc::PlatformAscendCManager::GetInstance());
    tiler.SetDim(6);
    tiler.SetAType(TPosition::GM, CubeFormat::ND, DataType::DT_INT8);
    tiler.SetBType(TPosition::GM, CubeFormat::ND, DataType::DT_INT8, true);
    tiler.SetOrgShape(500, 700, 900);
    optiling::TCubeTiling t;
    int found = tiler.GetTiling(t);
    tiler.SetFixSplit(256, 256, -1);
    printf("%d %d %d %d %d", found, t.get_usedCoreNum(), t.singleCoreN, t.baseK, int(tiler.GetTiling(t)));
}
"""


def test_the_host_tiler_is_the_python_one(capsys):
    cpp.load(HOST).show[1]()
    t, shown = tiled(500, 700, 900, 6, np.int8, (False, True)), capsys.readouterr()
    assert f"0 {t.used_core_num} {t.single_core_n} {t.base_k} -1" in shown.out
    assert "GetTiling returns -1" in shown.out + shown.err


def test_a_vector_source_pays_nothing():
    code = "__global__ void k() { AscendC::TPipe pipe; }"
    assert "matmul" not in idioms.declarations(code)
    assert "TCubeTiling" not in "".join(declarations.headers(code).values())

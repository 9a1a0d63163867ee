"""Programs of several files, tiling data as a dict, and the idioms of production code."""

import numpy as np
import pytest
from helpers import needs_compiler

from ascendlab import cli, cpp

pytestmark = needs_compiler

KERNEL = """#include "kernel_operator.h"
static int factor() { return 3; }
extern __aicore__ void work(AscendC::LocalTensor<float>& tile, float by);
__global__ __aicore__ void triple(GM_ADDR x) {
    AscendC::GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x);
    AscendC::LocalTensor<float> tile(AscendC::TPosition::VECIN, 0, 8);
    AscendC::DataCopy(tile, gm, 8);
    AscendC::PipeBarrier<PIPE_ALL>();
    work(tile, factor());
    AscendC::PipeBarrier<PIPE_ALL>();
    AscendC::DataCopy(gm, tile, 8);
}
void start(uint8_t* x) { triple<<<1, nullptr, nullptr>>>(x); }
"""
WORK = """#include "kernel_operator.h"
static int factor() { return 2; }
__aicore__ void work(AscendC::LocalTensor<float>& tile, float by) {
    AscendC::Muls(tile, tile, by * factor(), 8);
    AscendC::Muls(tile[1], tile, by, 1);
}
"""
MAIN = """#include "acl/acl.h"
void start(uint8_t* x);
int main(int count, char** words) {
    float x[8] = {7}, *device;
    aclrtMalloc((void**)&device, 32, ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(device, 32, x, 32, ACL_MEMCPY_HOST_TO_DEVICE);
    start((uint8_t*)device);
    aclrtMemcpy(x, 32, device, 32, ACL_MEMCPY_DEVICE_TO_HOST);
    printf("%d %s %s", count, words[1], words[2]);
}
"""


def test_a_program_of_several_files_is_linked_and_a_finding_names_its_own_file(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, text in {"kernel.asc": KERNEL, "work.asc": WORK, "main.cpp": MAIN}.items():
        (tmp_path / name).write_text(text)
    assert cli.main(["run", "kernel.asc", "work.asc", "main.cpp", "word", "--", "data.cpp"]) == 1
    printed = capsys.readouterr().out
    assert "work.asc, line 5" in printed
    assert printed.endswith("3 word data.cpp")
    assert cli.main(["run", "main.cpp", "absent.asc"]) == 1
    assert "no file absent.asc" in capsys.readouterr().err


FIELDS = """#include "kernel_operator.h"
constexpr int RANK = 3;
namespace mine {
struct Part { int16_t low = 0, high{1}; };
struct ShowTilingData {
    static constexpr int unused = 4;
    uint8_t flag;
    int64_t total;
    uint32_t shape[RANK];
    uint32_t first() const { if (flag) { return shape[0]; } return 0; }
    Part parts[2];
    half scale;
};
}
__global__ __aicore__ void show(GM_ADDR tiling, mine::Part part) {
    GET_TILING_DATA(t, tiling);
    printf("%d %ld %d %d %d %g %d", t.flag, t.total, t.shape[1], t.shape[2], t.parts[1].high, t.scale, part.low);
}
"""
PART = {"high": 5, "low": -4}
TILING = {"scale": 0.5, "total": 2**40, "flag": True, "shape": (7, 8), "parts": [PART, PART | {"high": 6}]}


@pytest.fixture(scope="module")
def show():
    return cpp.load(FIELDS).show[1]


def test_a_dict_is_laid_out_as_the_struct(show, capsys):
    show(TILING, PART)
    assert capsys.readouterr().out == f"1 {2**40} 8 0 6 0.5 -4"


@pytest.mark.parametrize(
    ("tiling", "message"),
    [
        ({name: TILING[name] for name in ("flag", "shape", "parts")}, "missing a value for total, scale"),
        (TILING | {"totl": 1}, "no field 'totl'.*Did you mean total"),
        (TILING | {"flag": 256}, "tiling.flag is of type uint8_t, which cannot hold 256"),
        (TILING | {"shape": [1, -1]}, r"tiling.shape\[1\] is of type uint32_t, which cannot hold -1"),
        (TILING | {"shape": [1] * 4}, "room for 3"),
        (TILING | {"scale": 1e6}, "half, which cannot hold"),
        (TILING | {"total": 1.5}, "divide with //"),
        (TILING | {"parts": [{"low": 1}]}, r"tiling.parts\[0\] is missing a value for high"),
    ],
)
def test_a_wrong_field_is_named(show, tiling, message):
    with pytest.raises((TypeError, ValueError), match=message):
        show(tiling, PART)


def test_a_dict_defines_the_struct_that_the_source_lacks(capsys):
    source = '__global__ void k(GM_ADDR at) { GET_TILING_DATA(t, at); printf("%g %d", t.by, t.sizes[1]); }'
    cpp.load(source).k[1]({"sizes": [1, -2], "by": 1.5})
    assert capsys.readouterr().out == "1.5 -2"


IDIOMS = """#include "lib/matmul_intf.h"
#include "kernel_utils.h"
#include "adv_api/math/cos.h"
#include "register/tilingdata_base.h"
namespace optiling {
BEGIN_TILING_DATA_DEF(FillTilingData)
TILING_DATA_FIELD_DEF(float, value);
END_TILING_DATA_DEF;
}
using namespace matmul;
template <typename T> struct Sub { Sub(int) {} };
template <typename T> __aicore__ void fill(AscendC::LocalTensor<T> tile, const FillTilingData* t) {
    static_assert(AscendC::SupportType<T, float16_t, float32_t>());
    Sub<T>(1);
    Duplicate<T>(tile, t->value, 8);
}
__global__ __aicore__ void kernel(GM_ADDR y, GM_ADDR tiling) {
    GET_TILING_DATA_PTR_WITH_STRUCT(FillTilingData, t, tiling);
    AscendC::GlobalTensor<float32_t> gm;
    gm.SetGlobalBuffer((__gm__ float32_t*)y);
    AscendC::LocalTensor<float32_t> tile(AscendC::TPosition::VECIN, 0, 8);
    fill(tile, t);
    AscendC::PipeBarrier<PIPE_ALL>();
    DataCopy<float>(gm, tile, 8);
}
"""


def test_the_idioms_of_production_code_compile():
    y = np.zeros(8, np.float32)
    assert not cpp.load(IDIOMS).kernel[1](y, (2.5,)).findings
    assert (y == 2.5).all()

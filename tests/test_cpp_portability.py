"""C++ that runs here and that Huawei's compiler or the chip's narrow fields would not take."""

import numpy as np
import pytest
from helpers import needs_compiler

import ascendlab as asc
from ascendlab import cpp, exercises

pytestmark = needs_compiler

REFUSED = {
    "Muls(h, h, 2.0f, 16);": "scalar of Muls is of type float and its tensor holds half",
    "Adds(f, f, 1.0, 64, 1, {1, 1, 8, 8});": "of type double",
    "Duplicate(f, 0, 8);": "of type int32_t",
    "Axpy(f[128], h, 2.0f, 16);": "static_cast<half>",
    "CompareScalar(f[128].ReinterpretCast<uint8_t>(), f, 0, CMPMODE::LT, 64);": "static_cast<float>",
    "twice(f); twice(h);": "scalar of Adds",
    "none.FreeTensor(none.AllocTensor<float>());": "AllocTensor() on a queue of depth 0",
    "one.AllocTensor(f); one.FreeTensor(f);": "AllocTensor(tensor) on a queue of depth 1",
    "one.EnQue(one.AllocTensor<float>()); one.DeQue(f); one.FreeTensor(f);": "DeQue(tensor) on a queue of depth 1",
    "SyncAll();": "`__vector__` kernel",
}
WRAPPED = {
    "uint8_t repeats = n / 256; Abs(f, f, 64, repeats, {1, 1, 8, 8});": "257, which does not fit in uint8_t",
    "DataCopyPad(f, in, {1, static_cast<uint16_t>(n), 0, 0}, {});": "wraps to 256",
    "uint16_t len; len = n; DataCopyParams p{1, len, 0, 0};\nDataCopyPad(f, in, p, {});": "wraps to 256",
    "DataCopyParams p; p.blockLen = (uint16_t)n;\nDataCopyPad(f, in, p, {});": "wraps to 256",
    "uint32_t at = n * 65536 * 256 + 8;\nDataCopy(f, in[at], 8);": "uint32_t and wraps to 8",
    "uint8_t repeats = n >> 6;\nAbs(f, f, 64, repeats, {1, 1, 8, 8});": "1,028, which does not fit",
    "repeated(f, n / 256);": "257, which does not fit in uint8_t",
    "uint32_t left = way - n; Abs(f, f, left);": "wraps to 4,294,9",
    "Abs(f, f, 64, n / 257, {1, 1, 8, 8});": "is 256, and must lie",
    "DataCopyPad(f, in, DataCopyParams{1, n - 256, 0, 0}, {});": "is 65,536, and must lie",
}
ACCEPTED = [
    "Select(f, f[128].ReinterpretCast<uint8_t>(), f, f, SELMODE::VSEL_TENSOR_TENSOR_MODE, 8); a.AllocTensor<float>();",
    "repeated(f, 2); Duplicate(h.ReinterpretCast<int16_t>(), static_cast<int16_t>(0xAAAA), 16);",
    "Muls<half>(h, h, 2.0f, 16); Muls(h, h, (half)2, 16); Muls(f, f, f(0), 8); Axpy(f[128], h, half(2), 16);",
    "none.AllocTensor(f); none.EnQue(f); none.DeQue(f); none.FreeTensor(f);",
    "uint8_t low = n;\nf.ReinterpretCast<uint8_t>().SetValue(0, low);\nAbs(f, f, 8);",
    "uint8_t low = n + 8;\nAbs(f, f, 8);",
    "uint32_t left = way - n; if (way > n) Abs(f, f, left); constexpr int k = int(sizeof(f) * 2); char a[k];",
]
CASES = [*REFUSED, *WRAPPED, *ACCEPTED]
HEAD = """#include "kernel_operator.h"
#include <cmath>
using namespace AscendC;
template <typename T> __aicore__ inline void twice(LocalTensor<T> t) { Adds(t, t, 2.0f, 16); }
float on_host(float v) { double wide = std::exp(v); return wide; }
constexpr int folded(int v) { return v; }
__aicore__ inline float halved(float v) { double wide = v; return wide / 2; }
__global__ __aicore__ void text(GM_ADDR x) {
    float a = on_host(1) + folded(sizeof(double));
    a = std::sqrt(a) + halved(a);
#if 0
    a = expf(a);
#endif
}
__aicore__ inline void repeated(LocalTensor<float> t, uint8_t times) { Abs(t, t, 64, times, {1, 1, 8, 8}); }
__global__ __mix__(0, 1) void mixed(GM_ADDR x) { SyncAll(); }
__global__ __vector__ void k(GM_ADDR x, uint32_t way, uint32_t n) {
    GlobalTensor<float> in; in.SetGlobalBuffer((__gm__ float*)x);
    TPipe pipe; TBuf<> a, b; TQue<TPosition::VECIN, 0> none; TQue<TPosition::VECIN, 1> one;
    pipe.InitBuffer(a, 1024); pipe.InitBuffer(b, 32); pipe.InitBuffer(none, 1, 32); pipe.InitBuffer(one, 1, 32);
    auto f = a.Get<float>(); auto h = b.Get<half>();
    Duplicate(f, 1.0f, 256); Duplicate(h, half(1), 16); PipeBarrier<PIPE_ALL>();
"""
SOURCE = HEAD + "".join(f"if (way == {way}) {{ {case} }}\n" for way, case in enumerate(CASES)) + "}\n"


def findings(case):
    with asc.Device(strict=False):
        run = cpp.load(SOURCE).k[1](np.ones(64, np.float32), CASES.index(case), 65_792)
    return run.findings, SOURCE[: SOURCE.index(f"{{ {case} }}\n", len(HEAD))].count("\n") + 1


@pytest.mark.parametrize("case", REFUSED)
def test_what_huaweis_compiler_refuses_is_a_warning_at_its_line(case):
    (finding,), line = findings(case)
    assert (finding.code, finding.severity) == ("not-portable", "warning") and REFUSED[case] in str(finding)
    assert finding.line == (4 if "twice" in case else line)


@pytest.mark.parametrize("case", WRAPPED)
def test_a_number_that_wraps_is_reported_where_it_does(case):
    (finding, *_), line = findings(case)
    assert (finding.code, finding.line) == ("bad-parameter", line) and WRAPPED[case] in finding.message


@pytest.mark.parametrize("case", ACCEPTED)
def test_their_twins_are_silent(case):
    assert not findings(case)[0]


def test_doubles_and_host_functions_are_found_only_on_the_device():
    module = cpp.load(SOURCE)
    said = sorted((each.line, each.message.split("`")[1]) for each in module.text[1](None).findings)
    assert said == [(7, "halved"), (9, "on_host"), (10, "std::sqrt")]
    assert not module.mixed[2](None).findings


def test_a_warning_of_this_kind_costs_no_marks():
    exercise = next(each for each in exercises.catalog().values() if each.is_cpp)
    verdict = exercise.check(exercise.answer_from(exercise.solution.rstrip()[:-1] + "double unused = 1;\n}"))
    assert verdict.passed and "not-portable" in verdict.message


HELPERS = """#include "kernel_operator.h"
using namespace AscendC;
template <typename T> __aicore__ inline int fill(const LocalTensor<T>& t, int n) { Duplicate(t, T(1), n); return n; }
struct Op {
    __aicore__ inline void both(LocalTensor<float> a, LocalTensor<float> b) {
        fill(a, 8);
        SyncAll();
        if (GetBlockIdx()) int n = fill<float>(b, 64);
    }
};
__global__ __aicore__ void k() {
    TPipe pipe; TBuf<> x, y; pipe.InitBuffer(x, 32); pipe.InitBuffer(y, 32);
    LocalTensor<float> first = x.Get<float>(), second = y.Get<float>();
    Op op;
    if (GetBlockIdx() == 0) op.both(second, first);
    else op.both(first, second);
    Abs(first[1], first, 4);
}
"""


def test_a_finding_in_a_helper_gives_the_calling_lines_and_the_callers_name():
    with asc.Device(strict=False):
        found = {each.code: each for each in cpp.load(HELPERS).k[2]().findings}
    overrun = found["buffer-overrun"]
    assert (overrun.line, [each.line for each in overrun.callers]) == (3, [8, 16])
    assert "line 16, where `t` is `second`" in str(overrun) and not found["misaligned"].callers


def test_a_source_that_a_mark_would_break_is_built_without_them():
    source = """#include "kernel_operator.h"
    struct Pair { __aicore__ inline Pair(int) {} };
    __global__ __aicore__ void k(GM_ADDR y) { Pair(a) = 1; *y = 7; }"""
    y = np.zeros(1, np.uint8)
    assert not cpp.load(source).k[1](y).findings and y[0] == 7

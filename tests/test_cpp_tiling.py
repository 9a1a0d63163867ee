"""Tiling data that the host and the kernel lay out differently."""

import ctypes
import shutil
from collections import namedtuple
from dataclasses import make_dataclass
from pathlib import Path

import numpy as np
import pytest
from helpers import needs_compiler

import ascendlab as asc
from ascendlab import cpp

pytestmark = needs_compiler

KERNELS = """#include "kernel_operator.h"
struct Shape { uint16_t sizes[2]; uint64_t total; };
struct Deep { uint32_t count; Shape shape; };
struct Point { float x, y; };
struct LineTiling { uint32_t rowCount; float scale; float shift; };
__aicore__ inline void put(GM_ADDR y, float value) { *(__gm__ float*)y = value; }
__aicore__ inline void init(GM_ADDR y, GM_ADDR tilingGm) { put(y, ((__gm__ LineTiling*)tilingGm)->scale); }
__global__ __aicore__ void macro(GM_ADDR y, GM_ADDR data) { GET_TILING_DATA(t, data); put(y, t.scale); }
__global__ __aicore__ void value(GM_ADDR y, LineTiling t) { put(y, t.scale); }
__global__ __aicore__ void typed(GM_ADDR y, __gm__ LineTiling* tiling) { put(y, tiling->scale); }
__global__ __aicore__ void helper(GM_ADDR y, GM_ADDR tiling) { init(y, tiling); }
__global__ __aicore__ void deep(GM_ADDR y, GM_ADDR t) {
    GET_TILING_DATA_WITH_STRUCT(Deep, d, t); put(y, d.shape.total); }
__global__ __aicore__ void points(GM_ADDR y, GM_ADDR x) { put(y, reinterpret_cast<__gm__ Point*>(x)[2].y); }
struct Op { __aicore__ inline void Init(GM_ADDR y, GM_ADDR p) { put(y, ((__gm__ LineTiling*)p)->scale); } };
#define NOTHING(name)
NOTHING(before)
__global__ __aicore__ void method(GM_ADDR y, GM_ADDR tiling) { Op op; op.Init(y, tiling); }
__aicore__ inline void load(LineTiling* to, GM_ADDR from) { memcpy(to, from, sizeof *to); }
__global__ __aicore__ void copied(GM_ADDR y, GM_ADDR data) { LineTiling t; load(&t, data); put(y, t.scale); }
__global__ __aicore__ void member(GM_ADDR y, GM_ADDR t) { GET_TILING_DATA_MEMBER(LineTiling, scale, s, t); put(y, s); }
"""
LINES = {"macro": 8, "value": 9, "typed": 10, "helper": 7, "method": 15, "copied": 20, "member": 21}
COUNT, SCALE, SHIFT = ("row_count", np.uint32(64)), ("scale", np.float32(3)), ("shift", np.float32(5))


def launch(kernel, tiling):
    y = np.zeros(1, np.float32)
    with asc.Device(strict=False):
        return getattr(cpp.load(KERNELS), kernel)[1](y, tiling).findings, y[0]


def every_form(*members):
    names, values = zip(*members)
    record = np.array(values, np.dtype([(name, type(value)) for name, value in members], align=True))
    in_c = [(name, np.ctypeslib.as_ctypes_type(value.dtype)) for name, value in members]
    return [
        type("T", (asc.Struct,), {name: asc.Field(value.dtype) for name, value in members})(**dict(members)),
        make_dataclass("T", names)(*values),
        namedtuple("T", names)(*values),
        type("T", (ctypes.Structure,), {"_fields_": in_c})(*values),
        record,
    ]


@pytest.mark.parametrize("kernel", LINES)
@pytest.mark.parametrize(
    "members, severity, words",
    [
        ((COUNT, SHIFT, SCALE), "error", "`float scale` at byte 4 of the tiling, where the host put `float shift`"),
        ((COUNT, ("scale", np.int32(3)), SHIFT), "error", "where the host put `int32_t scale`"),
        ((("row_count", np.uint64(64)), SCALE, SHIFT), "error", "where the host put `uint64_t row_count`"),
        ((("row_count", np.int32(-2)), SCALE, SHIFT), "error", "where the host put `int32_t row_count`"),
        ((COUNT, SCALE), "error", "`float shift` at byte 8 of the tiling, and the host's data ends"),
        ((COUNT, SCALE, SHIFT, ("tail", np.uint32(1))), "warning", "`uint32_t tail` at byte 12"),
    ],
)
def test_the_first_field_that_differs_is_named(kernel, members, severity, words):
    for tiling in every_form(*members):
        (finding,), _ = launch(kernel, tiling)
        assert (finding.code, finding.severity, finding.line) == ("bad-tiling", severity, LINES[kernel])
        assert words in finding.message


@pytest.mark.parametrize("kernel", LINES)
def test_a_struct_that_reads_the_same_is_silent(kernel):
    words = np.array([64, 3, 5], np.float32).view(np.uint32)
    words[0] = 64
    forms = every_form(COUNT, SCALE, SHIFT) + every_form(("n", np.int32(64)), ("a", np.float32(3)), SHIFT)
    for tiling in [*forms, (64, 3.0, 5.0), words, words.view(np.float32), words.view(np.uint8), words.tobytes()]:
        assert launch(kernel, tiling) == ([], 3)


@pytest.mark.parametrize(
    "tiling, field",
    [
        (np.array([64, 3, 5]), "rowCount"),
        (np.array([64, 3, 5], np.uint32), "scale"),
        (np.array([64, 3, 5], np.float32), "rowCount"),
        ((64, 3, 5.0), "scale"),
        (bytes(8), "shift"),
    ],
)
def test_numbers_without_names_are_held_to_their_types(tiling, field):
    (finding,), _ = launch("macro", tiling)
    assert finding.code == "bad-tiling" and f" {field}` at byte" in finding.message


def test_the_compiler_places_arrays_and_inner_structs():
    def deep(align):
        shape = np.dtype([("sizes", np.uint16, 2), ("total", np.uint64)], align=align)
        return np.array((1, ((2, 3), 6)), np.dtype([("count", np.uint32), ("shape", shape)], align=align))

    assert launch("deep", deep(True)) == ([], 6)
    (finding,), _ = launch("deep", deep(False))
    assert "`uint16_t shape.sizes[0]` at byte 8" in finding.message and "is at byte 4" in finding.message


def test_an_array_of_structs_is_no_tiling():
    assert launch("points", np.arange(8, dtype=np.float32)) == ([], 5)


@pytest.mark.parametrize("members, found", [("uint32_t n[2]; float a;", 0), ("float a; uint32_t n[2];", 1)])
def test_the_files_of_a_program_are_held_to_each_other(tmp_path, capsys, members, found):
    (tmp_path / "kernel.asc").write_text(
        "struct Tiling { uint32_t n[2]; float a; };\n"
        "__global__ __aicore__ void k(GM_ADDR tiling) { GET_TILING_DATA_WITH_STRUCT(Tiling, t, tiling); }\n"
        "void start(uint8_t* tiling) { k<<<2, nullptr, nullptr>>>(tiling); }\n"
    )
    (tmp_path / "main.cpp").write_text(
        f'#include "acl/acl.h"\nstruct Tiling {{ {members} }};\nvoid start(uint8_t*);\n'
        "int main() { Tiling filled{}; uint8_t* device;\n"
        "aclrtMalloc((void**)&device, sizeof filled, ACL_MEM_MALLOC_HUGE_FIRST);\n"
        "aclrtMemcpy(device, sizeof filled, (void*)&filled, sizeof filled, ACL_MEMCPY_HOST_TO_DEVICE);\n"
        "start(device); }\n"
    )
    cpp.run_program([tmp_path / "main.cpp", tmp_path / "kernel.asc"])
    said = capsys.readouterr().out
    assert said.count("bad-tiling") == found
    assert not found or ("`uint32_t n[0]` at byte 0" in said and "kernel.asc, line 2" in said)


def test_an_operators_kernel_is_held_to_the_struct_that_its_host_fills(tmp_path):
    shutil.copytree(Path(__file__).parent / "programs/scale", tmp_path, dirs_exist_ok=True)
    kernel = tmp_path / "op_kernel/scale_sum.cpp"
    own = "struct ScaleSumTilingData { uint8_t rank; int64_t dims[4]; float factor; uint32_t share; };\n"
    kernel.write_text(own + kernel.read_text())
    with asc.Device(strict=False):
        (finding,) = cpp.operator(tmp_path)(np.ones((2, 128), np.float32), factor=2.0).findings
    assert finding.code == "bad-tiling" and "where the host put `uint32_t share`" in finding.message

"""One declaration gives a call its export, its C++ overloads, its scratch rule and its row in the manual."""

import os
import shutil
import subprocess
import sys

from helpers import ROOT, needs_compiler

NEW_INSTRUCTION = """
negate = _row("negate", "unary", FLOATS, "-src", np.negative)
"""
NEW_LIBRARY_CALL = """

@elementwise("The cube", arrays=1)
def cube(y: LocalTensor, x: LocalTensor, work: Tensors, n: int) -> None:
    v.mul(work[0], x, x, n)
    v.mul(y, work[0], x, n)
"""
PROGRAM = '''
import numpy as np, ascendlab as asc
from ascendlab import cpp, tiling
from tools.make_reference import tables

x = np.arange(64, dtype=np.float32)
cpp.load("""
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;
__global__ __aicore__ void both(GM_ADDR x) {
    uint32_t most, least;
    GetCubeMaxMinTmpSize({64}, 4, false, most, least);
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x);
    LocalTensor<float> tile(TPosition::VECCALC, 0, 64);
    DataCopy(tile, gm, 64);
    PipeBarrier<PIPE_ALL>();
    Negate(tile, tile, 64);
    Cube(tile, tile, LocalTensor<uint8_t>(TPosition::VECCALC, 256, most), 64);
    PipeBarrier<PIPE_ALL>();
    DataCopy(gm, tile, 64);
}""").both[1](x)
print(x[3], asc.negate.__name__, asc.adv.cube.__name__, tiling.function_tmp_size("cube", 1024, 2))
print(tables()["elementwise"].splitlines()[-1], tables()["library"])
'''


@needs_compiler
def test_a_new_instruction_and_a_new_library_call_are_one_place_each(tmp_path):
    for folder in ("ascendlab", "tools"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for file, text in (("basic/vector.py", NEW_INSTRUCTION), ("adv/functions.py", NEW_LIBRARY_CALL)):
        with open(tmp_path / "ascendlab/language" / file, "a", encoding="utf-8") as source:
            source.write(text)
    command, environment = [sys.executable, "-X", "utf8", "-c", PROGRAM], os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")
    assert printed.startswith("-27.0 negate cube TmpSize(min_value=1024, max_value=8192)")
    assert "| `negate` | `Negate` | dst = -src. *Not in pyasc* | float16, float32 |" in printed
    assert "| `adv.cube` | `Cube` | The cube. *Not in pyasc* |" in printed


NEW_HOST_FUNCTIONS = """
from dataclasses import dataclass
from ascendlab.language import catalog
from ascendlab.language.adv.host import TilingError, TmpSize
from ascendlab.language.adv.tilings import LibraryTiling
from ascendlab.language.params import Params
from ascendlab.machine.dtypes import DataType

@dataclass
class ToyTiling(LibraryTiling):
    row_count: int

@dataclass
class ToyConfig(Params):
    _aggregate = True
    is_on: bool = True
    mode: RoundMode = RoundMode.CAST_CEIL
    sizes: tuple[int, int] = (1, 2)

@dataclass
class ToyParams(Params):
    sizes: tuple[int, int] = (0, 0)

TOY = catalog.constant("TOY_CFG", ToyConfig(sizes=(5, 6)))

@catalog.library("<T, config>(dst, params)")
def toy(dst: LocalTensor, params: ToyParams, config: ToyConfig = TOY) -> None:
    v.adds(dst, dst, config.is_on + 10 * config.mode + 100 * config.sizes[1] + 1000 * params.sizes[1], 8)

@catalog.host("(shape, dtype, max_value, min_value) -> bool", cpp="GetToyMaxMinTmpSize")
@catalog.host("(shape, dtype) -> min_value", cpp="GetToyMinTmpSize")
def toy_tmp_size(shape: Sequence[int], dtype: DataType) -> TmpSize:
    if len(shape) != 2:
        raise TilingError("A toy has two axes.")
    return TmpSize(shape[1] * dtype.size, shape[0] * shape[1] * dtype.size)

@catalog.host("(shape, ToyTiling& tiling)", cpp="ToyTilingFunc")
def toy_tiling(shape: Sequence[int]) -> ToyTiling:
    return ToyTiling(shape[0])
"""
HOST_PROGRAM = '''
import numpy as np, ascendlab as asc
from ascendlab import cpp, tiling

x = np.zeros(8, np.float32)
cpp.load("""
#include "kernel_operator.h"
#include "tiling/tiling_api.h"
using namespace AscendC;
constexpr ToyConfig OFF = {false};
__global__ __aicore__ void toys(GM_ADDR x) {
    uint32_t most = 0, least = 0;
    ToyTiling plan;
    ToyTilingFunc({3, 5}, plan);
    GlobalTensor<float> gm;
    gm.SetGlobalBuffer((__gm__ float*)x);
    LocalTensor<float> tile(TPosition::VECCALC, 0, 8);
    Duplicate(tile, 0.0f, 8);
    Toy(tile, ToyParams({0, 7}));
    Toy<float, OFF>(tile, {});
    PipeBarrier<PIPE_ALL>();
    gm.SetValue(0, tile.GetValue(0));
    gm.SetValue(1, GetToyMaxMinTmpSize({3, 5}, TensorDataType::DT_FLOAT16, most, least));
    gm.SetValue(2, GetToyMaxMinTmpSize({3}, ge::DT_FLOAT, most, least));
    gm.SetValue(3, most), gm.SetValue(4, least), gm.SetValue(5, plan.rowCount);
    gm.SetValue(6, GetToyMinTmpSize({3, 5}, ge::DT_INT64));
    DataCacheCleanAndInvalid<float, CacheLine::ENTIRE_DATA_CACHE>(gm);
}""").toys[1](x)
print(x.astype(int).tolist(), tiling.toy_tiling([4]), tiling.ToyTiling.__name__)
'''


@needs_compiler
def test_host_functions_and_config_structs_are_one_declaration_each(tmp_path):
    shutil.copytree(ROOT / "ascendlab", tmp_path / "ascendlab")
    with open(tmp_path / "ascendlab/language/adv/functions.py", "a", encoding="utf-8") as source:
        source.write(NEW_HOST_FUNCTIONS)
    command, environment = [sys.executable, "-c", HOST_PROGRAM], os.environ | {"PYTHONPATH": str(tmp_path)}
    printed = subprocess.check_output(command, cwd=tmp_path, env=environment, encoding="utf-8")
    assert "A toy has two axes." in printed
    assert printed.endswith("[7861, 1, 0, 30, 10, 3, 40, 0] ToyTiling(row_count=4) ToyTiling\n")

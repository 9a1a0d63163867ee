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
    assert "| `negate` | `Negate` | dst = -src | float16, float32 |" in printed
    assert "| `adv.cube` | `Cube` | The cube |" in printed

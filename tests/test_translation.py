"""`kernel.to_ascend_c`: pyasc's C++ gives the Python kernel's result, and what pyasc refuses is explained."""

import importlib.metadata
import math
import re
import subprocess
import sys
import textwrap

import numpy as np
import pytest
from helpers import ROOT, needs_compiler

import ascendlab as asc
from ascendlab import cpp, exercises, tiling
from ascendlab.kernels import stages
from ascendlab.launch import translation
from ascendlab.machine.errors import TranslationError
from ascendlab.machine.sites import remember_source
from tools import make_reference

needs_pyasc = pytest.mark.skipif(bool(translation.why_unavailable()), reason="Huawei's pyasc is not installed")
VECIN = asc.TPosition.VECIN


class Plan(asc.Struct):
    n = asc.Field(asc.int32)
    bias = asc.Field(asc.float32, 0.25)


@asc.jit
def scaled_cos(x, y, tile: asc.ConstExpr[int], plan, factor=3.0):
    start, length = stages.my_elements(plan.n, 32 // x.dtype.sizeof())
    source, target = stages.view(x, start, length), stages.view(y, start, length)
    pipe, inbox, outbox = asc.TPipe(), asc.TQue(VECIN, 1), asc.TQue(asc.TPosition.VECOUT, 1)
    pipe.init_buffer(inbox, 2, tile * x.dtype.sizeof())
    pipe.init_buffer(outbox, 2, tile * x.dtype.sizeof())
    for at in asc.range(0, length, tile):
        count = tile if at + tile <= length else length - at
        stages.copy_in(inbox, source[at:], 1, count)
        given, result = inbox.deque(x.dtype), outbox.alloc_tensor(x.dtype)
        asc.adv.cos(result, given, count)
        asc.muls(result, result, factor, count)
        asc.adds(result, result, plan.bias, count)
        outbox.enque(result)
        inbox.free_tensor(given)
        stages.copy_out(outbox, target[at:], 1, count)
    if asc.get_block_idx() == 0:
        asc.printf("length %d\n", length)


@needs_pyasc
@needs_compiler
def test_the_cpp_takes_the_same_arguments_and_gives_the_same_result(capsys):
    x, y, plan = np.linspace(-4, 4, 999, dtype=np.float32), np.zeros(999, np.float32), Plan(n=999)
    in_python = scaled_cos[4](x, y.copy(), 64, plan)
    printed = capsys.readouterr().out
    kernel = cpp.load(scaled_cos.to_ascend_c(x, y, 64, plan)).scaled_cos
    assert not y.any()
    for arguments in [(64, plan, 3.0), (plan, 3.0), (plan, 3.0, np.zeros(1, np.uint64))]:
        run = kernel[4](x, y.copy(), *arguments)
        np.testing.assert_array_equal(run.outputs["y"], in_python.outputs["y"])
        assert not run.findings and capsys.readouterr().out == printed
    np.testing.assert_allclose(run.outputs["y"], 3 * np.cos(x) + 0.25, atol=1e-5)
    with pytest.raises(ValueError, match="written for tile = 64"):
        kernel[4](x, y, 128, plan, 3.0)


@needs_pyasc
def test_the_text_follows_the_arguments():
    x = np.zeros(8, np.float16)
    text = scaled_cos.to_ascend_c(x, x, plan=Plan(n=8), tile=96)
    assert "__gm__ half*" in text and "= 192;" in text


@needs_pyasc
def test_the_hosts_tilings_are_pyascs_structs():
    @asc.jit
    def norm(plan):
        tile = asc.LocalTensor(asc.float32, VECIN, 0, 64)
        asc.adv.rmsnorm(tile, tile, tile, 1e-5, plan)

    assert "RmsNormTiling" in norm.to_ascend_c(tiling.rmsnorm([1, 1, 64], [1, 1, 64], 8192, 4))


@needs_pyasc
def test_it_translates_where_ascendlab_has_the_name_asc(tmp_path):
    (tmp_path / "alias.py").write_text(
        "import ascendlab.pyasc; ascendlab.pyasc.install()\nimport asc\n"
        "@asc.jit\ndef wait():\n    asc.pipe_barrier(asc.PipeID.PIPE_V)\n"
        "print(wait.to_ascend_c())\nimport asc\nprint(asc.jit is ascendlab.jit)\n"
    )
    command = [sys.executable, "-c", f"import runpy; runpy.run_path({str(tmp_path / 'alias.py')!r})"]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    assert "PipeBarrier<PIPE_V>" in printed and printed.endswith("True\n")


@asc.jit
def times(n, by: asc.ConstExpr):
    return n * by


@asc.jit
def forever(n):
    return forever(n)


def plain(n):
    return n


REFUSED = {
    "m = min(n, 8)": "no `min`",
    "asc.adv.layernorm()": "no `asc.adv.layernorm`",
    "m = asc.bfloat16": "no `asc.bfloat16`",
    "m = plain(n)": "cannot call `plain`",
    "m = math.sqrt(2)": "cannot call `math.sqrt`",
    "if n > 0:\n    return": "no `return`",
    "for i in range(n):\n    break": "no `break`",
    "if n > 0:\n    m = n\nk = m": "does not know `m`",
    "m = 0\nfor i in range(n): m += i": "`m` starts as a constant",
    "m = [i for i in range(2)]": "no comprehensions",
    "m = 0 < n < 8": "in pairs",
    "for i in [1, 2]: pass": "only over range",
    "m = -f": "0.0 - value",
    "m = n if n > 0 else f": "not int32 and float32",
    "m = int(f)": "asc.number",
    "m = [1, 2][n]": "asc.array",
    "m = asc.number(n, asc.uint32) + 1": "unsigned",
    "m = asc.number(n, asc.float16)": "cannot convert int32 to float16",
    "m = times(n, 2)\nm = times(n, 3)": "translates times once",
    # pyasc accepts these, and writes C++ that means something else.
    "while n > 0: n = n - 1": "only once",
    "for i in range(n, 0, -1): pass": "counts down",
    "m = n / 2": "remainder",
    "m = n * 0.5": "cut the float",
    "m = n * f": "cut the float",
    "m = f // 2.0": "quotient of floats",
    "m = -(-n // 8)": "asc.ceildiv",
    "m = n\nfor i in range(4): m = m + n": "one variable",
}


def kernel_of(body, head="kernel(x, n, f)"):
    text = f"@asc.jit\ndef {head}:\n{textwrap.indent(body, '    ')}\n"
    names = globals() | {"math": math}
    exec(compile(text, remember_source("cell", text), "exec"), names)
    return names[head.partition("(")[0]]


@needs_pyasc
@pytest.mark.parametrize("body", REFUSED)
def test_a_refusal_is_explained_at_its_line(body):
    with pytest.raises(TranslationError) as caught:
        kernel_of(body).to_ascend_c(np.zeros(8, np.float32), 8, 1.5)
    message, quoted = str(caught.value).split("\n")
    assert message.startswith(f"cell, line {3 + body.count(chr(10))}: ") and REFUSED[body] in message
    assert quoted.strip() == body.split("\n")[-1].strip()


@needs_pyasc
def test_the_mended_forms_are_translated():
    body = "m = n + 0\nfor i in range(4): m = m + n\nk = f * m / 2 + times(n, 2) + times(m, 2)\nasc.printf('%f', k)"
    assert "printf" in kernel_of(body).to_ascend_c(np.zeros(8, np.float32), 8, 1.5)


@needs_pyasc
@pytest.mark.parametrize(
    ("head", "body", "argument", "says"),
    [
        ("double(x)", "pass", 1, "cell, line 2: `double` is a reserved word in C++"),
        ("kernel(x)", "pass", [1], "cell, line 2: `x` is a list"),
        ("kernel(stream)", "pass", 1, "cell, line [12]: pyasc keeps the name stream"),
        ("kernel(x)", "pass", np.zeros(8, asc.bfloat16.numpy), "cell, line 2: .*bfloat16"),
        ("kernel(x)", "forever(x)", 1, r"test_translation.py, line \d+: .*recursion.*\n    return forever"),
    ],
)
def test_a_definition_or_a_helper_is_refused_at_its_own_line(head, body, argument, says):
    with pytest.raises(TranslationError, match=says.replace("++", r"\+\+")):
        kernel_of(body, head).to_ascend_c(argument)


@needs_pyasc
def test_the_manual_marks_the_names_that_pyasc_lacks():
    code = "import asc; print(*asc.__all__, *(f'adv.{name}' for name in asc.adv.__all__))"
    names = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split()
    assert {*names, "Struct", "Field", "StructField"} == make_reference.IN_PYASC
    marked = re.findall(r"^\| `([\w.]+)` .*Not in pyasc", make_reference.page(), re.M)
    assert "adv.layernorm" in marked and not {"adv.cos", "add"} & set(marked)


def test_without_pyasc_the_call_says_how_to_install_it_as_ci_does(monkeypatch):
    def absent(name):
        raise importlib.metadata.PackageNotFoundError(name)

    monkeypatch.setattr(importlib.metadata, "version", absent)
    with pytest.raises(ImportError, match=f" --no-deps {translation.PACKAGES}\n"):
        times.to_ascend_c(1, 2)
    assert f"--no-deps {translation.PACKAGES}" in (ROOT / ".ci" / "run").read_text()


@needs_pyasc
def test_the_kernel_of_the_last_lessons_exercise_translates_as_its_explanation_says():
    scope = exercises.catalog()["multiply_op"].reference.__globals__
    x, plan = np.ones(8, np.float16), scope["MultiplyTiling"](length=8, share=16, tile=16)
    assert "AscendC::Mul" in scope["multiply_kernel"].to_ascend_c(x, x.copy(), x.copy(), plan)

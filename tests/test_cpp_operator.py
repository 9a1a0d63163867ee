"""`cpp.operator`: a whole project, from its OpDef to the launch."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from helpers import needs_compiler

import ascendlab as asc
from ascendlab import cpp

pytestmark = needs_compiler

PROGRAMS = Path(__file__).parent / "programs"
needs_addr2line = pytest.mark.skipif(not shutil.which("addr2line"), reason="addr2line finds the line of a crash")
X = np.arange(256, dtype=np.float32).reshape(2, 128)


@pytest.fixture(scope="module")
def scale():
    return cpp.operator(PROGRAMS / "scale")


@pytest.fixture(scope="module")
def shift():
    return cpp.operator(PROGRAMS / "shift")


def line_with(text, file="scale/op_host/scale_sum.cpp"):
    return next(n for n, line in enumerate((PROGRAMS / file).read_text().split("\n"), 1) if text in line)


def test_the_host_code_decides_the_shape_the_type_the_key_and_the_cores(scale):
    run = scale(X)
    assert list(run.outputs) == ["y"] and len(run.trace.cores) == 4 and not run.findings
    np.testing.assert_array_equal(run.outputs["y"], 2 * X.ravel(), strict=True)
    x = X[0].astype(np.float16)
    run = scale(x, x, factor=0.5)
    np.testing.assert_array_equal(run.outputs["y"], 1.5 * x, strict=True)
    assert len(run.trace.cores) == 2


def test_the_tiling_function_sees_the_present_chip(scale):
    with asc.Device(asc.Chip("small", vector_cores=2)):
        assert len(scale(X).trace.cores) == 2


def test_an_output_may_be_given_and_a_wrong_one_is_traced_to_its_line(scale):
    y = np.zeros(256, np.float32)
    run = scale(X, y=y)
    assert run.outputs["y"] is y and (y == 2 * X.ravel()).all()
    assert "scale_sum.cpp, line" in str(asc.compare(y, 3 * X.ravel(), run))


@pytest.mark.parametrize(
    ("fault", "says"),
    [
        ("refuses", "returns GRAPH_FAILED"),
        pytest.param("divides", "division by zero", marks=needs_addr2line),
        pytest.param("no such input", "null", marks=needs_addr2line),
        ("attribute's kind", "`factor`, whose kind is Float"),
        ("no data", "no tiling data"),
        ("no cores", "0 cores"),
        ("key", "branches only for 1 and 2"),
        ("shape", r"\(-1,\)"),
        ("type", "int8, and for these inputs the OpDef lists float32"),
    ],
)
def test_a_mistake_of_the_host_is_reported_at_its_line(scale, fault, says):
    line = line_with(f'"{fault}"')
    with pytest.raises((cpp.HostError, cpp.CrashError), match=rf"op_host/scale_sum.cpp, line {line}: .*{says}"):
        scale(X, fault=fault)


@needs_addr2line
def test_host_code_that_never_ends_is_stopped_in_its_loop():
    with pytest.raises(cpp.CrashError, match=r"scale_sum.cpp, line (\d+): .*endless loop") as caught:
        cpp.operator(PROGRAMS / "scale", timeout=0.5)(X, fault="never ends")
    assert "makes(" in str(caught.value)


def test_the_workspace_is_what_the_host_asks_for(scale):
    line = line_with('"no system part"')
    with pytest.raises(asc.KernelError, match=f"(?s)gm-out-of-bounds.*`workspace` comes from \\S+, line {line}:"):
        scale(X, fault="small workspace")
    (finding,) = scale(X, fault="no system part").findings
    assert (finding.code, finding.site.line) == ("bad-tiling", line)


def test_an_output_that_is_too_small_is_traced_to_its_inference(scale):
    with pytest.raises(asc.KernelError, match=f"`y` comes from \\S+, line {line_with('GetOutputShape')}:"):
        scale(X, fault="short")


def test_a_call_is_held_to_the_op_def(scale):
    with pytest.raises(cpp.HostError, match=f"line {line_with('Input(')}: `x` is int32.* float16 or float32"):
        scale(X.astype(np.int32))
    for inputs, named, says in [
        ((), {}, "needs a NumPy array for `x`"),
        ((X, X, 2.0), {}, "attributes go by keyword"),
        ((X,), {"facter": 1}, "Did you mean factor"),
        ((X,), {"factor": "two"}, "of the kind Float"),
    ]:
        with pytest.raises(TypeError, match=says):
            scale(*inputs, **named)


def test_a_template_key_chooses_the_kernel(shift):
    np.testing.assert_array_equal(shift(X, steps=[4, 6]).outputs["y"], X + 10, strict=True)
    x = X.astype(np.int32)
    np.testing.assert_array_equal(shift(x, steps=[20]).outputs["y"], x + 20, strict=True)
    line = line_with("SEL_PARAM", "shift/op_host/shift_tiling.cpp")
    for step, says in [(5, "lists only 10, 20, 30"), (30, "STEP = 30, and ASCENDC_TPL_SEL lists no such kernel")]:
        with pytest.raises(cpp.HostError, match=f"shift_tiling.cpp, line {line}: .*{says}"):
            shift(X, steps=[step])


def test_what_the_host_logs_is_part_of_the_report(shift):
    with pytest.raises(cpp.HostError, match="shift_tiling.cpp, line 8: .*3 is not whole blocks"):
        shift(X[0, :3], steps=[10])
    with pytest.raises(TypeError, match="`steps` needs a value"):
        shift(X)


def test_files_may_lie_together_and_hidden_copies_are_no_part(tmp_path):
    for file in (PROGRAMS / "scale").glob("*/*"):
        shutil.copy(file, tmp_path / (f"{file.parent.name}.cpp" if file.suffix == ".cpp" else file.name))
    shutil.copy(tmp_path / "op_host.cpp", tmp_path / ".op_host.cpp")
    assert repr(cpp.operator(tmp_path)) == "<operator ScaleSum(x, bias, factor=..., fault=...) -> y>"
    with pytest.raises(FileNotFoundError, match="op_host/"):
        cpp.operator(PROGRAMS / "scale" / "op_kernel")

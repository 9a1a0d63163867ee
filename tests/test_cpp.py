import _thread
import shutil
import threading
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from helpers import blank, codes, floats, needs_compiler

import ascendlab as asc
from ascendlab import cpp, kernels, plots, tiling
from ascendlab.cpp.spelling import cpp_name
from ascendlab.language.basic.vector import TABLE

PROGRAMS = Path(__file__).parent / "programs"

SCALE = """#include "kernel_operator.h"
using namespace AscendC;
extern "C" __global__ __aicore__ void scale(GM_ADDR x, GM_ADDR y, float factor, uint32_t n) {
    TPipe pipe;
    TQue<QuePosition::VECIN, 1> inbox;
    TQue<QuePosition::VECOUT, 1> outbox;
    pipe.InitBuffer(inbox, 1, n * sizeof(DTYPE_X));
    pipe.InitBuffer(outbox, 1, n * sizeof(DTYPE_Y));
    GlobalTensor<DTYPE_X> in, out;
    in.SetGlobalBuffer((__gm__ DTYPE_X*)x + n * GetBlockIdx(), n);
    out.SetGlobalBuffer((__gm__ DTYPE_Y*)y + n * GetBlockIdx(), n);
    auto tile = inbox.AllocTensor<DTYPE_X>();
    DataCopy(tile, in, n);
    inbox.EnQue(tile);
    tile = inbox.DeQue<DTYPE_X>();
    auto result = outbox.AllocTensor<DTYPE_Y>();
    Muls(result, tile, DTYPE_X(factor), n);
    outbox.EnQue(result);
    inbox.FreeTensor(tile);
    DataCopy(out, outbox.DeQue<DTYPE_Y>(), n);
    outbox.FreeTensor(result);
}
"""


@pytest.fixture(params=["g++", "clang++"])
def each_compiler(request, monkeypatch):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed")
    monkeypatch.setenv("CXX", request.param)


def kernel_of(body, parameters="GM_ADDR x", **options):
    return cpp.load(
        f'#include "kernel_operator.h"\n__global__ __aicore__ void k({parameters}) {{\n{body}\n}}', **options
    ).k


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_a_launch_from_python(each_compiler, dtype):
    x, y = floats(128).astype(dtype), blank(256, dtype)
    run = cpp.load(SCALE).scale[4](x, y[::2], 2, n=32)
    assert not run.findings and (y[::2] == 2 * x).all() and list(run.outputs) == ["y"]
    assert [region.name for region in run.trace.cores[0].regions] == ["inbox", "outbox"]
    assert run.timing.task_us > 0 and plots.partition(run)._repr_png_()


def test_findings_point_at_the_cpp_line_in_cpp_words(each_compiler):
    with pytest.raises(asc.KernelError) as caught:
        cpp.load(SCALE).scale[2](floats(24), blank(24), 2, 12)
    finding = caught.value.run.findings[0]
    assert (finding.code, finding.line, finding.site.text) == ("partial-block", 13, "DataCopy(tile, in, n);")
    assert "DataCopy moves" in finding.message and "DataCopyPad" in finding.hint
    with asc.Device(strict=False):
        hung = cpp.load(SCALE.replace("inbox.EnQue(tile);", "")).scale[2](floats(16), blank(16), 2, 8)
    assert codes(hung) == ["queue-misuse"] and hung.findings[0].cores == [0, 1]


def test_a_whole_program(each_compiler, capsys):
    runs = []
    with asc.Device("910B1") as device:
        device.on_run = runs.append
        assert cpp.run_program(PROGRAMS / "surface.asc", ["word"], defines={"CORES": 2}) == 0
    assert capsys.readouterr().out == "block maximum 15, sum 88, half 1.5\n88 95 on 48 cores <<<word>>>()\n"
    assert not runs[0].findings and runs[0].outputs["y"].tolist() == [88, 95]


def test_ordinary_cpp_means_what_it_says(each_compiler, capsys):
    assert cpp.run_program(PROGRAMS / "ordinary.asc") == 0
    assert capsys.readouterr().out == "1.5 -1 2.5\n"


@needs_compiler
def test_an_assertion_stays_a_finding_after_cassert():
    with pytest.raises(asc.KernelError, match="assertion 1 > 2 failed"):
        kernel_of('#include <cassert>\nassert(1 > 2, "%d", 3);', "")[1]()


@needs_compiler
@pytest.mark.parametrize(
    "text, words",
    [
        ("AscendC::TPipe everywhere; __global__ void k() {}", ".* at file scope is not modelled"),
    ],
)
def test_what_is_refused_in_a_run_is_named_with_its_line(text, words):
    with pytest.raises(NotImplementedError, match=f"^C\\+\\+ source, line 2: {words}"):
        cpp.load("\n" + text).k[1]()


@needs_compiler
def test_every_elementwise_instruction_is_declared_in_both_forms():
    lines = []
    for row in TABLE.values():
        types = [
            {"float16": "half", "float32": "float"}.get(each.name, f"{each.name}_t")
            for each in (row.mixed[0] if row.mixed else row.types[:1] * 2)
        ]
        dst, src = (
            f"AscendC::LocalTensor<{name}>(AscendC::TPosition::VECCALC, {at}, 128)"
            for name, at in zip(types, (0, 1024))
        )
        operands = ", ".join([dst, src, *{"unary": [], "binary": [src], "scalar": [f"{types[1]}(1)"]}[row.shape]])
        call = f"AscendC::{cpp_name(row.op.name)}({operands}, 8"
        lines.append(f"{call}); {call}, 1, {{}});")
    run = kernel_of("AscendC::SetDeqScale(1);" + "\n".join(lines), "")[1]()
    assert not run.findings
    assert [row.op.name for row in run.trace.cores[0].rows[:-1]] == [name for name in TABLE for _ in range(2)]


@needs_compiler
def test_half_and_bfloat16_round_as_numpy_does():
    x = np.float32(
        [*(floats(500) * 10.0 ** np.linspace(-9, 5, 500)), 0, -0.0, 65519, 65520, 2049, 2051, np.inf, 2**-25, 3.4e38]
    )
    halves, brains, back = np.zeros(len(x), np.float16), np.zeros(len(x), ml_dtypes.bfloat16), blank(len(x))
    body = "for (int i = 0; i < n; ++i) h[i] = x[i], b[i] = x[i], back[i] = h[i];"
    kernel_of(body, "__gm__ float* x, __gm__ half* h, __gm__ bfloat16_t* b, float* back, int n")[1](
        x, halves, brains, back, len(x)
    )
    with np.errstate(over="ignore"):
        assert (
            halves.tobytes() == x.astype(np.float16).tobytes() and brains.tobytes() == x.astype(brains.dtype).tobytes()
        )
    assert (back == halves).all()


@needs_compiler
def test_templates_macros_headers_and_tiling(tmp_path):
    class Plan(asc.Struct):
        total_length = asc.Field(asc.int32)
        scale = asc.Field(asc.float32)

    y, plan = np.zeros(1, np.float32), Plan(total_length=3, scale=0.5)
    struct = "struct MyTiling { int32_t totalLength; float scale; };"
    read = "GET_TILING_DATA(t, tiling); *y = t.totalLength * t.scale * FACTOR;"
    for factor, options, given in (
        (2, {}, plan),
        (4, {"tiling": Plan}, plan.pack()),
        (6, {"tiling": struct}, (3, 0.5)),
    ):
        kernel_of(read, "float* y, GM_ADDR workspace, GM_ADDR tiling", defines={"FACTOR": factor}, **options)[1](
            y, None, given
        )
        assert y[0] == 1.5 * factor
    source = '#include "plan.h"\n#if 0\n__global__ void gone() {}\n#endif\n__global__ void here() {}\n'
    source += "template <typename T, int N> __global__ __vector__ void k(T* y, MyTiling t)"
    source += "{ *y = N * t.totalLength + EXTRA; }"
    (tmp_path / "k.asc").write_text(source)
    for extra in (1, 2):
        (tmp_path / "plan.h").write_bytes(f"// 注释\r\n#define EXTRA {extra}\r\n{struct}".encode("gbk"))
        cpp.load(tmp_path / "k.asc").k.of(np.float32, 10)[1](y, plan)
        assert y[0] == 30 + extra
    module = cpp.load(source, headers={"plan.h": struct}, defines={"EXTRA": 0})
    assert not module.here[1]().findings
    for call, words in (
        (lambda: module.k[1](y, plan), r"k.of\("),
        (lambda: module.k.of("float", 1)[1](y, (1, 2, 3)), "struct of 8 bytes"),
        (lambda: module.k.of("float", 1)[1](np.zeros(1), plan), "float64"),
        (lambda: module.k.of("float", 1)[1]([0.0], plan), "list"),
        (lambda: module.k[1](y), "takes 2 arguments"),
    ):
        with pytest.raises(TypeError, match=words):
            call()


@pytest.mark.parametrize(
    "body, words",
    [
        (
            "AscendC::TQue<AscendC::TPosition::VECIN, 1> q;\nq.Enque(0);",
            "line 4: Enque is not declared. Did you mean EnQue",
        ),
        ("int a = 1\nint b;", "line [34]: expected"),
        (
            "AscendC::LocalTensor<float> t;\nAscendC::Add(t, t, 1.0f, 8);",
            "line 4: no matching function for call to 'Add",
        ),
        ("AscendC::LocalTensor<float> t;\nAscendC::Adds(t, t, &x, 8).size();", "line 4"),
        (
            "AscendC::LocalTensor<float> t;\nAscendC::Interleave(t, t, t);",
            "^C\\+\\+ source, line 4: AscendC::Interleave is not modelled[^\n]*$",
        ),
        ("AscendC::AippParams<half> image;", "^[^\n]*AippParams is not modelled[^\n]*$"),
        ("using namespace AscendC; struct Op { void Prepare(); };\nPreparee();", "Did you mean Prepare"),
        ("using namespace AscendC; REGISTER_TILING_DEFAULT(MyTilingData);", "include its header"),
        ("if (TILING_KEY_IS(1)) return;", "-DTILING_KEY_VAR"),
        ("half h = 1;\nh = x ? h : 0;", "line 4: .*cast both"),
        ("AscendC::LocalTensor<float> t;\nAscendC::Exp(t, t, t, 8);", "this form is not modelled"),
        ("k<<<1>>>(1.5);", "line 3: this launch does not fit"),
        ("int n = SCENARIO_NUM;", "-DSCENARIO_NUM"),
        ('#include "aclnn_add.h"', "aclnn_add.h was not found"),
    ],
)
def test_compile_errors_are_short_and_at_their_line(each_compiler, body, words):
    with pytest.raises(cpp.CompileError, match=words) as caught:
        kernel_of(body)
    assert len(str(caught.value).splitlines()) <= 4 and "bridge.h" not in str(caught.value)


def test_a_missing_api_matters_only_where_it_is_used(each_compiler):
    kernel = cpp.load("""template <int WAY> __global__ void k(float* y) {
        AscendC::LocalTensor<float> t;
        if constexpr (WAY == 1) AscendC::Rint<float, false>(t, t, {1, 2});
        if constexpr (WAY == 2) AscendC::Quantize(t, t, AscendC::QuantizeParams{1, 8, 8});
        *y = 1;
    }""").k
    y = blank(1)
    assert not kernel.of(0)[1](y).findings and y[0] == 1
    with pytest.raises(cpp.CompileError, match="^[^\n]*line 3: AscendC::Rint is not modelled[^\n]*$"):
        kernel.of(1)[1](y)


@pytest.mark.parametrize(
    "expression", ["std::max(1, 2)", "AscendC::Std::get<0>(AscendC::Std::tuple{2})", "1 / std::beta(2, 1)", "sqrt(4.0)"]
)
def test_the_standard_library_is_there_without_being_included(expression):
    y = blank(1)
    cpp.load(f"__global__ void k(float* y) {{ *y = {expression}; }}").k[1](y)
    assert y[0] == pytest.approx(2)


def test_a_macro_may_paste_the_name_of_a_call_together():
    kernel = cpp.load("""#define WITH_A_NUMBER(call) AscendC::call##s
    __global__ void k(float* y) {
        AscendC::LocalTensor<float> t(AscendC::TPosition::VECCALC, 0, 64);
        AscendC::CreateVecIndex(t, 5.0f, 64);
        WITH_A_NUMBER(Max)(t, t, 11.0f, 64);
        *y = t.GetValue(0);
    }""").k
    y = blank(1)
    kernel[1](y)
    assert y[0] == 11


SOURCES = {
    "dead code": '/*\n#include "old.h"\n*/\nKERNEL { *y = 7; }\n#if 0\n#include "old.h"\n#endif',
    "a kernel made by a macro": "#define MAKE(name) __global__ void name(float* y, GM_ADDR) { *y = 7; }\nMAKE(k)",
    "macros before headers": '#define min(a, b) 7\n#define size 1\n#include "data_utils.h"\nKERNEL { *y = min(,); }',
    "parts of kernel_operator.h": '#include "utils/std/cmath.h"\n#include <kernel_tensor.h>\nKERNEL { *y = 7; }',
    "the C library's names": 'extern "C" __global__ __aicore__ void erf(GM_ADDR x) {}\nKERNEL { *y = 7; }',
    "the original type": "KERNEL {\n#if ORIG_DTYPE_Y == DT_FLOAT16\n*y = 1;\n#else\n*y = 7;\n#endif\n}",
    "namespaced tiling": "namespace host { struct MyTilingData { int n; }; }\nclass TilingUser {};\nKERNEL { READ }",
    "tiling read by a helper": "struct Plan { int n; };\n__aicore__ void f(float* y, GM_ADDR tiling) { READ }\n"
    "KERNEL { REGISTER_TILING_DEFAULT(Plan); f(y, tiling); }",
    "its own tiling macro": "#ifndef GET_TILING_DATA\n#define GET_TILING_DATA(t, p) struct { int n = 7; } t\n#endif\n"
    "KERNEL { READ }",
}


@pytest.mark.parametrize("case", SOURCES)
def test_a_source_is_read_as_the_compiler_reads_it(each_compiler, case):
    text = SOURCES[case].replace("KERNEL", "__global__ void k(float* y, GM_ADDR tiling)")
    text, y = text.replace("READ", "GET_TILING_DATA(t, tiling); *y = t.n;"), blank(1)
    cpp.load(text + "\n", headers={"old.h": "__global__ void k(int other) { GET_TILING_DATA(t, 0); }"}).k[1](y, (7,))
    assert y[0] == 7


def test_the_forms_of_a_launch(each_compiler, capsys):
    runs = []
    with asc.Device() as device:
        device.on_run = runs.append
        assert cpp.run_program(PROGRAMS / "launches.asc") == 1 + 2 + 4 + 8
    assert [list(run.outputs) for run in runs] == [["y"], ["y"], ["y"], ["job.pointer0"], []]
    assert "from aclrtMalloc, and `y` points elsewhere" in capsys.readouterr().out


@needs_compiler
def test_a_programs_own_data_utils_is_used_instead_of_ours(tmp_path):
    (tmp_path / "data_utils.h").write_text("#include <unistd.h>\ninline int ReadFile(const char*) { return 5; }")
    (tmp_path / "main.asc").write_text('#include "data_utils.h"\nint WriteFile;\nint main() { return ReadFile(""); }')
    assert cpp.run_program(tmp_path / "main.asc") == 5


@needs_compiler
def test_crashes_loops_and_interrupts_leave_the_next_launch_working():
    x = floats(8)
    with pytest.raises(cpp.CrashError, match="line 3, on core 0, with a segmentation fault"):
        kernel_of("AscendC::GetBlockIdx();\n*(volatile int*)0 = 1;")[1](x)
    with pytest.raises(cpp.CrashError, match="Pointers into UB are not modelled"):
        kernel_of("*(__ubuf__ float*)AscendC::LocalTensor<float>().GetPhyAddr() = 1;")[1](x)
    with pytest.raises(cpp.CrashError, match="endless loop"):
        kernel_of("while (true) AscendC::GetBlockIdx();", timeout=1)[1](x)
    with asc.Device(instruction_limit=1000), pytest.raises(asc.KernelError, match="instruction-limit"):
        kernel_of("while (true) AscendC::PipeBarrier<PIPE_V>();")[2](x)
    with pytest.raises(asc.KernelError, match="assertion x == nullptr failed"):
        kernel_of("AscendC::TPipe pipe; ASSERT(x == nullptr);")[1](x)
    endless = kernel_of("for (;;) {}")
    threading.Timer(0.5, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        endless[1](x)
    assert (x == floats(8)).all() and not cpp.load(SCALE).scale[1](x, x, 2, 8).findings and (x == 2 * floats(8)).all()


@needs_compiler
def test_builds_are_cached_by_content(tmp_path, monkeypatch):
    monkeypatch.setenv("ASCENDLAB_CACHE", str(tmp_path))
    kernel_of("")
    (library,) = tmp_path.iterdir()
    made = library.stat().st_mtime_ns
    kernel_of(""), kernel_of("int changed;")
    assert len(list(tmp_path.iterdir())) == 2 and library.stat().st_mtime_ns == made


def test_without_a_compiler_the_message_says_how_to_get_one(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.delenv("CXX", raising=False)
    with pytest.raises(cpp.CompilerMissingError, match="or set CXX"):
        cpp.load(SCALE)


def instructions(run):
    def operand(span):
        return span and (span.array, span.start, span.end, span.pattern)

    return [
        [(row.op.name, row.pipe, row.flag, operand(row.dst), *map(operand, row.srcs)) for row in core.rows]
        for core in run.trace.cores
    ]


def assert_same(run, original):
    assert instructions(run) == instructions(original) and set(codes(run)) == set(codes(original))
    for ours, theirs in zip(original.outputs.values(), run.outputs.values(), strict=True):
        assert ours.tobytes() == theirs.tobytes()


@needs_compiler
@pytest.mark.parametrize("n", [1001, 200_003])
def test_the_vendors_hypot_grad_and_sscal(shared, n):
    inputs, t = [floats(n, seed) for seed in range(4)], tiling.hypot_grad(n, 40, 196_352)
    run = cpp.load(shared / "vendor-samples/hypot_grad.cpp").hypot_grad[t.block_dim](
        *inputs, blank(n), blank(n), None, t
    )
    assert_same(run, kernels.hypot_grad.run_original(*inputs))
    run = cpp.load(shared / "vendor-samples/sscal_kernel.h").sscal_kernel[8](floats(n), None, tiling.sscal(n, 8, 2.5))
    assert_same(run, kernels.sscal.run_original(floats(n), 2.5))


@needs_compiler
@pytest.mark.parametrize("name", ["cos", "layernorm"])
def test_the_vendors_programs(shared, name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("input").mkdir(), Path("output").mkdir()
    inputs = (
        {"x": floats(16384)}
        if name == "cos"
        else {"inputX": floats((2, 32, 16)), "gamma": floats(16, 1), "beta": floats(16, 2)}
    )
    expected = getattr(kernels, name).expected(*inputs.values())
    for key, values in inputs.items():
        values.tofile(f"input/input_{key}.bin")
    for key, values in expected.items():
        values.astype(np.float32).tofile(
            f"output/golden{'' if name == 'cos' else '_output_' + key.replace('y', 'result')}.bin"
        )
    runs = []
    with asc.Device() as device:
        device.on_run = runs.append
        assert cpp.run_program(shared / f"vendor-samples/{name}.asc") == 0
    assert capsys.readouterr().out.endswith("test pass!\n")
    assert_same(runs[0], getattr(kernels, name).run_original(*inputs.values()))
    for ours, values in zip(runs[0].outputs.values(), expected.values()):
        assert asc.compare(ours, values.ravel()).ok

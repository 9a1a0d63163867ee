"""What is said of C++ code: in whose words, at which line, and when it is stopped."""

import pickle
import time

import pytest
from helpers import blank, floats, needs_compiler
from test_cpp import SCALE, each_compiler  # noqa: F401

import ascendlab as asc
from ascendlab import cpp
from ascendlab.cpp import spelling, worker

MISTAKES = """#include "kernel_operator.h"
#include <stdlib.h>
using namespace AscendC;
struct Job { bool abort = false; __aicore__ void exit() { abort = true; } };
__global__ __aicore__ void k(GM_ADDR data_copy, GM_ADDR dst_stride, int way) {
    TPipe pipe;
    TBuf<TPosition::VECCALC> block_len;
    pipe.InitBuffer(block_len, 256);
    GlobalTensor<float> in, out;
    in.SetGlobalBuffer((__gm__ float*)data_copy), out.SetGlobalBuffer((__gm__ float*)dst_stride);
    auto t = block_len.Get<float>();
    DataCopy(t, in, 64);
    if (way != 1) PipeBarrier<PIPE_ALL>();
    Add(t, t, t, way == 2 ? 72 : 64);
    if (way == 3) Exp(t.ReinterpretCast<int32_t>(), t.ReinterpretCast<int32_t>(), 8);
    if (way == 4) Abs(t, t, 64, 1, {1, 1, 256, 8});
    if (way == 5) exit(0);
    if (way == 6) std::abort();
    if (way == 7) std::terminate();
    if (way == 8) { int is_pad = 0; ASSERT(is_pad); }
    Job().exit();
    PipeBarrier<PIPE_ALL>();
    DataCopy(out, t, 64);
}
"""


def mistake(way):
    with asc.Device(strict=False):
        return cpp.load(MISTAKES).k[2 if way in (5, 6, 7) else 1](floats(64), blank(64), way)


@needs_compiler
@pytest.mark.parametrize(
    "way, words",
    [
        (1, ["Add ", "`block_len`", "SetFlag and WaitFlag of HardEvent::MTE2_V", "DataCopy on MTE2"]),
        (2, ["Add ", "`block_len`"]),
        (3, ["no int32_t Exp", "half", "Cast"]),
        (4, ["dstRepStride is 256"]),
        (8, ["the assertion is_pad failed"]),
    ],
)
def test_findings_use_cpp_names_and_keep_the_learners(way, words):
    text = str(mistake(way).findings[0])
    assert all(word in text for word in words), text
    assert "float16" not in text and "asc." not in text


@needs_compiler
def test_compare_tells_its_story_in_cpp_names_after_pickling():
    run = pickle.loads(pickle.dumps(mistake(0)))
    text = str(asc.compare(run.outputs["dst_stride"], floats(64), run))
    assert "DataCopy loads data_copy[0" in text and "line 14: Add leaves" in text and "stores dst_stride[0" in text


@pytest.mark.parametrize(
    "python, spelt",
    [
        (
            "a copy never converts: copy with one type, and use asc.cast",
            "a copy never converts: copy with one type, and use Cast",
        ),
        (
            "use reinterpret_cast(asc.uint32), or SelMode.VSEL_CMPMASK_SPR",
            "use ReinterpretCast<uint32_t>(), or SELMODE::VSEL_CMPMASK_SPR",
        ),
        (
            "adv.layernorm, TBuf.get, q.deque and pipe.fetch_event_id",
            "LayerNorm, TBuf::Get, q.DeQue and pipe.FetchEventID",
        ),
        ("pass x.astype(np.float32) under asc.Device(instruction_limit=...)",) * 2,
    ],
)
def test_only_names_are_respelt(python, spelt):
    assert spelling.in_cpp(python) == spelt


@needs_compiler
@pytest.mark.parametrize("way, line, call", [(5, 17, "exit"), (6, 18, "abort"), (7, 19, "terminate")])
def test_a_kernel_cannot_end_the_process(way, line, call):
    (finding,) = mistake(way).errors
    assert (finding.code, finding.line, finding.cores) == ("trap", line, [0, 1]) and f"`{call}`" in finding.message


@needs_compiler
def test_a_program_may_exit_and_its_kernel_may_not(tmp_path):
    path = tmp_path / "main.asc"
    path.write_text(
        "#include <unistd.h>\n__global__ void k() { AscendC::GetBlockIdx(); _exit(0); }\n"
        "int main(int count, char**) { if (count > 1) k<<<1>>>(); std::exit(3); }"
    )
    assert cpp.run_program(path) == 3
    with pytest.raises(cpp.CrashError, match="line 2, on core 0: a kernel cannot exit"):
        cpp.run_program(path, ["launch"])


class Slow:
    """Takes the child a while to unpickle, which is work of the model's."""

    def __reduce__(self):
        return time.sleep, (0.6,)


@needs_compiler
def test_the_models_own_work_is_no_endless_loop():
    cpp.load(SCALE).scale[1](floats(8), blank(8), 2, 8)
    assert worker.shared.ask("_note", Slow(), b"", 0, patience=0.2) is None


@pytest.mark.parametrize(
    "old, new, line, words",
    [
        ("TPipe pipe;", "TPipe pipe", 4, "expected ';'"),
        ("AllocTensor<DTYPE_X>();", "AllocTensor<DTYPE_X>()  // why\n", 12, "expected ';'"),
        ("inbox.EnQue(tile);", "inbox.EnQue(tile)", 14, "expected ';'"),
        ("in, out;", "in\uff0c out;  // \uff0c", 9, "full-width comma. is not C.. *: type the ASCII ','"),
        ("DataCopy(tile, in, n);", "DataCopy\uff08tile\uff0cin, n)\uff1b", 13, "full-width left parenthesis"),
    ],
)
def test_a_slip_of_punctuation_is_one_message_at_its_line(each_compiler, old, new, line, words):  # noqa: F811
    with pytest.raises(cpp.CompileError, match=f"^C.. source, line {line}: [^\n]*{words}[^\n]*\n[^\n]*$"):
        cpp.load(SCALE.replace(old, new).replace("DTYPE_X", "float").replace("DTYPE_Y", "float"))

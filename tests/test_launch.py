import gc
import pickle
import subprocess
import sys
import traceback

import numpy as np
import pytest
from helpers import F32, VECIN, VECOUT, blank, drain, floats, gm, launch, only, ub

import ascendlab as asc
from ascendlab.analysis.replay import Replay


@asc.jit
def double(x, y, share):
    x_gm, y_gm = gm(x, asc.get_block_idx() * share, share), gm(y, asc.get_block_idx() * share, share)
    pipe = asc.TPipe()
    inbox, outbox = asc.TQue(VECIN, 1), asc.TQue(VECOUT, 1)
    pipe.init_buffer(inbox, 1, share * x.dtype.sizeof())
    pipe.init_buffer(outbox, 1, share * y.dtype.sizeof())
    tile = inbox.alloc_tensor(x.dtype)
    asc.data_copy(tile, x_gm, share)
    inbox.enque(tile)
    tile, result = inbox.deque(x.dtype), outbox.alloc_tensor(y.dtype)
    asc.muls(result, tile, 2.0, share)
    outbox.enque(result)
    inbox.free_tensor(tile)
    result = outbox.deque(y.dtype)
    asc.data_copy(y_gm, result, share)
    outbox.free_tensor(result)


def test_a_run():
    x, y = floats(256), blank(256)
    run = double[4](x, y, 64)
    assert list(run.outputs) == ["y"] and run.outputs["y"] is y and (y == 2 * x).all()
    assert [region.name for region in run.trace.cores[3].regions] == ["inbox", "outbox"]
    assert all(array.address % 512 == 0 for array in run.trace.arrays)
    assert "µs" not in repr(run) and "estimated" in run._repr_html_()
    again = pickle.loads(pickle.dumps(run))
    assert repr(again) == repr(run) and again.timing.task_us == run.timing.task_us
    assert pickle.dumps(double[4](x, blank(256), 64).trace) == pickle.dumps(double[4](x, blank(256), 64).trace)


def test_a_report_reads_as_designed():
    with pytest.raises(asc.KernelError) as caught:
        double[4](floats(48), blank(48), 12)
    lines = str(caught.value.run.findings[1]).splitlines()
    assert lines[0] == "error[partial-block]: data_copy moves whole 32-byte blocks, and 12 floats are 48 bytes"
    assert lines[1].endswith("test_launch.py, line 30, on core 0 (and 3 more cores)")
    assert lines[2:] == [
        "      asc.data_copy(y_gm, result, share)",
        "  The device would copy 8 floats and leave y[8:12] unwritten, without a word.",
        "  hint: data_copy_pad copies an exact number of bytes.",
    ]
    assert [frame.filename for frame in traceback.extract_tb(caught.value.__traceback__)] == [__file__]
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


def test_users_text_stays_text_in_html():
    def kernel(y):
        asc.data_copy(gm(y), ub(), 3)  # <script>alert(1)</script>

    kernel.__name__ = "<img src=x>"
    html = launch(kernel, blank(8))._repr_html_()
    assert "<script" not in html and "<img" not in html and "&lt;script" in html


def test_class_style_and_names_of_attributes():
    class Filler:
        def __init__(self):
            self.pipe, self.out = asc.TPipe(), asc.TQue(VECOUT, 1)
            self.pipe.init_buffer(self.out, 1, 32)

        @asc.jit
        def fill(self, y):
            tile = self.out.alloc_tensor(F32)
            asc.duplicate(tile, 3, 8)
            self.out.enque(tile)
            asc.data_copy(gm(y), self.out.deque(F32), 8)
            self.out.free_tensor(tile)

    y = blank(8)
    run = launch(lambda y: Filler().fill(y), y)
    assert not run.findings and (y == 3).all() and run.trace.cores[0].regions[0].name == "out"


def test_arguments():
    class Inner(asc.Struct):
        scale = asc.Field(F32, 0.1)

    class Tiling(asc.Struct):
        flag = asc.Field(asc.int8)
        length = asc.Field(asc.int64, default=5)
        inner = asc.StructField(Inner)

    seen = []

    def kernel(t, table, *, offset):
        seen.append((t.length, table[1], offset))
        t.length += 1
        table[1] += 1

    asc.jit(kernel)[2.0, None](Tiling(flag=1), [1, 2], offset=np.int8(3), auto_sync=True)
    assert seen == [(5, 2, 3)] * 2
    assert Tiling(flag=1).pack() == b"\x01" + bytes(7) + b"\x05" + bytes(7) + np.float32(0.1).tobytes() + bytes(4)
    with pytest.raises(TypeError, match="needs a value for its field flag"):
        Tiling()


def test_views_aliases_and_byte_orders():
    whole = np.arange(128, dtype=np.float32)
    assert list(double[1](whole, whole, 128).outputs) == ["x", "y"] and whole[5] == 10
    double[1](whole[::2], whole[1::2], 64)
    assert whole[:4].tolist() == [0, 0, 4, 8]
    y = blank(8).astype(">f4")
    double[1](np.broadcast_to(np.float32(2), 8), y, 8)
    assert (y == 4).all()


@pytest.mark.parametrize(
    "call, error, words",
    [
        (lambda: double[1]([1.0] * 8, blank(8), 8), TypeError, "`x` is a list"),
        (lambda: double[1](np.ones(8), np.ones(8), 8), asc.KernelError, "astype"),
        (lambda: double[1](np.ones(8, bool), blank(8), 8), TypeError, "bool"),
        (lambda: double[1](floats(8), np.broadcast_to(np.float32(0), 8), 8), ValueError, "read-only"),
        (lambda: double[1](floats(0), blank(0), 8), asc.KernelError, "past the end"),
        (lambda: double[1]((x := floats(16))[:12], x[4:], 8), ValueError, "overlap in part"),
        (lambda: double[1](floats(8), blank(8), 7.5), asc.KernelError, "//"),
        (lambda: double[1](floats(8), blank(8)), TypeError, "share"),
        (lambda: double[0], ValueError, "1 to 65,535"),
        (lambda: double[70_000], ValueError, "1 to 65,535"),
        (lambda: double(floats(8), blank(8), 8), RuntimeError, r"double\[cores\]"),
        (lambda: asc.get_block_idx(), RuntimeError, "inside a running kernel"),
        (lambda: launch(lambda x: np.cos(x), floats(8)), TypeError, "not a NumPy array"),
        (lambda: launch(lambda: ub() + ub(1024)), TypeError, "asc.add"),
        (lambda: launch(lambda: ub()[0:8]), TypeError, "only a start"),
        (lambda: asc.Device("A100"), ValueError, "910B1"),
        (lambda: asc.jit(speed=11), TypeError, "no option 'speed'"),
        (lambda: asc.mmad_with_sparse, asc.NotModelledError, "asc.mmad_with_sparse is not modelled"),
        (lambda: asc.get_hccl_context, asc.NotModelledError, "get_hccl_context"),
        (lambda: asc.adv.hccl, asc.NotModelledError, "hccl"),
        (lambda: asc.TQue(asc.TPosition.CO2, 1), asc.NotModelledError, "CO2"),
        (lambda: asc.jit(kernel_type="CUBE"), ValueError, "AIC_ONLY"),
        (lambda: asc.datacopy, AttributeError, "Did you mean 'data_copy'"),
    ],
)
def test_bad_input_names_its_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize("interruption", [KeyboardInterrupt, ZeroDivisionError])
def test_an_interrupted_launch_leaves_nothing_behind(interruption):
    def kernel():
        asc.TPipe()
        asc.sync_all()
        if asc.get_block_idx() == 2:
            raise interruption
        asc.sync_all()

    before = np.geterr()
    with pytest.raises(interruption):
        launch(kernel, cores=4)
    assert gc.isenabled() and np.geterr() == before and asc.Device.current().strict
    assert not double[1](floats(8), blank(8), 8).findings
    with pytest.raises(RuntimeError):
        asc.get_block_idx()


def test_chips():
    assert [
        (chip.vector_cores, chip.clock_mhz) for chip in map(asc.Chip.named, ("910B1", "910B2", "910B3", "910B4"))
    ] == [
        (48, 1850),
        (48, 1800),
        (40, 1800),
        (40, 1500),
    ]

    def kernel():
        asc.TPipe().init_buffer(asc.TBuf(), 2048)  # here

    only(launch(kernel, chip=asc.Chip(ub_bytes=1024)), "ub-overflow")


def test_replay_gives_the_values_of_the_run_at_any_step():
    def kernel(work, y):
        tile, core = ub(), asc.get_block_idx()
        asc.duplicate(tile, core + 1, 8), drain()
        asc.data_copy(gm(work, 8 * core), tile, 8)
        asc.sync_all()
        asc.data_copy(tile, gm(work, 8 - 8 * core), 8), drain()
        asc.data_copy(gm(y, 8 * core), tile, 8)

    replay = Replay(launch(kernel, blank(16), blank(16), cores=2).trace, 0)
    assert [replay.after(rows).ub.view(np.float32)[0] for rows in (8, 1, 5, 4)] == [2, 1, 2, 1]
    with pytest.raises(ValueError, match="too large"):
        Replay(asc.kernels.sscal.run(floats(2**21), 2).trace, 0)


def test_compare():
    assert asc.compare(np.float16([0.1, np.inf, np.nan]), [0.1, 1e6, np.nan]).ok
    assert not asc.compare(np.float32([0.1001]), [0.1]).ok
    assert not asc.compare(np.float32([np.nan]), [0.1]).ok
    assert not asc.compare(np.int32([100001]), [100000]).ok
    assert not asc.compare(np.zeros(4, np.float32), np.full(4, 1e-6)).ok
    assert "shape" in str(asc.compare(np.ones(3), np.ones(4)))
    assert "never written" in str(asc.compare({}, {"y": [1]}))


def test_importing_loads_no_heavy_library():
    code = (
        "import sys, ascendlab; print({'matplotlib', 'ipywidgets', 'torch', 'ml_dtypes', 'IPython'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "set()\n"


@pytest.mark.parametrize("cores, together", [(1, False), (3, True)])
def test_a_kernels_exception_has_only_the_users_frames(cores, together):
    @asc.jit
    def kernel():
        if together and asc.get_block_idx() < 2:
            asc.sync_all()
        asc.TQue(asc.TPosition.VECIN, -1)

    with pytest.raises(ValueError, match="depth") as caught:
        kernel[cores]()
    assert {str(entry.path) for entry in caught.traceback} == {__file__}

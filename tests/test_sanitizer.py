"""Each kind of mistake gets its finding at its own line, and its nearest correct neighbour gets none."""

import numpy as np
import pytest
from helpers import F32, VECIN, VECOUT, E, blank, codes, drain, exact, floats, gm, launch, only, pair, queue, tbuf, ub

import ascendlab as asc
from ascendlab.machine.findings import CODES

HALF, P = asc.half, asc.PipeID
BINARY, UNARY = asc.BinaryRepeatParams, asc.UnaryRepeatParams
LINES = [
    # code, then one line that breaks a rule. a and b hold 256 floats each, x and y are arrays of 64 floats.
    ("buffer-overrun", lambda a, b, x, y: asc.add(a, b, b, 257)),
    ("buffer-overrun", lambda a, b, x, y: asc.abs(a, b, 8, 3, UNARY(1, 1, 16, 8))),
    ("buffer-overrun", lambda a, b, x, y: asc.abs(a, b[-8:], 8)),
    ("buffer-overrun", lambda a, b, x, y: asc.abs(a, b, 10**9)),
    ("buffer-overrun", lambda a, b, x, y: a.set_value(256, 1)),
    ("buffer-overrun", lambda a, b, x, y: asc.abs(asc.LocalTensor(F32), b, 8)),
    (
        "buffer-overrun",
        lambda a, b, x, y: asc.data_copy_pad(a[248:], x, exact(8), asc.DataCopyPadExtParams(F32, True, 0, 8)),
    ),
    ("buffer-overrun", lambda a, b, x, y: asc.adv.cos(a, b, 300)),
    ("gm-out-of-bounds", lambda a, b, x, y: asc.data_copy(a, x[8:], 64)),
    ("gm-out-of-bounds", lambda a, b, x, y: asc.data_copy(y[-8:], a, 8)),
    ("gm-out-of-bounds", lambda a, b, x, y: asc.data_copy(y, a, asc.DataCopyParams(2, 1, 0, 7))),
    ("gm-out-of-bounds", lambda a, b, x, y: x.get_value(64)),
    ("gm-out-of-bounds", lambda a, b, x, y: asc.data_copy(a, asc.GlobalTensor(), 8)),
    ("misaligned", lambda a, b, x, y: asc.data_copy(a[1:], x, 8)),
    ("misaligned", lambda a, b, x, y: asc.data_copy_pad(y, a[4:], exact(1))),
    ("misaligned", lambda a, b, x, y: asc.block_reduce_sum(a[4:], b, 1, 64, 1, 1, 8)),
    ("misaligned", lambda a, b, x, y: asc.whole_reduce_max(a[1:], b, 64, 1, 1, 1, 8)),
    ("partial-block", lambda a, b, x, y: asc.data_copy(a, x, 7)),
    ("partial-block", lambda a, b, x, y: asc.data_copy(a, b, 15)),
    ("partial-block", lambda a, b, x, y: asc.compare(a.reinterpret_cast(asc.uint8), b, b, asc.CMPMODE.LT, 100)),
    ("bad-parameter", lambda a, b, x, y: asc.abs(a, b, 65, 1, UNARY())),
    ("bad-parameter", lambda a, b, x, y: asc.abs(a, b, [1, 1], 1, UNARY())),
    ("bad-parameter", lambda a, b, x, y: asc.abs(a, b, 64, 256, UNARY())),
    ("bad-parameter", lambda a, b, x, y: asc.add(a, b, b, 64, 1, BINARY(1, 1, 1, 256, 8, 8))),
    ("bad-parameter", lambda a, b, x, y: asc.add(a, b, b, 64, 1, UNARY())),
    ("bad-parameter", lambda a, b, x, y: asc.duplicate(a, 0, 64, 1, 0, 8)),
    ("bad-parameter", lambda a, b, x, y: asc.abs(a, b, -8)),
    ("bad-parameter", lambda a, b, x, y: asc.abs(a, b)),
    ("bad-parameter", lambda a, b, x, y: asc.abs(a, x, 8)),
    ("bad-parameter", lambda a, b, x, y: asc.add(a, b, 1.0, 8)),
    ("bad-parameter", lambda a, b, x, y: asc.adds(a, b, b[0], 8)),
    ("bad-parameter", lambda a, b, x, y: asc.data_copy(y, x, 8)),
    ("bad-parameter", lambda a, b, x, y: asc.data_copy(a, x, asc.DataCopyParams(4096, 1, 0, 0))),
    ("bad-parameter", lambda a, b, x, y: asc.data_copy_pad(a, x, exact(5))),
    ("bad-parameter", lambda a, b, x, y: asc.data_copy_pad(y, a, exact(5, 1))),
    ("bad-parameter", lambda a, b, x, y: asc.data_copy_pad(a, x, exact(7), asc.DataCopyPadExtParams(F32, True, 0, 9))),
    ("bad-parameter", lambda a, b, x, y: asc.pipe_barrier(P.PIPE_S)),
    ("bad-dtype", lambda a, b, x, y: asc.add(a, b, b.reinterpret_cast(HALF), 8)),
    ("bad-dtype", lambda a, b, x, y: asc.data_copy(a.reinterpret_cast(HALF), x, 16)),
    ("bad-dtype", lambda a, b, x, y: asc.sqrt(a.reinterpret_cast(asc.uint8), b.reinterpret_cast(asc.uint8), 32)),
    ("bad-dtype", lambda a, b, x, y: asc.exp(a.reinterpret_cast(asc.bfloat16), b.reinterpret_cast(asc.bfloat16), 8)),
    ("bad-dtype", lambda a, b, x, y: asc.cast(a.reinterpret_cast(asc.int8), b, asc.RoundMode.CAST_RINT, 8)),
    ("bad-dtype", lambda a, b, x, y: asc.cast(a.reinterpret_cast(asc.int32), b, asc.RoundMode.CAST_NONE, 8)),
    ("overlap", lambda a, b, x, y: asc.abs(a, a[8:], 64)),
    ("overlap", lambda a, b, x, y: asc.abs(a[64:], a, 128)),
    ("overlap", lambda a, b, x, y: asc.add(a, a, b, 64, 4, BINARY(1, 1, 1, 0, 0, 8))),
    ("overlap", lambda a, b, x, y: asc.brcb(a, a, 1, asc.BrcbRepeatParams())),
    ("overlap", lambda a, b, x, y: asc.cast(a, a.reinterpret_cast(HALF), asc.RoundMode.CAST_NONE, 128)),
    ("no-scratch", lambda a, b, x, y: asc.reduce_max(a, b, ub(4096, 8), 256, True)),
    ("no-scratch", lambda a, b, x, y: asc.select(a, b.reinterpret_cast(asc.uint8), b, ub(188_416, 8), 2, 8)),
    ("ub-overflow", lambda a, b, x, y: ub(196_600, 8)),
    ("event-limit", lambda a, b, x, y: (asc.set_flag(E.V_S, 8), asc.wait_flag(E.V_S, 8))),
    ("flag-misuse", lambda a, b, x, y: (asc.set_flag(E.V_S), asc.set_flag(E.V_S))),
    ("deadlock", lambda a, b, x, y: asc.wait_flag(E.MTE2_V)),
    ("deadlock", lambda a, b, x, y: (asc.wait_flag(E.V_S), asc.set_flag(E.V_S))),
    ("uninitialized", lambda a, b, x, y: ub(4096).get_value(3)),
    ("uninitialized", lambda a, b, x, y: asc.data_copy(y, ub(4096), 8)),
    ("pipe-race", lambda a, b, x, y: (asc.data_copy(a, x, 8), asc.data_copy(a, x[8:], 8))),
    ("pipe-race", lambda a, b, x, y: (asc.data_copy(y, a, 8), asc.data_copy(y, b, 8))),
    ("pipe-race", lambda a, b, x, y: (asc.data_copy(y, a, 8), asc.data_copy(b, y, 8))),
    ("pipe-race", lambda a, b, x, y: (asc.data_copy(b, y, 8), asc.data_copy(y, a, 8))),
    ("pipe-race", lambda a, b, x, y: (asc.data_copy(a[72:], x, 8), asc.abs(b, a, 16, 2, UNARY()))),
    ("pipe-race", lambda a, b, x, y: (pair(E.MTE2_V), asc.data_copy(a, x, 8), pair(E.V_MTE2), asc.abs(b, a, 8))),
    ("trap", lambda a, b, x, y: asc.trap()),
]
WARNED = [
    ("flag-misuse", lambda a, b, x, y: asc.set_flag(E.V_MTE3, 2)),
    ("gm-out-of-bounds", lambda a, b, x, y: asc.data_copy(a, gm(x.get_phy_addr(), 0, 8), 16)),
    ("uninitialized", lambda a, b, x, y: (asc.reduce_sum(t := ub(4096), a, b, 64), asc.data_copy(y, t, 8))),
    ("leak", lambda a, b, x, y: asc.set_atomic_add(F32)),
    ("leak", lambda a, b, x, y: asc.set_mask_count()),
    ("non-finite", lambda a, b, x, y: (asc.muls(a, a, 1 / (b.get_value(0) - 1), 8), drain(), asc.data_copy(y, a, 8))),
    ("cache-line-race", lambda a, b, x, y: (y.set_value(0, 1), pair(E.S_MTE2), asc.data_copy(a, y, 8))),
    ("cache-line-race", lambda a, b, x, y: (y.get_value(0), asc.data_copy(y, a, 8), drain(), y.get_value(0))),
]
CORRECT = [
    lambda a, b, x, y: asc.add(a, a, a, 255),
    lambda a, b, x, y: asc.add(a, a, a[128:], 128),
    lambda a, b, x, y: asc.abs(a, a[64:], 192),
    lambda a, b, x, y: asc.abs(a[8:], a, 8, 4, UNARY()),
    lambda a, b, x, y: asc.abs(a[248:], b, 8, 1, UNARY()),
    lambda a, b, x, y: asc.abs(a, b, 64.0),
    lambda a, b, x, y: (asc.abs(a, b, 0), asc.abs(a, b, 0, 3, UNARY()), asc.data_copy(a[256:], x[64:], 0)),
    lambda a, b, x, y: asc.cast(a.reinterpret_cast(HALF), a, asc.RoundMode.CAST_NONE, 256),
    lambda a, b, x, y: asc.whole_reduce_sum(a[1:], a, 64, 4, 1, 1, 8),
    lambda a, b, x, y: asc.data_copy_pad(a[240:], x, exact(8), asc.DataCopyPadExtParams(F32, True, 0, 8)),
    lambda a, b, x, y: (asc.data_copy(a[16:], x, 8), asc.abs(b, a, 16, 2, UNARY())),
    lambda a, b, x, y: (asc.data_copy(a, x, 8), asc.pipe_barrier(P.PIPE_MTE2), asc.data_copy(a, x[8:], 8)),
    lambda a, b, x, y: (asc.data_copy(a, x, 8), pair(E.MTE2_V), pair(E.V_MTE2), asc.data_copy(a, x[8:], 8)),
    lambda a, b, x, y: (asc.data_copy(a, x, 8), pair(E.MTE2_S), asc.abs(b, a, 8)),
    lambda a, b, x, y: (asc.data_copy(a, x, 8), pair(E.MTE2_V), pair(E.V_MTE3), asc.data_copy(y, a, 8)),
    lambda a, b, x, y: (asc.data_copy(a, x, 8), a.set_value(1, a.get_value(0)), asc.data_copy(y, a, 8)),
    lambda a, b, x, y: (asc.abs(t := ub(4096), t, 64), asc.abs(t, a, 8), drain(), asc.data_copy(y, t, 8)),
    lambda a, b, x, y: (asc.muls(a, a, 1e3, 8), asc.exp(a, a, 8), asc.div(a, b, a, 8), drain(), asc.data_copy(y, a, 8)),
    lambda a, b, x, y: (asc.duplicate(a, -np.inf, 8), drain(), asc.data_copy(y, a, 8)),
    lambda a, b, x, y: (y.set_value(0, 1), asc.data_cache_clean_and_invalid(0, y), drain(), asc.data_copy(a, y, 8)),
    lambda a, b, x, y: (asc.set_flag(E.V_V), asc.set_flag(E.V_V), asc.wait_flag(E.V_V, 3)),
]


def run_line(line, **device):
    def kernel(x, y):
        a, b = ub(0), ub(2048)
        asc.duplicate(a, 1.0, 256), asc.duplicate(b, 1.0, 256), drain()
        line(a, b, gm(x), gm(y))

    run = launch(kernel, floats(64), floats(64), **device)
    assert run._repr_html_()
    return run


def number(line):
    return str(line.__code__.co_firstlineno) if callable(line) else line


@pytest.mark.parametrize("code, line", LINES, ids=number)
def test_errors(code, line):
    run = run_line(line)
    assert [(each.code, each.severity) for each in run.findings] == [(code, "error")], run
    finding = run.findings[0]
    assert finding.hint and finding.core == 0
    assert (finding.file, finding.line) == (__file__, line.__code__.co_firstlineno) or code == "ub-overflow"
    assert (finding.other is not None) == (code in ("pipe-race", "flag-misuse"))


@pytest.mark.parametrize("code, line", WARNED, ids=number)
def test_warnings(code, line):
    run = run_line(line)
    assert [(each.code, each.severity, each.line) for each in run.findings] == [(code, "warning", int(number(line)))], (
        run
    )


@pytest.mark.parametrize("line", CORRECT, ids=number)
def test_correct_lines_are_not_accused(line):
    run = run_line(line)
    assert not run.findings, run


def test_every_code_is_tested_somewhere():
    elsewhere = {"queue-misuse", "use-after-free", "core-race", "duplicate-write", "instruction-limit"}
    elsewhere |= {"bad-tiling", "not-portable", "bad-route", "layout", "memory-overflow"}
    assert {code for code, _ in LINES + WARNED} | elsewhere == set(CODES)


def test_without_auto_sync_scalar_writes_need_a_flag():
    def write_then_use(a, b, x, y):
        a.set_value(0, 2)
        asc.abs(b, a, 8)  # here

    assert "S_V" in only(run_line(write_then_use, auto_sync=False), "pipe-race").hint
    assert not run_line(lambda a, b, x, y: (a.set_value(0, 2), pair(E.S_V), asc.abs(b, a, 8)), auto_sync=False).findings
    assert not run_line(lambda a, b, x, y: (asc.reduce_sum(a, b, b, 64), a.get_value(0)), auto_sync=False).findings


@pytest.mark.parametrize(
    "code, steps",
    [
        ("queue-misuse", "alloc alloc alloc"),
        ("queue-misuse", "deque"),
        ("queue-misuse", "alloc enque alloc enque deque free deque free"),
        ("queue-misuse", "alloc enque enque deque free"),
        ("queue-misuse", "alloc free free"),
        ("queue-misuse", "alloc free enque"),
        ("queue-misuse", "alloc enque use free"),
        ("queue-misuse", "alloc foreign"),
        ("use-after-free", "alloc free use"),
        ("leak", "alloc"),
        ("leak", "alloc enque"),
        (None, "alloc enque deque use free alloc use free alloc free"),
    ],
)
def test_queue_protocol(code, steps):
    def kernel():
        pipe = asc.TPipe()
        inbox, other, tensor = queue(pipe, VECIN, 64, 2), queue(pipe, VECIN, 64), None
        for step in steps.split():
            if step in ("alloc", "deque"):
                tensor = inbox.alloc_tensor(F32) if step == "alloc" else inbox.deque(F32)
            else:
                {"enque": inbox.enque, "free": inbox.free_tensor, "foreign": other.free_tensor}.get(step, use)(tensor)

    def use(tensor):
        asc.duplicate(tensor, 0, 8)

    assert codes(launch(kernel)) == [code] * bool(code)


def test_queues_share_event_ids_with_hand_written_flags():
    def kernel(fetch):
        pipe = asc.TPipe()
        inbox = queue(pipe, VECIN, 64)
        inbox.enque(inbox.alloc_tensor(F32))
        assert pipe.fetch_event_id(E.MTE2_V) == pipe.fetch_event_id(E.MTE2_V) == 1
        pair(E.MTE2_V, 1 if fetch else 0)
        inbox.free_tensor(inbox.deque(F32))

    assert codes(launch(kernel, False)) == ["flag-misuse"]
    assert not launch(kernel, True).findings


def test_a_fifth_double_buffered_input_fails_only_with_a_second_tile():
    def kernel(inputs, tiles):
        pipe = asc.TPipe()
        queues = [queue(pipe, VECIN, 64, 2) for _ in range(inputs)]
        for each in queues * tiles:
            each.free_tensor(each.alloc_tensor(F32))

    assert [codes(launch(kernel, *case)) for case in ((4, 9), (5, 1), (5, 2))] == [[], [], ["event-limit"]]


def test_a_65th_buffer_a_second_pipe_and_a_reset():
    def many(count):
        pipe = asc.TPipe()
        for _ in range(count):
            tbuf(pipe, 32)

    def staged(again):
        pipe = asc.TPipe()
        tbuf(pipe, 150_000)
        {"reset": pipe.reset, "destroy": pipe.destroy, "nothing": int}[again]()
        tbuf(pipe if again == "reset" else asc.TPipe(), 150_000)

    assert (codes(launch(many, 64)), codes(launch(many, 65))) == ([], ["event-limit"])
    assert [codes(launch(staged, again)) for again in ("reset", "destroy", "nothing")] == [[], [], ["queue-misuse"]]


@pytest.mark.parametrize("style, expected", [("staged", []), ("copy", []), ("plain", ["pipe-race"] * 2)])
def test_a_bound_queue(style, expected):
    def kernel(x):
        both = asc.TQueBind(VECIN, VECOUT, 1)
        asc.TPipe().init_buffer(both, 2, 32)
        stages = [(asc.TPosition.GM, VECIN), (VECOUT, asc.TPosition.GM)] if style == "staged" else [()]
        for start in range(0, 40, 8):
            asc.data_copy(tile := both.alloc_tensor(F32), gm(x, start), 8)
            for place, stage in enumerate(stages):
                both.enque(tile, *stage)
                tile = both.deque(F32, *stage)
                if place == 0 and style != "copy":
                    asc.abs(tile, tile, 8)
            asc.data_copy(gm(x, start), tile, 8)
            both.free_tensor(tile)

    assert codes(launch(kernel, floats(40))) == expected


def test_queues_of_depth_zero():
    def kernel(x):
        pipe, tile, result = asc.TPipe(), asc.LocalTensor(F32), asc.LocalTensor(F32)
        inbox, outbox = queue(pipe, VECIN, 32, 1, 0), queue(pipe, VECOUT, 32, 1, 0)
        for start in range(0, 24, 8):
            inbox.alloc_tensor(tile), asc.data_copy(tile, gm(x, start), 8), inbox.enque(tile), inbox.deque(tile)
            outbox.alloc_tensor(result), asc.abs(result, tile, 8), outbox.enque(result), inbox.free_tensor(tile)
            outbox.deque(result), asc.data_copy(gm(x, start), result, 8), outbox.free_tensor(result)

    x = floats(24)
    assert not launch(kernel, x).findings and (x == abs(floats(24))).all()


def test_a_reallocated_buffer_is_undefined_though_its_bytes_stay():
    def kernel(y):
        outbox = queue(asc.TPipe(), VECOUT, 32)
        for start in (0, 8):
            tile = outbox.alloc_tensor(F32)
            if not start:
                asc.duplicate(tile, 5, 8)
            outbox.enque(tile)
            asc.data_copy(gm(y, start), tile := outbox.deque(F32), 8)  # here
            outbox.free_tensor(tile)

    y = blank(16)
    assert "y[8:16]" in only(launch(kernel, y), "uninitialized").message and (y == 5).all()


def test_undefined_data_is_traced_to_where_nothing_wrote_it():
    def kernel(y):
        source, result = ub(), ub(1024)
        asc.duplicate(source, 1, 8)
        asc.adds(result, source, 1, 16)
        drain()
        asc.data_copy(gm(y), result, 16)  # here

    assert "Nothing wrote element 8 of `source`, and adds" in only(launch(kernel, blank(16)), "uninitialized").detail


def test_a_wait_may_come_before_its_set():
    def kernel(x, y, peek):
        tile = ub()
        asc.wait_flag(E.V_MTE3)
        asc.data_copy(gm(y), tile, 8)
        asc.wait_flag(E.MTE2_V)  # here
        asc.set_vector_mask(4, dtype=F32, mode=asc.MaskMode.NORMAL)
        asc.muls(tile, tile, 2, 0, 1, UNARY(), False)
        asc.reset_mask()
        asc.set_flag(E.V_MTE3)
        asc.data_copy(tile, gm(x), 8)
        if peek:
            tile.get_value(0)
        asc.set_flag(E.MTE2_V)

    x, y = floats(8), blank(8)
    run = launch(kernel, x, y, False)
    assert not run.findings and y.tolist() == [*(2 * x[:4]), *x[4:]] and run.timing.task_us > 0
    assert codes(launch(kernel, x, y, True)) == ["deadlock"]


def exchange(work, y, barrier):
    core, cores, tile = asc.get_block_idx(), asc.get_block_num(), ub()
    asc.duplicate(tile, core, 8)
    for _ in range(2):
        drain()
        asc.data_copy(gm(work, 8 * core), tile, 8)
        barrier()
        asc.data_copy(tile, gm(work, 8 * ((core + 1) % cores)), 8)
        barrier()
    asc.data_copy(gm(y, 8 * core), tile, 8)


def test_sync_all_orders_cores():
    y = blank(40)
    run = launch(exchange, blank(40), y, asc.sync_all, cores=5)
    assert not run.findings and y[::8].tolist() == [2, 3, 4, 0, 1]
    assert "sync_all" in {stall.cause for stall in run.timing.stalls(0)}
    assert set(codes(launch(exchange, blank(40), y, drain, cores=5))) == {"core-race"}
    assert codes(launch(exchange, blank(328), blank(328), asc.sync_all, cores=41)) == ["deadlock"]


@pytest.mark.parametrize("calls", [(1, 1, 0), (0, 1, 1), (1, 2, 2), (2, 1, 2), (3, 2, 2)])
def test_sync_all_that_some_core_misses(calls):
    def kernel():
        for _ in range(calls[asc.get_block_idx()]):
            asc.sync_all()  # here

    run = launch(kernel, cores=3)
    assert only(run, "deadlock").cores == [core for core in range(3) if calls[core] > min(calls)]
    assert run.timing.task_us > 0


def test_cores_that_share_memory():
    def kernel(y, value, atomic_from):
        tile = ub()
        asc.duplicate(tile, value * asc.get_block_idx(), 8), drain()
        if asc.get_block_idx() >= atomic_from:
            asc.set_atomic_add(F32)
        asc.data_copy(gm(y), tile, 8)  # here
        asc.set_atomic_none()

    assert only(launch(kernel, blank(8), 0, 9, cores=4), "duplicate-write", "warning").cores == [1, 2, 3]
    only(launch(kernel, blank(8), 1, 9, cores=4), "core-race")
    only(launch(kernel, blank(8), 0, 1, cores=4), "core-race")
    assert not launch(kernel, blank(8), 1, 0, cores=4).findings


def test_interleaved_columns_do_not_race_and_a_late_core_is_checked():
    def kernel(y, careless):
        tile = ub()
        asc.duplicate(tile, 1, 32)
        if asc.get_block_idx() != careless:
            drain()
        asc.data_copy(gm(y, 8 * asc.get_block_idx()), tile, asc.DataCopyParams(4, 1, 0, 119))  # here

    assert not launch(kernel, blank(4 * 960), -1, cores=120).findings
    assert only(launch(kernel, blank(4 * 960), 111, cores=120), "pipe-race").core == 111


def test_a_poll_through_the_data_cache_ends_and_is_warned_of():
    def kernel(flag):
        while asc.get_block_idx() == 0 and not gm(flag).get_value(0):
            pass
        gm(flag).set_value(0, 1)

    assert set(codes(launch(kernel, np.zeros(8, np.int32), cores=2))) == {"cache-line-race"}


def test_a_runaway_stops_at_its_line():
    def kernel():
        tile = ub()
        while True:
            try:  # noqa: SIM105
                asc.duplicate(tile, 0, 8)  # here
            except Exception:
                pass

    run = launch(kernel, cores=8, instruction_limit=5000)
    assert "5,000" in only(run, "instruction-limit").message and len(run.trace) == 5000


def test_the_device_goes_on_when_not_strict():
    def kernel(x, y):
        first, second = (tbuf(pipe, 32).get(F32) for pipe in [asc.TPipe()] * 2)
        asc.data_copy(first, gm(x), 23)
        drain()
        asc.data_copy(gm(y), second, 8)

    whole = np.zeros(16, np.float32)
    run = launch(kernel, np.arange(11, dtype=np.float32), whole[:5])
    assert codes(run)[:2] == ["partial-block", "buffer-overrun"] and "`second`" not in run.findings[0].message
    np.testing.assert_array_equal(whole, [8, 9, 10, np.nan, np.nan, *[0] * 11])


def test_inputs_that_are_not_finite_are_not_blamed_on_the_kernel():
    x = np.float32([np.inf, np.nan, 1, 1, 1, 1, 1, 1])
    assert not asc.kernels.add.run(x, -x).findings

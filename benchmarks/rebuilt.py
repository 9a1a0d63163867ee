"""The kernels behind `published.csv`, rebuilt in the kernel language from their published descriptions.

Only their instructions matter here, so the inputs are constants and the results are not checked. A kernel that is too
long to run is cut to 1/`scale` of its work, on a chip with 1/`scale` of the L2, and its time is scaled back up.
"""

import csv
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

import ascendlab as asc
from ascendlab.kernels.stages import my_share, view

E, VECIN, VECOUT, VECCALC = asc.HardEvent, asc.TPosition.VECIN, asc.TPosition.VECOUT, asc.TPosition.VECCALC
Address = asc.GlobalAddress

UNEXPLAINED = ("copy_unaligned", "copy_same_addr", "copy_staggered", "rowsum_b1", "rowsum_b2", "rowsum_b4")
"""Their times come from effects that the model leaves out, so they are reported but neither fitted nor counted."""


@dataclass
class Case:
    """A row of `published.csv`."""

    id: str
    family: str
    dtype: str
    elements: int
    cores: int
    tile: int
    buffers: int
    chip: asc.Chip
    warm: bool
    measured: dict[str, float]
    source: str

    @property
    def scale(self) -> int:
        per_family = {"rowdiv": 786_432, "rowsum": 196_608, "softmax": 16_384 * self.cores // 20}
        if self.family in per_family:
            return 1 << max(self.elements // per_family[self.family], 1).bit_length() - 1
        special = {"add_scalar": 8192, "add_1core": 64, "add_48_small": 8, "copy_128B": 256, "copy_8K": 4, "gelu_48": 8}
        return special.get(self.id, 2 if self.family in ("add", "nd2nz") else 1)

    def run(self) -> asc.Run:
        chip = asc.Chip(
            self.chip.name, self.chip.vector_cores, self.chip.clock_mhz, l2_bytes=self.chip.l2_bytes // self.scale
        )
        with asc.Device(chip, strict=False, warm=self.warm, auto_sync=self.family != "bank"):
            return _LAUNCHERS[self.family](self, self.elements // self.scale)

    def array(self, length: int) -> Any:
        return np.ones(length, self.dtype)


def cases() -> list[Case]:
    with open(Path(__file__).with_name("published.csv"), encoding="utf-8") as file:
        return [
            Case(
                row["id"],
                row["family"],
                row["dtype"],
                int(row["elements"]),
                int(row["cores"]),
                int(row["tile"] or 8192),
                int(row["buffers"] or 2),
                asc.Chip(
                    "as published",
                    int(row["chip_cores"]),
                    float(row["clock_mhz"] or (1850 if row["task_us"] else 1800)),
                ),
                row["warm"] == "1",
                {name: float(row[name]) for name in ("task_us", "core_us", "vec_us", "loop_us") if row[name]},
                row["source"],
            )
            for row in csv.DictReader(file)
        ]


def flagged_stages(tiles: int, sets: int, load: Callable, compute: Callable, store: Callable) -> None:
    """Three stages ordered by hand, over `sets` sets of buffers that each have their own four flags."""
    for i in range(tiles):
        turn = i % sets
        for step, before, after, wait_back, set_back in (
            (load, None, E.MTE2_V, E.V_MTE2, None),
            (compute, E.MTE2_V, E.V_MTE3, E.MTE3_V, E.V_MTE2),
            (store, E.V_MTE3, None, None, E.MTE3_V),
        ):
            for event in (before, wait_back if i >= sets else None):
                if event is not None:
                    asc.wait_flag(event, turn)
            step(i, turn)
            for event in (after, set_back if i + sets < tiles else None):
                if event is not None:
                    asc.set_flag(event, turn)


@asc.jit
def tuned_add(
    x: Address, y: Address, z: Address, rows: int, tile: int, addresses: list, bypass: bool, scalar: bool
) -> None:
    first, count = my_share(rows)
    share = count * 8192
    x_gm, y_gm, z_gm = (view(each, first * 8192, share) for each in (x, y, z))
    for tensor in (x_gm, y_gm) if bypass else ():
        tensor.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE, asc.CacheRwMode.RW)
    sets = [[asc.LocalTensor(asc.half, VECCALC, address, tile) for address in each] for each in addresses]

    def load(i: int, turn: int) -> None:
        for tensor, source in zip(sets[turn], (x_gm, y_gm)):
            asc.data_copy(tensor, source[i * tile :], min(tile, share - i * tile))

    def compute(i: int, turn: int) -> None:
        left, right, total = sets[turn]
        if not scalar:
            return asc.add(total, left, right, min(tile, share - i * tile))
        for j in range(tile):
            total.set_value(j, left.get_value(j) + right.get_value(j))

    def store(i: int, turn: int) -> None:
        asc.data_copy(z_gm[i * tile :], sets[turn][2], min(tile, share - i * tile))

    flagged_stages(asc.ceildiv(share, tile), len(sets), load, compute, store)


def _add(case: Case, n: int) -> asc.Run:
    step = max(0x8000, 2 * case.tile)
    addresses = [[(3 * turn + place) * step for place in range(3)] for turn in range(case.buffers)]
    if case.id == "add_nobank":
        addresses = [[0, 0x7F00, 0x20000], [0x10000, 0x17F00, 0x27F00]]
    bypass, scalar = case.id in ("add_bypass", "add_nobank"), case.id == "add_scalar"
    return tuned_add[case.cores](
        case.array(n), case.array(n), case.array(n), n // 8192, case.tile, addresses, bypass, scalar
    )


@asc.jit
def loads_only(x: Address, corners: Callable, height: int, width: int, pitch: int, bypass: bool) -> None:
    x_gm = asc.GlobalTensor()
    x_gm.set_global_buffer(x)
    if bypass:
        x_gm.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE, asc.CacheRwMode.RW)
    tile = asc.LocalTensor(asc.half, VECIN, 0, height * width)
    for row, column in corners(asc.get_block_idx()):
        length = min(width, pitch - column)
        rows = asc.DataCopyExtParams(height, 2 * length, 2 * (pitch - length), 0, 0)
        asc.data_copy_pad(tile, x_gm[row * pitch + column :], rows, asc.DataCopyPadExtParams(asc.half))


def _copy_in(case: Case, n: int) -> asc.Run:
    shared = case.id in ("copy_same_addr", "copy_staggered")
    pitch = 512 if shared else 12287 if case.id == "copy_unaligned" else 12288
    width = 1024 if case.tile == 65536 else 64
    height, rows = case.tile // width, n // pitch // 48
    slices, passes = {"copy_x4_whole": (1, 4), "copy_x4_sliced": (4, 4)}.get(case.id, (1, 1))

    def corners(core: int) -> list[tuple[int, int]]:
        bands = list(range(core * rows, (core + 1) * rows, height))
        if shared:
            bands = [(band + core * (case.id == "copy_staggered")) % 48 * height for band in range(48)]
        span = -(-pitch // slices)
        columns = [range(piece * span, (piece + 1) * span, width) for piece in range(slices) for _ in range(passes)]
        return [(row, column) for piece in columns for row in bands for column in piece]

    return loads_only[case.cores](np.zeros(n, np.float16), corners, height, width, pitch, shared)


@asc.jit
def nd2nz(x: Address, y: Address, rows: int, spacing: int) -> None:
    down, across = divmod(asc.get_block_idx(), 8)
    bands = asc.ceildiv(rows, 144)
    mine = range(down * (bands // 6) + min(down, bands % 6), (down + 1) * (bands // 6) + min(down + 1, bands % 6))
    corners = [(band * 144, (across * 8 + column) * 128) for band in mine for column in range(8)]
    x_gm, y_gm, ub = view(x, 0, rows * 8192), view(y, 0, rows * 8192), asc.LocalMemAllocator()
    ins = [ub.alloc(VECIN, asc.half, 144 * 128) for _ in range(2)]
    outs = [ub.alloc(VECOUT, asc.half, spacing * 128) for _ in range(2)]

    def height(i: int) -> int:
        return min(144, rows - corners[i][0])

    def load(i: int, turn: int) -> None:
        asc.data_copy(ins[turn], x_gm[corners[i][0] * 8192 + corners[i][1] :], asc.DataCopyParams(height(i), 8, 504, 0))

    def compute(i: int, turn: int) -> None:
        asc.copy(outs[turn], ins[turn], 128, height(i), asc.CopyRepeatParams(spacing, 1, 1, 8))

    def store(i: int, turn: int) -> None:
        blocks = asc.DataCopyParams(8, height(i), spacing - height(i), rows - height(i))
        asc.data_copy(y_gm[corners[i][1] * rows + corners[i][0] * 16 :], outs[turn], blocks)

    flagged_stages(len(corners), 2, load, compute, store)


def _nd2nz(case: Case, n: int) -> asc.Run:
    return nd2nz[case.cores](case.array(n), case.array(n), n // 8192, 144 + (case.id == "nd2nz_padded"))


@asc.jit
def queued(lengths: list[int], tiles: int, buffers: int, body: Callable, *arrays: Address) -> None:
    """Runs of ceil(tiles / cores) tiles, with a queue per array. The last array is the output."""
    each, dtype = asc.ceildiv(tiles, asc.get_block_num()), arrays[0].dtype
    first = each * asc.get_block_idx()
    pipe, work = asc.TPipe(), asc.TBuf(VECCALC)
    queues = [asc.TQue(VECIN, 1) for _ in arrays[1:]] + [asc.TQue(VECOUT, 1)]
    for queue, length in zip(queues, lengths):
        pipe.init_buffer(queue, buffers, length * dtype.sizeof())
    pipe.init_buffer(work, 1024)
    tensors = [view(array, 0, tiles * length) for array, length in zip(arrays, lengths)]
    exact = [asc.DataCopyExtParams(1, length * dtype.sizeof(), 0, 0, 0) for length in lengths]
    for i in range(first, min(first + each, tiles)):
        for queue, tensor, length, size in zip(queues[:-1], tensors, lengths, exact):
            tile = queue.alloc_tensor(dtype)
            asc.data_copy_pad(tile, tensor[i * length :], size, asc.DataCopyPadExtParams(dtype))
            queue.enque(tile)
        inputs, result = [queue.deque(dtype) for queue in queues[:-1]], queues[-1].alloc_tensor(dtype)
        body(result, *inputs, lengths[0], work.get(asc.float32))
        for queue, tile in zip(queues, inputs):
            queue.free_tensor(tile)
        if body is not _softmax:  # as published, softmax never enqueues its result
            queues[-1].enque(result)
            result = queues[-1].deque(dtype)
        asc.data_copy_pad(tensors[-1][i * lengths[-1] :], result, exact[-1])
        queues[-1].free_tensor(result)


def _rowdiv(y: Any, x: Any, divisors: Any, n: int, work: Any) -> None:
    for row in range(32):
        asc.duplicate(y[row * 256 :], divisors.get_value(row), 256)
        asc.div(y[row * 256 :], x[row * 256 :], y[row * 256 :], 256)


def _softmax(y: Any, x: Any, n: int, work: Any) -> None:
    asc.cast(work, x, asc.RoundMode.CAST_NONE, n)
    asc.reduce_max(work[64:], work, work[128:], n)
    asc.adds(work, work, -work.get_value(64), n)
    asc.exp(work, work, n)
    asc.reduce_sum(work[64:], work, work[128:], n)
    asc.muls(work, work, 1 / work.get_value(64), n)
    asc.cast(y, work, asc.RoundMode.CAST_NONE, n)


def _gelu(y: Any, x: Any, n: int, work: Any) -> None:
    asc.mul(y, x, x, n)
    asc.mul(y, y, x, n)
    asc.muls(y, y, 0.044715, n)
    asc.add(y, y, x, n)
    asc.muls(y, y, -1.595769, n)
    asc.exp(y, y, n)
    asc.adds(y, y, 1.0, n)
    asc.div(y, x, y, n)


def _through_queues(body: Callable, *lengths: int) -> Callable[[Case, int], asc.Run]:
    """`lengths` has each array's elements per tile, or 0 for a whole tile."""

    def launch(case: Case, n: int) -> asc.Run:
        tiles, sizes = n // case.tile, [length or case.tile for length in lengths]
        return queued[case.cores](sizes, tiles, case.buffers, body, *(case.array(tiles * size) for size in sizes))

    return launch


_BANKS = {
    1: (0, 0x10100, 0x20000), 2: (0, 0x4000, 0x10000), 3: (0, 0x10000, 0x14100), 4: (0, 0x10100, 0x4000),
    5: (0, 0x10100, 0x4020), 6: (0, 0x10100, 0x10100), 7: (0, 0x10100, 0x10100), 8: (0, 0x10100, 0x10100),
}  # fmt: skip


@asc.jit
def bank_loop(scenario: int) -> None:
    src0, src1, dst = (asc.LocalTensor(asc.float32, VECCALC, address, 4096) for address in _BANKS[scenario])
    block, repeat = {7: (0, 1), 8: (0, 8)}.get(scenario, (1, 8))
    for _ in range(1000):
        asc.add(dst, src0, src1, 64, 64, asc.BinaryRepeatParams(1, block, 1, 8, repeat, 8))


@asc.jit
def reduce_loop(steps: str) -> None:
    tensors = [asc.LocalTensor(asc.float32, VECCALC, 1024 * place, 256) for place in range(4)]
    asc.set_mask_count()
    for _ in range(100):
        count = 256
        for step, src, dst in zip(steps, tensors, tensors[1:]):
            if step == "r":
                asc.whole_reduce_sum(dst, src, count, 1, 1, 1, 8)
            else:
                asc.block_reduce_sum(dst, src, 1, count, 1, 1, 8)
            asc.pipe_barrier(asc.PipeID.PIPE_V)
            count = asc.ceildiv(count, 64 if step == "r" else 8)
    asc.init_soc_state()


_LAUNCHERS: dict[str, Callable[[Case, int], asc.Run]] = {
    "add": _add,
    "copy_in": _copy_in,
    "nd2nz": _nd2nz,
    "gelu": _through_queues(_gelu, 0, 0),
    "bank": lambda case, n: bank_loop[1](int(case.id[-1])),
    "reduce_micro": lambda case, n: reduce_loop[1](case.id.removeprefix("reduce_")),
    "tiny_add": _through_queues(lambda z, x, y, n, work: asc.add(z, x, y, n), 0, 0, 0),
    "relu": _through_queues(lambda y, x, n, work: asc.relu(y, x, n), 0, 0),
    "mul": _through_queues(lambda z, x, y, n, work: asc.mul(z, x, y, n), 0, 0, 0),
    "rowdiv": _through_queues(_rowdiv, 0, 32, 0),
    "rowsum": _through_queues(lambda y, x, n, work: asc.reduce_sum(y, x, x, n), 0, 1),
    "softmax": _through_queues(_softmax, 0, 0),
}

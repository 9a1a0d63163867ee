"""The kernels behind `published_cube.csv`, rebuilt from their published descriptions.

Only their instructions matter here, so the inputs are zeros. Every product is rebuilt with `Matmul`, also where the
original is written by hand. Of a product that is too long to run, a part runs: fewer tiles on each core, with the same
tiling, K and cores.
"""

import csv
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import ascendlab as asc
from ascendlab import CubeFormat, PipeID, TPosition
from ascendlab.kernels.stages import view
from ascendlab.language.adv import Matmul, MatmulConfig, MatmulType, TCubeTiling
from ascendlab.machine.hardware import SYSTEM_WORKSPACE

Address = asc.GlobalAddress
READY, FREE = 0, 1
_ROWS_AT_ONCE = {"gelu": 32, "grouped": 24, "dequantised": 32}
"""The kernels with a vector stage, and the rows of a tile that a vector core takes at once."""


class Block(NamedTuple):
    """A piece of C."""

    top: int
    left: int
    m: int
    n: int

    def cut(self, m: int, n: int) -> list["Block"]:
        """Row by row."""
        return [
            Block(self.top + top, self.left + left, min(m, self.m - top), min(n, self.n - left))
            for top in range(0, self.m, m)
            for left in range(0, self.n, n)
        ]


@dataclass(frozen=True)
class Kernel:
    """The settings in a row of `published_cube.csv`. Each of `groups` bands of A has a B of its own."""

    kernel: str
    dtype: str
    out_dtype: str
    m: int
    n: int
    k: int
    groups: int
    b_layout: str
    cubes: int
    vectors: int
    single_m: int
    single_n: int
    base_m: int
    base_n: int
    base_k: int
    step_ka: int
    step_kb: int
    buffers: int
    mdl: int
    unit_flag: int
    slots: int
    chip: str

    @property
    def c_dtype(self) -> str:
        """`out_dtype` is what leaves the cube core."""
        return "float16" if self.dtype == "int8" else self.out_dtype

    def shares(self, worker: int) -> list[Block]:
        """They are dealt out in turn, to the cores that call `Matmul`."""
        workers = self.vectors if self.kernel == "served" else self.cubes
        return Block(0, 0, self.m, self.n).cut(self.single_m, self.single_n)[worker::workers]

    def tiles(self, cube: int) -> list[Block]:
        """In the order in which a cube core computes them."""
        workers = (2 * cube, 2 * cube + 1) if self.kernel == "served" else (cube,)
        shares = [share for worker in workers for share in self.shares(worker)]
        return [tile for share in shares for tile in share.cut(self.base_m, self.base_n)]

    def tiling(self) -> Any:
        steps = -(-self.k // self.base_k)
        a_buffers, b_buffers = (
            1 if self.mdl and step == steps else self.buffers for step in (self.step_ka, self.step_kb)
        )
        return TCubeTiling(
            m=self.m, n=self.n, k_a=self.k, k_b=self.k, single_core_m=self.single_m, single_core_n=self.single_n,
            single_core_k=self.k, base_m=self.base_m, base_n=self.base_n, base_k=self.base_k, step_m=1, step_n=1,
            step_k_a=self.step_ka, step_k_b=self.step_kb, depth_a1=self.step_ka * a_buffers,
            depth_b1=self.step_kb * b_buffers, db_l0a=2, db_l0b=2, db_l0c=1, iterate_order=1,
        )  # fmt: skip

    def run(self) -> asc.Run:
        a, b = np.zeros(self.m * self.k, self.dtype), np.zeros(self.k * self.n, self.dtype)
        c = np.zeros(self.m * self.n, self.c_dtype)
        slots = self.cubes * self.slots * self.base_m * self.base_n
        workspace = np.zeros(slots, self.out_dtype) if slots else np.zeros(SYSTEM_WORKSPACE, np.uint8)
        kind = asc.KernelType[("AIC_ONLY", "MIX_AIC_1_1", "MIX_AIC_1_2")[self.vectors // self.cubes]]
        launch = asc.jit(kernel_type=kind)(_with_vector_stage if slots else _product)[self.cubes]
        scales = np.ones(self.m + self.n, np.float32)
        with asc.Device(self.chip):
            return launch(a, b, c, workspace, scales, self, matmul_cube_only=self.kernel != "served")


@dataclass(frozen=True)
class Case:
    """A row of `published_cube.csv`. `group` is the source that is left out of a fit as a whole."""

    id: str
    group: str
    whole: Kernel
    part: Kernel
    measured: dict[str, float]
    source: str

    @property
    def product(self) -> tuple[int, int, int]:
        return self.whole.m, self.whole.n, self.whole.k


def cases() -> list[Case]:
    found = []
    with open(Path(__file__).with_name("published_cube.csv"), encoding="utf-8") as file:
        for row in csv.DictReader(file):
            whole = Kernel(**{name: kind(row[name]) for name, kind in Kernel.__annotations__.items()})
            sizes: dict[str, Any] = dict(zip(("m", "n", "single_m", "single_n"), map(int, row["part"].split())))
            measured = {name: float(value) for name, value in row.items() if name.endswith("_us") and value}
            found.append(Case(row["id"], row["group"], whole, replace(whole, **sizes), measured, row["source"]))
    return found


def _registered(pipe: asc.TPipe, a: Address, c: Address, workspace: Address, its: Kernel) -> Matmul:
    b_format = CubeFormat.NZ if its.b_layout == "NZ" else CubeFormat.ND
    matmul = Matmul(
        MatmulType(TPosition.GM, CubeFormat.ND, a.dtype),
        MatmulType(TPosition.GM, b_format, a.dtype, its.b_layout == "NK"),
        MatmulType(TPosition.GM, CubeFormat.ND, c.dtype),
        matmul_config=MatmulConfig(do_multi_data_load=bool(its.mdl), en_unit_flag=bool(its.unit_flag)),
    )
    asc.adv.register_matmul(pipe, workspace, matmul, its.tiling())
    return matmul


def _from(address: Address, first: int) -> asc.GlobalTensor:
    tensor = asc.GlobalTensor()
    tensor.set_global_buffer(address + first)
    return tensor


def _aim(matmul: Matmul, a: Address, b: Address, share: Block, its: Kernel) -> None:
    matmul.set_tensor_a(_from(a, share.top * its.k))
    matmul.set_tensor_b(_from(b, share.left * (1 if its.b_layout == "KN" else its.k)), its.b_layout == "NK")
    matmul.set_tail(share.m, share.n)


def _product(a: Address, b: Address, c: Address, workspace: Address, scales: Address, its: Kernel) -> None:
    matmul = _registered(asc.TPipe(), a, c, workspace, its)
    for share in its.shares(asc.get_block_idx()):
        _aim(matmul, a, b, share, its)
        matmul.iterate_all(_from(c, share.top * its.n + share.left))
    matmul.end()


def _with_vector_stage(a: Address, b: Address, c: Address, workspace: Address, scales: Address, its: Kernel) -> None:
    """Each tile goes through one of the block's slots in GM."""
    block, size, pipe = asc.get_block_idx() // asc.get_task_ratio(), its.base_m * its.base_n, asc.TPipe()
    tiles = its.tiles(block)
    slots = [view(workspace, (block * its.slots + turn % its.slots) * size, size) for turn in range(len(tiles))]
    if asc.ascend_is_aiv():
        stage = VectorStage(pipe, its, scales, c)
        for turn, tile in enumerate(tiles):
            asc.cross_core_wait_flag(READY, 2, PipeID.PIPE_S)
            for rows in tile.cut(_ROWS_AT_ONCE[its.kernel], tile.n)[asc.get_sub_block_idx() :: asc.get_task_ratio()]:
                stage.process(slots[turn][(rows.top - tile.top) * tile.n :], rows)
            if turn + its.slots < len(tiles):
                asc.cross_core_set_flag(FREE, 2, PipeID.PIPE_MTE2)
        return
    matmul, turn = _registered(pipe, a, workspace, workspace, its), 0
    for share in its.shares(block):
        _aim(matmul, a, b, share, its)
        while matmul.iterate():
            if turn >= its.slots:
                asc.cross_core_wait_flag(FREE, 2, PipeID.PIPE_S)
            matmul.get_tensor_c(slots[turn], en_sequential_write=True)
            asc.cross_core_set_flag(READY, 2, PipeID.PIPE_FIX)
            turn += 1


class VectorStage:
    """GELU for "gelu", a scale for each column and each row for "dequantised", and both for "grouped"."""

    def __init__(self, pipe: asc.TPipe, its: Kernel, scales: Address, c: Address) -> None:
        self.its, self.scales, self.c = its, scales, c
        size = _ROWS_AT_ONCE[its.kernel] * its.base_n
        self.inbox, self.factors = asc.TQue(TPosition.VECIN, 1), asc.TQue(TPosition.VECIN, 1)
        self.outbox, work = asc.TQue(TPosition.VECOUT, 1), [asc.TBuf(TPosition.VECCALC) for _ in range(2)]
        pipe.init_buffer(self.inbox, 2, size * 4)
        pipe.init_buffer(self.factors, 2, 2 * its.base_n * 4)
        pipe.init_buffer(self.outbox, 1 if its.kernel == "gelu" else 2, size * c.dtype.sizeof())
        for each in work[: 0 if its.kernel == "gelu" else 2]:
            pipe.init_buffer(each, size * 4)
        self.work = work

    def process(self, source: asc.GlobalTensor, rows: Block) -> None:
        count, size = rows.m * rows.n, self.c.dtype.sizeof()
        sums = self.inbox.alloc_tensor(source.dtype)
        asc.data_copy(sums, source, count)
        self.inbox.enque(sums)
        sums, result = self.inbox.deque(source.dtype), self.outbox.alloc_tensor(self.c.dtype)
        if self.its.kernel == "gelu":
            asc.adv.gelu(result, sums, count)
        else:
            values = self._dequantise(sums, rows)
            if self.its.kernel == "grouped":
                values, before = self.work[1].get(asc.float32), values
                asc.adv.faster_gelu(values, before, count)
            asc.cast(result, values, asc.RoundMode.CAST_NONE, count)
        self.inbox.free_tensor(sums)
        self.outbox.enque(result)
        result = self.outbox.deque(self.c.dtype)
        shape = asc.DataCopyExtParams(rows.m, rows.n * size, 0, (self.its.n - rows.n) * size, 0)
        asc.data_copy_pad(_from(self.c, rows.top * self.its.n + rows.left), result, shape)
        self.outbox.free_tensor(result)

    def _dequantise(self, sums: asc.LocalTensor, rows: Block) -> asc.LocalTensor:
        count, factors = rows.m * rows.n, self.factors.alloc_tensor(asc.float32)
        asc.data_copy(factors, _from(self.scales, rows.left), rows.n)
        asc.data_copy(factors[rows.n :], _from(self.scales, self.its.n + rows.top), rows.m)
        self.factors.enque(factors)
        factors, (values, by_row) = self.factors.deque(asc.float32), (each.get(asc.float32) for each in self.work)
        asc.adv.broadcast(by_row, factors[rows.n :], (rows.m, rows.n), (rows.m, 1), axis=1)
        asc.cast(values, sums, asc.RoundMode.CAST_RINT, count)
        down_the_rows = asc.BinaryRepeatParams(1, 1, 1, rows.n // 8, rows.n // 8, 0)
        for left in range(0, rows.n, 64):
            asc.mul(values[left:], values[left:], factors[left:], 64, rows.m, down_the_rows)
        asc.mul(values, values, by_row, count)
        self.factors.free_tensor(factors)
        return values


def copies_cut(case: Case) -> int:
    """A test of copies runs this fraction of its matrix, on a chip with that fraction of the L2."""
    return 1 if case.id in ("l1copy_same_addr", "l1copy_staggered") else 8


def run_copies(case: Case) -> asc.Run:
    its, cut, chip = case.whole, copies_cut(case), asc.Chip.named(case.whole.chip)
    with asc.Device(replace(chip, l2_bytes=chip.l2_bytes // cut), strict=False):
        return _copies[its.cubes](np.zeros(its.m // cut * its.k, its.dtype), replace(its, m=its.m // cut), case.id)


@asc.jit(kernel_type=asc.KernelType["AIC_ONLY"])
def _copies(a: Address, its: Kernel, name: str) -> None:
    """From ND in GM to one place in L1, with no waits."""
    source, core, rows = _from(a, 0), asc.get_block_idx(), its.m // its.cubes
    near = asc.LocalTensor(a.dtype, TPosition.A1, 0, its.base_m * its.base_k)
    bands = [Block(each * rows, 0, rows, its.k) for each in range(its.cubes)]
    walks = {
        "l1copy_x4_whole": [bands[core]] * 4,
        "l1copy_x4_sliced": [quarter for quarter in bands[core].cut(rows, its.k // 4) for _ in range(4)],
        "l1copy_same_addr": bands,
        "l1copy_staggered": bands[core:] + bands[:core],
    }
    if name in ("l1copy_same_addr", "l1copy_staggered"):
        source.set_l2_cache_hint(asc.CacheMode.CACHE_MODE_DISABLE)
    for band in walks.get(name, [bands[core]]):
        for top, left, m, k in band.cut(its.base_m, its.base_k):
            asc.data_copy(near, source[top * its.k + left :], asc.Nd2NzParams(1, m, k, 0, its.k, its.base_m, 1, 0))

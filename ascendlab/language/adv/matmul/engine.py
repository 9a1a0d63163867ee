"""What a cube core does for a Matmul: base blocks from GM to L1 and on to L0, Mmads along K, and a Fixpipe."""

from collections.abc import Hashable, Iterator
from itertools import count
from typing import Any

from ascendlab.language import atomics, capacity, positions
from ascendlab.language.adv.matmul.product import Operand, Product, Tile
from ascendlab.language.adv.matmul.rules import Side, parts
from ascendlab.language.adv.matmul.types import CubeFormat
from ascendlab.language.basic.copies import data_copy
from ascendlab.language.cube import layouts, loads, results
from ascendlab.language.cube.multiply import SUMS, mmad
from ascendlab.language.cube.params import FixpipeParamsV220, MmadParams, Nd2NzParams
from ascendlab.language.enums import QuantModes, TPosition
from ascendlab.language.events import barrier
from ascendlab.language.params import DataCopyParams
from ascendlab.language.pipe import TPipe
from ascendlab.language.tensors import GlobalTensor, LocalTensor, tensor_of
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import DataType, uint32, uint64
from ascendlab.machine.hardware import BLOCK, FIX, L0C, L1, MTE1, MTE2, M
from ascendlab.machine.intervals import round_up
from ascendlab.machine.isa import SET, WAIT, Flag, Instruction, Op
from ascendlab.machine.trace import Region
from ascendlab.wording import tr

LONGEST_ROW = 65_535
_SET, _WAIT = Op("set_flag", SET), Op("wait_flag", WAIT)
_FIRST_ID = 100
"""The library's flags are kept apart from the kernel's."""


class Ring:
    """Buffers that take turns. One pipe fills each, and waits until the pipe that used it last has released it."""

    def __init__(self, core: Core, region: Region, dtype: DataType, pipes: tuple[int, int], ids: Iterator[int]) -> None:
        self._core, (self._fills, self._uses), self._ids = core, pipes, ids
        self.tensors = [tensor_of(buffer, dtype) for buffer in core.add_region(region)]
        self._flags = [self._new_flag() for _ in self.tensors]
        self._released: set[int] = set()
        self.holds: dict[int, Hashable] = {}
        self.turns, self.slot = 0, -1
        """How many buffers have been taken, and the one in use."""

    def _new_flag(self) -> Flag:
        self._core.flags.excused.add(flag := Flag(self._uses, self._fills, next(self._ids)))
        return flag

    def take(self, slot: int | None = None) -> LocalTensor:
        self.release()
        if slot is None:
            slot, self.turns = self.turns % len(self.tensors), self.turns + 1
        if slot in self._released:
            self._released.remove(slot)
            self._core.issue(Instruction(_WAIT, self._fills, self._core.site, flag=self._flags[slot]))
        self.slot = slot
        return self.tensors[slot]

    def use_again(self, slot: int) -> LocalTensor:
        if slot != self.slot:
            self.release()
            self._released.remove(slot)
            self.slot, self._flags[slot] = slot, self._new_flag()  # nothing will wait for the earlier release
        return self.tensors[slot]

    def release(self) -> None:
        if self.slot >= 0:
            self._core.issue(Instruction(_SET, self._uses, self._core.site, flag=self._flags[self.slot]))
            self._released.add(self.slot)
            self.slot = -1


class Engine:
    """One for each cube core. All its Matmul objects lay their buffers over the same memory, and take turns."""

    def __init__(self, core: Core, pipe: TPipe) -> None:
        self._core, self._pipe, self._start, self._ids = core, pipe, pipe.next_free.copy(), count(_FIRST_ID)
        self._plans: dict[Hashable, dict[str, Ring]] = {}
        self._rings: dict[str, Ring] = {}
        self._product: Product | None = None
        self._unit_flags = False
        self._sums: Any = None

    def reserve(self, product: Product) -> dict[str, Ring]:
        """The buffers that a tiling asks for, by position."""
        t, dtype, core = product.tiling, product.a_type.dtype, self._core
        sums, in_l0, columns = SUMS[dtype], min(t.db_l0a, t.db_l0b), round_up(t.base_n, 32)
        wanted = {}
        for side, name, kind in zip(Side.both(t), "AB", (product.a_type, product.b_type)):
            blocks = side.step * side.step_k if product.config.do_multi_data_load else 1
            if positions.SPACES[kind.position.name] != L1:
                nbytes = blocks * side.block_bytes(t.base_k, dtype.size)
                wanted[f"{name}1"] = nbytes, side.depth // blocks, dtype, (MTE2, MTE1)
            wanted[f"{name}2"] = side.base * t.base_k * dtype.size, in_l0, dtype, (MTE1, M)
        if product.c_type.position != TPosition.CO1:
            wanted["CO1"] = t.base_m * t.base_n * 4, t.db_l0c, sums, (M, FIX)
        if t.is_bias:
            wanted["C1"] = columns * product.bias_type.dtype.size, 1, product.bias_type.dtype, (MTE2, MTE1)
            wanted["C2"] = columns * 4, 2 if columns <= 128 else 1, sums, (MTE1, M)
        if isinstance(product.scale, GlobalTensor):
            wanted["TSCM"] = t.base_n * 8, 1, uint64, (MTE2, FIX)
        if (key := tuple(wanted.items())) not in self._plans:
            rings, free = self._plans.setdefault(key, {}), self._start.copy()
            for position, (nbytes, number, of, pipes) in wanted.items():
                space, name = positions.SPACES[position], "scales" if position == "TSCM" else position
                region = Region(
                    "tbuf", position, core.site, free[space], nbytes, number, f"Matmul's {name}", space=space
                )
                rings[position], free[space] = Ring(core, region, of, pipes, self._ids), region.end
                if region.end > core.chip.spaces[space].nbytes:
                    capacity.report_overflow(core, region)
            for space in (L1, L0C):
                self._pipe.next_free[space] = max(self._pipe.next_free[space], free[space])
        return self._plans[key]

    @property
    def l1_end(self) -> int:
        return self._pipe.next_free[L1]

    def _turn_to(self, product: Product, unit_flags: bool) -> None:
        if product is not self._product:
            rings = self.reserve(product)
            if self._rings and rings is not self._rings:
                for pipe, after in ((MTE2, MTE1), (MTE2, FIX), (MTE1, M), (M, FIX)):
                    barrier(self._core, pipe, after)
            for ring in rings.values():
                ring.holds.clear()
            self._product, self._rings = product, rings
            self._core.registers.change(hf32=product.hf32[0], hf32_ties_to_zero=product.hf32[1])
        if unit_flags != self._unit_flags and self._sums:
            barrier(self._core, M, FIX)
        self._unit_flags = unit_flags

    def multiply(
        self,
        product: Product,
        tile: Tile,
        adds: bool = False,
        into: LocalTensor | None = None,
        unit_flags: bool = False,
    ) -> None:
        """Leave a tile in L0C. With unit flags, `write` must follow."""
        self._turn_to(product, unit_flags)
        core, rings, sides, (a, b) = self._core, self._rings, Side.both(product.tiling), product.operands()
        size, m, n = product.a_type.dtype.size, tile.m, tile.n
        if not into and "CO1" not in rings:
            message = tr("C's MatmulType says CO1, and no such tensor is given")
            core.halt("bad-parameter", message, tr("pass one to iterate."))
        if into or not (adds and self._sums):
            self._sums = into or rings["CO1"].take()
            if unit_flags:
                rings["CO1"].slot = -1  # the unit flags say when it is free
        elif not unit_flags:
            barrier(core, M, FIX)
        for first in tile.k:
            k, starts, issued = (
                min(tile.k.step, tile.k.stop - first),
                first == tile.k.start and not adds,
                len(core.rows),
            )
            a_near = self._in_l1("A1", a, sides[0], product.m, tile.row, first)
            b_near = self._in_l1("B1", b, sides[1], product.n, tile.column, first)
            if any(row.pipe == MTE2 for row in core.rows[issued:]):
                barrier(core, MTE1, MTE2)
            bias = self._bias(product.bias[tile.column], n) if product.bias and starts and not first else None
            left, right = rings["A2"].take(), rings["B2"].tensors[rings["A2"].slot]
            source = _piece(a_near, m, k)
            loads.move_tile(left, a_near.tensor, layouts.zz(m, k, size) if m > 1 else layouts.nd(1, k, k, size), source)
            padded = round_up(n, min(16, BLOCK // size)) if b.k_down else n
            loads.move_tile(right, b_near.tensor, layouts.zn(k, padded, size), _piece(b_near, padded, k).transposed)
            barrier(core, M, MTE1)
            flag = (3 if first == tile.k[-1] else 2) if unit_flags else 0
            mmad(
                self._sums, left, right, bias, MmadParams(m, n, k, unit_flag=flag, cmatrix_init_val=starts and not bias)
            )
            if (m // 16) * (n // 16) < 10:
                barrier(core, M)
            rings["A2"].release()
            if bias:
                rings["C2"].release()

    def _in_l1(self, position: str, operand: Operand, side: Side, lines: int, line: int, k: int) -> Operand:
        """The base block that starts at this line and this k. It is copied in, unless it is still there."""
        product, turned = self._product, -1 if operand.k_down else 1
        assert product
        if not (ring := self._rings.get(position)):
            return operand._replace(tensor=operand.at(*(line, k)[::turned]))
        base_k, mdl = product.tiling.base_k, product.config.do_multi_data_load
        height, depth = (side.base * side.step, base_k * side.step_k) if mdl else (side.base, base_k)
        start = line - line % height, k - k % depth
        rows, columns = (min(height, lines - start[0]), min(depth, product.k - start[1]))[::turned]
        slot = next((slot for slot, held in ring.holds.items() if held == start), None)
        if slot is None:
            steps, kept = parts(product.k, base_k), len(ring.tensors) - 2
            if not mdl and 0 < kept < side.step * steps - 2:  # Norm keeps the first blocks, and the rest take turns
                place = line // side.base % side.step * steps + k // base_k
                slot = place if place < kept else kept + (ring.slot == kept)
            if copy := product.callbacks.get(position):
                way = -1 if position == "B1" else 1
                block, sizes = (start[0] // side.base, start[1] // base_k), (rows, columns)[::turned]
                copy(ring.take(slot), operand.tensor, *block[::way], *sizes[::way])
            else:
                _copy_in(ring.take(slot), operand, operand.at(*start[::turned]), rows, columns)
            ring.holds[slot := ring.slot] = start
        near = Operand(ring.use_again(slot), operand.k_down, round_up(rows, 16), nz=True)
        return near._replace(tensor=near.at(*(line - start[0], k - start[1])[::turned]))

    def _bias(self, source: GlobalTensor, n: int) -> LocalTensor:
        data_copy(near := self._rings["C1"].take(), source, intri_params=Nd2NzParams(1, 1, n, 0, n, 1, 1, 0))
        barrier(self._core, MTE1, MTE2)
        data_copy(table := self._rings["C2"].take(), near, round_up(n, 64 // near.dtype.size))
        self._rings["C1"].release()
        return table

    def write(self, product: Product, tile: Tile, c: Any, atomic: int, packed: bool) -> None:
        """From L0C to the tile's place in `c`, or `packed` to its start."""
        core, size, scale, words = self._core, c.dtype.size, product.scale, None
        if product is not self._product:
            message = tr("another Matmul has used the cube core since this one computed its tile")
            core.halt(
                "bad-parameter", message, tr("they share L0C: take the tile, and call end, before the other runs.")
            )
        modes = [mode for mode, pairs in results.MODES.items() if (self._sums.dtype, c.dtype) in pairs]
        params = FixpipeParamsV220(tile.n, tile.m, round_up(tile.m, 16), 0, modes[0], unit_flag=3 * self._unit_flags)
        if isinstance(scale, GlobalTensor) and modes[0] > QuantModes.F322BF16:
            words, params.quant_pre, halves = self._rings["TSCM"].take(), modes[1], scale[tile.column]
            halves.dtype = uint32
            data_copy(
                words.reinterpret_cast(uint32),
                halves,
                intri_params=Nd2NzParams(1, 1, 2 * tile.n, 0, 2 * tile.n, 1, 1, 0),
            )
            barrier(core, FIX, MTE2)
        elif isinstance(scale, int):
            params.deq_scalar = scale
        if as_nd := product.c_type.format != CubeFormat.NZ:
            params.dst_stride = product.c_row(tile.n if packed else product.whole_kc or product.whole_n)
            offset = tile.row * params.dst_stride + tile.column
        else:
            params.is_channel_split = product.config.is_enable_channel_split
            width, rows = (
                8 if params.is_channel_split else max(16, BLOCK // size),
                tile.m if packed else product.whole_m,
            )
            params.n_size, params.dst_stride = round_up(tile.n, min(width, 16)), rows * width * size // BLOCK
            offset = tile.column * rows + tile.row * width
        if not self._unit_flags:
            barrier(core, FIX, M)
        if atomic:
            atomics.set_atomic(core, ("add", "max", "min")[atomic - 1], c.dtype)
        results.take_out(core, "fixpipe", c if packed else c[offset], self._sums, words, params, as_nd)
        if atomic:
            atomics.set_atomic_none()


def _piece(near: Operand, lines: int, k: int) -> Any:
    """Some lines of an operand in L1, as a matrix with a row for each."""
    size = near.tensor.dtype.size
    return layouts.nz(k, lines, near.pitch, size).transposed if near.k_down else layouts.nz(lines, k, near.pitch, size)


def _copy_in(near: LocalTensor, operand: Operand, source: GlobalTensor, rows: int, columns: int) -> None:
    pitch, width = round_up(rows, 16), BLOCK // near.dtype.size
    if operand.nz:
        data_copy(near, source, DataCopyParams(parts(columns, width), pitch, operand.pitch - pitch, 0))
    elif operand.pitch <= LONGEST_ROW:
        data_copy(near, source, intri_params=Nd2NzParams(1, rows, columns, 0, operand.pitch, pitch, 1, 0))
    else:
        for row in range(rows):
            data_copy(
                near[row * width],
                source[row * operand.pitch],
                intri_params=Nd2NzParams(1, 1, columns, 0, columns, pitch, 1, 0),
            )

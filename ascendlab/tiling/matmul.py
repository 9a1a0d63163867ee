"""Host tiling for `Matmul`, with Huawei's calls. It finds a good legal tiling, which need not be theirs."""

import warnings
from dataclasses import replace
from enum import IntEnum
from typing import Any

from ascendlab.language.adv.matmul import rules
from ascendlab.language.adv.matmul.rules import parts
from ascendlab.language.adv.matmul.types import CubeFormat, MatmulType, TCubeTiling
from ascendlab.language.enums import TPosition
from ascendlab.language.positions import SPACES
from ascendlab.machine import dtypes
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.hardware import BLOCK, GM, L0A, L0C, L1, UB, Chip
from ascendlab.machine.intervals import round_up
from ascendlab.tiling.base import TilingError, whole
from ascendlab.wording import tr

MatrixTraverse = IntEnum("MatrixTraverse", "NOSET FIRSTM FIRSTN", start=0)
DequantType = IntEnum("DequantType", "SCALAR TENSOR", start=0)
_WORK_PER_ELEMENT = 128
"""About how many multiply-adds a cube core does while one element comes from GM."""


class MatmulApiTiling:
    """For one core. As in Ascend C, a setter returns 0, and `get_tiling` returns -1 if there is no tiling."""

    def __init__(self, platform: Chip | None = None) -> None:
        self._chip = platform or Chip()
        usual = MatmulType(TPosition.GM, CubeFormat.ND, dtypes.float16)
        self._types = {"a": usual, "b": usual, "c": usual, "bias": replace(usual, dtype=dtypes.float32)}
        self._whole, self._shape, self._base, self._single = [-1] * 4, [-1] * 3, [-1] * 3, [-1] * 3
        self._base_range, self._single_range, self._align, self._space = [-1] * 6, [-1] * 6, [-1] * 3, [-1] * 3
        self._cores, self._bias, self._split_k, self._scales, self._traverse = 1, False, False, False, 0
        self._fields: dict[str, int] = {}
        """Those that pass into the tiling as they are."""
        self._found = TCubeTiling()

    def _set(self, **values: Any) -> int:
        vars(self).update({f"_{name}": value for name, value in values.items()})
        return 0

    def _set_type(self, name: str, pos: TPosition, type: CubeFormat, data_type: Any, is_trans: bool = False) -> int:
        self._types[name] = MatmulType(pos, type, data_type, bool(is_trans))
        return 0

    def set_a_type(self, pos: TPosition, type: CubeFormat, data_type: Any, is_trans: bool = False) -> int:
        return self._set_type("a", pos, type, data_type, is_trans)

    def set_b_type(self, pos: TPosition, type: CubeFormat, data_type: Any, is_trans: bool = False) -> int:
        return self._set_type("b", pos, type, data_type, is_trans)

    def set_c_type(self, pos: TPosition, type: CubeFormat, data_type: Any) -> int:
        return self._set_type("c", pos, type, data_type)

    def set_bias_type(self, pos: TPosition, type: CubeFormat, data_type: Any) -> int:
        return self._set_type("bias", pos, type, data_type)

    def enable_bias(self, is_bias_in: bool = False) -> int:
        return self._set(bias=bool(is_bias_in))

    set_bias = enable_bias

    def set_org_shape(self, org_m_in: int, org_n_in: int, org_ka_in: int, org_kb_in: int | None = None) -> int:
        """The matrices as they are stored."""
        return self._set(whole=[org_m_in, org_n_in, org_ka_in, org_kb_in or org_ka_in])

    def set_shape(self, m: int, n: int, k: int) -> int:
        """The part to compute. -1 takes the stored size."""
        return self._set(shape=[m, n, k])

    def set_fix_split(self, base_m_in: int = -1, base_n_in: int = -1, base_k_in: int = -1) -> int:
        return self._set(base=[base_m_in, base_n_in, base_k_in])

    def set_split_range(
        self, max_base_m: int = -1, max_base_n: int = -1, max_base_k: int = -1, min_base_m: int = -1,
        min_base_n: int = -1, min_base_k: int = -1,
    ) -> int:  # fmt: skip
        return self._set(base_range=[max_base_m, max_base_n, max_base_k, min_base_m, min_base_n, min_base_k])

    def set_buffer_space(self, l1_size: int = -1, l0_c_size: int = -1, ub_size: int = -1, bt_size: int = -1) -> int:
        """The bytes that it may use. -1 is all."""
        return self._set(space=[l1_size, l0_c_size, ub_size])

    def set_traverse(self, traverse: MatrixTraverse) -> int:
        return self._set(traverse=MatrixTraverse(traverse))

    def set_dequant_type(self, dequant_type: DequantType) -> int:
        return self._set(scales=dequant_type == DequantType.TENSOR)

    def _set_layout(self, name: str, axes: str, *sizes: int) -> int:
        self._fields |= {f"{name}_layout_info_{axis}": size for axis, size in zip(axes.split(), sizes)}
        return 0

    def set_a_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        """For a batch: there are b * n * g matrices of s x d."""
        return self._set_layout("a", "b s n g d", b, s, n, g, d)

    def set_b_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("b", "b s n g d", b, s, n, g, d)

    def set_c_layout(self, b: int, s: int, n: int, g: int, d: int) -> int:
        return self._set_layout("c", "b s1 n g s2", b, s, n, g, d)

    def set_batch_num(self, batch: int) -> int:
        return self._set(fields=self._fields | {"batch_num": batch})

    def set_batch_info_for_normal(self, batch_a: int, batch_b: int, m: int, n: int, k: int) -> int:
        self.set_a_layout(batch_a, m, 1, 1, k)
        self.set_b_layout(batch_b, n, 1, 1, k)
        self.set_c_layout(max(batch_a, batch_b), m, 1, 1, n)
        return self.set_batch_num(max(batch_a, batch_b))

    def set_matmul_config_params(self, *args: Any, **kwargs: Any) -> int:
        """Ignored: each tiling here suits both Norm and MDL."""
        return 0

    set_double_buffer = set_mad_type = set_matmul_config_params

    def set_sparse(self, is_sparse_in: bool = False) -> int:
        if is_sparse_in:
            raise NotModelledError(tr("A sparse Matmul is not modelled."))
        return 0

    def get_base_m(self) -> int:
        return int(self._found.base_m)

    def get_base_n(self) -> int:
        return int(self._found.base_n)

    def get_base_k(self) -> int:
        return int(self._found.base_k)

    def get_tiling(self, tiling: Any) -> int:
        """Fill a `TCubeTiling`. If there is none, a warning says why."""
        try:
            vars(tiling).update(vars(self.tiling()))
        except TilingError as why:
            warnings.warn(tr("get_tiling returns -1. {why}", why=why), RuntimeWarning, stacklevel=2)
            return -1
        return 0

    def tiling(self) -> Any:
        """The model's own short form: it returns the `TCubeTiling`, or raises `TilingError`."""
        if self._types["a"].dtype is dtypes.int4:
            raise NotModelledError(tr("A Matmul of int4 is not modelled: use half, bfloat16, float or int8."))
        stored = [given if given != -1 else part for given, part in zip(self._whole, self._shape + self._shape[2:])]
        if -1 in stored:
            raise TilingError(tr("The product has no shape yet: call set_org_shape and set_shape."))
        shape = [whole(name, size if part == -1 else part, 1) for name, part, size in zip("MNK", self._shape, stored)]
        t = TCubeTiling(**dict(zip(("m", "n", "k_a", "k_b"), stored)), is_bias=self._bias, **self._fields)
        share = t.single_core_m, t.single_core_n, t.single_core_k = self._share(*shape)
        t.used_core_num = parts(shape[0], share[0]) * parts(shape[1], share[1]) * parts(shape[2], share[2])
        self._choose_base(t)
        self._fill_l1(t)
        if fault := rules.broken(
            t, self._types["a"], self._types["b"], self._types["bias"].dtype.size, True, self._chip
        ):
            raise TilingError(tr("In the best tiling, {fault}: {rule}", fault=fault[0], rule=fault[1]))
        self._found = t
        return t

    def _room(self, space: int) -> int:
        given, most = self._space[(L1, L0C, UB).index(space)], self._chip.spaces[space].nbytes
        return most if given < 0 else min(given, most)

    def _in_l1(self, name: str) -> bool:
        """Whether the kernel itself puts the whole operand there."""
        return SPACES[self._types[name].position.name] == L1

    def _share(self, m: int, n: int, k: int) -> tuple[int, int, int]:
        return m, n, k

    def _choose_base(self, t: Any) -> None:
        """The tile that moves least data through L0 and wastes least on padding, then the longest step along K."""
        size, c, room = self._types["a"].dtype.size, self._types["c"], self._chip.spaces[L0A].nbytes
        share, unit = (t.single_core_m, t.single_core_n, t.single_core_k), max(16, BLOCK // size)

        def choices(axis: int, most: int, step: int) -> list[int]:
            if (fixed := self._base[axis]) != -1:
                if axis < 2 and fixed > round_up(share[axis], unit):
                    message = tr(
                        "set_fix_split asks for {fixed}, and a share has only {share}.", fixed=fixed, share=share[axis]
                    )
                    raise TilingError(message)
                return [fixed]
            most = min(round_up(share[axis], step), most, self._base_range[axis] % 2**32)
            return [each for each in range(step, most + 1, step) if each >= self._base_range[axis + 3]] or [step]

        def cost(tile: tuple[int, int]) -> tuple[Any, ...]:
            down, across = parts(share[0], tile[0]), parts(share[1], tile[1])
            return across * down * sum(tile), tile[0]

        most = self._room(L0C) // 4
        if SPACES[c.position.name] == UB:  # the kernel needs room for a tile, and for what it makes of it
            most = min(most, self._room(UB) // 3 // c.dtype.size)
        tiles = [(m, n) for m in choices(0, 256, 16) for n in choices(1, 256, unit)]
        t.base_m, t.base_n = min([tile for tile in tiles if tile[0] * tile[1] <= most] or tiles[:1], key=cost)
        longest = choices(2, room // 2 // size // max(t.base_m, t.base_n, 1), unit)
        t.base_k = min(longest, key=lambda k: (parts(share[2], k), k))
        t.db_l0a, t.db_l0b = (1 + (2 * each * t.base_k * size <= room) for each in (t.base_m, t.base_n))
        t.db_l0c = 1 + (2 * t.base_m * t.base_n * 4 <= self._room(L0C))

    def _fill_l1(self, t: Any) -> None:
        """If all K of one operand's tile fits, it stays while the other's pass by. Otherwise both pass."""
        size, steps = self._types["a"].dtype.size, parts(t.single_core_k, t.base_k)
        down, across = parts(t.single_core_m, t.base_m), parts(t.single_core_n, t.base_n)
        room = self._room(L1) - 256 - self._scales * t.base_n * 8
        for name, lines in (("a", t.single_core_m), ("b", t.single_core_n)):
            room -= self._in_l1(name) * round_up(lines, 16) * t.single_core_k * size
        by_rows = across > 1 and (down - 1) * t.single_core_n < (across - 1) * t.single_core_m
        placed_by_kernel = self._base[0] != -1 or SPACES[self._types["c"].position.name] != GM  # most assume order 0
        t.iterate_order = self._traverse - 1 if self._traverse else by_rows and not placed_by_kernel
        t.step_m = t.step_n = 1
        passing = [(step, 2 * step) for step in (4, 2, 1) if step < steps] or [(1, 2)]
        stays = [((steps, 2 * steps), passing[0]), *(((steps, steps), each) for each in passing[:2])]
        plans = [plan if t.iterate_order else plan[::-1] for plan in stays if (across if t.iterate_order else down) > 1]
        for plan in [*plans, *zip(passing, passing), ((1, 1), (1, 1))]:
            (t.step_k_a, t.depth_a1), (t.step_k_b, t.depth_b1) = plan
            if (needed := rules.l1_bytes(t, size, self._types["bias"].dtype.size)) <= room:
                t.share_l1_size, t.share_l0c_size = needed, t.base_m * t.base_n * 4 * t.db_l0c
                return
        message = tr(
            "One base block of A and one of B take {needed:,} bytes of L1, and there are {room:,}.",
            needed=needed, room=room,
        )  # fmt: skip
        raise TilingError(message)


class BatchMatmulTiling(MatmulApiTiling):
    """One core computes the whole batch."""


class MultiCoreMatmulTiling(MatmulApiTiling):
    """It also cuts C into a share for each core."""

    def __init__(self, platform: Chip | None = None) -> None:
        super().__init__(platform)
        self._cores = self._chip.vector_cores

    def set_dim(self, dim: int) -> int:
        """The most cores to use: cube cores in cube-only mode, and vector cores in mixed mode."""
        return self._set(cores=dim)

    def set_single_shape(self, single_m_in: int = -1, single_n_in: int = -1, single_k_in: int = -1) -> int:
        return self._set(single=[single_m_in, single_n_in, single_k_in])

    def set_single_range(
        self, max_m: int = -1, max_n: int = -1, max_k: int = -1, min_m: int = -1, min_n: int = -1, min_k: int = -1
    ) -> int:
        return self._set(single_range=[max_m, max_n, max_k, min_m, min_n, min_k])

    def set_align_split(self, align_m: int, align_n: int, align_k: int) -> int:
        return self._set(align=[align_m, align_n, align_k])

    def enable_multi_core_split_k(self, flag: bool) -> None:
        """The cores must then add to a zeroed C atomically."""
        self._set(split_k=bool(flag))

    def get_single_shape(self) -> tuple[int, int, int]:
        return self._found.single_core_m, self._found.single_core_n, self._found.single_core_k

    def get_core_num(self) -> tuple[int, int, int]:
        """The cores in all, along M and along N."""
        t = self._found
        return t.used_core_num, parts(t.m, t.single_core_m or 1), parts(t.n, t.single_core_n or 1)

    def _share(self, m: int, n: int, k: int) -> tuple[int, int, int]:
        """The share that takes least time. Equal shares of whole tiles come first, since many kernels rely on them."""
        cores, unit = whole("set_dim", self._cores, 1), max(16, BLOCK // self._types["a"].dtype.size)

        def sizes(axis: int, length: int) -> set[int]:
            if self._single[axis] != -1:
                return {min(whole("set_single_shape", self._single[axis], 1), length)}
            if axis < 2 and self._in_l1("ab"[axis]):
                return {length}
            step = max(self._base[axis], self._align[axis], unit if axis else 16)
            cuts = range(1, cores + 1 if axis < 2 or self._split_k else 2)
            found = {min(round_up(parts(length, cut), step), length) for cut in cuts}
            most, least = self._single_range[axis] % 2**32, min(self._single_range[axis + 3], length)
            return {each for each in found if least <= each <= most} or {min(most, length)}

        narrow = (
            self._base[1] != -1 and n <= 128 < m // 2
        )  # Huawei's tiler cuts this along N, and a sample counts on it

        def used(share: tuple[int, int, int]) -> int:
            return parts(m, share[0]) * parts(n, share[1]) * parts(k, share[2])

        def cost(share: tuple[int, int, int]) -> tuple[Any, ...]:
            rows, columns, depth = share
            time = depth * (rows * columns + _WORK_PER_ELEMENT * (rows + columns))
            return max(used(share), cores), narrow and columns, time * (1.25 if m % rows or n % columns else 1), rows

        return min(((a, b, c) for a in sizes(0, m) for b in sizes(1, n) for c in sizes(2, k)), key=cost)

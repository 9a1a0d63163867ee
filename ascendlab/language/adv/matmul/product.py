"""One core's share of a product, as the kernel has set it up, and the order of its tiles."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ascendlab.language.adv.matmul.rules import parts
from ascendlab.language.adv.matmul.types import CubeFormat, IterateOrder, MatmulConfig, MatmulPolicy, MatmulType
from ascendlab.language.tensors import GlobalTensor
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.intervals import round_up

_TRIANGLES = {MatmulPolicy.TrianUpperMatmulPolicy: 1, MatmulPolicy.TrianLowerMatmulPolicy: -1}


class Tile(NamedTuple):
    """A part of the share, in elements, and the stretch of K that is summed for it."""

    row: int
    column: int
    m: int
    n: int
    k: range


class Operand(NamedTuple):
    """A or B as it is stored."""

    tensor: Any
    k_down: bool
    """Whether K counts its rows, as for B or a transposed A."""
    pitch: int
    """The length of a row in ND, and the rows of a strip in NZ."""
    nz: bool

    def at(self, row: int, column: int) -> Any:
        width = BLOCK // self.tensor.dtype.size
        return self.tensor[column * self.pitch + row * width if self.nz else row * self.pitch + column]


@dataclass(eq=False)
class Product:
    """The cube core works on a copy, made when the first tile is asked for."""

    a_type: MatmulType
    b_type: MatmulType
    c_type: MatmulType
    bias_type: MatmulType
    config: MatmulConfig
    policy: MatmulPolicy
    tiling: Any = None
    a: Any = None
    b: Any = None
    a_transposed: bool = False
    b_transposed: bool = False
    bias: Any = None
    scale: int | GlobalTensor | None = None
    """One quantisation word, or a word for each column."""
    hf32: tuple[bool, bool] = False, False
    m: int = 0
    n: int = 0
    k: int = 0
    whole_m: int = 0
    whole_n: int = 0
    whole_ka: int = 0
    whole_kb: int = 0
    whole_kc: int = 0
    """The length of C's rows, if it is not `whole_n`."""
    callbacks: dict[str, Callable[..., None]] = field(default_factory=dict)

    def operands(self) -> tuple[Operand, Operand]:
        def stored(tensor: Any, kind: MatmulType, k_down: bool, share: int, lines: int, k: int) -> Operand:
            if type(tensor) is not GlobalTensor:  # L1 holds the share alone
                lines, k = share, self.k
            rows, columns = (k, lines) if k_down else (lines, k)
            nz = kind.format == CubeFormat.NZ
            return Operand(tensor, k_down, round_up(rows, 16) if nz else columns, nz)

        return (
            stored(self.a, self.a_type, self.a_transposed, self.m, self.whole_m, self.whole_ka),
            stored(self.b, self.b_type, not self.b_transposed, self.n, self.whole_n, self.whole_kb),
        )

    def c_row(self, length: int) -> int:
        return (
            round_up(length, BLOCK // self.c_type.dtype.size) if self.c_type.format == CubeFormat.ND_ALIGN else length
        )

    def tiles(self) -> list[Tile]:
        """Band by band. A band is `step_n` columns of tiles, taken row by row, or in the other order `step_m` rows."""
        t, order = self.tiling, self.config.iterate_order
        down, across = parts(self.m, t.base_m), parts(self.n, t.base_n)
        side = _TRIANGLES.get(self.policy, 0)
        places = [(row, column) for row in range(down) for column in range(across) if side * (column - row) >= 0]
        if (t.iterate_order if order == IterateOrder.UNDEF else order) == IterateOrder.ORDER_M:
            places.sort(key=lambda place: place[1] // t.step_n)
        else:
            places.sort(key=lambda place: (place[0] // t.step_m, place[1]))
        stretch = t.base_k if self.config.is_partial_output else self.k
        return [
            Tile(
                row * t.base_m, column * t.base_n, min(t.base_m, self.m - row * t.base_m),
                min(t.base_n, self.n - column * t.base_n), range(first, min(first + stretch, self.k), t.base_k),
            )
            for row, column in places
            for first in range(0, self.k, stretch)
        ]  # fmt: skip

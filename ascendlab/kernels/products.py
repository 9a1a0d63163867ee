"""Host planning for the operators on the cube core: checking the matrices, and choosing tiles that fit."""

from typing import Any, NamedTuple

import numpy as np

from ascendlab.kernels import host
from ascendlab.launch import Device
from ascendlab.launch.kernel import core_count
from ascendlab.machine.dtypes import Array, as_array
from ascendlab.machine.hardware import BIAS, L0A, L0B, L0C, L1
from ascendlab.tiling import TilingError
from ascendlab.tiling.base import up, whole
from ascendlab.wording import either, tr

SUMS = {"float16": np.float32, "bfloat16": np.float32, "float32": np.float32, "int8": np.int32}
"""The type of the product, for each type of operand."""


class Tiles(NamedTuple):
    base_m: int
    base_n: int
    base_k: int
    steps: int
    buffers: int


def matrix(name: str, value: Any, types: tuple[str, ...] = tuple(SUMS)) -> Array:
    array = as_array(name, value)
    if array is None:
        raise TypeError(
            tr("`{name}` must be a NumPy array, not {type_name}.", name=name, type_name=type(value).__name__)
        )
    if array.dtype.name not in types:
        takes = either(types)
        raise TypeError(
            tr(
                "`{name}` is {dtype}, and this operator takes {takes}: pass {name}.astype(np.float16).",
                name=name,
                dtype=array.dtype,
                takes=takes,
            )
        )
    if array.ndim != 2:
        raise ValueError(tr("`{name}` has shape {shape}, and must be a matrix.", name=name, shape=array.shape))
    if not array.size:
        raise ValueError(tr("`{name}` is empty, so there is nothing to launch.", name=name))
    return array


def operands(a: Any, b: Any, bias: Any) -> tuple[Array, Array, Array | None]:
    """The bias comes back in the product's type."""
    a, b = host.apart(matrix("a", a), matrix("b", b))
    if a.dtype.name != b.dtype.name:
        raise TypeError(
            tr("`a` is {dtype} and `b` is {b_dtype}, but they must have one type.", dtype=a.dtype, b_dtype=b.dtype)
        )
    if a.shape[1] != b.shape[0]:
        raise ValueError(
            tr(
                "`a` has shape {shape} and `b` has shape {b_shape}: a row of `a` must be as long as a column of `b`.",
                shape=a.shape,
                b_shape=b.shape,
            )
        )
    if bias is None:
        return a, b, None
    bias, sums = np.asarray(bias), SUMS[a.dtype.name]
    if bias.shape not in ((b.shape[1],), (1, b.shape[1])):
        raise ValueError(
            tr(
                "`bias` has shape {shape}, and must have one value for each of {other_shape:,} columns.",
                shape=bias.shape,
                other_shape=b.shape[1],
            )
        )
    if not np.can_cast(bias.dtype, sums, "same_kind"):
        raise TypeError(
            tr("`bias` is {dtype}, and the product is {other_dtype}.", dtype=bias.dtype, other_dtype=np.dtype(sums))
        )
    return a, b, bias.astype(sums).ravel()


def cube_cores(cores: int | None, jobs: int) -> int:
    return min(Device.current().chip.cube_cores, jobs) if cores is None else core_count(cores)


def plan(a: Array, b: Array, base_m: int | None, base_n: int | None, base_k: int | None, buffers: int) -> Tiles:
    """By default a tile is 128 x 256 with 128 bytes of k, as Huawei advises, and is halved while cores would idle."""
    (m, k), n, size, chip = a.shape, b.shape[1], a.itemsize, Device.current().chip
    unit, buffers = 32 if size == 1 else 16, host.buffer_count(buffers, 2)
    rows, columns = 128, 256
    while -(-m // rows) * -(-n // columns) * 2 <= chip.cube_cores and columns > 64:
        rows, columns = (rows, columns // 2) if columns > rows else (rows // 2, columns)
    rows = min(up(whole("base_m", rows if base_m is None else base_m, 1), 16), up(m, 16))
    columns = min(up(whole("base_n", columns if base_n is None else base_n, 1), unit), up(n, unit))
    deepest = max(chip.spaces[L0A].nbytes // (2 * size * max(rows, columns)) // unit * unit, unit)
    depth = min(up(whole("base_k", min(deepest, 512) if base_k is None else base_k, 1), unit), up(k, unit))
    needs = {L0A: buffers * rows * depth * size, L0B: buffers * depth * columns * size, L0C: rows * columns * 4}
    for space, nbytes in (needs | {BIAS: columns * 4}).items():
        name, room = chip.spaces[space]
        if nbytes > room:
            raise TilingError(
                tr(
                    "Tiles of {rows} x {columns} x {depth} need {nbytes:,} bytes of {name}, which has {room:,}.",
                    rows=rows,
                    columns=columns,
                    depth=depth,
                    nbytes=nbytes,
                    name=name,
                    room=room,
                )
            )
    steps = (chip.spaces[L1].nbytes - 2048) // (needs[L0A] + needs[L0B])
    return Tiles(rows, columns, depth, min(steps, 4, -(-k // depth)), buffers)


def count(tiles: Tiles, m: int, n: int) -> int:
    return -(-m // tiles.base_m) * -(-n // tiles.base_n)


def product(a: Array, b: Array, bias: Array | None) -> Array:
    """What NumPy gives, in float64."""
    c = np.asarray(a, np.float64) @ np.asarray(b, np.float64)
    return c if bias is None else c + np.asarray(bias, np.float64)

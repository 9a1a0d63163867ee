"""What the operators' host code shares: checking the arguments, and launching."""

from typing import Any

import numpy as np

from ascendlab.launch import Device, Kernel, KernelError, Run
from ascendlab.launch.kernel import core_count
from ascendlab.machine.dtypes import Array, as_array
from ascendlab.tiling import TilingError
from ascendlab.tiling.base import up, whole
from ascendlab.wording import tr

FLOATS = (np.dtype(np.float32), np.dtype(np.float16))


def operand(name: str, value: Any, like: Array | None = None, shape: tuple[int, ...] | None = None) -> Array:
    """An operator's argument as an array. With `like`, it must have that array's type, and its shape or `shape`."""
    array = as_array(name, value)
    if array is None:
        if value is None or isinstance(value, str | bytes):
            raise TypeError(tr("`{name}` must be an array of numbers, not {value!r}.", name=name, value=value))
        try:
            array = np.array(value, np.float32 if like is None else like.dtype)
        except (TypeError, ValueError):
            raise TypeError(
                tr("`{name}` must be an array, or a list of numbers whose rows have one length.", name=name)
            ) from None
    if array.dtype.newbyteorder("=") not in FLOATS:
        raise TypeError(
            tr(
                "`{name}` is {dtype}, and this operator takes float32 or float16: pass {name}.astype(np.float32).",
                name=name,
                dtype=array.dtype,
            )
        )
    if not array.size:
        raise ValueError(tr("`{name}` is empty, so there is nothing to launch.", name=name))
    if like is not None:
        if array.dtype.itemsize != like.dtype.itemsize:
            raise TypeError(
                tr(
                    "`{name}` is {dtype} and `x` is {like_dtype}, but they must have one type.",
                    name=name,
                    dtype=array.dtype,
                    like_dtype=like.dtype,
                )
            )
        expected = like.shape if shape is None else shape
        if array.shape != expected:
            raise ValueError(
                tr(
                    "`{name}` has shape {shape}, and must have shape {expected} to go with `x`.",
                    name=name,
                    shape=array.shape,
                    expected=expected,
                )
            )
    return array


def apart(*arrays: Array) -> list[Array]:
    """Inputs that share memory with an earlier one, as copies: a launch refuses arrays that overlap in part."""
    return [a.copy() if any(np.may_share_memory(a, b) for b in arrays[:i]) else a for i, a in enumerate(arrays)]


def float32_only(x: Array, operator: str) -> None:
    if x.dtype.itemsize != 4:
        raise TypeError(
            tr(
                "The vendor's {operator} takes only float32, and `x` is {dtype}: use the mended version.",
                operator=operator,
                dtype=x.dtype,
            )
        )


def number(name: str, value: Any) -> float:
    if isinstance(value, str | bytes) or np.ndim(value) != 0 or not hasattr(value, "__float__"):
        raise TypeError(tr("`{name}` must be a single number, not {value!r}.", name=name, value=value))
    return float(value)


def blank(shape: tuple[int, ...], dtype: Any) -> Array:
    """An output full of NaN, so that what is never written shows."""
    return np.full(shape, np.nan, np.dtype(dtype).newbyteorder("="))


def cores_or_all(cores: int | None) -> int:
    return Device.current().chip.vector_cores if cores is None else core_count(cores)


def usable_ub() -> int:
    return Device.current().chip.usable_ub_bytes


def buffer_count(buffers: int, most: int) -> int:
    if whole("buffers", buffers, 1) > most:
        raise TilingError(
            tr(
                "The queues of one position share 8 event ids, so this operator can have at most {most} buffers a "
                "queue.",
                most=most,
            )
        )
    return int(buffers)


def tile_length(
    tile: int | None, share: int, unit: int, bytes_per_element: int, default: int, other_bytes: int = 0
) -> int:
    """The elements in a tile: as asked or by default, in whole `unit`s, and no longer than a share needs."""
    most = (usable_ub() - other_bytes) // bytes_per_element // unit * unit
    if most < unit:
        raise TilingError(
            tr("{other_bytes:,} bytes of scratch leave no room in UB for a tile.", other_bytes=other_bytes)
        )
    if tile is None:
        return min(default, most, up(share, unit))
    length = min(up(whole("tile", tile, 1), unit), up(share, unit))
    if length > most:
        raise TilingError(
            tr(
                "Tiles of {length:,} elements need {other_length:,} bytes of UB, and {usable_ub:,} are usable: the "
                "longest tile that fits has {most:,}.",
                length=length,
                other_length=length * bytes_per_element + other_bytes,
                usable_ub=usable_ub(),
                most=most,
            )
        )
    return length


def launch(kernel: Kernel, cores: int, outputs: dict[str, Array], *args: Any) -> Run:
    """Launch, and list every output in the run, even one that a flawed kernel never wrote."""
    __tracebackhide__ = True
    with Device.current().but(strict=False):
        run = kernel[cores](*args)
    run.outputs = outputs
    if run.errors and Device.current().strict:
        raise KernelError(run)
    return run

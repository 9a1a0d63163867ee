"""What the operators' host code shares: checking the arguments, and launching."""

from typing import Any

import numpy as np

from ascendlab.launch import Device, Kernel, KernelError, Run
from ascendlab.launch.kernel import core_count
from ascendlab.machine.dtypes import Array, as_array
from ascendlab.tiling import TilingError
from ascendlab.tiling.base import up, whole

FLOATS = (np.dtype(np.float32), np.dtype(np.float16))


def operand(name: str, value: Any, like: Array | None = None, shape: tuple[int, ...] | None = None) -> Array:
    """An operator's argument as an array. With `like`, it must have that array's type, and its shape or `shape`."""
    array = as_array(name, value)
    if array is None:
        if value is None or isinstance(value, str | bytes):
            raise TypeError(f"`{name}` must be an array of numbers, not {value!r}.")
        try:
            array = np.array(value, np.float32 if like is None else like.dtype)
        except (TypeError, ValueError):
            raise TypeError(f"`{name}` must be an array, or a list of numbers whose rows have one length.") from None
    if array.dtype.newbyteorder("=") not in FLOATS:
        raise TypeError(
            f"`{name}` is {array.dtype}, and this operator takes float32 or float16: pass {name}.astype(np.float32)."
        )
    if not array.size:
        raise ValueError(f"`{name}` is empty, so there is nothing to launch.")
    if like is not None:
        if array.dtype.itemsize != like.dtype.itemsize:
            raise TypeError(f"`{name}` is {array.dtype} and `x` is {like.dtype}, but they must have one type.")
        expected = like.shape if shape is None else shape
        if array.shape != expected:
            raise ValueError(f"`{name}` has shape {array.shape}, and must have shape {expected} to go with `x`.")
    return array


def apart(*arrays: Array) -> list[Array]:
    """Inputs that share memory with an earlier one, as copies: a launch refuses arrays that overlap in part."""
    return [a.copy() if any(np.may_share_memory(a, b) for b in arrays[:i]) else a for i, a in enumerate(arrays)]


def float32_only(x: Array, operator: str) -> None:
    if x.dtype.itemsize != 4:
        raise TypeError(f"The vendor's {operator} takes only float32, and `x` is {x.dtype}: use the mended version.")


def number(name: str, value: Any) -> float:
    if isinstance(value, str | bytes) or np.ndim(value) != 0 or not hasattr(value, "__float__"):
        raise TypeError(f"`{name}` must be a single number, not {value!r}.")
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
            f"The queues of one position share 8 event ids, so this operator can have at most {most} buffers a queue."
        )
    return int(buffers)


def tile_length(
    tile: int | None, share: int, unit: int, bytes_per_element: int, default: int, other_bytes: int = 0
) -> int:
    """The elements in a tile: as asked or by default, in whole `unit`s, and no longer than a share needs."""
    most = (usable_ub() - other_bytes) // bytes_per_element // unit * unit
    if most < unit:
        raise TilingError(f"{other_bytes:,} bytes of scratch leave no room in UB for a tile.")
    if tile is None:
        return min(default, most, up(share, unit))
    length = min(up(whole("tile", tile, 1), unit), up(share, unit))
    if length > most:
        raise TilingError(
            f"Tiles of {length:,} elements need {length * bytes_per_element + other_bytes:,} bytes of UB, and "
            f"{usable_ub():,} are usable: the longest tile that fits has {most:,}."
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

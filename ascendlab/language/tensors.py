"""Addresses and tensors, with the methods that a kernel calls on them."""

import re
from collections.abc import Callable
from typing import Any, NoReturn

from ascendlab.language import capacity, integers, numbers, positions, scalar_access
from ascendlab.language.enums import CacheMode, CacheRwMode, Hardware, TPosition
from ascendlab.language.integers import INT32_END
from ascendlab.language.views import GlobalView, LocalView, NotAnArray
from ascendlab.machine import hardware
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype, void
from ascendlab.machine.hardware import BLOCK, UB
from ascendlab.machine.intervals import ENDLESS, kind_of, round_up
from ascendlab.machine.sites import users_stack
from ascendlab.machine.trace import Buffer, Region
from ascendlab.wording import later, tr


class GlobalAddress(NotAnArray):
    """What a kernel receives for an array. `address + n` lies n elements further on."""

    __slots__ = ("array", "dtype", "offset")
    _ADVICE = later("give it to GlobalTensor.set_global_buffer, and pass its length to the kernel as a number")

    def __init__(self, array: int, offset: int, dtype: DataType) -> None:
        self.array, self.offset, self.dtype = array, offset, dtype

    def __add__(self, elements: int) -> "GlobalAddress":
        if type(elements) is not int or elements >= INT32_END:
            if isinstance(elements, NotAnArray):
                self._refuse()
            elements = _offset(elements)
        return GlobalAddress(self.array, self.offset + elements * self.dtype.size, self.dtype)

    __radd__ = __add__

    def __getitem__(self, index: Any) -> NoReturn:
        core = enter()
        written = re.search(r"([\w.]+)\[([^:\[\]]+):", core.launch.sites[core.site].text)
        name, offset = written.groups() if written else (core.arrays[self.array].name, "offset")
        raise TypeError(
            tr(
                "`{name}` is an address, not a NumPy array, and takes no index: write {name} + {strip} for the "
                "address of a later element, and give that to GlobalTensor.set_global_buffer.",
                name=name,
                strip=offset.strip(),
            )
        )


def _offset(index: Any) -> int:
    """The slow way to the start of `t[index]`."""
    if isinstance(index, slice):
        if index.stop is not None or index.step is not None:
            raise TypeError(
                tr("A tensor view has only a start: write t[start:], and give the length to the instruction.")
            )
        index = index.start or 0
    integers.check_offset(index)
    return numbers.whole(enter(), index, later("an offset"))


class GlobalTensor(GlobalView):
    """A view of an array in GM."""

    __slots__ = ()

    def __init__(self) -> None:
        self.array, self.dtype = -1, void
        self.addr = self.base = self.site = self.bypass = 0
        self.end, self.limit = None, -1

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: int | None = None) -> None:
        """Point at `buffer`. The size is in elements; the device does not enforce it."""
        core = enter()
        if type(buffer) is not GlobalAddress:
            core.halt(
                "bad-parameter",
                tr("set_global_buffer needs an array argument of the kernel, not {kind}", kind=kind_of(buffer)),
                tr("pass a NumPy array at the launch, as in np.asarray(values, dtype=np.float32)."),
            )
        self.array, self.dtype, self.site = buffer.array, buffer.dtype, core.site
        self.addr = self.base = buffer.offset
        self.end, self.limit = None, core.arrays[buffer.array].nbytes
        if buffer_size is not None:
            self.end = self.addr + numbers.whole(core, buffer_size, later("the buffer's size")) * self.dtype.size
            self.limit = min(self.limit, self.end)
        if self.addr < 0 or self.addr % self.dtype.size:
            self.limit = -ENDLESS

    def __getitem__(self, index: Any) -> "GlobalTensor":
        """`t[i:]` and `t[i]` are the same view, which starts i elements later."""
        start = index.start if type(index) is slice and index.stop is None and index.step is None else index
        if type(start) is not int or start >= INT32_END:
            start = _offset(index)
        view = _new(GlobalTensor)
        view.array = self.array
        view.dtype = self.dtype
        view.base = self.base
        view.end = self.end
        view.site = self.site
        view.bypass = self.bypass
        view.addr = self.addr + start * self.dtype.size
        view.limit = self.limit if view.addr >= self.base else -ENDLESS
        return view

    def get_value(self, offset: int) -> Any:
        """Read one element on the scalar pipe."""
        return scalar_access.get_value(enter(), self, offset)

    __call__ = get_value

    def set_value(self, offset: int, value: float) -> None:
        """Write one element on the scalar pipe, through the core's data cache. Auto-sync does not cover it."""
        scalar_access.set_value(enter(), self, offset, value, scalar_access.SET_GM_VALUE)

    def _assign(self, offset: int, value: float) -> None:
        """C++'s `t(offset) = value`: the same store, but auto-sync covers it."""
        scalar_access.set_value(enter(), self, offset, value)

    def get_size(self) -> int:
        core = enter()
        if self.end is None:
            message = tr("the size of this tensor is undefined: set_global_buffer gave none")
            if self.array >= 0:
                name, line = core.arrays[self.array].name, core.line_at(self.site)
                message = tr(
                    "the size of `{name}` is undefined: set_global_buffer on line {line} gave none",
                    name=name,
                    line=line,
                )
            core.report(
                "bad-parameter",
                message,
                tr("give set_global_buffer the number of elements, or pass that number to the kernel."),
                tr(
                    "A kernel receives only an address, so the device cannot know the array's length. The model "
                    "answers 0."
                ),
            )
            return 0
        return (self.end - self.addr) // self.dtype.size

    def get_phy_addr(self, offset: int = 0) -> GlobalAddress:
        return GlobalAddress(self.array, self.addr, self.dtype) + offset

    def set_l2_cache_hint(
        self, mode: CacheMode = CacheMode.CACHE_MODE_NORMAL, rw_mode: CacheRwMode = CacheRwMode.RW
    ) -> None:
        """With `CACHE_MODE_DISABLE`, copies through this tensor skip the L2 cache. Only the time estimate changes."""
        core = enter()
        disable = numbers.member(core, mode, CacheMode) == CacheMode.CACHE_MODE_DISABLE
        self.bypass = int(numbers.member(core, rw_mode, CacheRwMode)) if disable else 0


class LocalTensor(LocalView):
    """A view of a core's own memory. Get one from a queue or a TBuf, or place one by hand at a byte address."""

    __slots__ = ("_tag",)

    def __init__(self, dtype: DataType, pos: TPosition = TPosition.VECIN, addr: int = 0, tile_size: int = 0) -> None:
        core = enter()
        self.dtype, self.buffer, self.lease = as_dtype(dtype), None, 0
        if size := numbers.count_of(core, tile_size, "LocalTensor"):
            start, nbytes = numbers.whole(core, addr, later("the tensor's address")), size * self.dtype.bitwidth // 8
            self.buffer = _fixed_buffer(core, pos, start, nbytes)
            self.buffer.region.dtype = self.dtype
            self._move_to(start, start + nbytes, self.buffer.limit if start >= 0 else -ENDLESS)
        else:
            self._move_to(0, 0, 0)

    def point_at(self, other: "LocalTensor") -> None:
        self.buffer, self.lease, place = other.buffer, other.lease, other.place
        self._move_to(place.addr, place.end, place.limit)

    def __getitem__(self, index: Any) -> "LocalTensor":
        """`t[i:]` and `t[i]` are the same view, which starts i elements later."""
        start = index.start if type(index) is slice and index.stop is None and index.step is None else index
        if type(start) is not int:
            start = _offset(index)
        view, place = _new(LocalTensor), self.place
        view.dtype, view.buffer, view.lease = self.dtype, self.buffer, self.lease
        addr = place.addr + start * self.dtype.bitwidth // 8
        before_the_buffer = start < 0 and self.buffer and addr < self.buffer.span.start
        view._move_to(addr, place.end, -ENDLESS if before_the_buffer else place.limit)
        return view

    def reinterpret_cast(self, dtype: DataType) -> "LocalTensor":
        """The same bytes as another type."""
        view = _new(LocalTensor)
        view.dtype = as_dtype(dtype)
        view.point_at(self)
        return view

    def get_value(self, index: int) -> Any:
        """Read one element on the scalar pipe."""
        return scalar_access.get_value(enter(), self, index)

    __call__ = get_value

    def set_value(self, index: int, value: float) -> None:
        """Write one element on the scalar pipe."""
        scalar_access.set_value(enter(), self, index, value)

    _assign = set_value

    def get_size(self) -> int:
        """Elements from here to the tensor's end."""
        return self.get_length() * 8 // self.dtype.bitwidth

    def get_length(self) -> int:
        """Bytes from here to the tensor's end."""
        return max(self.end - self.addr, 0)

    def set_size(self, size: int = 0) -> None:
        self.set_buffer_len(size * self.dtype.size)

    def set_buffer_len(self, data_len: int) -> None:
        self._move_to(self.addr, self.addr + numbers.count_of(enter(), data_len, later("the tensor")), self.limit)

    def get_position(self) -> TPosition:
        return TPosition[self.buffer.region.position] if self.buffer else TPosition.MAX

    def get_phy_addr(self, offset: int = 0) -> int:
        return self[offset].addr

    def set_addr_with_offset(self, src: "LocalTensor", offset: int) -> None:
        self.point_at(src[offset])

    def get_user_tag(self) -> int:
        return getattr(self, "_tag", 0)

    def set_user_tag(self, tag: int = 0) -> None:
        self._tag = tag

    def print(self, data_len: int) -> None:
        scalar_access.dump(enter(), self, "print", data_len)


_new: Callable[[type], Any] = object.__new__


def tensor_of(buffer: Buffer, dtype: DataType) -> LocalTensor:
    """A tensor over a whole buffer, for its present lease."""
    tensor = _new(LocalTensor)
    tensor.buffer = buffer
    tensor.lease = buffer.lease
    tensor.dtype = buffer.region.dtype = dtype
    try:
        tensor.place = buffer.decoded[dtype]
    except KeyError:
        tensor._move_to(buffer.span.start, buffer.span.end, buffer.limit)
        buffer.decoded[dtype] = tensor.place
    return tensor


def tensor_at(core: Core, name: str, address: Any, dtype: DataType, space: int = UB) -> LocalTensor:
    """A tensor from an address that `get_phy_addr` gave. Where buffers overlap, it is of a live one that ends last."""
    address = numbers.whole(core, address, later("an address for {name}", name=name))
    holding = [
        each for each in core.trace.buffers if each.span.space == space and each.span.start <= address < each.span.end
    ]
    if not holding:
        message = tr("{name} is given the address {address:,}, which lies in no buffer", name=name, address=address)
        core.halt("buffer-overrun", message, tr("take it from get_phy_addr of a view inside a tensor."))
    buffer = max(holding, key=lambda each: (not each.region.retired, each.region.kind != "scratch", each.span.end))
    tensor = _new(LocalTensor)
    tensor.buffer, tensor.lease, tensor.dtype = buffer, buffer.lease, dtype
    tensor._move_to(address, buffer.span.end, buffer.limit)
    return tensor


def add_region(core: Core, region: Region, matches: Callable[[object], bool]) -> list[Buffer]:
    """Add a region to the memory of its position, to be named after the variable that `matches`."""
    region.space = positions.SPACES[region.position]
    core.names.seek(region, len(core.trace.regions), lambda: [] if core.pinned else users_stack(), matches)
    buffers = core.add_region(region)
    if region.end > core.chip.spaces[region.space].nbytes and region.space in core.trace.kind.spaces:
        capacity.report_overflow(core, region)
    return buffers


def _fixed_buffer(core: Core, position: TPosition, addr: int, nbytes: int) -> Buffer:
    name = positions.local(position)
    if (key := (positions.SPACES[name], addr, nbytes)) not in core.fixed:
        region = Region("fixed", name, core.site, addr, round_up(nbytes, BLOCK), 1, asked_bytes=nbytes)
        index = len(core.trace.buffers)

        def starts_it(value: object) -> bool:
            return type(value) is LocalTensor and value.addr == addr and value.buffer is core.trace.buffers[index]

        (core.fixed[key],) = add_region(core, region, starts_it)
    return core.fixed[key]


class LocalMemAllocator:
    """Hands out one memory from address 0 upward, with no TPipe. Nothing is ever freed."""

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        self._memory, self._next = Hardware(hard), 0

    def alloc(self, pos: TPosition, data_type: DataType, tile_size: int) -> LocalTensor:
        if positions.SPACES[name := positions.local(pos)] != getattr(hardware, self._memory.name, None):
            message = tr(
                "this allocator hands out {memory_name}, where TPosition.{name} does not lie",
                memory_name=self._memory.name,
                name=name,
            )
            enter().halt("bad-parameter", message, tr("make an allocator for each memory."))
        tensor = LocalTensor(data_type, pos, self._next, tile_size)
        self._next += round_up(tensor.get_length(), BLOCK)
        return tensor

    def get_cur_addr(self) -> int:
        return self._next

"""Addresses and tensors. A tensor holds no data: it is a typed view of GM or of the core's UB."""

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from ascendlab.language import capacity, numbers, scalar_access
from ascendlab.language.enums import CacheMode, CacheRwMode, Hardware, TPosition
from ascendlab.machine.chips import BLOCK, round_up
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, as_dtype, void
from ascendlab.machine.errors import NotModelledError
from ascendlab.machine.intervals import kind_of
from ascendlab.machine.ledger import ENDLESS
from ascendlab.machine.sites import users_stack
from ascendlab.machine.trace import Buffer, Region
from ascendlab.machine.turns import Turns

_UB_POSITIONS = (TPosition.VECIN, TPosition.VECOUT, TPosition.VECCALC)


class NotAnArray:
    """Says what to do instead when a kernel treats an address or a tensor as a NumPy array."""

    __slots__ = ()
    _ADVICE = ""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"A {type(self).__name__} is not a NumPy array or a number: {self._ADVICE}.")

    __array__ = __array_ufunc__ = __iter__ = __len__ = __float__ = __setitem__ = _refuse
    __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __neg__ = __pow__ = _refuse
    __lt__ = __gt__ = __le__ = __ge__ = _refuse
    shape = size = property(_refuse)

    def __bool__(self) -> bool:
        return True


class GlobalAddress(NotAnArray):
    """What a kernel receives for an array. `address + n` lies n elements further on."""

    __slots__ = ("array", "dtype", "offset")
    _ADVICE = "give it to GlobalTensor.set_global_buffer, and pass its length to the kernel as a number"

    def __init__(self, array: int, offset: int, dtype: DataType) -> None:
        self.array, self.offset, self.dtype = array, offset, dtype

    def __add__(self, elements: int) -> "GlobalAddress":
        if type(elements) is not int:
            if isinstance(elements, NotAnArray):
                self._refuse()
            elements = numbers.whole(enter(), elements, "an offset")
        return GlobalAddress(self.array, self.offset + elements * self.dtype.size, self.dtype)

    __radd__ = __add__
    __getitem__ = NotAnArray._refuse


class Tensor(NotAnArray):
    __slots__ = ("_shape_info", "dtype")
    _ADVICE = "compute with instructions such as asc.add, and reach one element with get_value or set_value"
    __add__ = __radd__ = NotAnArray._refuse
    dtype: DataType
    in_ub: ClassVar[bool]

    def set_shape_info(self, shape_info: Any) -> None:
        self._shape_info = shape_info

    def get_shape_info(self) -> Any:
        return getattr(self, "_shape_info", None)


def _offset(index: Any) -> int:
    """The slow way to the start of `t[index]`."""
    if isinstance(index, slice):
        if index.stop is not None or index.step is not None:
            raise TypeError("A tensor view has only a start: write t[start:], and give the length to the instruction.")
        index = index.start or 0
    return numbers.whole(enter(), index, "an offset")


class GlobalTensor(Tensor):
    """A view of an array in GM."""

    __slots__ = ("addr", "array", "base", "bypass", "end", "limit", "site")
    in_ub = False

    def __init__(self) -> None:
        self.array, self.dtype = -1, void
        self.addr = self.base = self.site = self.bypass = 0
        self.end: int | None = None
        """Where the size given to `set_global_buffer` ends."""
        self.limit = -1
        """An access that ends here or before needs no closer look."""

    def set_global_buffer(self, buffer: GlobalAddress, buffer_size: int | None = None) -> None:
        """Point at `buffer`. The size is in elements; the device does not enforce it."""
        core = enter()
        if type(buffer) is not GlobalAddress:
            core.halt(
                "bad-parameter",
                f"set_global_buffer needs an array argument of the kernel, not {kind_of(buffer)}",
                "pass a NumPy array at the launch, as in np.asarray(values, dtype=np.float32).",
            )
        self.array, self.dtype, self.site = buffer.array, buffer.dtype, core.site
        self.addr = self.base = buffer.offset
        self.end, self.limit = None, core.grid.arrays[buffer.array].nbytes
        if buffer_size is not None:
            self.end = self.addr + numbers.whole(core, buffer_size, "the buffer's size") * self.dtype.size
            self.limit = min(self.limit, self.end)
        if self.addr < 0 or self.addr % self.dtype.size:
            self.limit = -ENDLESS

    def __getitem__(self, index: Any) -> "GlobalTensor":
        """`t[i:]` and `t[i]` are the same view, which starts i elements later."""
        start = index.start if type(index) is slice and index.stop is None and index.step is None else index
        if type(start) is not int:
            start = _offset(index)
        view = _new(GlobalTensor)
        view.array, view.dtype, view.base = self.array, self.dtype, self.base
        view.end, view.site, view.bypass = self.end, self.site, self.bypass
        view.addr = self.addr + start * self.dtype.size
        view.limit = self.limit if view.addr >= self.base else -ENDLESS
        return view

    def get_value(self, offset: int) -> Any:
        """Read one element on the scalar pipe."""
        return scalar_access.get_value(enter(), self, offset)

    __call__ = get_value

    def set_value(self, offset: int, value: float) -> None:
        """Write one element on the scalar pipe, through the core's data cache."""
        scalar_access.set_value(enter(), self, offset, value)

    def get_size(self) -> int:
        core = enter()
        if self.end is None:
            name = f"`{core.grid.arrays[self.array].name}`" if self.array >= 0 else "this tensor"
            line = f" on line {core.grid.sites.table[self.site].line}" if self.array >= 0 else ""
            core.report(
                "bad-parameter",
                f"the size of {name} is undefined: set_global_buffer{line} gave none",
                "give set_global_buffer the number of elements, or pass that number to the kernel.",
                "A kernel receives only an address, so the device cannot know the array's length. The model answers 0.",
            )
            return 0
        return (self.end - self.addr) // self.dtype.size

    def get_phy_addr(self, offset: int = 0) -> GlobalAddress:
        return GlobalAddress(self.array, self.addr, self.dtype) + offset

    def set_l2_cache_hint(
        self, mode: CacheMode = CacheMode.CACHE_MODE_NORMAL, rw_mode: CacheRwMode = CacheRwMode.RW
    ) -> None:
        """With `CACHE_MODE_DISABLE`, copies through this tensor go round L2. Only the time estimate changes."""
        core = enter()
        disable = numbers.member(core, mode, CacheMode) == CacheMode.CACHE_MODE_DISABLE
        self.bypass = int(numbers.member(core, rw_mode, CacheRwMode)) if disable else 0


class LocalTensor(Tensor):
    """A view of UB. Get one from a queue or a TBuf, or place one by hand at a byte address."""

    __slots__ = ("_tag", "addr", "buffer", "end", "lease", "limit")
    in_ub = True
    buffer: Buffer | None
    addr: int
    end: int
    limit: int
    """An access that ends here or before needs no closer look."""
    lease: int

    def __init__(self, dtype: DataType, pos: TPosition = TPosition.VECIN, addr: int = 0, tile_size: int = 0) -> None:
        core = enter()
        self.dtype, self.buffer = as_dtype(dtype), None
        self.addr = self.end = self.limit = self.lease = 0
        size = numbers.count_of(core, tile_size, "LocalTensor")
        if size:
            self.addr = numbers.whole(core, addr, "the tensor's address")
            self.end = self.addr + size * self.dtype.bitwidth // 8
            self.buffer = _fixed_buffer(core, pos, self.addr, self.end - self.addr)
            self.buffer.region.dtype = self.dtype
            self.limit = self.buffer.limit if self.addr >= 0 else -ENDLESS

    def point_at(self, other: "LocalTensor") -> None:
        self.buffer, self.addr, self.end = other.buffer, other.addr, other.end
        self.limit, self.lease = other.limit, other.lease

    def __getitem__(self, index: Any) -> "LocalTensor":
        """`t[i:]` and `t[i]` are the same view, which starts i elements later."""
        start = index.start if type(index) is slice and index.stop is None and index.step is None else index
        if type(start) is not int:
            start = _offset(index)
        view = self.reinterpret_cast(self.dtype)
        view.addr += start * self.dtype.bitwidth // 8
        if start < 0 and self.buffer and view.addr < self.buffer.span.start:
            view.limit = -ENDLESS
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

    def get_size(self) -> int:
        """Elements from here to the tensor's end."""
        return self.get_length() * 8 // self.dtype.bitwidth

    def get_length(self) -> int:
        """Bytes from here to the tensor's end."""
        return max(self.end - self.addr, 0)

    def set_size(self, size: int = 0) -> None:
        self.set_buffer_len(size * self.dtype.size)

    def set_buffer_len(self, data_len: int) -> None:
        self.end = self.addr + numbers.count_of(enter(), data_len, "the tensor")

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
    tensor, span = _new(LocalTensor), buffer.span
    tensor.buffer, tensor.lease, tensor.limit = buffer, buffer.lease, buffer.limit
    tensor.addr, tensor.end = span.start, span.end
    tensor.dtype = buffer.region.dtype = dtype
    return tensor


def ub_position(position: TPosition) -> str:
    if position not in _UB_POSITIONS:
        name = TPosition(position).name if position in set(TPosition) else repr(position)
        raise NotModelledError(
            f"TPosition.{name} is not modelled: only VECIN, VECOUT and VECCALC lie in UB, "
            "and the cube unit is left out."
        )
    return TPosition(position).name


def add_region(core: Core, region: Region, matches: Callable[[object], bool]) -> list[Buffer]:
    """Add a region to the core's UB, to be named after the variable that `matches`."""
    core.names.seek(
        region, len(core.trace.regions), lambda: [] if core.pinned else users_stack(Turns.run_core.__code__), matches
    )
    buffers = core.add_region(region)
    if region.end > core.chip.ub_bytes:
        capacity.report_overflow(core, region)
    return buffers


def _fixed_buffer(core: Core, position: TPosition, addr: int, nbytes: int) -> Buffer:
    if (addr, nbytes) not in core.fixed:
        region = Region("fixed", ub_position(position), core.site, addr, round_up(nbytes, BLOCK), 1, asked_bytes=nbytes)

        def starts_it(value: object) -> bool:
            return (
                type(value) is LocalTensor
                and value.addr == addr
                and bool(value.buffer and value.buffer.region is region)
            )

        (core.fixed[addr, nbytes],) = add_region(core, region, starts_it)
    return core.fixed[addr, nbytes]


class LocalMemAllocator:
    """Hands out UB from address 0 upward, with no TPipe. Nothing is ever freed."""

    def __init__(self, hard: Hardware = Hardware.UB) -> None:
        if hard != Hardware.UB:
            raise NotModelledError(f"Hardware.{Hardware(hard).name} is not modelled: the model has only UB.")
        self._next = 0

    def alloc(self, pos: TPosition, data_type: DataType, tile_size: int) -> LocalTensor:
        tensor = LocalTensor(data_type, pos, self._next, tile_size)
        self._next += round_up(tensor.get_length(), BLOCK)
        return tensor

    def get_cur_addr(self) -> int:
        return self._next

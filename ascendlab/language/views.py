"""What a tensor is: a typed view of GM or of a core's own memory. It holds no data. `tensors` adds its methods."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NoReturn

from ascendlab.machine.dtypes import DataType
from ascendlab.machine.isa import Span
from ascendlab.machine.trace import Buffer
from ascendlab.wording import Text, later, tr


class NotAnArray:
    """Says what to do instead when a kernel treats an address or a tensor as a NumPy array."""

    __slots__ = ()
    _ADVICE: Text = ""

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError(
            tr("A {name} is not a NumPy array or a number: {advice}.", name=type(self).__name__, advice=self._ADVICE)
        )

    __array__ = __array_ufunc__ = __iter__ = __len__ = __float__ = __setitem__ = _refuse
    __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __rtruediv__ = __neg__ = __pow__ = _refuse
    __lt__ = __gt__ = __le__ = __ge__ = _refuse
    shape = size = property(_refuse)

    def __bool__(self) -> bool:
        return True


class Tensor(NotAnArray):
    __slots__ = ("_shape_info", "dtype")
    _ADVICE = later("compute with instructions such as asc.add, and reach one element with get_value or set_value")
    __add__ = __radd__ = NotAnArray._refuse
    dtype: DataType

    def set_shape_info(self, shape_info: Any) -> None:
        self._shape_info = shape_info

    def get_shape_info(self) -> Any:
        return getattr(self, "_shape_info", None)


class GlobalView(Tensor):
    __slots__ = ("addr", "array", "base", "bypass", "end", "limit", "site")
    array: int
    addr: int
    limit: int
    """An access that ends here or before needs no closer look."""
    base: int
    end: int | None
    """`base` and `end` are the range that `set_global_buffer` was given, on the line `site`."""
    site: int
    bypass: int
    """The `CacheRwMode` of the copies that skip L2, or 0."""


@dataclass(slots=True, eq=False)
class Place:
    """Where in its buffer a local tensor lies. Tiles and cores repeat the same few, and share one object for each."""

    addr: int
    end: int
    limit: int
    """An access that ends here or before needs no closer look."""
    dtype: DataType
    spans: dict[Hashable, Span] = field(default_factory=dict)
    """The operands from here that have passed their checks, by their pattern or count."""


class LocalView(Tensor):
    __slots__ = ("buffer", "lease", "place")
    buffer: Buffer | None
    lease: int
    """The allocation of the buffer that it belongs to."""
    place: Place

    addr, end, limit = (property(attrgetter(f"place.{name}")) for name in ("addr", "end", "limit"))

    def _move_to(self, addr: int, end: int, limit: int) -> None:
        key, places = (addr, end, limit, self.dtype), self.buffer.decoded if self.buffer else {}
        self.place = places.get(key) or places.setdefault(key, Place(*key))

"""Where each NaN and infinity first arose.

The processor raises a flag when arithmetic makes one, and NumPy passes it on. Until that happens this costs nothing;
afterwards each non-finite value in UB carries the number of its origin.
"""

import sys
from dataclasses import dataclass
from types import FrameType

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.machine.sites import is_internal
from ascendlab.machine.trace import REDUCE, UB, Row, Span

_NONE = np.iinfo(np.int32).max


@dataclass
class Origin:
    row: Row
    how: str
    from_infinity: bool = False
    """It needed an infinite operand, so it counts only if the inputs were finite."""


class Origins:
    def __init__(self, ub_bytes: int) -> None:
        self.alert = False
        """Whether instructions must pass through `follow`."""
        self.found: list[Origin] = []
        self.stored: list[tuple[Span, Array, Array]] = []
        """For each store that carried some to GM: its destination, their addresses and their origins."""
        self._ub_bytes = ub_bytes
        self._raised = False
        self._scalar: int | str | None = None
        """The origin of the last non-finite scalar, or how it was made if no row is to blame yet."""
        self._shadow: Array | None = None
        self._known: dict[int, int] = {}

    def on_fault(self, kind: str, _flags: int) -> None:
        """NumPy calls this on overflow, division by zero and invalid operations."""
        self.alert = self._raised = True
        frame: FrameType = sys._getframe(1)
        if not is_internal(frame.f_code.co_filename) and "numpy" not in frame.f_code.co_filename:
            self.scalar_fault(f"its scalar operand comes from line {frame.f_lineno} ({kind})")

    def scalar_fault(self, how: str) -> None:
        self.alert, self._scalar = True, how

    def scalar_read(self, span: Span) -> None:
        if span.array == UB and (origin := int(self._read(span)[0])) != _NONE:
            self._scalar = origin

    def follow(self, row: Row, values: list[Array], result: Array, undefined: Array | None) -> None:
        """Give each non-finite result the origin of its sources, or make this row its origin."""
        assert row.dst
        raised, self._raised = self._raised, False
        origins = np.full(len(result), _NONE, np.int32)
        if row.dst.dtype.is_float() and (bad := ~np.isfinite(result)).any():
            if undefined is not None:
                bad &= undefined == 0
            for span in row.srcs:
                origins = np.minimum(origins, _per_result(row, self._read(span), len(result), np.minimum))
            origins[~bad] = _NONE
            fresh = bad & (origins == _NONE)
            if fresh.any():
                self._blame(row, values, result, fresh, origins, raised)
        self.write(row.dst, origins)

    def _blame(self, row: Row, values: list[Array], result: Array, fresh: Array, origins: Array, raised: bool) -> None:
        bad_scalar = any(isinstance(arg, np.floating) and not np.isfinite(arg) for arg in row.args)
        if bad_scalar and self._scalar is not None:
            origins[fresh] = self._scalar_origin(row, self._scalar)
        elif raised:
            finite, nan = np.full(len(result), not bad_scalar), np.zeros(len(result), bool)
            for source in values:
                finite &= _per_result(row, np.isfinite(source), len(result), np.logical_and)
                nan |= _per_result(row, source != source, len(result), np.logical_or)
            for lanes, infinite in ((fresh & finite, False), (fresh & ~finite & ~nan & (result != result), True)):
                if lanes.any():
                    origins[lanes] = self._add(Origin(row, _describe(row, values, int(lanes.argmax())), infinite))

    def _scalar_origin(self, row: Row, scalar: int | str) -> int:
        return scalar if isinstance(scalar, int) else self._add(Origin(row, scalar, "invalid value" in scalar))

    def _add(self, origin: Origin) -> int:
        """One origin per line is enough, as there is one finding per line."""
        key = origin.row.site * 2 + origin.from_infinity
        if key not in self._known:
            self._known[key] = len(self.found)
            self.found.append(origin)
        return self._known[key]

    def carry_out(self, src: Span, dst: Span) -> None:
        origins = self._read(src)
        if (carried := origins != _NONE).any():
            self.stored.append((dst, dst.addresses()[carried], origins[carried]))

    def atomic_out(self, row: Row, values: tuple[Array, Array], result: Array) -> None:
        assert row.dst
        fresh = np.isinf(result) & np.isfinite(values[0]) & np.isfinite(values[1])
        if fresh.any():
            origin = self._add(Origin(row, "its atomic sum overflows"))
            self.stored.append((row.dst, row.dst.addresses()[fresh], np.full(fresh.sum(), origin)))

    def scalar_out(self, row: Row, value: Array) -> None:
        if row.dst and self._scalar is not None and not np.isfinite(value[0]):
            self.stored.append((row.dst, row.dst.addresses(), np.array([self._scalar_origin(row, self._scalar)])))

    def _read(self, span: Span) -> Array:
        if self._shadow is None:
            return np.full(span.count, _NONE, np.int32)
        return self._shadow.take(span.addresses(), mode="clip")

    def write(self, span: Span, origins: Array | int = _NONE) -> None:
        if self._shadow is None and self.found:
            self._shadow = np.full(self._ub_bytes + 1, _NONE, np.int32)
        if self._shadow is None:
            self.alert = self._scalar is not None
        else:
            self._shadow.put(span.addresses(), origins, mode="clip")


def _per_result(row: Row, source: Array, count: int, combine: np.ufunc) -> Array:
    """A property of each source element, as one of each result."""
    if len(source) == count and row.op.kind != REDUCE:
        return source
    return np.full(count, combine.reduce(source))


def _describe(row: Row, values: list[Array], lane: int) -> str:
    if row.op.kind == REDUCE:
        return "the sum overflows" if np.isfinite(values[0]).all() else "the sum meets infinities of both signs"
    scalars = [arg for arg in row.args if isinstance(arg, np.floating)]
    operands = [f"{float(value):g}" for value in [*(source[lane] for source in values), *scalars]]
    if row.op.symbol and len(operands) == 2:
        return f"it computes {operands[0]} {row.op.symbol} {operands[1]}"
    return f"it computes {row.op.name}({', '.join(operands)})"

"""Where each NaN and infinity first arose.

The processor raises a flag when arithmetic makes one, and NumPy passes it on. Until that happens this costs nothing;
afterwards each non-finite value in the core's memory carries the number of its origin.
"""

import sys
from dataclasses import dataclass
from types import FrameType

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.dtypes import Array, DataType
from ascendlab.machine.findings import WARNING
from ascendlab.machine.hardware import GM
from ascendlab.machine.isa import LOAD, MMAD, REDUCE, STORE, Instruction, Span
from ascendlab.machine.memory import Watcher
from ascendlab.machine.sites import is_internal
from ascendlab.machine.state import CoreState
from ascendlab.wording import Text, later, sentences, tr

_NONE = np.iinfo(np.int32).max
_FAULTS = {each.message: each for each in (later("overflow"), later("divide by zero"), later("invalid value"))}
"""By NumPy's name."""


@dataclass
class Origin:
    row: int
    how: str
    from_infinity: bool = False
    """It needed an infinite operand, so it counts only if the inputs were finite."""
    infinite: bool = False
    """What it made was an infinity, which a later instruction may turn into NaN."""


class NonFinite(Watcher):
    """Reports each NaN or infinity that a core made from finite inputs and left in GM, at the line that made it."""

    def __init__(self, core: CoreState) -> None:
        self._core, self.alert = core, False
        self.stored: list[tuple[Span, Array, Array]] = []
        """For each store that carried some to GM: its destination, their addresses and their origins."""
        self._found: list[Origin] = []
        self._raised = False
        self._scalar: int | tuple[str, bool] | None = None
        """The origin of the last non-finite scalar, or how it was made if no row is to blame yet."""
        self._shadows: dict[int, Array] = {}
        """For each space, the origin of the value at each address."""
        self._known: dict[tuple[int, bool], int] = {}

    def on_fault(self, kind: str, _flags: int) -> None:
        """NumPy calls this on overflow, division by zero and invalid operations."""
        self.alert = self._raised = True
        frame: FrameType = sys._getframe(1)
        if not is_internal(frame.f_code.co_filename) and "numpy" not in frame.f_code.co_filename:
            how = tr(
                "its scalar operand comes from line {line} ({kind})", line=frame.f_lineno, kind=_FAULTS.get(kind, kind)
            )
            self.scalar_fault(how, from_infinity=kind == "invalid value")

    def scalar_fault(self, how: Text, from_infinity: bool = False) -> None:
        self.alert, self._scalar = True, (str(how), from_infinity)
        self._core.one_offs += 1

    def computed(self, instruction: Instruction, sources: list[Array], result: Array, marks: Array | None) -> None:
        """Give each non-finite result the origin of its sources, or make this instruction its origin."""
        dst = instruction.dst
        assert dst
        if dst.space == GM:
            return self._computed_in_gm(dst, sources, result)
        raised, self._raised = self._raised, False
        origins = np.full(len(result), _NONE, np.int32)
        if dst.dtype.is_float() and (bad := ~np.isfinite(result)).any():
            if marks is not None:
                bad &= marks == 0
            if instruction.op.picks:
                every = np.concatenate([*map(self._read, instruction.srcs), origins[:1]])
                origins = every[instruction.op.picks(*sources, *instruction.args)]
            for span in () if instruction.op.picks else instruction.srcs:
                origins = np.minimum(origins, _per_result(instruction, self._read(span), len(result), np.minimum))
            origins[~bad] = _NONE
            fresh = bad & (origins == _NONE)
            if fresh.any():
                self._blame(instruction, sources, result, fresh, origins, raised)
        self._write(dst, origins)

    def _computed_in_gm(self, dst: Span, sources: list[Array], result: Array) -> None:
        """An atomic store, one that converts, or with no sources a scalar one."""
        if not sources:
            if self._scalar is not None and not np.isfinite(result[0]):
                self.stored.append((dst, dst.addresses(), np.array([self._scalar_origin(self._scalar)])))
        elif dst.dtype.is_float() and (fresh := np.isinf(result) & _finite(sources, len(result))).any():
            atomic = self._core.rows[self._core.running].args
            origin = self._add(
                tr("its atomic sum overflows") if atomic else tr("its conversion overflows"), infinite=True
            )
            self.stored.append((dst, dst.addresses()[fresh], np.full(fresh.sum(), origin)))

    def moved(self, instruction: Instruction) -> None:
        """Origins go with the values through loads, stores and scalar reads."""
        dst, kind = instruction.dst, instruction.op.kind
        if dst and kind == LOAD:
            self._write(dst, _NONE)
        elif dst and kind == STORE:
            origins = self._read(instruction.srcs[0])
            if (carried := origins != _NONE).any():
                self.stored.append((dst, dst.addresses()[carried], origins[carried]))
        elif not dst and (origin := int(self._read(instruction.srcs[0])[0])) != _NONE:
            self._scalar = origin

    def _blame(
        self, instruction: Instruction, sources: list[Array], result: Array, fresh: Array, origins: Array, raised: bool
    ) -> None:
        bad_scalar = any(isinstance(arg, np.floating) and not np.isfinite(arg) for arg in instruction.args)
        if bad_scalar and self._scalar is not None:
            origins[fresh] = self._scalar_origin(self._scalar)
        elif raised:
            finite, nan = np.full(len(result), not bad_scalar), np.zeros(len(result), bool)
            for source in sources:
                finite &= _per_result(instruction, np.isfinite(source), len(result), np.logical_and)
                nan |= _per_result(instruction, source != source, len(result), np.logical_or)
            for lanes, infinite in ((fresh & finite, False), (fresh & ~finite & ~nan & (result != result), True)):
                if lanes.any():
                    lane = int(lanes.argmax())
                    origins[lanes] = self._add(_describe(instruction, sources, lane), infinite, np.isinf(result[lane]))

    def _scalar_origin(self, scalar: int | tuple[str, bool]) -> int:
        return scalar if isinstance(scalar, int) else self._add(*scalar)

    def _add(self, how: str, from_infinity: bool = False, infinite: bool = False) -> int:
        """The running row as an origin. One per line is enough, as there is one finding per line."""
        row = self._core.running
        key = self._core.rows[row].site, from_infinity
        if key not in self._known:
            self._known[key] = len(self._found)
            self._found.append(Origin(row, how, from_infinity, infinite))
        return self._known[key]

    def _read(self, span: Span) -> Array:
        if span.space not in self._shadows:
            return np.full(span.count, _NONE, np.int32)
        return self._shadows[span.space].take(span.addresses(), mode="clip")

    def _write(self, span: Span, origins: Array | int) -> None:
        if not self._found:
            self.alert = self._scalar is not None
            return
        if span.space not in self._shadows:
            self._shadows[span.space] = np.full(self._core.chip.spaces[span.space].nbytes + 1, _NONE, np.int32)
        self._shadows[span.space].put(span.addresses(), origins, mode="clip")

    def finish(self) -> None:
        """When the launch has ended, report those that nothing has overwritten since."""
        core = self._core
        finite_inputs = any(origin.from_infinity for origin in self._found) and _inputs_finite(core)
        for span, addresses, numbers in self.stored:
            values, indexes = _values(core.memory.gm[span.array], span.dtype), addresses // span.dtype.size
            left = (indexes >= 0) & (indexes < len(values))
            left[left] = ~np.isfinite(values[indexes[left]])
            for number in np.unique(numbers[left]):
                origin, where = self._found[number], indexes[left & (numbers == number)]
                if origin.from_infinity and not finite_inputs:
                    continue
                what = "NaN" if np.isnan(values[where[0]]) else tr("infinity")
                made = core.rows[origin.row]
                hint = tr("guard the case with compare_scalar and select, or reorder the arithmetic.")
                if made.dst and made.dst.dtype.name == "float16" and (what != "NaN" or origin.infinite):
                    hint = sentences(hint, tr("A half ends at 65,504: cast to float32 first."))
                place = intervals.slices(core.arrays[span.array].name, intervals.of_indexes(where))
                name, how = made.op.name, origin.how
                message = tr(
                    "{what} reaches {place}, and first appears in {name}, where {how}",
                    what=what, place=place, name=name, how=how,
                )  # fmt: skip
                if what == "NaN" and origin.infinite:
                    message = tr(
                        "NaN reaches {place}, and comes of an infinity that first appears in {name}, where {how}",
                        place=place, name=name, how=how,
                    )  # fmt: skip
                detail = tr("The device does not trap: the value just flows on.")
                core.report("non-finite", message, hint, detail, row=origin.row, severity=WARNING)


def _finite(sources: list[Array], count: int) -> Array:
    return np.logical_and.reduce([np.isfinite(source) for source in sources if len(source) == count])


def _values(array: Array, dtype: DataType) -> Array:
    return array[: len(array) // dtype.size * dtype.size].view(dtype.numpy)


def _inputs_finite(core: CoreState) -> bool:
    spans = (span for row in core.rows for span in row.srcs if span.space == GM and span.dtype.is_float())
    before = [np.frombuffer(data, np.uint8) for data in core.launch.inputs] if core.launch.inputs else core.memory.gm
    return all(
        np.isfinite(_values(before[span.array][start:end], span.dtype)).all()
        for span in spans
        for start, end in span.own_runs()
    )


def _per_result(instruction: Instruction, source: Array, count: int, combine: np.ufunc) -> Array:
    """A property of each source element, as one of each result."""
    if len(source) == count and instruction.op.kind not in (REDUCE, MMAD):
        return source
    return np.full(count, combine.reduce(source))


def _describe(instruction: Instruction, values: list[Array], lane: int) -> str:
    if instruction.op.kind in (REDUCE, MMAD):
        return tr("the sum overflows") if np.isfinite(values[0]).all() else tr("the sum meets infinities of both signs")
    scalars = [arg for arg in instruction.args if isinstance(arg, np.floating)]
    operands = [f"{float(value):g}" for value in [*(source[lane] for source in values), *scalars]]
    formula = f"{instruction.op.name}({', '.join(operands)})"
    if instruction.op.symbol and len(operands) == 2:
        formula = f" {instruction.op.symbol} ".join(operands)
    return tr("it computes {formula}", formula=formula)

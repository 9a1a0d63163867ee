"""The checks that a library call over rows makes on its operands, its tiling and its scratch."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import fields
from functools import cache, cached_property
from types import SimpleNamespace
from typing import Any

from ascendlab.language import numbers, operands, overlap
from ascendlab.language.adv.library import Scratch, find_scratch, library_call
from ascendlab.language.adv.rows import Rows
from ascendlab.language.structs import Tiling
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import enter
from ascendlab.machine.dtypes import DataType, float32
from ascendlab.machine.hardware import BLOCK
from ascendlab.machine.intervals import kind_of
from ascendlab.wording import Text, later, tr

Sized = Sequence[tuple[LocalTensor | None, int]]
"""Operands, each with the number of its elements that a call touches. One that the call does not use is None."""
_SCRATCH, _OUTPUTS = later("scratch and the operands"), later("outputs and the other operands")


class _FailedCheckError(Exception):
    pass


@cache
def _fields(kind: Any) -> list[tuple[str, bool]]:
    """Each field's name, and whether it counts something."""
    return [(each.name, each.type is int and each.default != -1) for each in fields(kind)]


class Checked(ExitStack):
    """A call, as a `with` block. A check that fails makes a finding and ends the block.

    What the outputs then hold is not reported again, so that one cause gives one finding.
    """

    def __init__(self, name: str, temp_buffer: LocalTensor | None, *outputs: Any) -> None:
        super().__init__()
        self.core, self.name, self.temp_buffer, self.outputs = enter(), name, temp_buffer, outputs

    def __exit__(self, kind: Any, *details: Any) -> bool:
        super().__exit__(kind, *details)
        for tensor in self.outputs if kind is _FailedCheckError else ():
            if isinstance(tensor, LocalTensor):
                operands.suppress_undefined(self.core, tensor)
        return kind is _FailedCheckError

    @cached_property
    def scratch(self) -> Scratch:
        return find_scratch(self.core, self.name, self.temp_buffer)

    def require(self, holds: Any, message: later, hint: Text, code: str = "bad-parameter") -> None:
        """A message that was written without values gets the call's name as {call}."""
        if not holds:
            self.core.report(code, message if message.values else message.given(call=self.name), hint)
            raise _FailedCheckError

    def types(self, allowed: Collection[DataType], *tensors: Any) -> None:
        if tensors and not operands.check_types(self.core, self.name, allowed, *tensors):
            raise _FailedCheckError

    def read(self, given: Any, kind: Any) -> Any:
        """The fields of a tiling or of a struct of parameters, by name, from any object that has them."""
        values = {}
        for field, is_count in _fields(kind):
            if (value := getattr(given, field, None)) is None:
                name, is_tiling = kind.__name__, issubclass(kind, Tiling)
                message = tr(
                    "{call} needs a {name}, and {given} has no field {field}",
                    call=self.name, name=name, given=kind_of(given), field=field,
                )  # fmt: skip
                hint = tr("make one with ascendlab.tiling.") if is_tiling else tr("pass an asc.{name}.", name=name)
                self.core.halt("bad-parameter", message, hint)
            is_plain = not is_count or (type(value) is int and value >= 0)
            values[field] = value if is_plain else numbers.count_of(self.core, value, field)
        return SimpleNamespace(**values)

    def filled(self, *lengths: int) -> None:
        message = later("the tiling of {call} is empty")
        self.require(all(lengths), message, later("fill it with the host's tiling function."))

    def rows(self, x: LocalTensor, height: int, pitch: int, columns: int) -> Rows:
        hint = later("pad each row with zeros, and give the true length as the original one.")
        if (nbytes := pitch * x.dtype.size) % BLOCK:
            message = later(
                "{call} needs rows of whole 32-byte blocks, and a row of {amount} is {nbytes:,} bytes",
                call=self.name, amount=x.dtype.amount(pitch), nbytes=nbytes,
            )  # fmt: skip
            self.require(False, message, hint, "misaligned")
        message = later(
            "{call} is told that {columns:,} of a row's {pitch:,} elements are real",
            call=self.name, columns=columns, pitch=pitch,
        )  # fmt: skip
        self.require(0 < columns <= pitch, message, hint)
        return Rows(height, pitch, columns)

    def begin(self, outputs: Sized, inputs: Sized, floats: int, *in_place: tuple[Any, Any]) -> Any:
        """Check that the operands and `floats` of scratch fit, open the call in the trace, and return the scratch.

        An output may coincide with an input only if the pair is among `in_place`.
        """
        core, name = self.core, self.name
        if floats and self.scratch.nbytes < 4 * floats:
            self.scratch.report_short(core, name, 4 * floats)
            raise _FailedCheckError
        spans = []
        for place, (tensor, count) in enumerate((*outputs, *inputs)):
            if tensor:
                spans.append((tensor, span := operands.local(core, name, tensor, count), place < len(outputs)))
                if span.legal_range or span.start % BLOCK:
                    raise _FailedCheckError
        work = self.scratch.tensor.reinterpret_cast(float32) if floats else None
        room = work and operands.local(core, name, work, floats)
        for place, (tensor, span, written) in enumerate(spans):
            if room:
                overlap.forbid(core, name, room, span, _SCRATCH)
            for other, theirs, _ in spans[place + 1 :] if written else ():
                if span.start != theirs.start or not any(a is tensor and b is other for a, b in in_place):
                    overlap.forbid(core, name, span, theirs, _OUTPUTS)
        self.record = self.enter_context(library_call(core, name, self.scratch.nbytes if floats else 0))
        return work

    def rounds(self, t: Any, step: int, count: int, given: Any, **left_behind: int) -> list[tuple[int, int]]:
        """The first mean of each pass of a norm's tiling `t`, and their number.

        As in Huawei's library, a tail leaves its own lengths in the tiling `given`, which spoils it for a second call.
        """
        passes = [(k * step, count) for k in range(t.loop_round)]
        if t.input_tail_size:
            passes.append((t.mean_var_tail_pos, t.mean_var_tail_size))
            for field, value in left_behind.items():
                setattr(given, field, value)
        self.record.passes += len(passes)
        return passes

    def passes(self, rows: Rows, per_pass: int) -> Iterator[tuple[int, Rows]]:
        for each in rows.passes(per_pass):
            self.record.passes += 1
            yield each


def forms(template: str, *lists: str, first: str = "") -> list[str]:
    """Each list of C++ parameters, with and without the scratch that TMP stands for.

    U is the element type of a tensor whose name starts with *. `first` is C++ to run before the call.
    """
    choices = (each.replace(", TMP", scratch) for each in lists for scratch in ("", ", Local_<uint8_t> temp_buffer"))
    return [f"<{template}>({each.replace('*', 'Local_<U> ')}) {{ {first} }}" for each in choices]

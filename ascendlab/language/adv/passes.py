"""Runs steps as a library call: checks its operands, cuts its scratch into work arrays, and makes passes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ascendlab.language import operands, overlap
from ascendlab.language.adv.library import find_scratch, fits, library_call
from ascendlab.language.basic import masks
from ascendlab.language.decoding import decoded_once
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core, enter
from ascendlab.machine.dtypes import DataType, int4, uint8
from ascendlab.machine.intervals import round_up

Tensors = Sequence[LocalTensor]
Steps = Callable[..., None]
"""`steps(y, *inputs, work, n)` makes n elements of y. An input is a tensor, a number or an option."""
Sized = Sequence[tuple[Any, int]]
"""The destination and then the sources, each with the elements that the call touches. Numbers are passed over."""


def count_or_all(core: Core, name: str, count: Any, src: LocalTensor) -> int:
    if isinstance(count, LocalTensor):
        core.halt("bad-parameter", f"{name} takes the count before the scratch tensor", "pass the count first.")
    return masks.count_form(core, name, src.get_size() if count is None else count)


def admit(
    core: Core, name: str, sized: Sized, temp: LocalTensor | None, least: int, most: int = 0, in_place: bool = False
) -> LocalTensor | None:
    """The scratch, which has at least `least` bytes and of which `most` may be used, or None after a finding.

    With `in_place`, the destination may start where a source does.
    """
    tensors = [(each, -(-n // 2) if each.dtype is int4 else n) for each, n in sized if isinstance(each, LocalTensor)]
    scratch = find_scratch(core, name, temp) if least else None
    short = scratch and scratch.nbytes < least
    if scratch and short:
        scratch.report_short(core, name, least)
    if [each for each in tensors if not fits(core, name, *each)] or short:
        operands.suppress_undefined(core, sized[0][0])
        return None
    target, *sources = (operands.local(core, name, *each) for each in tensors)
    for source in sources:
        if not in_place or target.start != source.start:
            overlap.forbid(core, name, target, source)
    if not scratch:
        return LocalTensor(uint8)
    used = operands.local(core, name, scratch.tensor, min(max(least, most), scratch.nbytes))
    for span in (target, *sources):
        overlap.forbid(core, name, used, span, "scratch and the operands")
    return scratch.tensor


def in_passes(
    name: str, steps: Steps, sized: Sized, rows: Iterable[Sequence[Any]], count: int, temp: LocalTensor | None,
    work: Sequence[DataType], in_place: bool = False, unit: int = 32,
) -> None:  # fmt: skip
    """Each of `rows` is a destination and its inputs, `count` elements long. A pass takes a multiple of `unit`."""
    core, per_element, longest = enter(), sum(each.size for each in work), round_up(count, unit)
    if not count or not sized[0][1]:
        return operands.note_empty(core, name, sized[0][0])
    room = admit(core, name, sized, temp, per_element * unit, per_element * longest, in_place)
    if room is None:
        return
    chunk = min(longest, room.get_length() // per_element // unit * unit) if work else count
    starts = (chunk * sum(each.size for each in work[:place]) for place in range(len(work)))
    arrays = [room[start].reinterpret_cast(dtype) for start, dtype in zip(starts, work)]
    with library_call(core, name, room.get_length()) as call:
        for row in rows:
            for start in range(0, count, chunk):
                call.passes += 1
                views = [each[start] if isinstance(each, LocalTensor) else each for each in row]
                _one_pass(steps, views, arrays, min(chunk, count - start))


@decoded_once
def _one_pass(steps: Steps, views: Sequence[Any], work: Tensors, n: int) -> None:
    steps(*views, work, n)

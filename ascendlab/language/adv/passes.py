"""Runs steps as a library call: checks its operands, cuts its scratch into work arrays, and makes passes."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ascendlab.language import operands
from ascendlab.language.adv.checked import Checked
from ascendlab.language.basic import masks
from ascendlab.language.decoding import decoded_once
from ascendlab.language.tensors import LocalTensor
from ascendlab.machine.core import Core
from ascendlab.machine.dtypes import DataType, int4
from ascendlab.machine.intervals import round_up
from ascendlab.wording import tr

Tensors = Sequence[LocalTensor]
Steps = Callable[..., None]
"""`steps(y, *inputs, work, n)` makes n elements of y. An input is a tensor, a number or an option."""
Sized = Sequence[tuple[LocalTensor, int]]
"""The destination and then the sources, each with the elements that the call touches."""


def count_or_all(core: Core, name: str, count: Any, src: LocalTensor) -> int:
    if isinstance(count, LocalTensor):
        message = tr("{name} takes the count before the scratch tensor", name=name)
        core.halt("bad-parameter", message, tr("pass the count first."))
    return masks.count_form(core, name, src.get_size() if count is None else count)


def begin_passes(
    call: Checked, sized: Sized, count: int, work: Sequence[DataType], in_place: bool = False, unit: int = 32,
    reserved: int = 0,
) -> tuple[Tensors, int]:  # fmt: skip
    """Open the call. Returns the work arrays and their length, a multiple of `unit` that need not exceed `count`.

    They come after `reserved` bytes of the scratch. With `in_place`, the destination may start where a source does.
    """
    per_element, chunk = sum(each.size for each in work), round_up(count, unit)
    if work:
        chunk = max(min(chunk, (call.scratch.nbytes - reserved) // per_element // unit * unit), unit)
    target, *sources = ((each, -(-n // 2) if each.dtype is int4 else n) for each, n in sized)
    shared = [(target[0], each) for each, _ in sources if in_place]
    room = call.begin([target], sources, (reserved + chunk * per_element) // 4, *shared)
    starts = (reserved + chunk * sum(each.size for each in work[:place]) for place in range(len(work)))
    return [room[start // 4].reinterpret_cast(dtype) for start, dtype in zip(starts, work)], chunk


def make_passes(
    call: Checked, steps: Steps, rows: Iterable[Sequence[Any]], count: int, work: Tensors, chunk: int
) -> None:
    """Each of `rows` is a destination and its inputs, `count` elements long."""
    for row in rows:
        for start in range(0, count, chunk):
            call.record.passes += 1
            views = [each[start] if isinstance(each, LocalTensor) else each for each in row]
            _one_pass(steps, views, work, min(chunk, count - start))


def in_passes(
    name: str, steps: Steps, row: Sequence[Any], count: int, temp: LocalTensor | None, work: Sequence[DataType],
    in_place: bool = False, unit: int = 32,
) -> None:  # fmt: skip
    """A whole call on `count` elements of each tensor in `row`, which starts with the destination."""
    with Checked(name, temp, row[0]) as call:
        if not count:
            return operands.note_empty(call.core, name, row[0])
        sized = [(each, count) for each in row if isinstance(each, LocalTensor)]
        make_passes(call, steps, [row], count, *begin_passes(call, sized, count, work, in_place, unit))


@decoded_once
def _one_pass(steps: Steps, views: Sequence[Any], work: Tensors, n: int) -> None:
    steps(*views, work, n)

"""What instructions do to memory. Nothing here checks a rule, so a finished trace can be replayed with it."""

from dataclasses import replace

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.machine.memory import POISON, Memory
from ascendlab.machine.patterns import Form, Lanes, Rows
from ascendlab.machine.trace import UB, Row, Span

FIRST_ELEMENT = "first"
"""A padded load's filler when it was given no padding: copies of the row's first element."""
ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum}


def calculate(memory: Memory, row: Row) -> None:
    """Any vector instruction: read the sources, compute, write the result and its marks."""
    op, dst = row.op, row.dst
    assert op.compute and dst
    values, defined = [], True
    for span in row.srcs:
        values.append(memory.read(span) if span.pattern or span.window else memory.views[span].values)
        defined = defined and memory.all_defined(span)
    result = op.compute(*values, *row.args)
    marks = None
    if not defined:
        sources = [memory.read_marks(span) for span in row.srcs]
        marks = op.flow(values, sources, *row.args) if op.flow else np.any([m != 0 for m in sources], axis=0)
    if memory.origins.alert:
        memory.origins.follow(row, values, result, marks)
    if defined and not dst.pattern and not dst.window:
        view = memory.views[dst]
        view.values[:] = result
        view.marks[:] = view.clean
    else:
        memory.write(dst, result)
        memory.write_marks(dst, marks)


def calculate_in_turn(memory: Memory, row: Row) -> None:
    """Repeat by repeat, for an instruction whose repeats read what earlier ones wrote."""
    assert row.dst and isinstance(row.dst.pattern, Lanes)
    for repeat in range(row.dst.pattern.form.repeats):
        dst, *srcs = (_one_repeat(span, repeat) for span in (row.dst, *row.srcs))
        calculate(memory, replace(row, dst=dst, srcs=tuple(srcs)))


def _one_repeat(span: Span, repeat: int) -> Span:
    assert isinstance(span.pattern, Lanes)
    width, _, mask, stop = span.pattern.form
    form = Form(width, 1, mask, min(width, stop - repeat * width))
    return replace(
        span, start=span.start + repeat * span.pattern.repeat_stride, pattern=span.pattern._replace(form=form)
    )


def reduce_with_scratch(memory: Memory, row: Row) -> None:
    """A reduction whose last argument is a work area, which is left undefined unless the result lies there."""
    assert row.dst
    calculate(memory, row)
    result, marks = memory.read(row.dst).copy(), memory.read_marks(row.dst).copy()
    scratch = row.args[-1]
    memory.ub[max(scratch.start, 0) : scratch.end] = memory.mark_array[max(scratch.start, 0) : scratch.end] = POISON
    memory.write(row.dst, result)
    memory.write_marks(row.dst, marks)


def load(memory: Memory, row: Row) -> None:
    """GM to UB. A padded load's arguments are the elements of left padding and the filler."""
    dst, src = row.dst, row.srcs[0]
    assert dst
    if row.args or src.pattern or src.window or dst.pattern or dst.window:
        values, undefined = memory.read(src), _in_last_block(src)
        if row.args:
            values, undefined = _pad(values, undefined, dst, *row.args)
        memory.write(dst, values)
        memory.write_marks(dst, undefined)
    else:
        view = memory.views[dst]
        view.data[:] = memory.gm_data[src.array][src.start : src.end]
        view.marks[:] = view.clean
    if memory.origins.alert:
        memory.origins.write(dst)


def _in_last_block(src: Span) -> Array | None:
    """Which elements only finish the array's last block. They earned no error, so they must not be used."""
    if src.window and src.start >= 0 and src.start < src.window[1] and src.end - src.window[1] < 32:
        return src.addresses() >= src.window[1]
    return None


def _pad(values: Array, undefined: Array | None, dst: Span, left: int, filler: object) -> tuple[Array, Array]:
    rows = dst.pattern.number if isinstance(dst.pattern, Rows) else 1
    values = values.reshape(rows, -1)
    padded = np.full((rows, dst.nbytes // rows), POISON, np.uint8).view(values.dtype)
    marks = np.full(padded.shape, filler is None)
    if filler is not None:
        padded[:] = values[:, :1] if isinstance(filler, str) else filler
    data = slice(left, left + values.shape[1])
    padded[:, data] = values
    marks[:, data] = False if undefined is None else undefined.reshape(rows, -1)
    return padded.ravel(), marks.ravel()


def store(memory: Memory, row: Row) -> None:
    """UB to GM. An atomic store's argument is how it combines with what is there."""
    dst, src = row.dst, row.srcs[0]
    assert dst
    if row.args:
        values = memory.read(dst).copy(), memory.read(src)
        result = ATOMICS[row.args[0]](*values)
        memory.write(dst, result)
        if dst.dtype.is_float():
            memory.origins.atomic_out(row, values, result)
    elif src.pattern or src.window or dst.pattern or dst.window:
        memory.write(dst, memory.read(src))
    else:
        memory.gm_data[dst.array][dst.start : dst.end] = memory.views[src].data
    if memory.origins.alert:
        memory.origins.carry_out(src, dst)


def set_value(memory: Memory, row: Row) -> None:
    dst = row.dst
    assert dst
    value = np.array(row.args, dst.dtype.numpy)
    memory.write(dst, value)
    if dst.array == UB:
        memory.write_marks(dst, None)
        if memory.origins.alert:
            memory.origins.follow(row, [], value, None)
    elif memory.origins.alert:
        memory.origins.scalar_out(row, value)


def forget(memory: Memory, row: Row) -> None:
    """A buffer changes hands: its bytes stay, and count as undefined."""
    assert row.dst
    view = memory.views[row.dst]
    view.marks[:] = view.poison


def excuse(memory: Memory, row: Row) -> None:
    """Leave bytes as they are but stop calling them undefined, since a finding already explains them."""
    assert row.dst
    memory.mark_array[max(row.dst.start, 0) : max(row.dst.end, 0)] = 0

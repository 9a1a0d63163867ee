"""What instructions do to memory. Nothing here checks a rule, so a finished trace can be replayed with it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import reduce

import numpy as np

from ascendlab.machine.dtypes import Array
from ascendlab.machine.hardware import GM
from ascendlab.machine.isa import Instruction, Span
from ascendlab.machine.memory import POISON, Memory
from ascendlab.machine.patterns import Form, Lanes, Matrix, Rows

FIRST_ELEMENT = "first"
"""A padded load's filler when it was given no padding: copies of the row's first element."""
ATOMICS = {"add": np.add, "max": np.maximum, "min": np.minimum}


def calculate(memory: Memory, instruction: Instruction) -> None:
    """Any vector instruction: read the sources, compute, write the result and its marks."""
    op, dst = instruction.op, instruction.dst
    assert op.compute and dst
    values, defined, views = [], True, memory.views
    for span in instruction.srcs:
        if span.pattern or span.legal_range:
            values.append(memory.read(span))
            defined = defined and (memory.all_defined(span) or not memory.read_marks(span).any())
        else:
            view = views[span]
            values.append(view.values)
            defined = defined and view.store.mark_bytes.startswith(view.clean, span.start)
    result = op.compute(*values, *instruction.args)
    marks = None
    if not defined:
        sources = [memory.read_marks(span) for span in instruction.srcs]
        marks = op.flow(values, sources, *instruction.args) if op.flow else in_any(sources)
    if memory.watcher.alert:
        memory.watcher.computed(instruction, values, result, marks)
    if defined and not dst.pattern and not dst.legal_range:
        view = views[dst]
        view.values[...] = result
        view.marks[:] = view.clean
    else:
        memory.write(dst, result)
        memory.write_marks(dst, marks)


def in_any(marks: list[Array]) -> Array:
    """The lanes that are undefined in any of the sources."""
    return reduce(np.logical_or, [each != 0 for each in marks])


def take(sources: Sequence[Array], places: Array) -> Array:
    """The elements at `places` of the sources of the first one's type, laid end to end. Place -1 holds a zero."""
    data = [each for each in sources if each.dtype == sources[0].dtype]
    return np.concatenate([*data, np.zeros(1, data[0].dtype)])[places]


def calculate_in_turn(memory: Memory, instruction: Instruction) -> None:
    """Repeat by repeat, for an instruction whose repeats read what earlier ones wrote."""
    assert instruction.dst and isinstance(instruction.dst.pattern, Lanes)
    for repeat in range(instruction.dst.pattern.form.repeats):
        dst, *srcs = (_one_repeat(span, repeat) for span in (instruction.dst, *instruction.srcs))
        calculate(memory, replace(instruction, dst=dst, srcs=tuple(srcs)))


def _one_repeat(span: Span, repeat: int) -> Span:
    assert isinstance(span.pattern, Lanes)
    width, _, mask, stop = span.pattern.form
    form = Form(width, 1, mask, min(width, stop - repeat * width))
    start = span.start + repeat * span.pattern.repeat_stride
    return replace(span, start=start, pattern=span.pattern._replace(form=form))


def reduce_with_scratch(memory: Memory, instruction: Instruction) -> None:
    """A reduction with a work area, which is left undefined unless the result lies there."""
    assert instruction.dst and instruction.scratch
    calculate(memory, instruction)
    result, marks = memory.read(instruction.dst).copy(), memory.read_marks(instruction.dst).copy()
    scratch, store = instruction.scratch, memory.stores[instruction.scratch.space]
    store.data[max(scratch.start, 0) : scratch.end] = store.marks[max(scratch.start, 0) : scratch.end] = POISON
    memory.write(instruction.dst, result)
    memory.write_marks(instruction.dst, marks)


def load(memory: Memory, instruction: Instruction) -> None:
    """From GM. A padded load's arguments are the elements of left padding and the filler."""
    dst, src = instruction.dst, instruction.srcs[0]
    assert dst
    if instruction.args or src.pattern or src.legal_range or dst.pattern or dst.legal_range:
        values, undefined = memory.read(src), _in_last_block(src)
        if instruction.args:
            values, undefined = _pad(values, undefined, dst, *instruction.args)
        memory.write(dst, values)
        memory.write_marks(dst, undefined)
    else:
        view = memory.views[dst]
        view.data[:] = memory.gm_data[src.array][src.start : src.end]
        view.marks[:] = view.clean


def _in_last_block(src: Span) -> Array | None:
    """Which elements only finish the array's last block. They earned no error, so they must not be used."""
    if src.legal_range and src.start >= 0 and src.start < src.legal_range[1] and src.end - src.legal_range[1] < 32:
        return src.addresses() >= src.legal_range[1]
    return None


def _pad(values: Array, undefined: Array | None, dst: Span, left: int, filler: object) -> tuple[Array, Array]:
    rows = dst.pattern.number if isinstance(dst.pattern, Rows) else 1
    rows = dst.pattern.rows.length if isinstance(dst.pattern, Matrix) else rows
    values = values.reshape(rows, -1)
    padded = np.full((rows, dst.nbytes // rows), POISON, np.uint8).view(values.dtype)
    marks = np.full(padded.shape, filler is None)
    if filler is not None:
        padded[:] = values[:, :1] if isinstance(filler, str) else filler
    data = slice(left, left + values.shape[1])
    padded[:, data] = values
    marks[:, data] = False if undefined is None else undefined.reshape(rows, -1)
    return padded.ravel(), marks.ravel()


def store(memory: Memory, instruction: Instruction) -> None:
    """To GM, through any conversion. An atomic store's arguments are its mode, and the line that set it."""
    dst, src = instruction.dst, instruction.srcs[0]
    assert dst
    if instruction.args or instruction.op.compute:
        values = [memory.read(span) for span in instruction.srcs]
        result = instruction.op.compute(*values) if instruction.op.compute else values[0]
        if instruction.args:
            values = [memory.read(dst), result]
            result = ATOMICS[instruction.args[0]](*values)
        if instruction.args or memory.watcher.alert:
            memory.watcher.computed(instruction, values, result, None)
        memory.write(dst, result)
    elif src.pattern or src.legal_range or dst.pattern or dst.legal_range:
        memory.write(dst, memory.read(src))
    else:
        memory.gm_data[dst.array][dst.start : dst.end] = memory.views[src].data


def set_value(memory: Memory, instruction: Instruction) -> None:
    dst = instruction.dst
    assert dst
    value = np.array(instruction.args, dst.dtype.numpy)
    if memory.watcher.alert:
        memory.watcher.computed(instruction, [], value, None)
    memory.write(dst, value)
    if dst.space != GM:
        memory.write_marks(dst, None)


def forget(memory: Memory, instruction: Instruction) -> None:
    """A buffer changes hands: its bytes stay, and count as undefined."""
    assert instruction.dst
    view = memory.views[instruction.dst]
    view.marks[:] = view.poison


def suppress_undefined(memory: Memory, instruction: Instruction) -> None:
    """Leave bytes as they are but stop calling them undefined, since a finding already explains them."""
    assert instruction.dst
    memory.stores[instruction.dst.space].marks[max(instruction.dst.start, 0) : max(instruction.dst.end, 0)] = 0

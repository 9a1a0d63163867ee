"""Undefined data may move and be computed on. It is a mistake only once it reaches GM or a scalar."""

from collections import deque

import numpy as np

from ascendlab.machine import intervals
from ascendlab.machine.findings import ERROR, WARNING
from ascendlab.machine.hardware import BLOCK, GM, L0C
from ascendlab.machine.isa import DATA, MMAD, Span
from ascendlab.machine.state import CoreState
from ascendlab.wording import later, sentences, tr

_MOST_LEADS = 200
_FILLER_HINTS = {
    "data_copy": later("data_copy_pad writes exactly the bytes that you have computed."),
    "data_copy_pad": later("store only the bytes that you have computed, or fill the tensor with duplicate first."),
}
_HINT = later("check that every element used was first copied in or computed: compare the counts along the way.")


def check_store(core: CoreState, index: int) -> None:
    row = core.rows[index]
    src, dst = row.srcs[0], row.dst
    assert dst
    array = core.arrays[dst.array]
    targets = dst.addresses()
    marked = core.memory.read_marks(src) != 0
    bad = marked & (targets >= 0) & (targets < array.nbytes)
    if not bad.any():
        return
    blocks = src.addresses() // BLOCK
    filler = not row.args and row.op.name in _FILLER_HINTS and bool(np.isin(blocks[bad], blocks[~marked]).all())
    where = array.slices(intervals.merge_arrays(targets[bad], targets[bad] + dst.dtype.size))
    core.report(
        "uninitialized",
        tr("{name} fills out a block with undefined data at {where}", name=row.op.name, where=where)
        if filler
        else tr("{name} writes undefined data to {where}", name=row.op.name, where=where),
        _FILLER_HINTS[row.op.name] if filler else _HINT,
        _source(core, src, int(src.addresses()[bad.argmax()]), index),
        row=index,
        severity=WARNING if filler else ERROR,
    )


def check_scalar(core: CoreState, index: int) -> None:
    span = core.rows[index].srcs[0]
    if span.space != GM and not core.memory.all_defined(span) and core.memory.read_marks(span).any():
        message = tr(
            "{name} reads undefined data from {element}",
            name=core.trace.name_at(index),
            element=_element(core, span, span.start),
        )
        core.report("uninitialized", message, _HINT, _source(core, span, span.start, index), row=index)


def _element(core: CoreState, span: Span, address: int) -> str:
    if span.buffer < 0:
        return core.chip.spaces[span.space].name
    buffer = core.trace.buffers[span.buffer]
    element = (address - buffer.span.start) // span.dtype.size
    return tr("element {element} of `{name}`", element=element, name=core.names.of(buffer.region))


def _source(core: CoreState, span: Span, address: int, index: int) -> str:
    """Follow one undefined element back, lane by lane, to the buffer where nothing wrote it."""
    if core.log.has_seen("uninitialized", core.rows[index].site):
        return ""
    leads: deque[tuple[Span, int, int]] = deque([(span, address, index)])
    through = ""
    for _ in range(_MOST_LEADS):
        if not leads:
            break
        span, address, reader = leads.popleft()
        writer = _last_writer(core, span, address, reader)
        if writer is None:
            element, name = _element(core, span, address), core.trace.name_at(reader)
            memory = core.chip.spaces[span.space].name
            return sentences(
                tr("Nothing wrote {element}.", element=element)
                if reader == index
                else tr(
                    "Nothing wrote {element}, and {name} on line {line} reads it.",
                    element=element, name=name, line=core.line_of(reader),
                ),
                tr("The device would use whatever was left in {memory}.", memory=memory),
            )  # fmt: skip
        row = core.rows[writer]
        assert row.dst
        through = through or tr(
            "It comes through {name} on line {line}.", name=core.trace.name_at(writer), line=core.line_of(writer)
        )
        if row.op.picks:  # by what the sources hold now, which is the best that is known
            lanes = np.flatnonzero(row.dst.addresses() + row.dst.dtype.size > address)
            lanes = lanes[row.dst.addresses()[lanes] <= address]
            for source, own in row.picked([core.memory.read(each) for each in row.srcs], lanes):
                marked = np.flatnonzero(core.memory.read_marks(source))
                leads += [(source, int(source.addresses()[each]), writer) for each in (*own[:1], *marked[:1])]
            continue
        if row.op.kind == MMAD:
            if row.srcs[-1] is row.dst and not any(each.dst and each.dst.space == L0C for each in core.rows[:writer]):
                return sentences(
                    through, tr("It adds to L0C, which nothing has written: the first needs cmatrix_init_val=True.")
                )
            return sentences(
                through, tr("One of its operands is undefined there: compare m and n with the sizes of the loads.")
            )
        lane = int(np.argmax(row.dst.addresses() == address - (address - row.dst.start) % row.dst.dtype.size))
        for source in (each for each in dict.fromkeys(row.srcs) if each.space != GM):
            addresses = source.addresses()
            leads.append((source, int(addresses[lane] if len(addresses) == row.dst.count else addresses[-1]), writer))
    return through


def _last_writer(core: CoreState, span: Span, address: int, before: int) -> int | None:
    """The row that wrote a byte since its buffer was last allocated, looking a bounded way back."""
    for index in range(before - 1, max(before - 5000, -1), -1):
        row = core.rows[index]
        if row.dst and row.dst.space == span.space and row.dst.start <= address < row.dst.end:
            if row.op.name == "alloc_tensor":
                return None
            if row.op.kind in DATA and any(start <= address < end for start, end in row.dst.runs()):
                return index
    return None

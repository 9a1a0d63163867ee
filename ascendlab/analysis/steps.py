"""A core's rows as the calls that the kernel made: a library call is one step, however many rows it issued."""

from ascendlab.machine.isa import BARRIER, REDUCE
from ascendlab.machine.trace import ALLOCATED, DEQUEUED, FREE, QUEUED, CoreTrace

STATE_AFTER = {"alloc_tensor": ALLOCATED, "enque": QUEUED, "deque": DEQUEUED, "free_tensor": FREE}
_AT_THE_END = ("free_all_event", "end")


def closing(core: CoreTrace) -> int:
    """The first of the rows that end the kernel, which no line of it asked for."""
    first = len(core.rows)
    while first and core.rows[first - 1].op.name in _AT_THE_END:
        first -= 1
    return first


def of(core: CoreTrace) -> list[range]:
    calls = {call.first: call.end for call in core.calls if call.end > call.first}
    rows, steps, start = core.rows, [], 0
    while start < len(rows):
        first, end = rows[start], calls.get(start, start + 1)
        while end < len(rows) and (
            (first.op.name == rows[end].op.name == "init_buffer" and rows[end].site == first.site)
            or (first.op.name in _AT_THE_END and rows[end].op.name in _AT_THE_END)
            or (first.op.kind == REDUCE and rows[end].op.kind == BARRIER and rows[end].site == first.site)
        ):
            end += 1
        steps.append(range(start, end))
        start = end
    return steps

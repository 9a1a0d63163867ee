"""A finished trace, as a program for the oracle.

The order that a library call gives its own steps is left out, so judge a trace that has one with auto-sync on.
"""

from oracle import ATOMIC, READ, WRITE, Access, Step

DATA = ("load", "store", "vector", "reduce", "scalar")


def program_of(trace):
    return [[_step(row) for row in core.rows] for core in trace.cores]


def strays(trace, array_bytes):
    """(core, index) of each row with an operand outside its UB buffer or its array. `array_bytes` is by array."""
    found = []
    for number, core in enumerate(trace.cores):
        for index, row in enumerate(core.rows):
            for _, span in _operands(row):
                if span is row.gm:
                    low, high = 0, array_bytes[span.array]
                else:
                    ((low, high),) = core.buffers[span.buffer].span.runs()
                if any(start < low or end > high for start, end in span.runs()):
                    found.append((number, index))
    return found


def _operands(row):
    if row.op.kind not in DATA:
        return []
    operands = [(READ, span) for span in row.srcs]
    if row.dst:
        operands.append((ATOMIC if row.op.kind == "store" and row.args else WRITE, row.dst))
    if row.scratch:
        operands.append((WRITE, row.scratch))
    return operands


def _step(row):
    accesses = (Access(how, span.array if span is row.gm else None, tuple(span.runs())) for how, span in _operands(row))
    on = row.args[0] if row.op.kind in ("barrier", "sync-all") else row.flag
    return Step(row.op.kind, row.pipe, tuple(accesses), on)

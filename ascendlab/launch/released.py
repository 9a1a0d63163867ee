"""What ascendlab 0.1.0 called things, so that the runs that it pickled still open.

A pickle names each class and function by its module, and each field by its name.
"""

import sys

from ascendlab.language import api  # noqa: F401 (it imports the modules named below)
from ascendlab.machine import execute, hardware, isa, trace
from ascendlab.machine.hardware import GM, UB
from ascendlab.machine.isa import Flag

sys.modules["ascendlab.machine.chips"] = hardware
for _name in "arithmetic casts copies masks rearrange reductions scalars selection sync vector".split():
    sys.modules[f"ascendlab.language.{_name}"] = sys.modules[f"ascendlab.language.basic.{_name}"]
vars(trace).update(vars(isa) | vars(trace), Row=isa.Instruction)
vars(execute).update(excuse=execute.suppress_undefined)
isa.Span.window = isa.Span.legal_range  # type: ignore[attr-defined, misc]
trace.Buffer.rows = trace.Buffer.latest = property(None, lambda buffer, cached: None)  # type: ignore[attr-defined]


def upgrade(old: trace.Trace) -> None:
    """Fill in what a trace of format 1 lacks. It had vector cores only, and a span in UB had an array of -1."""
    vars(old).pop("_transfers", None)
    for core in (core for core in old.cores if not hasattr(core, "kind")):  # two runs may share a trace
        core.kind, core.edges = old.chip.kinds["vector"], {row: tuple(pipes) for row, pipes in core.edges.items()}
        core.empty, core.callers, core.heard, core.follows = [], [], {}, {}
        for region in core.regions:
            region.space = UB
        for buffer in core.buffers:
            buffer.flag, buffer.span.space, buffer.decoded = _flag(buffer.flag), UB, {}
            buffer.unused_ids = []
        for row in dict.fromkeys(core.rows):
            row.flag, row.scratch = _flag(row.flag), None
            if row.op.run is execute.reduce_with_scratch:
                row.args, row.scratch = row.args[:-1], row.args[-1]
            for span in filter(None, (row.dst, row.scratch, *row.srcs)):
                span.space = UB if span.array == -1 else GM


def _flag(number: object) -> Flag | None:
    """A flag was `16 * id + 4 * source + target`, and no flag was -1."""
    if not isinstance(number, int) or number < 0:
        return None
    return Flag(number // 4 % 4, number % 4, number // 16)

"""How much UB, GM traffic and work a run had."""

from dataclasses import dataclass

from ascendlab.machine.intervals import Interval, merge, total
from ascendlab.machine.trace import DATA, REDUCE, SCALAR, UB, VECTOR, CoreTrace, Trace


@dataclass
class Usage:
    ub_bytes: int
    """The most that one core's buffers took."""
    scratch_bytes: int
    """The most free UB that one core's library calls touched."""
    read_bytes: int
    written_bytes: int
    core_bytes: list[int]
    """GM traffic of each core."""
    tiles: int
    """On the core with the most."""
    vector_instructions: int
    scalar_accesses: int

    @property
    def idle_cores(self) -> int:
        return self.core_bytes.count(0)


def of(trace: Trace) -> Usage:
    use = Usage(0, 0, 0, 0, [], 0, 0, 0)
    for core in trace.cores:
        moved = 0
        for row in core.rows:
            kind = row.op.kind
            use.vector_instructions += kind in (VECTOR, REDUCE)
            use.scalar_accesses += kind == SCALAR
            if kind in DATA and (span := row.gm):
                moved += span.nbytes
                if span is row.dst:
                    use.written_bytes += span.nbytes
        use.core_bytes.append(moved)
        owned = merge((region.start, region.end) for region in core.regions if region.kind != "scratch")
        use.ub_bytes, use.scratch_bytes = (
            max(use.ub_bytes, total(owned)),
            max(use.scratch_bytes, total(scratch_used(core))),
        )
    use.read_bytes = sum(use.core_bytes) - use.written_bytes
    use.tiles = max((max(core.tiles) + 1 for core, moved in zip(trace.cores, use.core_bytes) if moved), default=0)
    return use


def scratch_used(core: CoreTrace) -> list[Interval]:
    """The free UB that library calls wrote to."""
    borrowed = {index for index, buffer in enumerate(core.buffers) if buffer.region.kind == "scratch"}
    if not borrowed:
        return []
    written = {row.dst for row in core.rows if row.dst and row.dst.array == UB and row.dst.buffer in borrowed}
    return merge((span.start, span.end) for span in written)

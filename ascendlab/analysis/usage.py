"""How much UB, GM traffic and work a run had."""

from collections import Counter
from dataclasses import dataclass

from ascendlab.machine.hardware import UB
from ascendlab.machine.intervals import Interval, merge, total
from ascendlab.machine.isa import REDUCE, SCALAR, VECTOR
from ascendlab.machine.trace import CoreTrace, Trace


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
    by_shape = {}
    for twin, cores in Counter(trace.twins).items():
        core = trace.cores[twin]
        kinds, copies = Counter([row.op.kind for row in core.rows]), [core.rows[index] for index in core.gm_rows]
        read = sum(span.nbytes for row in copies for span in row.srcs if span is row.gm)
        written = sum(row.dst.nbytes for row in copies if row.dst and row.dst is row.gm)
        use.vector_instructions += cores * (kinds[VECTOR] + kinds[REDUCE])
        use.scalar_accesses += cores * kinds[SCALAR]
        use.read_bytes += cores * read
        use.written_bytes += cores * written
        by_shape[twin] = read + written
        if by_shape[twin]:
            use.tiles = max(use.tiles, max(core.tiles) + 1)
    use.core_bytes = [by_shape[twin] for twin in trace.twins]
    use.ub_bytes = bytes_taken(trace, UB)
    use.scratch_bytes = max(total(scratch_used(core)) for core in trace.cores)
    return use


def bytes_taken(trace: Trace, space: int) -> int:
    """The most that one core's buffers took of a memory."""
    owned = {
        tuple((each.start, each.end) for each in core.regions if each.kind != "scratch" and each.space == space)
        for core in trace.cores
        if space in core.kind.spaces
    }
    return max((total(merge(ranges)) for ranges in owned), default=0)


def scratch_used(core: CoreTrace) -> list[Interval]:
    """The free UB that library calls wrote to."""
    borrowed = {index for index, buffer in enumerate(core.buffers) if buffer.region.kind == "scratch"}
    if not borrowed:
        return []
    written = {row.dst for row in core.rows}
    return merge((span.start, span.end) for span in written if span and span.buffer in borrowed)

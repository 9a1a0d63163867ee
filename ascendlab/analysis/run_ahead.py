"""Nothing may hold a setter back, and yet its receiver may keep up. Only the time estimate can tell."""

from bisect import bisect_right

from ascendlab.analysis.timing import Timing
from ascendlab.machine.findings import ERROR, Finding
from ascendlab.machine.hardware import CROSS_CORE_COUNT
from ascendlab.machine.isa import AWAIT
from ascendlab.machine.trace import Trace
from ascendlab.wording import tr


def judge(trace: Trace, doubts: dict[tuple[int, int], Finding]) -> None:
    """`doubts` are warnings, by core and flag. One becomes an error if that counter does overflow."""
    times = Timing(trace).cores if doubts else []
    for (receiver, number), finding in doubts.items():
        core = trace.cores[receiver]
        waits = [row for row in core.heard if core.rows[row].op.kind == AWAIT and core.rows[row].args[0] == number]
        taken = [times[receiver].start[row] for row in waits]
        risen = [max(times[each].done[row] for each, row in core.heard[wait]) for wait in waits]
        highest = max((count + 1 - bisect_right(taken, time) for count, time in enumerate(risen)), default=0)
        if highest > CROSS_CORE_COUNT and finding.severity != ERROR:
            finding.severity = ERROR
            finding.detail = tr(
                "By the time estimate it gets {highest} sets ahead, so the device would abort or hang.", highest=highest
            )

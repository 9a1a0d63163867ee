"""A run's summary card. Its plain text holds no time, so that it stays the same when the cost model is refitted."""

from collections import Counter
from html import escape
from typing import TYPE_CHECKING

from ascendlab.analysis import usage
from ascendlab.machine.findings import AMBER, ERROR, GREEN, RED, Finding, report
from ascendlab.machine.hardware import L0A, L0B, L0C, L1
from ascendlab.machine.trace import Trace
from ascendlab.wording import plural

if TYPE_CHECKING:
    from ascendlab.analysis.activity import Activity
    from ascendlab.analysis.timing import Timing


def heading(trace: Trace, findings: list[Finding]) -> str:
    errors = sum(finding.severity == ERROR for finding in findings)
    counts = [plural(count, noun) for count, noun in ((errors, "error"), (len(findings) - errors, "warning")) if count]
    kinds = Counter(f"{core.kind.name} core" if trace.task.cubes else "core" for core in trace.cores)
    cores = " and ".join(plural(count, kind) for kind, count in kinds.items())
    return f"{trace.kernel} on {cores} of a modelled {trace.chip.name}: {', '.join(counts) or 'no findings'}"


def _facts(trace: Trace) -> list[tuple[str, str]]:
    use = usage.of(trace)
    scratch = f", and {use.scratch_bytes:,} borrowed as scratch" if use.scratch_bytes else ""
    idle = f"; {plural(use.idle_cores, 'core')} idle" if use.idle_cores else ""
    usable = trace.chip.usable_ub_bytes
    over = f" ({use.ub_bytes - usable:,} too many)" if use.ub_bytes > usable else ""
    cube = [(trace.chip.spaces[space], usage.bytes_taken(trace, space)) for space in (L1, L0A, L0B, L0C)]
    return [
        *((space.name, f"{taken:,} of {space.nbytes:,} bytes") for space, taken in cube if taken),
        *([("UB", f"{use.ub_bytes:,} of {usable:,} usable bytes{over}{scratch}")] if trace.task.vectors else []),
        ("GM", f"{use.read_bytes:,} bytes read, {use.written_bytes:,} written"),
        ("work", f"{plural(use.tiles, 'tile')} on the busiest core{idle}"),
    ]


def text(trace: Trace, findings: list[Finding]) -> str:
    lines = [heading(trace, findings), *(f"  {name:<5}{value}" for name, value in _facts(trace))]
    return "\n".join(lines) + (f"\n\n{report(findings)}" if findings else "")


def estimates(timing: "Timing", findings: list[Finding], slowest: "Activity | None" = None) -> list[tuple[str, str]]:
    """A kernel with an error needs mending before tuning, so it gets no advice."""
    from ascendlab.analysis.advice import Advice

    if any(each.severity == ERROR for each in findings):
        return [("time", timing.verdict)]
    advice = Advice(timing, slowest)
    return [("time", timing.verdict), ("cost", advice.costliest), ("next", advice.change)]


def html(trace: Trace, findings: list[Finding], timing: "Timing | None") -> str:
    facts = _facts(trace) + (estimates(timing, findings) if timing else [])
    colour = RED if any(each.severity == ERROR for each in findings) else AMBER if findings else GREEN
    row = '<div style="display:flex"><span style="flex:0 0 3.5em;opacity:.7">{}</span><span>{}</span></div>'
    rows = "".join(row.format(name, escape(value)) for name, value in facts)
    style = f"border-left:4px solid {colour};padding:2px 8px;line-height:1.5"
    card = f'<div style="{style}"><b>{escape(heading(trace, findings))}</b>{rows}</div>'
    return card + "".join(finding._repr_html_() for finding in findings)

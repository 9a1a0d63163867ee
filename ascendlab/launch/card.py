"""A run's summary card. Its plain text holds no time, so that it stays the same when the cost model is refitted."""

from html import escape
from typing import TYPE_CHECKING

from ascendlab.analysis import usage
from ascendlab.machine.findings import report
from ascendlab.machine.intervals import plural

if TYPE_CHECKING:
    from ascendlab.launch.run import Run


def heading(run: "Run") -> str:
    trace, errors = run.trace, len(run.errors)
    counts = [
        plural(count, noun) for count, noun in ((errors, "error"), (len(run.findings) - errors, "warning")) if count
    ]
    return (
        f"{trace.kernel} on {plural(len(trace.cores), 'core')} of a modelled {trace.chip.name}: "
        f"{', '.join(counts) or 'no findings'}"
    )


def _facts(run: "Run") -> list[tuple[str, str]]:
    use = usage.of(run.trace)
    scratch = f", and {use.scratch_bytes:,} borrowed as scratch" if use.scratch_bytes else ""
    idle = f"; {plural(use.idle_cores, 'core')} idle" if use.idle_cores else ""
    return [
        ("UB", f"{use.ub_bytes:,} of {run.trace.chip.ub_bytes:,} bytes{scratch}"),
        ("GM", f"{use.read_bytes:,} bytes read, {use.written_bytes:,} written"),
        ("work", f"{plural(use.tiles, 'tile')} on the busiest core{idle}"),
    ]


def text(run: "Run") -> str:
    lines = [heading(run), *(f"  {name:<5}{value}" for name, value in _facts(run))]
    return "\n".join(lines) + (f"\n\n{report(run.findings)}" if run.findings else "")


def html(run: "Run") -> str:
    facts = _facts(run)
    if not any(core.halted for core in run.trace.cores):
        facts.append(("time", run.timing.verdict))
    colour = "#D55E00" if run.errors else "#B07A00" if run.findings else "#009E73"
    rows = "".join(
        '<div style="display:flex"><span style="flex:0 0 '
        f'3.5em;opacity:.7">{name}</span><span>{escape(value)}</span></div>'
        for name, value in facts
    )
    card = (
        f'<div style="border-left:4px solid {colour};padding:2px '
        f'8px;line-height:1.5"><b>{escape(heading(run))}</b>{rows}</div>'
    )
    return card + "".join(finding._repr_html_() for finding in run.findings)

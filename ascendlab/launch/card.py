"""A run's summary card. Its plain text holds no time, so that it stays the same when the cost model is refitted."""

from collections import Counter
from html import escape
from typing import TYPE_CHECKING

from ascendlab.analysis import usage
from ascendlab.machine.findings import AMBER, ERROR, GREEN, RED, Finding, report
from ascendlab.machine.hardware import L0A, L0B, L0C, L1
from ascendlab.machine.trace import Trace
from ascendlab.wording import clauses, columns, commas, listing, plural, tr

if TYPE_CHECKING:
    from ascendlab.analysis.activity import Activity
    from ascendlab.analysis.timing import Timing


def heading(trace: Trace, findings: list[Finding]) -> str:
    errors = sum(finding.severity == ERROR for finding in findings)
    warnings = len(findings) - errors
    counts = [*([plural(errors, "error")] if errors else []), *([plural(warnings, "warning")] if warnings else [])]
    kinds = Counter(core.kind.name for core in trace.cores)
    amounts = [trace.chip.kinds[kind].amount(count) for kind, count in kinds.items()]
    cores, outcome = (
        listing(amounts) if trace.task.cubes else plural(len(trace.cores), "core"),
        commas(counts) or tr("no findings"),
    )
    return tr(
        "{kernel} on {cores} of a modelled {name}: {outcome}",
        kernel=trace.kernel, cores=cores, name=trace.chip.name, outcome=outcome,
    )  # fmt: skip


def _facts(trace: Trace) -> list[tuple[str, str]]:
    use, usable = usage.of(trace), trace.chip.usable_ub_bytes
    ub = tr("{taken:,} of {usable:,} usable bytes", taken=use.ub_bytes, usable=usable)
    if use.ub_bytes > usable:
        ub = tr("{amount} ({excess:,} too many)", amount=ub, excess=use.ub_bytes - usable)
    if use.scratch_bytes:
        ub = tr("{amount}, and {scratch:,} borrowed as scratch", amount=ub, scratch=use.scratch_bytes)
    idle = [tr("{cores} idle", cores=plural(use.idle_cores, "core"))] if use.idle_cores else []
    cube = [(trace.chip.spaces[space], usage.bytes_taken(trace, space)) for space in (L1, L0A, L0B, L0C)]
    return [
        *(
            (space.name, tr("{taken:,} of {nbytes:,} bytes", taken=taken, nbytes=space.nbytes))
            for space, taken in cube
            if taken
        ),
        *([("UB", ub)] if trace.task.vectors else []),
        ("GM", tr("{read:,} bytes read, {written:,} written", read=use.read_bytes, written=use.written_bytes)),
        (tr("work"), clauses([tr("{tiles} on the busiest core", tiles=plural(use.tiles, "tile")), *idle])),
    ]


def text(trace: Trace, findings: list[Finding]) -> str:
    lines = [
        heading(trace, findings),
        *(f"  {name}{' ' * (5 - columns(name))}{value}" for name, value in _facts(trace)),
    ]
    return "\n".join(lines) + (f"\n\n{report(findings)}" if findings else "")


def estimates(timing: "Timing", findings: list[Finding], slowest: "Activity | None" = None) -> list[tuple[str, str]]:
    """A kernel with an error needs mending before tuning, so it gets no advice."""
    from ascendlab.analysis.advice import Advice

    if any(each.severity == ERROR for each in findings):
        return [(tr("time"), timing.verdict)]
    advice = Advice(timing, slowest)
    return [(tr("time"), timing.verdict), (tr("cost"), advice.costliest), (tr("next"), advice.change)]


def html(trace: Trace, findings: list[Finding], timing: "Timing | None") -> str:
    facts = _facts(trace) + (estimates(timing, findings) if timing else [])
    colour = RED if any(each.severity == ERROR for each in findings) else AMBER if findings else GREEN
    row = '<div style="display:flex"><span style="flex:0 0 3.5em;opacity:.7">{}</span><span>{}</span></div>'
    rows = "".join(row.format(name, escape(value)) for name, value in facts)
    style = f"border-left:4px solid {colour};padding:2px 8px;line-height:1.5"
    card = f'<div style="{style}"><b>{escape(heading(trace, findings))}</b>{rows}</div>'
    return card + "".join(finding._repr_html_() for finding in findings)
